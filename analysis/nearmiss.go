package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// A NearMiss is a rule that does not match a resource but was probably meant to.
type NearMiss struct {
	rulespool.RuleRef
	Resource string `json:"resource"` // of the request
	Reason   Reason `json:"reason"`
	// Suggestion is a pattern with which the rule would match: its action for
	// [ActionName] and [MCPName], and otherwise its resource. It is empty for
	// [LetterCase], and where no pattern is safe: see [NearMisses].
	Suggestion string `json:"suggestion,omitempty"`
}

// A Reason is the slip that keeps a rule from matching.
type Reason string

// The reasons, each with a pattern and a value that it misses.
const (
	LetterCase   Reason = "letter-case"    // "Grep" and "grep"
	ActionName   Reason = "action-name"    // "bash" and "shell"
	DoubleStar   Reason = "double-star"    // "git status **" and "git status"
	Arguments    Reason = "arguments"      // "git push" and "git push origin"
	Assignment   Reason = "assignment"     // "helm *" and "DEBUG=1 helm upgrade"
	HomeSpelling Reason = "home-spelling"  // "ls ~/work/*" and "ls /home/user/work/app"
	RootFile     Reason = "root-file"      // "**/.env" and ".env"
	BareName     Reason = "bare-name"      // ".env" and "api/.env"
	Directory    Reason = "directory"      // "secrets" and "secrets/key"
	RelativePath Reason = "relative-path"  // "/srv/app/secrets/*", "~/app/secrets/*" or "./secrets/*", and "secrets/key"
	WholeProject Reason = "whole-project"  // "./**" and "src/main.go"
	Braces       Reason = "braces"         // "*.{pem,key}" and "server.key"
	Operator     Reason = "operator"       // "curl * | sh", and the two resources "curl x" and "sh"
	MCPName      Reason = "mcp-name"       // "mcp__hub__close" and "hub_close"
	NoBreakSpace Reason = "no-break-space" // "git\u00a0push" and "git push"
)

// String returns the rule, the cause and the remedy on one line, as in
//
//	agent[0] read "**/.env" deny misses ".env": "**/" needs a slash, so it cannot stand for no folder; add a rule for ".env"
func (m NearMiss) String() string {
	s := slipOf(m.Reason)
	advice := s.cause
	switch {
	case m.Suggestion == m.Resource && s.remedy != changeAction && m.Reason != RelativePath:
		advice += "; " + addRule.words + " " + text.Quote(m.Suggestion)
	case m.Suggestion != "":
		advice += "; " + s.remedy.words + " " + text.Quote(m.Suggestion)
	case m.Reason != LetterCase:
		advice += "; no pattern is suggested, as it could change more than was meant"
	}
	return fmt.Sprintf("%v misses %s: %s", m.RuleRef, text.Quote(m.Resource), advice)
}

// NearMisses returns the rules that were probably meant to match a resource of r,
// in the order of the resources and then of the rules. It is a guess, made from
// the common slips that [Reason] lists, and it usually returns nothing.
//
// It leaves out a rule whose work another does: one with the same effect as the
// winner, unless that matches any resource. An Unknown layer has no near misses.
// The search stops early for hundreds of resources against a thousand rules, or for huge patterns.
//
// A suggestion for an allow or an ask is proven not to open more than it says. It
// takes no request from a stricter rule, unless that is a broader one which the
// rule is an exception to; it gives no other spelling to a request that a later
// rule takes back; and it turns no path in the project into paths outside. Where
// that fails, the suggestion is the resource itself or, if that fails too, empty.
//
// The errors are those of [rulespool.Evaluate].
func NearMisses(s rulespool.Snapshot, r rulespool.Request) ([]NearMiss, error) {
	return (&Prover{snapshot: s, policies: rulespool.EmptyLayer()}).NearMisses(context.Background(), r)
}

// NearMisses is like the function [NearMisses], but no suggestion gets around a
// policy either. It can also return the context's error.
func (p *Prover) NearMisses(ctx context.Context, r rulespool.Request) ([]NearMiss, error) {
	const lineReach = 8 // how many commands either way a pattern for a whole line may span
	s := p.snapshot
	if err := cmp.Or(s.Validate(), r.Validate()); err != nil {
		return nil, fail(err)
	}
	refs := slices.Concat(s.Refs(rulespool.Agent), s.Refs(rulespool.Session), s.Refs(rulespool.Saved))
	judge := p.forSuggestions()
	var misses []NearMiss
	seen, budget := map[string]bool{}, NewBudget(stepsPerSearch)
	for i, resource := range r.Resources {
		// A resource that is too long is passed over, since shorter ones may follow.
		if seen[resource] || len(resource) > budget.left/stepsPerByte || ctx.Err() != nil {
			continue
		}
		seen[resource] = true
		if !budget.afford(stepsPerByte*len(resource) + len(r.Action) + stepsPerRule*len(refs)) {
			break
		}
		winners, err := rulespool.Winners(s, rulespool.Request{Action: r.Action, Resources: r.Resources[i : i+1]})
		if err != nil {
			return nil, fail(err)
		}
		t := newTarget(s.Platform, r.Action, resource, budget)
		t.line = r.Resources[max(i-lineReach, 0):min(i+lineReach+1, len(r.Resources))]
		misses = append(misses, judge.missesOf(ctx, t, refs, winners[0].Rule)...)
	}
	if err := ctx.Err(); err != nil {
		return nil, fail(err)
	}
	return misses, nil
}

// missesOf returns the near misses of one resource among refs, as far as its budget goes.
func (p *Prover) missesOf(ctx context.Context, t *target, refs []rulespool.RuleRef, winner rulespool.Rule) []NearMiss {
	var misses []NearMiss
	isSpecific := strings.Trim(winner.Resource, "*") != ""
	for _, ref := range refs {
		if isSpecific && ref.Rule.Effect == winner.Effect {
			continue
		}
		reason, suggestion := t.diagnose(ref.Rule)
		if reason == "" {
			continue
		}
		m := NearMiss{ref, t.resource, reason, suggestion}
		m.Suggestion = p.safeSuggestion(ctx, t, m)
		if !t.budget.afford(stepsPerMiss) {
			break
		}
		misses = append(misses, m)
	}
	return misses
}
