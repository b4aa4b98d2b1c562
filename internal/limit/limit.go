// Package limit holds the sizes past which the module refuses its input. They stand
// at the doors, far above real use, and docs/limits.md lists them for users.
//
// Code behind a door needs no limit of its own, as long as its cost is in line with its input.
package limit

const (
	// FileBytes bounds one configuration or agent file, and rulespool.jsonc.
	FileBytes = 2 << 20
	// Depth bounds the nesting of JSON, YAML and folders.
	Depth = 200
	// LoadBytes bounds all that one load reads or builds, which links and aliases could repeat without end.
	LoadBytes = 64 << 20
	// CallBytes bounds the input of one tool call.
	CallBytes = 64 << 20
	// ExportBytes bounds an export, a server's reply or a replay that is held in memory.
	ExportBytes = 256 << 20
	// Entries bounds the files and folders that one walk of a checkout visits.
	Entries = 2_000_000
	// LayerRules bounds the rules of one layer.
	LayerRules = 100_000
	// TraceRules bounds the rules that one trace lists besides its winners.
	TraceRules = 500_000
	// Steps bounds the work of one call of package check. A step takes some tens of nanoseconds.
	Steps = 400_000_000
)
