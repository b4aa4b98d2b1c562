package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/slip"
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

	ColonStar          Reason = "colon-star"          // "git push:*" and "git push origin"
	BareHost           Reason = "bare-host"           // "example.com" and "https://example.com/a"
	PatternSyntax      Reason = "pattern-syntax"      // "^git push.*" and "git push origin"
	SubagentName       Reason = "subagent-name"       // "genral" and "general"
	InvisibleCharacter Reason = "invisible-character" // "git  push" and "git push"
)

// String returns the rule, the cause and the remedy on one line, as in
//
//	agent[0] read "**/.env" deny misses ".env": "**/" needs a slash, so it cannot stand for no folder; add a rule for ".env"
func (m NearMiss) String() string {
	s := slip.Slip{Hint: text.Line(string(m.Reason)), Advice: slip.Rewrite}
	if i := slices.IndexFunc(slip.All(), func(s slip.Slip) bool { return s.Reason == string(m.Reason) }); i >= 0 && m.Reason != "" {
		s = slip.All()[i]
	}
	if m.Suggestion == m.Resource && s.Advice != slip.ChangeAction && m.Reason != RelativePath {
		s.Advice = slip.AddRule
	}
	advice := s.Hint
	switch {
	case m.Suggestion != "":
		advice += "; " + string(s.Advice) + " " + text.Quote(m.Suggestion)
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
	const steps = 5_000_000
	s := p.snapshot
	if err := cmp.Or(s.Validate(), r.Validate()); err != nil {
		return nil, fail(err)
	}
	refs := slices.Concat(s.Refs(rulespool.Agent), s.Refs(rulespool.Session), s.Refs(rulespool.Saved))
	judge := p.forSuggestions()
	var misses []NearMiss
	seen, budget := map[string]bool{}, NewBudget(steps)
	for i, resource := range r.Resources {
		if seen[resource] || budget.left < 0 || ctx.Err() != nil {
			continue
		}
		seen[resource] = true
		winners, err := rulespool.Winners(s, rulespool.Request{Action: r.Action, Resources: r.Resources[i : i+1]})
		if err != nil {
			return nil, fail(err)
		}
		request, winner := slip.NewRequest(r, i, s.Platform), winners[0].Rule
		for _, ref := range refs {
			isCovered := ref.Rule.Effect == winner.Effect && strings.Trim(winner.Resource, "*") != ""
			if !budget.afford(stepsOf(ref.Rule, resource)) || isCovered {
				continue
			}
			if found, meant := request.NearMiss(ref.Rule); found != nil {
				m := NearMiss{RuleRef: ref, Resource: resource, Reason: Reason(found.Reason)}
				m.Suggestion = judge.safeSuggestion(ctx, request, m, found.Advice, meant)
				misses = append(misses, m)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, fail(err)
	}
	return misses, nil
}

// stepsOf is the price of comparing a rule with a resource. Spelling out a list costs most.
func stepsOf(r rulespool.Rule, resource string) int {
	return 20 + len(r.Action) + len(resource) + len(r.Resource)*(1+16*strings.Count(r.Resource, "{"))
}
