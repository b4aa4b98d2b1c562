package mistake

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
)

const (
	codeDeadDeny = "dead-deny"
	codeDeadRule = "dead-rule"
)

// deadRules reports the rules that later ones of their own list leave nothing to decide.
// The lists are the top level, each agent's own rules and the policies.
func (in *inspection) deadRules() {
	in.deadAmong(in.topSet)
	for _, s := range in.sets {
		if len(s.own) > 1 {
			in.deadAmong(in.newSet(s.own))
		}
	}
	in.deadAmong(in.newSet(in.policies.shared[1:]))
}

// A takeover is a rule that decides nothing, and the later one that has its requests.
type takeover struct{ dead, by opencode.Rule }

func (in *inspection) deadAmong(list *ruleSet) {
	takeovers := in.takeovers(list)
	takesDeny := map[opencode.Rule]bool{}
	for _, t := range takeovers {
		takesDeny[t.by] = takesDeny[t.by] || t.dead.Effect == rulespool.Deny
	}
	for _, t := range takeovers {
		in.explained[t.dead] = true
		m := in.deadMistake(t)
		if takesDeny[t.by] && t.dead.Effect != rulespool.Deny {
			m.Level = Harmless // the error about the deny already points at the cause
		}
		in.found = append(in.found, m)
	}
}

// takeovers returns the dead rules of a list whose requests get another effect.
//
// Analysis proves which are dead. Of the rules that share a dead one's requests,
// the one to name is that which takes them whatever its wildcards stand for. If it
// has the same effect, the dead rule is a harmless repeat, even with exceptions after it.
func (in *inspection) takeovers(list *ruleSet) []takeover {
	const stepsPerProof = 2000
	suspects := map[int]opencode.Rule{}
	for i, r := range list.shared {
		by := in.winner(list, search.AnyOf(r.Action), search.AnyOf(r.Resource))
		if by.Effect != 0 && by.Effect != r.Effect && !in.strays[r.Origin] && !in.isLayering(r, by) {
			suspects[i] = by
		}
	}
	if len(suspects) == 0 || in.spend(stepsPerProof*len(suspects)) != nil {
		return nil
	}
	var prover *analysis.Prover
	prover, in.err = analysis.NewProver(list.snapshot, rulespool.EmptyLayer(), in.Budget)
	var takeovers []takeover
	for _, i := range slices.Sorted(maps.Keys(suspects)) {
		if in.err != nil {
			return nil
		}
		var wins []analysis.Sighting
		r := list.shared[i]
		its := analysis.Scope{Action: r.Action, Within: []string{r.Resource}}
		wins, in.err = prover.FindAll(in.ctx, its, rulespool.NewEffectSet(r.Effect))
		if !slices.ContainsFunc(wins, func(s analysis.Sighting) bool { return !s.Rule.IsZero() && s.Rule.Index == i }) {
			takeovers = append(takeovers, takeover{r, suspects[i]})
		}
	}
	return takeovers
}

// isLayering reports whether a later file overrides r as layers are meant to: to tighten it, or
// by its own pattern. A deny that the project itself takes back is dead all the same.
func (in *inspection) isLayering(r, by opencode.Rule) bool {
	if r.Origin.File == by.Origin.File {
		return false
	}
	return by.Effect > r.Effect || samePattern(r.Rule, by.Rule) && (r.Effect != rulespool.Deny || in.isOutside(r.Origin))
}

func samePattern(a, b rulespool.Rule) bool { return a.Action == b.Action && a.Resource == b.Resource }

func (in *inspection) deadMistake(t takeover) mistake {
	r := t.dead
	m := mistake{Code: codeDeadRule, Level: Doubtful, At: r.Origin, Key: keyOf(r), meant: r.Effect, sets: in.setsWith(r)}
	m.group = fmt.Sprint(t.by.Origin, t.by.Agent, t.by.Effect > r.Effect)
	if r.Effect == rulespool.Deny {
		m.Code = codeDeadDeny
		if !in.isOutside(r.Origin) || in.isOutside(t.by.Origin) {
			m.Level = Harmful
		}
	}
	m.Related = []search.Remark{search.About(t.by, "takes its requests")}
	m.call, m.brief = search.SampleCall(in.unwrap(r)), fmt.Sprintf("it takes this %v too", r.Effect)

	remedy := "move it after that one"
	m.intents = [][]opencode.Amendment{{{Op: opencode.MoveAfter, At: r.Origin, To: t.by.Origin}}}
	repeat := []opencode.Amendment{{Op: opencode.InsertAfter, At: t.by.Origin, Rules: []rulespool.Rule{r.Rule}}}
	switch {
	case samePattern(r.Rule, t.by.Rule):
		remedy = "keep the one that you mean"
		if r.Action == "edit" {
			remedy += " (edit, write and patch are one action)"
		}
		m.intents = append(m.intents, []opencode.Amendment{{Op: opencode.Remove, At: t.by.Origin}})
	case r.Origin.File != t.by.Origin.File:
		remedy, m.intents = "repeat it after that one", [][]opencode.Amendment{repeat}
		if r.Effect == rulespool.Deny {
			m.SweptIn = in.FileName(t.by.Origin.File)
		}
	default:
		m.intents = append(m.intents, []opencode.Amendment{{Op: opencode.MoveBefore, At: t.by.Origin, To: r.Origin}}, repeat)
	}
	m.Message = fmt.Sprintf("%v never wins, since %v comes later and takes its requests; %s",
		in.AsWritten(r.Rule), in.AsWritten(t.by.Rule), remedy)
	return m
}
