// Package mistake finds the rules that do not do what their author meant.
//
// Some lose to a later rule (dead.go, override.go), some lift a built-in rule that
// people rely on (builtin.go, env.go), and some are dropped by OpenCode (diagnostic.go).
// The rest are slips: patterns that miss the calls which they were written for. A slip
// is reported only if mending it would change what some agent may do.
//
// Each mistake comes with intents, which are mends that nobody has proven yet.
package mistake
