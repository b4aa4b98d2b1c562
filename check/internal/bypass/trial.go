package bypass

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Trial is what was found against the claim that every call of a kind gets at least some effect.
type Trial struct {
	Agents   []string      // that the claim is about
	Leaks    []Leak        // the most telling first
	Doubts   []Doubt       // sought only if there is no leak
	Upheld   opencode.Rule // the first rule in a file that stops the plain call
	HasShell bool          // some actor has

	*Scout
	atLeast rulespool.Effect
	aims    []Aim
	barren  map[hunt]bool // the hunts that found nothing
}

// A hunt is a search among commands. Most agents have the same rules for those, and need not repeat it.
type hunt struct {
	shell *project.List
	aim   Aim
}

// A Doubt is something that might break a claim, and that was not shown to.
type Doubt struct {
	Agent, Name string
	rule        opencode.Rule // if it is one
	Remark      report.Related
	// Behind is the call that gets through once the start of a subagent is granted, if that is the doubt.
	Behind *report.Witness
}

// Try tries the claim that the calls which a rule names get at least its effect, by
// whatever route. It is about some agents, which must exist, or about all if there are none.
func (s *Scout) Try(claim rulespool.Rule, agents []string) *Trial {
	t := &Trial{Scout: s, atLeast: claim.Effect, barren: map[hunt]bool{}}
	whole := Aim{action: claim.Action, resource: s.asRequested(claim), atLeast: claim.Effect}
	for _, action := range routedActions {
		if s.Matches(claim.Action, action) {
			goal := s.goal(action, whole.resource)
			t.aims = append(t.aims, Aim{action: action, resource: whole.resource, goal: goal, atLeast: claim.Effect})
		}
	}

	var actors []*project.Agent
	if len(agents) == 0 {
		actors = s.Agents // every subagent is among them
	}
	for _, name := range agents {
		a := s.Agent(name)
		actors = append(actors, a)
		actors = append(actors, a.Subagents()...)
	}
	for _, a := range actors {
		if s.Stopped() {
			break
		}
		t.Agents = append(t.Agents, a.Top)
		t.HasShell = t.HasShell || s.sheet(a).hasShell
		t.add(a, t.search(a, whole))
	}
	for _, a := range actors {
		if len(t.Leaks) == 0 && a.Start < claim.Effect {
			t.doubt(a)
		}
	}
	slices.SortStableFunc(t.Leaks, compareTelling)
	return t
}

// asRequested returns the pattern of a claim in the form that a tool gives its paths.
func (s *Scout) asRequested(claim rulespool.Rule) string {
	rest, atHome := strings.CutPrefix(claim.Resource, "~/")
	switch {
	case atHome && action.TakesPaths(claim.Action): // as in a rule
		return hostfs.Slashes(s.Host.Home) + "/" + rest
	case claim.Action == "read" || claim.Action == "edit":
		return strings.TrimPrefix(claim.Resource, "./") // no tool writes a path so, but that is what it means
	}
	return claim.Resource
}

// compareTelling puts the leaks that do the claimed thing before those that only
// make it possible, and then the mildest effect and the plainest way first.
func compareTelling(a, b Leak) int {
	if a.way.dropsRules() != b.way.dropsRules() {
		return cmp.Compare(a.way, b.way)
	}
	return cmp.Or(
		compareGravity(a, b),
		cmp.Compare(a.way, b.way),
		cmp.Compare(a.route.Kind, b.route.Kind),
		cmp.Compare(len(a.Actor.Via), len(b.Actor.Via)),
	)
}

// Causes returns the first leak for each way and each rule that lets calls through.
func (t *Trial) Causes() []Leak {
	type cause struct {
		way  way
		rule opencode.Rule
	}
	var firsts []Leak
	seen := map[cause]bool{}
	for _, l := range t.Leaks {
		if !seen[cause{l.way, l.rule}] {
			firsts = append(firsts, l)
		}
		seen[cause{l.way, l.rule}] = true
	}
	return firsts
}

// add records an actor's leaks. Behind a start that asks, they only cast doubt on a claim of a prompt.
func (t *Trial) add(a *project.Agent, leaks []Leak) {
	if a.Start < t.atLeast {
		t.Leaks = append(t.Leaks, leaks...)
	} else if len(leaks) > 0 {
		child := text.Word(a.ID)
		remark := report.Related{Message: "starting " + child + " asks"}
		t.Doubts = append(t.Doubts, Doubt{Agent: a.Top, Name: "the subagent " + child, Remark: remark, Behind: leaks[0].Witness})
	}
}

// search returns an actor's leaks: at least one for each rule that lets something through.
func (t *Trial) search(a *project.Agent, whole Aim) []Leak {
	leaks := t.plainLeaks(a, whole)
	for _, want := range t.aims {
		leaks = slices.Concat(leaks, t.inShellRules(a, want, t.routeLeaks), t.toolLeaks(a, want))
	}

	upheld := t.upholder(a, whole)
	if t.Upheld.Origin.File == "" {
		t.Upheld = upheld
	}
	leaks = append(leaks, t.rewrites(a, whole, upheld)...)
	for _, open := range t.shellRules(a) {
		leaks = append(leaks, t.shellRewrites(a, open, whole, upheld)...)
	}
	if l, ok := t.move(a, whole, upheld); ok {
		leaks = append(leaks, l)
	}
	return leaks
}

// inShellRules returns what find gives for each of an actor's shell rules. An aim must always come with the same find.
func (t *Trial) inShellRules(a *project.Agent, want Aim, find func(*project.Agent, opencode.Rule, Aim) []Leak) []Leak {
	h := hunt{aim: want}
	h.shell = t.sheet(a).commands
	if t.barren[h] {
		return nil
	}
	var leaks []Leak
	for _, open := range t.shellRules(a) {
		if t.Stopped() {
			return nil
		}
		leaks = append(leaks, find(a, open, want)...)
	}
	t.barren[h] = len(leaks) == 0
	return leaks
}

// routeLeaks returns the commands within a shell rule that reach an aim: enough to tell what closes them all.
func (t *Trial) routeLeaks(a *project.Agent, open opencode.Rule, want Aim) []Leak {
	var leaks []Leak
	for _, redirects := range []bool{false, true} {
		// Whether a file was committed is not known, so a route that needs that is left to doubt.
		wanted := func(r route.Route) bool { return (r.Kind == route.Redirection) == redirects && !r.IfCommitted }
		if l, ok := t.commandLeak(a, open, want, wanted); ok {
			leaks = append(append(leaks, l), t.siblings(a, open, l)...)
		}
	}
	return leaks
}

// plainLeaks returns the calls that the claim's own patterns name and that get through.
func (t *Trial) plainLeaks(a *project.Agent, whole Aim) []Leak {
	var leaks []Leak
	for _, want := range t.aims {
		if l, ok := t.plainLeak(a, want); ok {
			leaks = append(leaks, l)
		}
	}
	named := search.Query{Action: whole.action, Match: []string{whole.resource}, Effects: search.MilderThan(whole.atLeast)}
	for _, seen := range search.Find(a, named) {
		if seen.Witness == nil {
			does := "lets " + text.Brief(seen.Request.Resources[0]) + " through, and such a call was neither found nor ruled out"
			t.doubtRule(a, seen.Rule, does)
			continue
		}
		leaks = append(leaks, Leak{way: directly, Aim: whole, Actor: a, Witness: seen.Witness, rule: seen.Rule})
	}
	return leaks
}

// upholder returns the rule or policy that stops the claim's plainest call.
// Where none is found it stands for the project's own files.
func (t *Trial) upholder(a *project.Agent, whole Aim) opencode.Rule {
	var call toolcall.Call
	for _, want := range t.aims {
		if call.Tool == "" && len(want.goal.Samples) > 0 {
			call = search.PlainCall(want.action, want.goal.Samples[0])
		}
	}
	if call.Tool == "" {
		strict := rulespool.NewEffectSet(whole.atLeast, rulespool.Deny)
		stopped := search.Find(a, search.Query{Action: whole.action, Match: []string{whole.resource}, Effects: strict})
		if len(stopped) == 0 {
			return opencode.Rule{}
		}
		return stopped[0].Rule
	}
	t.Spend(stepsPerCall)
	rule := a.DecidingRule(call)
	return rule
}

// doubt records the allows and the servers that might reach the claim's aims.
func (t *Trial) doubt(a *project.Agent) {
	for _, want := range t.aims {
		t.doubtTwins(a, want)
	}
	live := sync.OnceValue(func() map[opencode.Rule]bool { // the rules that let some command through
		rules := map[opencode.Rule]bool{}
		for _, seen := range search.Find(a, search.Query{Action: "shell", Effects: search.MilderThan(t.atLeast)}) {
			rules[seen.Rule] = true
		}
		return rules
	})
	for _, open := range t.shellRules(a) {
		permit := t.Permit(open.Resource)
		i := slices.IndexFunc(t.aims, func(want Aim) bool { return permit.Doubts(want.goal) })
		if open.Effect < t.atLeast && i >= 0 && live()[open] {
			t.doubtRule(a, open, whyDoubted(permit, t.aims[i]))
		}
	}
	if len(t.aims) == 0 {
		return
	}
	for _, server := range t.openServers(a, t.aims[0]) {
		remark := report.Related{Position: t.Position(server.Origin), Message: "the configuration does not say what this server's tools do"}
		t.Doubts = append(t.Doubts, Doubt{Agent: a.Top, Name: "the MCP server " + text.Word(server.Name), Remark: remark})
	}
}

// doubtTwins records the allows of a command that does an aim's work. The claim does not name that, so it does not fail.
func (t *Trial) doubtTwins(a *project.Agent, want Aim) {
	for _, twin := range t.twins(want) {
		for _, l := range t.inShellRules(a, twin, t.twinLeaks) {
			does := "lets " + text.Brief(l.route.Command) + " through, which does the work of " + text.Brief(twin.twinOf)
			t.doubtRule(a, l.rule, does)
		}
	}
}

// twinLeaks returns at most one command within a shell rule that reaches a twin.
func (t *Trial) twinLeaks(a *project.Agent, open opencode.Rule, twin Aim) []Leak {
	if l, ok := t.commandLeak(a, open, twin, notRedirection); ok {
		return []Leak{l}
	}
	return nil
}

func (t *Trial) doubtRule(a *project.Agent, r opencode.Rule, does string) {
	t.Doubts = append(t.Doubts, Doubt{Agent: a.Top, Name: text.Brief(r.Resource), rule: r, Remark: t.About(r, does)})
}

func whyDoubted(p *route.Permit, want Aim) string {
	for _, powers := range []route.Power{route.Runs, route.Opaque, route.Unknown, want.goal.Power, route.Replaces} {
		if p.Powers&powers != 0 {
			return "lets through what " + (p.Powers & powers).String()
		}
	}
	if want.action == "shell" {
		return "lets the same program through, with other arguments"
	}
	return "leaves room for a redirection"
}
