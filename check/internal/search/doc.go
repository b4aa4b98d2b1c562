// Package search finds calls that an agent can really make, and that its rules treat in some way.
//
// Package analysis gives proofs about text, and most text is no call: no tool sends
// the path "./a", or the command "a | b" as one resource. So each [Query] is put to a
// prover for one family of calls at a time, within that family's syntax. The prover's
// answer is then turned into a call, and a session has the last word on its effect.
//
// A [Target] is the project, and an [Actor] is one of its agents. [Target.Find] asks
// about one actor, and [Differences] compares two. All draw on the target's budget.
package search
