// Package fix edits a project's files in memory, loads them again, and verifies what that did.
//
// A [Draft] is the files with some edits, and [Verify] is the only way from one draft to a
// fix. [Mend] and [Simplify] choose edits for it. A fix uses checks, and no check uses a fix.
package fix
