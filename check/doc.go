// Package check says what is wrong with a project's permissions, or with a
// change to them, and how to mend it.
//
// Everything that it finds is a [Finding], and every format is a view of a
// [Report]. It speaks to people: a [Witness] is a call that an agent can really
// make, and a session has confirmed its effect. Nothing that a project holds is
// ever run.
package check
