package check

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

const codeOverriddenDeny Code = "overridden-deny"

// overriddenDenies reports a broad rule of an agent that sweeps away narrower
// top-level denies. One for the deny's own pattern, or for less, is deliberate.
func (in *inspection) overriddenDenies() {
	var denies []opencode.Rule
	top := in.newSet(in.top)
	for _, r := range in.top {
		if r.Effect == rulespool.Deny && !in.strays[r.Origin] && in.winner(top, anyOf(r.Action), anyOf(r.Resource)) == r {
			denies = append(denies, r)
		}
	}
	for _, s := range in.sets {
		if s.own != nil {
			in.overriddenIn(s, denies)
		}
	}
}

func (in *inspection) overriddenIn(s *ruleSet, denies []opencode.Rule) {
	var order []opencode.Rule
	swept := map[opencode.Rule][]opencode.Rule{}
	for _, deny := range denies {
		by := in.winner(s, anyOf(deny.Action), anyOf(deny.Resource))
		if by.Agent == "" || by.Effect == rulespool.Deny || in.covers(deny.Rule, by.Rule) {
			continue
		}
		// The agent may deny the usual call again, in words of its own.
		if in.winner(s, anyOf(deny.Action), sampleOf(deny.Rule)).Effect == rulespool.Deny {
			continue
		}
		if swept[by] == nil {
			order = append(order, by)
		}
		swept[by] = append(swept[by], deny)
	}
	for _, by := range order {
		in.explained[by] = true
		in.found = append(in.found, in.overrideMistake(s, by, swept[by]))
	}
}

func (in *inspection) overrideMistake(s *ruleSet, by opencode.Rule, denies []opencode.Rule) mistake {
	const mostNamed = 3
	m := mistake{
		code: codeOverriddenDeny, severity: Warning, at: by.Origin, key: keyOf(by), group: by.Action + " " + by.Resource,
		sets: []*ruleSet{s}, call: sampleCall(denies[0].Rule), meant: rulespool.Deny,
	}
	lost, remedy := denies[0].Rule.String(), "repeat the deny after it"
	if len(denies) > 1 {
		lost, remedy = fmt.Sprintf("%s and %d more", lost, len(denies)-1), "repeat the denies after it"
	}
	m.message = fmt.Sprintf("%v in agent %s comes after the top-level rules, so it overrides %s; %s, or narrow it",
		by.Rule, quoted(by.Agent), lost, remedy)
	again := opencode.Amendment{Op: opencode.InsertAfter, At: by.Origin}
	for i, deny := range denies {
		again.Rules = append(again.Rules, deny.Rule)
		if i < mostNamed {
			m.related = append(m.related, in.relatedRule(deny, "does not hold for that agent"))
		}
	}
	m.intents = [][]opencode.Amendment{{again}}
	return m
}

// covers reports whether a matches what b does, whatever the wildcards of b stand for.
func (in *inspection) covers(a, b rulespool.Rule) bool {
	return in.matches(a.Action, anyOf(b.Action)) && in.matches(a.Resource, anyOf(b.Resource))
}
