package mistake

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

const codeOverriddenDeny = "overridden-deny"

// overriddenDenies reports a broad rule of an agent that sweeps away narrower
// top-level denies. One for the deny's own pattern, or for less, is deliberate.
func (in *inspection) overriddenDenies() {
	var denies []topDeny
	for _, r := range in.top {
		deny := topDeny{r, search.AnyOf(r.Action), search.AnyOf(r.Resource)}
		if r.Effect != rulespool.Deny || in.strays[r.Origin] || in.winner(in.topSet, deny.action, deny.resource) != r {
			continue
		}
		if _, split := in.splitCommand(r.Rule); !split {
			denies = append(denies, deny)
		}
	}
	sweeps := map[*ruleSet][]sweep{}
	for _, class := range in.classes {
		sweeps[class] = in.sweeps(class, denies)
	}
	for _, s := range in.sets {
		for _, swept := range sweeps[s.class] {
			by := s.own[swept.by]
			in.explained[by] = true
			in.found = append(in.found, in.overrideMistake(s, by, swept))
		}
	}
}

// A topDeny is a top-level deny that works, with a request that says nothing about its wildcards.
type topDeny struct {
	rule             opencode.Rule
	action, resource string
}

// A sweep is the denies that one of an agent's own rules overrides.
type sweep struct {
	by     int // its place among those rules
	denies []rulespool.Rule
	shown  []search.Remark // the first few
}

func (in *inspection) sweeps(s *ruleSet, denies []topDeny) []sweep {
	const mostShown = 3
	var sweeps []sweep
	for i, by := range s.own {
		if by.Effect == rulespool.Deny || !strings.ContainsAny(by.Resource, "*?") || in.spend(2*len(denies)) != nil {
			continue
		}
		swept := sweep{by: i}
		for _, deny := range denies {
			if !in.Matches(by.Resource, deny.resource) || !in.Matches(by.Action, deny.action) {
				continue
			}
			if in.winner(s, deny.action, deny.resource) != by || in.isAimedAt(by.Rule, deny.rule.Rule) {
				continue
			}
			// The agent may deny the usual call again, in words of its own.
			if in.winner(s, deny.action, search.SampleOf(deny.rule.Rule)).Effect == rulespool.Deny {
				continue
			}
			swept.denies = append(swept.denies, deny.rule.Rule)
			if len(swept.shown) < mostShown {
				swept.shown = append(swept.shown, search.About(deny.rule, "does not hold for that agent"))
			}
		}
		if swept.denies != nil {
			sweeps = append(sweeps, swept)
		}
	}
	return sweeps
}

func (in *inspection) overrideMistake(s *ruleSet, by opencode.Rule, swept sweep) mistake {
	lost, remedy := in.AsWritten(swept.denies[0]).String(), "repeat the deny after it"
	if more := len(swept.denies) - 1; more > 0 {
		lost, remedy = fmt.Sprintf("%s and %d more", lost, more), "repeat the denies after it"
	}
	return mistake{
		Code: codeOverriddenDeny, Level: Doubtful, At: by.Origin, Key: keyOf(by), group: by.Action + " " + by.Resource,
		Message: fmt.Sprintf("%v in agent %s comes after the top-level rules, so it overrides %s; %s, or narrow it",
			in.AsWritten(by.Rule), text.Brief(by.Agent), lost, remedy),
		Related: swept.shown, sets: []*ruleSet{s}, call: search.SampleCall(swept.denies[0]), meant: rulespool.Deny,
		intents: [][]opencode.Amendment{{{Op: opencode.InsertAfter, At: by.Origin, Rules: swept.denies}}},
	}
}

// isAimedAt reports whether a rule names what a deny does, in however many stars, or some of it.
func (in *inspection) isAimedAt(r, deny rulespool.Rule) bool {
	if r.Action == "*" && deny.Action != "*" {
		return false
	}
	const open = "* _/"
	sameWords := strings.Trim(r.Resource, open) == strings.Trim(deny.Resource, open)
	return sameWords || in.Matches(deny.Resource, search.AnyOf(r.Resource))
}

// covers reports whether a matches what b does, whatever the wildcards of b stand for.
func (in *inspection) covers(a, b rulespool.Rule) bool {
	return in.Matches(a.Action, search.AnyOf(b.Action)) && in.Matches(a.Resource, search.AnyOf(b.Resource))
}
