// Package analysis answers questions about every possible request: what a
// change opens ([Diff]), whether something can ever happen ([Find]) and which
// rules never win ([DeadRules]) or could be removed ([Needless]). A [Prover]
// answers many such questions about one rule list, and counts policies too.
// [NearMisses] looks the other way, at the rules that one request narrowly
// failed to match.
//
// All but NearMisses are exact. An empty answer is a proof, and every witness
// has been confirmed by [rulespool.Evaluate]. They speak of requests with one
// resource, which loses nothing: a request's effect is the strictest of its
// resources'. And they speak of text: package check finds calls that a tool can make.
//
// A proof needs every assumption stated, so an Unknown layer is [ErrUnknownLayer].
// Use [rulespool.EmptyLayer] to say that there are no session rules or approvals.
//
// On ordinary rules the time grows in line with the rules and the answer.
// Crafted rules can need exponential time, so work is counted, and running out
// is [ErrBudget]. When the context ends, its error is returned. Neither comes
// with a partial answer.
//
// Results come in a fixed order, and their JSON forms are stable. The wording of
// their String forms and the choice of witnesses may change between releases.
package analysis
