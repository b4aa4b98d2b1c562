package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/slip"
	"github.com/rulespool/rulespool/internal/wildcard"
	"github.com/rulespool/rulespool/opencode"
)

// deadRules finds the rules that later ones of their own list leave nothing to decide.
// The lists are the top level, each agent's own rules and the policies.
var deadRules = Check{Codes: []report.Code{report.DeadDeny, report.DeadRule}, Run: findDeadRules}

func findDeadRules(p *Pass) {
	p.deadAmong(p.top)
	for _, a := range p.Agents {
		if len(a.Own) > 1 {
			p.deadAmong(p.NewList(a.Own))
		}
	}
	p.deadAmong(p.NewList(p.Policies))
}

// A takeover is a rule that decides nothing, and the later one that has its requests.
type takeover struct{ dead, by opencode.Rule }

func (p *Pass) deadAmong(list *project.List) {
	takeovers := p.takeovers(list)
	takesDeny := map[opencode.Rule]bool{}
	for _, t := range takeovers {
		takesDeny[t.by] = takesDeny[t.by] || t.dead.Effect == rulespool.Deny
	}
	for _, t := range takeovers {
		p.explained[t.dead] = true
		f := p.deadFinding(t)
		if takesDeny[t.by] && t.dead.Effect != rulespool.Deny {
			f.Severity = report.Note // the error about the deny already points at the cause
		}
		p.Report(f, fmt.Sprint(t.by.Origin, t.by.Agent, t.by.Effect > t.dead.Effect))
	}
}

// takeovers returns the dead rules of a list whose requests get another effect.
//
// Analysis proves which are dead. Of the rules that share a dead one's requests,
// the one to name is that which takes them whatever its wildcards stand for. If it
// has the same effect, the dead rule is a harmless repeat, even with exceptions after it.
func (p *Pass) takeovers(list *project.List) []takeover {
	prover := sync.OnceValues(func() (*analysis.Prover, error) { // of the list alone, with no policies after it
		return analysis.NewProver(list.Snapshot, rulespool.EmptyLayer(), p.Budget())
	})
	var takeovers []takeover
	for i, r := range list.Rules {
		by := list.Winner(search.AnyOf(r.Action), search.AnyOf(r.Resource))
		if by.Effect == 0 || by.Effect == r.Effect || p.unused[r.Origin] || p.isLayering(r, by) {
			continue
		}
		if p.plainlyCovers(by.Rule, r.Rule) {
			takeovers = append(takeovers, takeover{r, by})
			continue
		}
		prover, err := prover()
		if p.Fail(err) {
			return nil
		}
		its := analysis.Scope{Action: cmp.Or(r.Action, "*"), Within: []string{r.Resource}}
		wins, err := prover.FindAll(p.Context(), its, rulespool.NewEffectSet(r.Effect))
		isIts := func(s analysis.Sighting) bool { return !s.Rule.IsZero() && s.Rule.Index == i }
		if !p.Fail(err) && !slices.ContainsFunc(wins, isIts) {
			takeovers = append(takeovers, takeover{r, by})
		}
	}
	return takeovers
}

// plainlyCovers reports whether by, which matches r whatever its wildcards stand for, needs no proof
// that it takes all its requests. Its stars take any text, but a "?" may have stood for a star.
func (p *Pass) plainlyCovers(by, r rulespool.Rule) bool {
	bare := r
	bare.Action, _ = wildcard.Bare(r.Action)
	bare.Resource, _ = wildcard.Bare(r.Resource)
	return !strings.ContainsAny(by.Action+by.Resource, "?"+search.AnyOf("?")) && p.covers(by, bare)
}

// isLayering reports whether a later file overrides r as layers are meant to: to tighten it, or
// by its own pattern. A deny that the project itself takes back is dead all the same.
func (p *Pass) isLayering(r, by opencode.Rule) bool {
	if r.Origin.File == by.Origin.File {
		return false
	}
	return by.Effect > r.Effect || samePattern(r.Rule, by.Rule) && (r.Effect != rulespool.Deny || p.IsOutside(r.Origin))
}

func samePattern(a, b rulespool.Rule) bool { return a.Action == b.Action && a.Resource == b.Resource }

func (p *Pass) deadFinding(t takeover) report.Finding {
	r := t.dead
	f := p.Finding(report.DeadRule, r)
	if r.Effect == rulespool.Deny {
		f = p.Finding(report.DeadDeny, r)
		if !p.IsOutside(r.Origin) || p.IsOutside(t.by.Origin) {
			f.Severity = report.Error
		}
	}
	f.Related = []report.Related{p.About(t.by, "takes its requests")}
	p.Show(&f, p.agentsWith(r), search.SampleCall(p.unwrap(r)), r.Effect)

	remedy := "move it after that one"
	f.Proposals = [][]opencode.Amendment{{{Op: opencode.MoveAfter, At: r.Origin, To: t.by.Origin}}}
	repeat := []opencode.Amendment{{Op: opencode.InsertAfter, At: t.by.Origin, Agent: t.by.Agent, Rules: []rulespool.Rule{r.Rule}}}
	switch {
	case samePattern(r.Rule, t.by.Rule):
		remedy = "keep the one that you mean"
		if r.Action == "edit" {
			remedy += " (edit, write and patch are one action)"
		}
		f.Proposals = append(f.Proposals, []opencode.Amendment{{Op: opencode.Remove, At: t.by.Origin}})
	case r.Origin.File != t.by.Origin.File:
		remedy, f.Proposals = "repeat it after that one", [][]opencode.Amendment{repeat}
		p.takenByBroaderRule[f.Position] = r.Effect == rulespool.Deny
	default:
		f.Proposals = append(f.Proposals, []opencode.Amendment{{Op: opencode.MoveBefore, At: t.by.Origin, To: r.Origin}}, repeat)
	}
	f.Message = fmt.Sprintf("%v never wins, since %v comes later and takes its requests; %s",
		p.AsWritten(r.Rule), p.AsWritten(t.by.Rule), remedy)
	for code, m := range slip.Find(p.unwrap(r), p.facts) {
		// A slip that leaves the rule part of its job may be made up for by another rule.
		if m.Mend != slip.AddAfter && m.Mend != slip.AddBefore && report.Code(code) != report.BareProgram {
			f.Message += fmt.Sprintf("; it also %s; %s", m.Cause, p.remedy(r, p.mendOf(r, m).Miss))
			break
		}
	}
	return f
}
