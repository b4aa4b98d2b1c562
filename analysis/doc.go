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
//
// # Method
//
// Each question becomes queries of one kind: is there a request that matches these
// few patterns, and no rule that would override them? For a change, the patterns are
// the scope, the winners on each side and at most one saved approval. Diff sets aside
// the longest run of rules that kept their order, and pairs each other rule only with
// those whose literal ends agree. No automaton is built for the whole list.
//
// Witnesses are short, valid UTF-8 and in the patterns' spelling: "git push x" for
// "git push *". One is empty or unprintable only where the search finds no better.
package analysis
