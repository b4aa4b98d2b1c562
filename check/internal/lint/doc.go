// Package lint finds the rules that miss their aim. Each [Check] has a file of its own.
//
// Some rules lose to a later one (dead.go, override.go), some lift a built-in rule that
// people rely on (builtin.go, env.go), and some are dropped by OpenCode (diagnostic.go).
// The rest have slips: patterns that miss the calls which they were written for (slip.go).
//
// To add a check, write its file and list it in checks, give its code a constant and a row
// in package report, and put a sample in report/codes. env.go is a short one to copy.
package lint
