// Package bypass finds the calls that do what a restriction or a danger is about, and get through.
//
// There is one search. It asks package program what each shell rule lets a program do, adds the
// ways that other tools open, and has a session confirm each call. Each bypass carries the few
// patterns that close it. The rest put that question for someone: [Dangers], [Gaps] and [Abilities] for an
// audit, [Try] for a claim, [Approvals] and [Opened] for one more allow. [Detours] reads one call.
package bypass

// What an answer about bypasses takes for granted.
const (
	AssumedGoodFaith  = "each program is what its name says, and no command is disguised"
	AssumedOwnScripts = "the project's own scripts, tests and builds do nothing that is denied"
	AssumedNoErasing  = `no command empties or removes the configuration, as "cd . > opencode.json" could, or sends a report into it`
)
