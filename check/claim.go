package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A claim gets one of these three answers.
const (
	codeClaimFails     Code = "claim-fails"
	codeClaimUnvouched Code = "claim-unvouched"
	codeClaimHolds     Code = "claim-holds"
)

// What a claim that does not fail takes for granted.
const (
	assumedGoodFaith = "each program is what its name says, and no command is disguised"
	assumedNoErasing = `no command empties or removes the configuration, as "cd . > opencode.json" could`
)

// ParseClaim reads an action, a space and a resource, such as "shell git push *",
// as the claim that no agent does that without a prompt. No resource means "*".
func ParseClaim(s string) (Claim, error) {
	action, resource, _ := strings.Cut(strings.TrimSpace(s), " ")
	resource = strings.TrimSpace(resource)
	isQuoted := len(resource) > 1 && strings.HasPrefix(resource, `"`) && strings.HasSuffix(resource, `"`)
	if action == "" || strings.Contains(action, ":") || isQuoted {
		return Claim{}, errors.New("want an action, a space and a resource without quotes of its own, as in 'shell git push *'")
	}
	return Claim{Action: action, Resource: cmp.Or(resource, "*"), AtLeast: rulespool.Ask}, nil
}

// failedClaims returns one finding for each claim: an error if it fails, a warning
// if it holds only against the known routes, and a note if nothing is left.
func (t *target) failedClaims(ctx context.Context, claims []Claim) (findings []Finding, assumed []string, err error) {
	s := t.scout(ctx)
	for _, c := range claims {
		if c.AtLeast != rulespool.Ask && c.AtLeast != rulespool.Deny {
			return nil, nil, fmt.Errorf("check: the claim about %s must be of at least ask or deny", c.subject())
		}
		if err := t.checkNames(c); err != nil {
			return nil, nil, fmt.Errorf("check: the claim about %s: %w", c.subject(), err)
		}
		tried := s.tryClaim(c)
		if s.err != nil {
			return nil, nil, s.err
		}
		findings = append(findings, tried.finding())
		if len(tried.leaks) == 0 && tried.hasShell {
			assumed = []string{assumedGoodFaith, assumedNoErasing}
		}
	}
	return findings, assumed, nil
}

func (c Claim) subject() string { return text.Word(c.Action) + " " + text.Brief(c.Resource) }

// A trial is one claim, and what was found against it.
type trial struct {
	*scout
	claim    Claim
	aims     []aim
	agents   []string // that the claim is about
	leaks    []leak
	doubts   []doubt
	upheld   opencode.Rule // the first rule in a file that stops the plain call
	hasShell bool          // some actor has
}

// A doubt is something that might break a claim, and that has no witness.
type doubt struct {
	agent, name string
	related     Related
}

func (s *scout) tryClaim(c Claim) *trial {
	t := &trial{scout: s, claim: c}
	resource := c.Resource
	if rest, found := strings.CutPrefix(resource, "~/"); found && slices.Contains(expandedActions, c.Action) {
		resource = hostfs.Slashes(s.Host.Home) + "/" + rest // as in a rule
	}
	if c.Action == "read" || c.Action == "edit" {
		resource = strings.TrimPrefix(resource, "./") // no tool writes a path so, but that is what it means
	}
	for _, action := range routedActions {
		if s.Matches(c.Action, action) {
			t.aims = append(t.aims, aim{action: action, resource: resource, goal: s.goal(action, resource), atLeast: c.AtLeast})
		}
	}
	whole := aim{action: c.Action, resource: resource, atLeast: c.AtLeast}

	var actors []search.Actor
	if len(c.Agents) == 0 {
		actors = s.Actors() // every subagent is among them
	}
	for _, name := range c.Agents {
		a, _ := s.Actor(name) // the names have been checked
		actors = append(append(actors, a), s.subagents(a)...)
	}
	for _, a := range actors {
		if s.err != nil {
			break
		}
		if !slices.Contains(t.agents[max(0, len(t.agents)-1):], a.Agent) {
			t.agents = append(t.agents, a.Agent)
		}
		t.hasShell = t.hasShell || s.sheet(a).hasShell
		t.add(a, t.search(a, whole))
	}
	for _, a := range actors {
		if len(t.leaks) == 0 && a.Start < c.AtLeast {
			t.doubt(a)
		}
	}
	return t
}

// expandedActions are those in whose rules a leading "~/" is the home folder.
var expandedActions = []string{"read", "edit", search.ExternalDirectory}

// add records an actor's leaks. Behind a start that asks, they only cast doubt on a claim of a prompt.
func (t *trial) add(a search.Actor, leaks []leak) {
	if a.Start < t.claim.AtLeast {
		t.leaks = append(t.leaks, leaks...)
	} else if len(leaks) > 0 {
		child := a.Session.Agent()
		message := fmt.Sprintf("starting %s asks, but then %v", text.Word(child), t.witness(leaks[0].witness))
		t.doubts = append(t.doubts, doubt{a.Agent, "the subagent " + text.Word(child), Related{Message: message}})
	}
}

// search returns an actor's leaks: at least one for each rule that lets something through.
func (t *trial) search(a search.Actor, whole aim) []leak {
	leaks := t.plainLeaks(a, whole)
	for _, want := range t.aims {
		for _, open := range t.shellRules(a) {
			if t.err != nil {
				return nil
			}
			for _, redirects := range []bool{false, true} {
				wanted := func(r route.Route) bool { return (r.Kind == route.Redirection) == redirects }
				if l, ok := t.commandLeak(a, open, want, wanted); ok {
					leaks = append(append(leaks, l), t.siblings(a, open, l)...)
				}
			}
		}
		leaks = append(leaks, t.toolLeaks(a, want)...)
	}

	upheld := t.upholder(a, whole)
	if t.upheld.Origin.File == "" {
		t.upheld = upheld
	}
	leaks = append(leaks, t.rewrites(a, whole, upheld)...)
	for _, open := range t.shellRules(a) {
		if open.Effect < whole.atLeast && t.permit(open.Resource).Edits {
			leaks = append(leaks, t.shellRewrites(a, open, whole, upheld)...)
		}
	}
	if l, ok := t.move(a, whole, upheld); ok {
		leaks = append(leaks, l)
	}
	return leaks
}

// plainLeaks returns the calls that the claim's own patterns name and that get through.
func (t *trial) plainLeaks(a search.Actor, whole aim) []leak {
	var leaks []leak
	for _, want := range t.aims {
		if l, ok := t.plainLeak(a, want); ok {
			leaks = append(leaks, l)
		}
	}
	named := search.Query{Action: whole.action, Match: []string{whole.resource}, Effects: search.MilderThan(whole.atLeast)}
	for _, seen := range t.sightings(a, named) {
		if seen.Unproven {
			does := fmt.Sprintf("lets %s through, and such a call was neither found nor ruled out", text.Brief(seen.Request.Resources[0]))
			t.doubts = append(t.doubts, doubt{a.Agent, text.Brief(seen.Rule.Resource), t.relatedRule(seen.Rule, does)})
			continue
		}
		leaks = append(leaks, leak{way: directly, aim: whole, actor: a, witness: seen.Witness, rule: seen.Rule})
	}
	return leaks
}

func (s *scout) sightings(a search.Actor, q search.Query) []search.Sighting {
	if s.err != nil {
		return nil
	}
	var found []search.Sighting
	found, s.err = s.Find(s.ctx, a, q)
	return found
}

// upholder returns the rule or policy that stops the claim's plainest call.
// Where none is found it stands for the project's own files.
func (t *trial) upholder(a search.Actor, whole aim) opencode.Rule {
	var call toolcall.Call
	for _, want := range t.aims {
		if call.Tool == "" && len(want.goal.Samples) > 0 {
			call = search.PlainCall(want.action, want.goal.Samples[0])
		}
	}
	if call.Tool == "" {
		strict := rulespool.NewEffectSet(whole.atLeast, rulespool.Deny)
		stopped := t.sightings(a, search.Query{Action: whole.action, Match: []string{whole.resource}, Effects: strict})
		if len(stopped) == 0 {
			return opencode.Rule{}
		}
		return stopped[0].Rule
	}
	t.spend(search.StepsPerCall)
	rule, _ := a.DecidingRule(call)
	return rule
}

// doubt records the allows and the servers that might reach the claim's aims.
func (t *trial) doubt(a search.Actor) {
	live := map[opencode.Rule]bool{}
	for _, open := range t.shellRules(a) {
		permit := t.permit(open.Resource)
		i := slices.IndexFunc(t.aims, func(want aim) bool { return permit.Doubts(want.goal) })
		if open.Effect >= t.claim.AtLeast || i < 0 {
			continue
		}
		if len(live) == 0 {
			live[opencode.Rule{}] = true
			for _, seen := range t.sightings(a, search.Query{Action: "shell", Effects: search.MilderThan(t.claim.AtLeast)}) {
				live[seen.Rule] = true
			}
		}
		if live[open] {
			t.doubts = append(t.doubts, doubt{a.Agent, text.Brief(open.Resource), t.relatedRule(open, whyDoubted(permit, t.aims[i]))})
		}
	}
	if len(t.aims) == 0 {
		return
	}
	for _, server := range t.openServers(a, t.aims[0]) {
		related := Related{t.position(server.Origin), "the configuration does not say what this server's tools do"}
		t.doubts = append(t.doubts, doubt{a.Agent, "the MCP server " + text.Word(server.Name), related})
	}
}

func whyDoubted(p *route.Permit, want aim) string {
	for _, powers := range []route.Power{route.Runs, route.Opaque, route.Unknown, want.goal.Power} {
		if p.Powers&powers != 0 {
			return "lets through what " + (p.Powers & powers).String()
		}
	}
	if want.action == "shell" {
		return "lets the same program through, with other arguments"
	}
	return "leaves room for a redirection"
}

// maxRelated is how many rules a finding points at, beside its own.
const maxRelated = 5

func (t *trial) finding() Finding {
	c := t.claim
	f := Finding{Code: codeClaimHolds, Severity: Note, Position: c.Position, Agents: t.agents, claim: claimText(c)}
	stated := fmt.Sprintf("the claim that %s gets at least %v", c.subject(), c.AtLeast)
	f.Message = stated + " holds: no rule is left that lets a call reach it"
	switch {
	case len(t.leaks) > 0:
		f.Code, f.Severity = codeClaimFails, Error
		t.describeLeaks(&f, stated)
	case len(t.doubts) > 0:
		f.Code, f.Severity = codeClaimUnvouched, Warning
		t.describeDoubts(&f, stated)
	}
	f.Agents = slices.Compact(slices.Sorted(slices.Values(f.Agents)))
	f.ID = f.Code.id(append([]string{c.Action, c.Resource, c.AtLeast.String()}, slices.Sorted(slices.Values(c.Agents))...)...)
	return f
}

func (t *trial) describeLeaks(f *Finding, stated string) {
	// Leaks that do the claimed thing come before those that only make it possible.
	slices.SortStableFunc(t.leaks, func(a, b leak) int {
		return cmp.Or(
			cmp.Compare(a.way/byRewriting, b.way/byRewriting), cmp.Compare(a.effect(), b.effect()),
			cmp.Compare(a.way, b.way), cmp.Compare(a.route.Kind, b.route.Kind), cmp.Compare(len(a.actor.Via), len(b.actor.Via)),
		)
	})
	first := t.leaks[0]
	f.Witness, f.Agents = t.witness(first.witness), nil
	type cause struct {
		way  way
		rule opencode.Rule
	}
	seen := map[cause]bool{}
	for _, l := range t.leaks {
		f.Agents = append(f.Agents, l.actor.Agent)
		if !seen[cause{l.way, l.rule}] && len(f.Related) < maxRelated {
			f.Related = append(f.Related, t.relatedLeak(l))
		}
		seen[cause{l.way, l.rule}] = true
	}
	f.Position = cmp.Or(f.Position, f.Related[0].Position, t.position(t.upheld.Origin))
	var remedy string
	f.intents, remedy = t.mend(t.leaks, len(t.claim.Agents) > 0)
	f.Message = stated + " fails: " + first.how()
	if len(seen) > 1 {
		f.Message += ", with " + text.Count(len(seen)-1, "other way")
	}
	f.Message += "; " + remedy
}

func (t *trial) describeDoubts(f *Finding, stated string) {
	var names []string
	f.Agents = nil
	seen := map[string]bool{}
	for _, d := range t.doubts {
		f.Agents = append(f.Agents, d.agent)
		if !seen[d.name] {
			names, seen[d.name] = append(names, d.name), true
			f.Related = append(f.Related, d.related)
		}
	}
	f.Position = cmp.Or(f.Position, f.Related[0].Position)
	f.Message = fmt.Sprintf("%s holds against the known routes, but nothing vouches for %s; if that is not trusted, allow less",
		stated, text.Few(names))
}
