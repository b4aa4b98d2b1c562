package lint

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/slip"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file turns what a rule was meant to say into edits, and into words.

// A mend is a miss, fitted to the rules around it.
type mend struct {
	slip.Miss
	needless []opencode.Rule // the earlier rules that it leaves nothing to decide
}

// mendOf keeps a mend for paths in the project from loosening those outside it,
// which a pattern that starts with a wildcard matches too.
func (p *Pass) mendOf(r opencode.Rule, m slip.Miss) mend {
	isOpen := func(meant rulespool.Rule) bool { return strings.IndexAny(meant.Resource, "*?") == 0 }
	if !m.Inside || r.Effect == rulespool.Deny || !slices.ContainsFunc(m.Meant, isOpen) {
		return mend{Miss: m}
	}
	meant := m.Meant[0]
	guarded := r.Effect == rulespool.Allow && meant.Action == "read" // by the prompt for .env files, at least
	allDenied := false
	var needless []opencode.Rule
	for _, earlier := range p.written[:p.rank[r]-1] {
		plain := p.unwrap(earlier)
		bears := p.isPolicy(earlier) == p.isPolicy(r) && (earlier.Agent == "" || r.Agent == earlier.Agent)
		if !bears || !p.Matches(plain.Action, meant.Action) || !isOpen(plain) && !project.IsAbsolute(plain.Resource) {
			continue
		}
		deniesAll := plain.Effect == rulespool.Deny && p.Matches(plain.Resource, search.AnyOf("*"))
		guarded = guarded || plain.Effect > r.Effect
		allDenied = deniesAll || allDenied && plain.Effect == rulespool.Deny
		if deniesAll && earlier.Agent == r.Agent && earlier.Origin.File == r.Origin.File && p.covers(meant, plain) {
			needless = append(needless, earlier)
		}
	}
	switch {
	case allDenied && !p.isPolicy(r):
		m.Probes = []slip.Probe{{Like: meant}}
		m.Meant = append(m.Meant, slip.With(rulespool.Rule{Action: meant.Action, Effect: rulespool.Deny}, "/*", "?:/*")...)
		m.Remedy = "write " + text.Brief(meant.Resource) + `, and after it deny "/*" and "?:/*" so that outside paths stay denied`
		if needless != nil {
			m.Remedy = "remove the deny of " + text.Brief(needless[0].Resource) + ", " + m.Remedy
		}
		return mend{m, needless}
	case guarded:
		m.Mend = slip.ByHand
		m.Remedy = "a pattern that starts with a wildcard covers outside paths too, so name the project's folders, as in " +
			text.Brief("src/"+meant.Resource)
	}
	return mend{Miss: m}
}

var mendOps = map[slip.Mend]opencode.Op{
	slip.Replace: opencode.Replace, slip.AddAfter: opencode.InsertAfter, slip.AddBefore: opencode.InsertBefore,
}

// edits returns the ways to make a rule say what was meant, best first.
func (p *Pass) edits(r opencode.Rule, m mend) [][]opencode.Amendment {
	if m.Meant == nil || m.Mend == slip.ByHand {
		return nil
	}
	edit := opencode.Amendment{Op: mendOps[m.Mend], At: r.Origin, Agent: r.Agent, Rules: p.wrap(r, m.Meant)}
	best := []opencode.Amendment{edit}
	for _, earlier := range m.needless {
		best = append(best, opencode.Amendment{Op: opencode.Remove, At: earlier.Origin})
	}
	all := [][]opencode.Amendment{best}
	if m.Mend == slip.Replace && r.Effect != rulespool.Allow { // what it matches by accident would be loosened
		edit.Op = opencode.InsertAfter
		all = append(all, []opencode.Amendment{edit})
	}
	if denies := p.keptDenied(r, m.Meant); denies != nil {
		all = append(all, slices.Concat(best, denies))
	}
	return all
}

// keptDenied returns the denies that keep the mend of a top-level ask from lifting those of a built-in agent.
func (p *Pass) keptDenied(r opencode.Rule, mended []rulespool.Rule) []opencode.Amendment {
	if r.Effect != rulespool.Ask || r.Agent != "" || p.isPolicy(r) {
		return nil
	}
	var denies []opencode.Amendment
	for _, agent := range []string{"plan", "explore", "general"} {
		again := opencode.Amendment{Op: opencode.Append, Agent: agent}
		for _, rule := range mended {
			a := p.Agent(agent)
			switch {
			case a == nil || a.Winner(search.AnyOf(rule.Action), search.SampleOf(rule)).Effect != rulespool.Deny:
			case rule.Action == "edit" && search.IsCatchAll(rule.Resource): // plan keeps its own folder
				again.Rules = append(again.Rules, p.denyAgain(a, rule.Action).Rules...)
			default:
				rule.Effect = rulespool.Deny
				again.Rules = append(again.Rules, rule)
			}
		}
		if again.Rules != nil {
			denies = append(denies, again)
		}
	}
	return denies
}

func (p *Pass) remedy(r opencode.Rule, m slip.Miss) string {
	if m.Remedy != "" {
		return m.Remedy
	}
	var patterns []string
	for _, meant := range p.wrap(r, m.Meant) {
		if meant.Action != r.Action {
			patterns = append(patterns, text.Brief(meant.Action))
		} else {
			patterns = append(patterns, text.Brief(p.AsWritten(meant).Resource))
		}
	}
	list := text.First(7, slices.Compact(patterns))
	if m.Mend == slip.AddAfter {
		return "add " + list
	}
	return "write " + list
}
