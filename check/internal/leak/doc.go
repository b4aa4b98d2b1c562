// Package leak finds the calls that do what a deny or a claim forbids, and get through.
//
// Package route says which commands do an [Aim]'s work. A [Scout] puts those to an
// agent's rules, along with the other tools, the subagents and the edits of the
// configuration. Each [Leak] has a witness that the agent's session has confirmed.
//
// The same search answers four questions: [Scout.Try] for a claim, [Scout.Gaps] for
// all of a project's denies, [Detours] for one call, and a [Reviewer] for one more allow.
package leak
