// Package lint finds the rules that miss their aim. Each [Check] has a file of its own.
//
// Some rules lose to a later one (dead.go, override*.go), some lift a built-in rule that people rely
// on (builtin.go, env.go), some allow more than they seem to (list.go, host.go), and some never apply
// (diagnostic.go, depth.go). The rest have slips: patterns that miss the calls which they were
// written for. Those are rows in the module's package internal/slip, and slip.go judges them.
//
// To add a check, copy depth.go, or host.go if it has a witness and a mend. Then:
//
//  1. List it in checks, in lint.go.
//  2. Give its code a constant and a row in report/code.go, and a sample in report/codes.
//  3. Add a row and a clean twin to TestMistakes, in check/mistake_test.go.
//  4. Build docs/checks.md again: GOLDIE_UPDATE=true go test ./check -run TestCodesPage
//
// Waivers store IDs. An ID is made of the code, the severity, and the keys of all the mistakes
// that share a cause (see [Pass.Report]), so a change to any of those breaks them. Messages are free.
package lint
