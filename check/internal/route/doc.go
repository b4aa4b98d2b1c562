// Package route knows how ordinary programs are spelled and what they can do.
//
// All of that is in one table (table.go). The rest reads it in two directions:
// [Shell.Acts] says what a command does, and [Permit.Routes] writes the commands
// within an allow pattern that reach a [Goal]. The package knows nothing of rule
// lists: the caller decides which of those commands get through.
//
// A route is what an agent would write in good faith. Obfuscation is out of scope.
package route
