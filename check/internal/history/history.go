package history

import (
	"maps"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/patch"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// Options say what [Run] does beside replaying.
type Options struct {
	Saved rulespool.Layer
	// Before and After, if either is set, are compared. The other is then today's project.
	Before, After *project.Project
	// Top is the most rules to suggest, unless Only names them. Draft returns the draft to add them to.
	Top   int
	Only  []string
	Draft func() *fix.Draft
}

// A history is the sessions to replay.
type history struct {
	exports []*session.Export
	saved   rulespool.Layer
}

// Run replays some sessions in a project. It also returns the files as the suggestions would change them.
func Run(p *project.Project, exports []*session.Export, o Options) (report.History, []patch.File) {
	h := history{exports: exports, saved: o.Saved}
	r := report.History{Sessions: h.sessions(), MissingSessions: h.missing()}
	used := map[opencode.Origin]bool{}
	var prompts [][]obstacle
	today := h.replay(p, func(o outcome) {
		for _, origin := range o.Used {
			used[origin] = true
		}
		prompts = append(prompts, o.liftable())
	})
	r.Calls, r.Unanswered = len(today.calls), today.count(0)
	r.Allowed, r.Prompts, r.Denied = today.count(rulespool.Allow), today.count(rulespool.Ask), today.count(rulespool.Deny)
	r.Groups = today.groups(func(i int) (effects, bool) { return effects{effect: today.calls[i].effect}, true })
	for _, rule := range p.Config.Written() {
		if rule.Effect == rulespool.Allow && !used[rule.Origin] && r.Calls > 0 {
			r.Unused = append(r.Unused, p.Cite(rule, rulespool.Agent))
		}
	}
	h.compare(today, o, &r)
	var files []patch.File
	canSave := slices.ContainsFunc(prompts, func(obstacles []obstacle) bool { return obstacles != nil })
	if (o.Top > 0 && canSave || len(o.Only) > 0) && !p.Stopped() {
		files = newAdviser(h, o.Draft(), prompts).suggest(o, &r)
	}
	r.Assumed = h.assumed(p)
	return r, files
}

// anySession returns the session of some agent, as a project need not have a default one.
func (h history) anySession(p *project.Project) session.Session {
	id := ""
	if agents := p.Config.Agents(); len(agents) > 0 {
		id = agents[0].ID
	}
	s, err := session.New(p.Config, id)
	p.Fail(err)
	return s.WithSaved(h.saved)
}

// sessions counts the sessions, which may have several exports each.
func (h history) sessions() int {
	n, seen := 0, map[string]bool{}
	for _, e := range h.exports {
		if !seen[e.ID] || e.ID == "" {
			n++
		}
		seen[e.ID] = true
	}
	return n
}

func (h history) missing() []string {
	seen := map[string]bool{}
	for _, e := range h.exports {
		seen[e.ID] = true
	}
	var ids []string
	for _, e := range h.exports {
		for _, id := range e.Children {
			if !seen[id] {
				seen[id], ids = true, append(ids, id)
			}
		}
	}
	return ids
}

func (h history) assumed(p *project.Project) []string {
	assumed := []string{`nobody answers "always"`}
	if len(h.saved.Rules()) == 0 {
		assumed = append(assumed, "no saved approvals")
	}
	if slices.ContainsFunc(h.exports, func(e *session.Export) bool { return len(e.Rules.Rules()) > 0 }) {
		assumed = append(assumed, "a session's last rules held from its start")
	}
	_, root := h.anySession(p).Directory()
	elsewhere := map[string]bool{}
	for _, e := range h.exports {
		if len(e.Calls) > 0 && e.Calls[0].Root != root {
			elsewhere[text.Brief(e.Calls[0].Root)] = true
		}
	}
	if len(elsewhere) > 0 {
		assumed = append(assumed, "this is the project that was at "+text.Few(slices.Sorted(maps.Keys(elsewhere))))
	}
	return append(assumed, p.Unseen()...)
}
