// Package search turns a question about all calls into real calls that answer it.
//
// Package analysis gives proofs about text, and most text is no call: no tool sends
// the path "./a", or the command "a | b" as one resource. So a question is put to a
// prover for one family of calls at a time, within that family's syntax. The prover's
// answer is then turned into a call, and a session has the last word on its effect.
//
// [Find] asks about one agent, and [Differences] compares two. Their errors are left in the project's meter.
package search
