// Package program is the one table of what programs can do, and the questions that it answers.
//
//   - [Shell.Read] says what a command runs, reads, writes and fetches, and which dangers that reaches.
//   - [Shell.Allow] says what the pattern of an allow lets a program do. Each [Power] comes with
//     commands that show it, and with the few asks that take it away.
//   - [Shell.Target] reads the pattern of a restriction, and gives the other ways to write its command.
//   - [Shell.Programs] and [Shell.Lookup] give the rows: which only look, which are local git work,
//     and which test, build or lint a stack.
//   - [Danger] names the eight dangers, and [Places] the paths that make a read or a write one.
//
// Only Read understands commands. Allow guesses commands that fit a pattern, and keeps those of
// which Read says that they do the harm. So the two cannot disagree.
//
// The table is model-written, and lies in the files table_*.go. A program with no row is never safe.
// It covers what an agent would write in good faith, and not a word that is disguised by quotes,
// globs or variables. Nothing here runs a program or looks at rules, and all is safe for concurrent use.
package program
