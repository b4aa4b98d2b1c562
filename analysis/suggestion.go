package analysis

import (
	"context"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
)

// forSuggestions returns a Prover for the configured rules of p that are known.
// Its budget is small, since a suggestion that cannot be proven is just left out.
func (p *Prover) forSuggestions() *Prover {
	const steps = 60_000_000
	known := func(l rulespool.Layer) rulespool.Layer {
		if l.State() == rulespool.Unknown {
			return rulespool.EmptyLayer()
		}
		return l
	}
	s := p.snapshot
	s.Agent, s.Session, s.Saved = known(s.Agent), known(s.Session), rulespool.EmptyLayer()
	return &Prover{snapshot: s, policies: p.policies, budget: NewBudget(steps)}
}

// safeSuggestion returns the suggestion of m if it opens no more than it says, or
// else the resource itself if that is safe, or else "".
func (p *Prover) safeSuggestion(ctx context.Context, t *target, m NearMiss) string {
	switch {
	case m.Reason == LetterCase, m.Reason == Operator && m.Rule.Effect != rulespool.Allow && !hasName(m.Suggestion):
		return ""
	case m.Rule.Effect == rulespool.Deny:
		return m.Suggestion
	}
	exceptions, err := p.stricter(ctx, m.Rule)
	if err != nil {
		return ""
	}
	if m.Layer == rulespool.Saved { // an approval lifts the asks
		exceptions = slices.DeleteFunc(exceptions, func(s Sighting) bool { return s.Effect == rulespool.Ask })
	}

	mended, remedy := m.Rule, slipOf(m.Reason).remedy
	if remedy == changeAction {
		mended.Action = m.Suggestion
	} else {
		mended.Resource = m.Suggestion
	}
	// A wildcard in the command's assignments could take a whole other command, and
	// a part of a line was allowed only beside the others.
	wider := m.Reason == Assignment && strings.ContainsAny(t.assignments, "*?") || m.Reason == Operator
	if len(exceptions) == 0 && !wider && p.takesNothing(ctx, m, mended, !remedy.adds) {
		return m.Suggestion
	}

	mended.Resource = m.Resource
	canNarrow := remedy != changeAction && !strings.ContainsAny(m.Resource, "*?")
	if canNarrow && !slices.ContainsFunc(exceptions, t.isMeantBy) && p.takesNothing(ctx, m, mended, false) {
		return m.Resource
	}
	return ""
}

// stricter returns what treats some request that r matches more strictly than r does.
func (p *Prover) stricter(ctx context.Context, r rulespool.Rule) ([]Sighting, error) {
	effects := rulespool.NewEffectSet(rulespool.Deny)
	if r.Effect == rulespool.Allow {
		effects = rulespool.NewEffectSet(rulespool.Ask, rulespool.Deny)
	}
	return p.FindAll(ctx, Scope{Action: r.Action, Within: []string{r.Resource}}, effects)
}

// takesNothing reports whether mended, as a remedy for m, is shown to loosen only
// what broader rules decide. It takes the place of the rule if inPlace is set, and
// may otherwise come last.
func (p *Prover) takesNothing(ctx context.Context, m NearMiss, mended rulespool.Rule, inPlace bool) bool {
	losers, err := p.stricter(ctx, mended)
	if err != nil {
		return false
	}
	meantInside := m.Reason == RelativePath || m.Reason == BareName || m.Reason == WholeProject
	reachesOutside := meantInside && strings.IndexAny(mended.Resource, "*?") == 0
	for _, s := range losers {
		later := compareDeciders(decider{ref: &s.Rule}, decider{ref: &m.RuleRef}) > 0
		switch {
		case s.ByPolicy, later && inPlace: // it still wins
		case later, reachesOutside:
			return false
		case !s.Rule.IsZero() && !isBroader(s.Rule.Rule.Resource, mended.Resource, m, p.snapshot.Platform):
			return false
		}
	}
	return true
}

// isBroader reports whether a pattern covers a mended one, and is about more than it and than the rule of m.
func isBroader(pattern, mended string, m NearMiss, platform rulespool.Platform) bool {
	subject := strings.Trim(pattern, "* ")
	if subject == "" {
		return true
	}
	covers := func(other string) bool {
		return rulespool.Match(pattern, other, platform) && subject != strings.Trim(other, "* ")
	}
	return covers(mended) && covers(m.Rule.Resource)
}

// isMeantBy reports whether the rule or policy of s matches t, or nearly does.
func (t *target) isMeantBy(s Sighting) bool {
	means := func(r rulespool.Rule) bool {
		reason, _ := t.diagnose(r)
		return reason != "" || t.match(r.Action, t.action) && t.matches(r.Resource)
	}
	if !s.ByPolicy {
		return means(s.Rule.Rule)
	}
	for action, resource := range splitPolicy(s.Rule.Rule.Resource) {
		if means(rulespool.Rule{Action: action, Resource: resource}) {
			return true
		}
	}
	return false
}
