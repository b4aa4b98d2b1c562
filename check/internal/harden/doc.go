// Package harden edits a project's rules so that each danger asks, and everyday work still runs.
//
// It looks at each allow. One that a few asks can make safe stays, and those asks follow it. Any other
// becomes an ask, and the everyday work within it is allowed again. A new project is no special
// case: there, the one allow is OpenCode's own, for everything.
package harden
