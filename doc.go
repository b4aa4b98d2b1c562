// Package rulespool tells you what a coding agent's permission rules will do,
// and why. It reproduces OpenCode 2.2.5.
//
// # The model
//
// A [Rule] is an action pattern, a resource pattern and an [Effect]: allow, ask
// or deny. [Match] gives the pattern grammar. A [Request] is one action on one
// or more resources. A [Snapshot] holds three layers of rules:
//
//	agent rules, then session rules    for each resource the LAST match wins; none means ask
//	             |
//	       deny checkpoint             any resource denied? Then the request is, at once
//	             |
//	       saved approvals             a resource that one matches is allowed
//	             |
//	  ask if any resource still asks, else allow
//
// Order is all that counts: a specific rule does not beat a general one, and a
// deny does not beat a later allow. [Evaluate] gives the [Decision], and [Trace]
// adds every rule that matched and the one that won. Both give the pre-hook
// result, which plugins and managed policies can still change.
//
// # Unknown is not Empty
//
// A [Layer] that nobody has read is Unknown; one that has no rules is Empty.
// Neither adds a rule, but Decision.Possible holds every effect that the Unknown
// layers could bring about. Check [Decision.Certain] before you rely on a result.
//
// # A resource is one simple command
//
// OpenCode splits "git status && git push" into two resources, and a deny on
// either stops both. Passed here as one resource, that text matches
// "git status *" and looks allowed. Package
// [github.com/rulespool/rulespool/toolcall] turns commands and paths into the
// requests that OpenCode really raises.
//
// # Real rules
//
// OpenCode puts built-in rules before and after those that you write. Package
// [github.com/rulespool/rulespool/opencode] builds an agent's whole list from
// configuration files or exports, and [github.com/rulespool/rulespool/session]
// decides whole tool calls in such a project, with its policies. Start there if
// your question is about a project.
//
// [github.com/rulespool/rulespool/check] finds and mends mistakes in a project's
// configuration. To check a change to a list of rules, see
// [github.com/rulespool/rulespool/review] for named cases and
// [github.com/rulespool/rulespool/analysis] for every possible request.
package rulespool
