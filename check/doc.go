// Package check says what is wrong with a project's permissions, or with a
// change to them, and how to mend it.
//
// There is one function for each question:
//
//   - [Explain]: what happens to this call, and why?
//   - [Run]: are there mistakes, and is this change safe? [Accept] waives its errors.
//   - [Diff] and [Upgrade]: what differs from another state, or from OpenCode 1?
//   - [Compare]: what can one session do that another cannot?
//   - [Audit]: is it really blocked?
//   - [Mend]: which edits mend it?
//   - [History]: what prompted in past sessions, and which rules would stop that?
//
// Everything that it finds is a [Finding], and every format is a view of a
// [Report]. It speaks to people: a [Witness] is a call that an agent can really
// make, and a session has confirmed its effect. Nothing that a project holds is
// ever run.
package check
