package history

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/patch"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
)

// prompts is what suggestions need to know of today's calls.
type prompts struct {
	backlog *backlog
	asks    [][]rulespool.Request // of each call, the requests that make it prompt
}

func newPrompts() *prompts { return &prompts{backlog: newBacklog()} }

func (p *prompts) add(o outcome) {
	p.asks = append(p.asks, o.Asks)
	if o.Effect == rulespool.Ask {
		p.backlog.Add(o.Obstacles)
	}
}

// suggest fills in up to n suggestions, and returns the files that they change.
func (h history) suggest(draft *fix.Draft, today *prompts, n int, r *report.History) []patch.File {
	d := today.backlog
	a := &adviser{Project: draft.Project(), draft: draft, written: list.Set(draft.Project().Config.Written())}
	a.advice = map[candidate]report.Suggestion{}
	chosen, refused, more := d.Choose(n, a.rule)
	after, proven, unproven := a.proveTogether(d, chosen)
	saved := d.Saved(proven)
	describe := func(ids []int) (all []report.Suggestion) {
		for _, id := range bySaving(ids, saved) {
			s := a.advice[d.candidate(id)]
			s.Saves = saved[id]
			all = append(all, s)
		}
		return all
	}
	r.Suggestions, r.HeldBack = describe(proven), describe(slices.Concat(refused, unproven))
	r.MoreToSave = more && len(unproven) == 0
	if len(proven) == 0 {
		return nil
	}
	r.Edits, r.Saves = after.EditsSince(draft), h.saves(after.Project(), today)
	return after.FilesSince(draft)
}

// saves counts the calls that prompt today, and that would not in a project with more allows.
func (h history) saves(p *project.Project, today *prompts) int {
	saves, i := 0, 0
	for call := range h.anySession(p).Replay(h.exports...) {
		remains := func(asked rulespool.Request) bool {
			d, _ := rulespool.Evaluate(call.Session.Snapshot(), asked) // an error allows nothing
			return d.Effect != rulespool.Allow
		}
		if today.asks[i] != nil && !slices.ContainsFunc(today.asks[i], remains) {
			saves++
		}
		i++
	}
	return saves
}
