package analysis

import (
	"context"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/slip"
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

// safeSuggestion returns the pattern that was meant if it opens no more than it says, or
// else the resource itself if that is safe, or else "".
func (p *Prover) safeSuggestion(ctx context.Context, request *slip.Request, m NearMiss, advice slip.Advice, meant rulespool.Rule) string {
	mended, suggestion := m.Rule, meant.Resource
	if advice == slip.ChangeAction {
		mended.Action, suggestion = meant.Action, meant.Action
	} else {
		mended.Resource = suggestion
	}
	switch {
	case m.Reason == LetterCase, m.Reason == Operator && m.Rule.Effect != rulespool.Allow && strings.Trim(suggestion, `*?/\`) == "":
		return ""
	case m.Rule.Effect == rulespool.Deny:
		return suggestion
	}
	exceptions, err := p.stricter(ctx, m.Rule)
	if err != nil {
		return ""
	}
	if m.Layer == rulespool.Saved { // an approval lifts the asks
		exceptions = slices.DeleteFunc(exceptions, func(s Sighting) bool { return s.Effect == rulespool.Ask })
	}

	// A wildcard in the command's assignments could take a whole other command, one in a host
	// any site, and a part of a line was allowed only beside the others.
	added := strings.TrimSuffix(suggestion, m.Rule.Resource)
	wider := m.Reason == Operator || m.Reason == Assignment && strings.ContainsAny(added, "*?") ||
		m.Reason == BareHost && strings.Contains(suggestion, "://*")
	inPlace := advice != slip.AddRule && advice != slip.AddRuleIfThere
	if len(exceptions) == 0 && !wider && p.takesNothing(ctx, m, mended, inPlace) {
		return suggestion
	}

	mended.Resource = m.Resource
	canNarrow := advice != slip.ChangeAction && !strings.ContainsAny(m.Resource, "*?")
	isExcepted := slices.ContainsFunc(exceptions, func(s Sighting) bool { return isMeantBy(request, s) })
	if canNarrow && !isExcepted && p.takesNothing(ctx, m, mended, false) {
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

// isMeantBy reports whether the rule or policy of s matches a request, or nearly does.
func isMeantBy(request *slip.Request, s Sighting) bool {
	means := func(r rulespool.Rule) bool {
		found, _ := request.NearMiss(r)
		return found != nil || request.Meets(r)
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
