// Package search turns a question about all calls into real calls that answer it.
//
// Package analysis gives proofs about text, and most text is no call: no tool sends
// the path "./a", or the command "a | b" as one resource. So a question is put to a
// prover for one family of calls at a time, within that family's syntax. The prover's
// answer is then turned into a call, and a session has the last word on its effect.
//
// The families hold these resources:
//
//   - shell: one simple command in the project's shell. An operator that only a backslash
//     or a here-document could hide, as in "curl * | sh", counts as never sent.
//   - read and edit: a clean relative path, or an absolute one outside the project.
//   - external_directory: an outside folder and "/*", by a tool that the agent can use there.
//   - webfetch: an http or https URL.
//   - skill and subagent: one that exists.
//   - an MCP server: "*", for any of its tools.
//
// A call that raises no request, such as "cd src", is judged by whether its tool is withheld.
//
// [Find] asks about one agent, and [Differences] compares two. Their errors are left in the project's meter.
package search
