package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// The kinds of gap, the worst first.
const (
	codeOpenShell   Code = "open-shell"
	codeShellGap    Code = "shell-gap"
	codeSubagentGap Code = "subagent-gap"
	codeToolGap     Code = "tool-gap"
	codeConfigGap   Code = "config-gap"
)

var gapCodes = []Code{codeOpenShell, codeShellGap, codeSubagentGap, codeToolGap, codeConfigGap}

// gaps returns a finding for each rule that lets calls past the denies in the
// project's files, the worst first. None is an error.
func (t *target) gaps(ctx context.Context) ([]Finding, error) {
	s := t.scout(ctx)
	findings := s.gaps()
	if s.err != nil {
		return nil, s.err
	}
	return findings, nil
}

// A gap is one cause, and its leaks.
type gap struct {
	id    string
	code  Code
	rule  opencode.Rule // that lets things through; zero if no rule is asked
	leaks []leak
}

// A survey collects the gaps of a project.
type survey struct {
	*scout
	found []*gap
	byID  map[string]*gap
}

// maxDenies is how many of the denies that one rule undoes are named. The search stops at one more.
const maxDenies = 3

func (s *scout) gaps() []Finding {
	v := &survey{scout: s, byID: map[string]*gap{}}
	isDeny := func(r opencode.Rule) bool { return r.Effect == rulespool.Deny }
	if slices.ContainsFunc(s.project.Written(), isDeny) || slices.ContainsFunc(s.project.PolicyRules(), isDeny) {
		for _, a := range s.actors() {
			if s.err == nil {
				v.visit(a)
			}
		}
	}
	if s.err != nil {
		return nil
	}
	for _, g := range v.found {
		slices.SortStableFunc(g.leaks, func(a, b leak) int {
			return cmp.Or(cmp.Compare(a.effect(), b.effect()), cmp.Compare(a.obscurity(), b.obscurity()))
		})
	}
	slices.SortStableFunc(v.found, func(a, b *gap) int { return cmp.Compare(a.rank(), b.rank()) })
	findings := make([]Finding, len(v.found))
	for i, g := range v.found {
		findings[i] = v.finding(g)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return findings
}

// obscurity orders the leaks of one gap. The clearest undoes a deny of something in
// particular, with a plain call that a rule in the files allows.
func (l leak) obscurity() int {
	n := 0
	if isCatchAll(l.aim.deny.Resource) {
		n += 4
	}
	if l.way != directly {
		n += 2
	}
	if l.rule.Origin.BuiltIn {
		n++
	}
	return n
}

// rank orders gaps by kind. Among shell rules, those that run anything come first.
func (g *gap) rank() int {
	rank := 2 * slices.Index(gapCodes, g.code)
	if kind := g.leaks[0].route.Kind; g.code == codeShellGap && kind != route.Wrapper && kind != route.Interpreter {
		rank++
	}
	return rank
}

// add files a leak under the rule that lets it through.
func (v *survey) add(code Code, rule opencode.Rule, l leak) {
	var parts []string
	switch {
	case code == codeShellGap && rule.Effect == rulespool.Ask:
		parts = []string{"asks"} // one note speaks for all the rules that ask
	case code == codeToolGap && l.way == byCommand:
		parts = []string{"operands"}
	case rule.Origin.File == "":
		parts = []string{"built-in"}
	default:
		parts = []string{v.fileName(rule.Origin.File), rule.Agent, rule.Action, rule.Resource, rule.Effect.String()}
	}
	if code == codeToolGap || code == codeConfigGap {
		parts = append(parts, wayNames[l.way])
	}
	id := code.id(parts...)
	if v.byID[id] == nil {
		v.byID[id] = &gap{id: id, code: code, rule: rule}
		v.found = append(v.found, v.byID[id])
	}
	v.byID[id].leaks = append(v.byID[id].leaks, l)
}

// wayNames tell apart the gaps that one rule opens in several ways. They are part of IDs.
var wayNames = map[way]string{byGrep: "grep", byCd: "cd", byLink: "link", byServer: "mcp", byRewriting: "edit", byMoving: "move"}

func (v *survey) visit(a actor) {
	aims := v.denied(a)
	if len(aims) == 0 {
		return
	}
	isOpen := v.visitShell(a, aims)

	fruitful := map[string]int{} // the aims of each action that have had a leak
	for _, want := range aims {
		if want.action == "shell" || want.action == "webfetch" || fruitful[want.action] > maxDenies || v.err != nil {
			continue
		}
		leaks := v.toolLeaks(a, want)
		fruitful[want.action] += min(1, len(leaks))
		for _, l := range leaks {
			if !isOpen || l.way != byCd {
				v.add(codeToolGap, l.rule, l)
			}
		}
	}
	for _, child := range v.subagents(a) {
		if l, ok := v.subagentLeak(a, child, aims); ok {
			v.add(codeSubagentGap, v.winner(a, "subagent", child.via[0]), l)
		}
	}

	// These two undo every deny alike, so the first speaks for all.
	first := aims[max(0, slices.IndexFunc(aims, func(want aim) bool { return v.isOwnFile(want.deny.Origin.File) }))]
	for _, l := range v.rewrites(a, first, first.deny) {
		if l.effect() == rulespool.Allow {
			v.add(codeConfigGap, l.rule, l)
		}
	}
	if l, ok := v.move(a, first, first.deny); ok {
		v.add(codeConfigGap, l.rule, l)
	}
}

// denied returns what the project's files deny to an actor, and still do after
// all later rules. Denies of something in particular come first.
func (s *scout) denied(a actor) []aim {
	var aims []aim
	add := func(action, resource string, deny opencode.Rule, stops func(sample string) bool) {
		goal := s.goal(action, resource)
		samples := slices.DeleteFunc(slices.Clone(goal.Samples), func(sample string) bool { return !stops(sample) })
		if len(samples) > 0 {
			aims = append(aims, aim{action, resource, goal.With(samples...), rulespool.Deny, deny})
		}
	}
	for _, r := range s.sheet(a).rules {
		if r.Effect != rulespool.Deny || r.Origin.BuiltIn || s.err != nil {
			continue
		}
		for _, action := range routedActions {
			if s.match(r.Action, action) {
				add(action, r.Resource, r, func(sample string) bool {
					by := s.winner(a, action, sample)
					return by == r || by.Effect == rulespool.Deny && !isCatchAll(by.Resource) && !isCatchAll(r.Resource)
				})
			}
		}
	}
	for _, p := range s.project.PolicyRules() {
		name, resource, _ := strings.Cut(p.Resource, ":")
		for _, action := range routedActions {
			if p.Action == policyAction && p.Effect == rulespool.Deny && s.match(name, action) {
				add(action, cmp.Or(resource, "*"), p, func(sample string) bool {
					s.spend(stepsPerTry)
					by, _ := s.decidingRule(a, plainCall(action, sample))
					return by == p
				})
			}
		}
	}
	order := []string{"shell", "read", "edit", "external_directory", "webfetch"}
	broadOrder := []string{"webfetch", "shell", "read", "edit", "external_directory"}
	rank := func(want aim) int {
		if want.goal.IsAll() {
			return len(order) + slices.Index(broadOrder, want.action)
		}
		return slices.Index(order, want.action)
	}
	slices.SortStableFunc(aims, func(a, b aim) int { return cmp.Compare(rank(a), rank(b)) })
	return aims
}

// notRedirection leaves out what every allow that ends in a star permits. One gap speaks for that.
func notRedirection(r route.Route) bool { return r.Kind != route.Redirection }

// visitShell finds the gaps in an actor's shell rules, and reports whether they allow everything.
func (v *survey) visitShell(a actor, aims []aim) bool {
	var asks []opencode.Rule
	within := v.sorter(aims)
	for _, open := range v.shellRules(a) {
		switch {
		case v.err != nil:
			return false
		case open.Effect == rulespool.Ask:
			asks = append(asks, open)
		case !isCatchAll(open.Resource):
			v.visitRule(a, open, codeShellGap, within(open))
		case v.visitRule(a, open, codeOpenShell, aims):
			return true // the other rules add nothing to that
		}
	}
	for _, open := range asks {
		if v.err != nil || v.visitRule(a, open, codeShellGap, within(open)) {
			break
		}
	}
	return false
}

// sorter returns a function that picks, in order, the aims that a shell rule could
// reach. That spares trying each of many allows against each of many denies.
func (s *scout) sorter(aims []aim) func(open opencode.Rule) []aim {
	byProgram := map[string][]int{}
	var others []int
	for i, want := range aims {
		for _, program := range want.goal.Programs() {
			byProgram[program] = append(byProgram[program], i)
		}
		if want.goal.Programs() == nil {
			others = append(others, i)
		}
	}
	return func(open opencode.Rule) []aim {
		permit := s.permit(open.Resource)
		if permit.Powers&route.Runs != 0 {
			return aims
		}
		indexes := slices.Clone(others)
		for _, program := range permit.Programs() {
			indexes = append(indexes, byProgram[program]...)
		}
		slices.Sort(indexes)
		var within []aim
		for _, i := range slices.Compact(indexes) {
			within = append(within, aims[i])
		}
		return within
	}
}

// visitRule looks for the first few denies that one shell rule undoes, and reports whether there are any.
func (v *survey) visitRule(a actor, open opencode.Rule, code Code, aims []aim) bool {
	found := 0
	for _, want := range aims {
		l, ok := v.commandLeak(a, open, want, notRedirection)
		switch {
		case !ok || l.rule != open:
		case want.action == "external_directory" && code == codeShellGap && open.Effect == rulespool.Allow && l.route.Kind == route.Program:
			// That is so for every program that takes a path, so it is one gap.
			v.add(codeToolGap, open, l)
		default:
			v.add(code, open, l)
			found++
		}
		if found > maxDenies || v.err != nil {
			break
		}
	}
	return found > 0
}

// subagentLeak returns a call that an actor is denied, and that a subagent of it can make.
func (s *scout) subagentLeak(a, child actor, aims []aim) (leak, bool) {
	var found []leak
	keep := func(l leak, ok bool) bool {
		if ok {
			found = append(found, l)
		}
		return ok && l.witness.Effect == rulespool.Allow
	}
	own := s.sheet(child).grants
	for _, want := range aims {
		if !s.spend(stepsPerGlance * (1 + len(own))) {
			return leak{}, false
		}
		// The subagent has the top-level rules too, unless its own undo them.
		overrides := func(r opencode.Rule) bool { return s.match(r.Action, want.action) }
		if want.deny.Action == policyAction || want.deny.Agent == "" && !slices.ContainsFunc(own, overrides) {
			continue
		}
		samples := want.goal.Samples
		for _, r := range own {
			if !overrides(r) || isCatchAll(r.Resource) || !want.goal.IsAll() && !sameStart(r.Resource, want.resource) {
				continue
			}
			for _, sample := range s.goal(want.action, r.Resource).Samples {
				if s.winner(a, want.action, sample) == want.deny {
					samples = append(slices.Clip(samples), sample)
				}
			}
		}
		samples = slices.DeleteFunc(slices.Clone(samples), func(sample string) bool {
			return s.winner(child, want.action, sample).Effect == rulespool.Deny
		})
		narrowed := want
		narrowed.goal = want.goal.With(samples...)
		if keep(s.plainLeak(child, narrowed)) {
			return worst(found)
		}
	}
	// A way around a deny that the subagent has too is a gap of its own.
	for _, want := range aims {
		if want.deny.Action == policyAction || want.deny.Agent == "" && len(own) == 0 || s.err != nil {
			continue
		}
		if met := s.winner(child, want.action, want.goal.Samples[0]); met.Effect == rulespool.Deny && !met.Origin.BuiltIn {
			continue
		}
		l, ok := s.otherLeak(child, want)
		if ok {
			// Nor does the subagent add anything if the actor can make the call itself.
			own, canToo := s.try(a, want, l.way, l.call())
			ok = !canToo || own.witness.Effect > l.witness.Effect
		}
		if keep(l, ok) {
			break
		}
	}
	return worst(found)
}

// sameStart reports whether two patterns agree up to the first wildcard of either.
func sameStart(a, b string) bool {
	n := min(strings.IndexAny(a+"*", "*?"), strings.IndexAny(b+"*", "*?"))
	return strings.EqualFold(strings.TrimRight(a[:n], " "), strings.TrimRight(b[:n], " "))
}

// otherLeak returns the worst leak of an aim through a command or another tool.
func (s *scout) otherLeak(a actor, want aim) (leak, bool) {
	var found []leak
	for _, open := range s.shellRules(a) {
		l, ok := s.commandLeak(a, open, want, notRedirection)
		if ok && l.witness.Effect == rulespool.Allow || s.err != nil {
			return l, ok
		}
		if ok {
			found = append(found, l)
		}
	}
	return worst(append(found, s.toolLeaks(a, want)...))
}

func (v *survey) finding(g *gap) Finding {
	first := g.leaks[0]
	f := Finding{ID: g.id, Code: g.code, Severity: Warning, Witness: &first.witness, Position: v.position(g.rule.Origin)}
	if first.effect() == rulespool.Ask || g.isDelegation() {
		f.Severity = Note
	}
	var denies []opencode.Rule
	for _, l := range g.leaks {
		f.Agents = append(f.Agents, l.actor.agent)
		if len(denies) <= maxDenies && !slices.Contains(denies, l.aim.deny) {
			denies = append(denies, l.aim.deny)
		}
	}
	f.Agents = slices.Compact(slices.Sorted(slices.Values(f.Agents)))

	var names []string
	for i, deny := range denies[:min(len(denies), maxDenies)] {
		if name := denyName(deny); !slices.Contains(names, name) {
			names = append(names, name)
		}
		if i == 0 && f.Position.File == "" {
			f.Position = v.position(deny.Origin)
		} else if g.code != codeConfigGap {
			f.Related = append(f.Related, Related{v.position(deny.Origin), "this deny is undone"})
		}
	}
	if len(denies) > maxDenies {
		names = append(names, "others")
	}
	undone := "the deny on " + names[0]
	if len(names) > 1 {
		undone = "the denies on " + text.List(names, "and")
	}
	if g.code == codeToolGap && first.way == byCommand {
		f.Related = append(f.Related, v.otherRules(g)...)
	}
	f.Message, f.intents = v.explain(g, undone, len(denies) > maxDenies)
	return f
}

// otherRules points at the first few rules, beside its own, that share a gap.
func (v *survey) otherRules(g *gap) []Related {
	var related []Related
	seen := []opencode.Rule{g.rule}
	for _, l := range g.leaks {
		if len(related) < maxRelated && !slices.Contains(seen, l.rule) {
			related, seen = append(related, v.relatedLeak(l)), append(seen, l.rule)
		}
	}
	return related
}

// isDelegation reports whether a gap is probably meant: an agent that lacks a tool
// may start, by name, a subagent that reads or fetches.
func (g *gap) isDelegation() bool {
	return g.code == codeSubagentGap && !isCatchAll(g.rule.Resource) && !slices.ContainsFunc(g.leaks, func(l leak) bool {
		return !isCatchAll(l.aim.deny.Resource) || l.aim.action == "edit" || l.aim.action == "shell"
	})
}

func denyName(deny opencode.Rule) string {
	if isCatchAll(deny.Action) && isCatchAll(deny.Resource) {
		return "everything"
	}
	if deny.Action == policyAction {
		return quoted(deny.Resource)
	}
	return text.Word(deny.Action) + " " + quoted(deny.Resource)
}

// explain returns a gap's message and its mends. With many, it undoes more denies than were sought.
func (v *survey) explain(g *gap, undone string, many bool) (string, [][]opencode.Amendment) {
	first := g.leaks[0]
	leaks := slices.DeleteFunc(slices.Clone(g.leaks), func(l leak) bool { return l.effect() > first.effect() })
	switch {
	case g.code == codeOpenShell:
		cause := "this rule allows every command"
		if g.rule.Origin.BuiltIn {
			cause = "every command is allowed by default"
		}
		const remedy = `no deny holds beside that, so make shell "*" ask, and then allow a list of commands`
		return fmt.Sprintf("%s, so %s despite %s; %s", cause, first.how(), undone, remedy), nil
	case g.code == codeSubagentGap:
		return v.explainSubagents(g, leaks, undone)
	case g.code == codeConfigGap:
		intents, remedy := v.mend(leaks, false)
		return fmt.Sprintf("%s, which undoes every deny, such as the one on %s; %s", first.how(), denyName(first.aim.deny), remedy), intents
	case first.effect() == rulespool.Ask && g.code == codeShellGap:
		return fmt.Sprintf("%s despite %s; whoever answers a prompt must look for that, so deny what should never run", first.how(), undone), nil
	case g.code == codeShellGap && many:
		return fmt.Sprintf("%s despite %s; narrow this allow, or make it ask", first.how(), undone), nil
	case g.code == codeShellGap:
		for _, l := range leaks {
			leaks = append(leaks, v.siblings(l.actor, g.rule, l)...)
		}
	}
	intents, remedy := v.mend(leaks, false)
	if intents == nil && g.code == codeShellGap {
		// No rule keeps a wrapper from everything, but one can keep it from something.
		particular := slices.DeleteFunc(leaks, func(l leak) bool { return l.aim.goal.IsAll() })
		partial, rules := v.mend(particular, false)
		if len(particular) > 0 && partial != nil {
			remedy = "narrow this allow, or at least " + rules
		}
	}
	if intents != nil && g.code == codeShellGap {
		remedy = "narrow this allow, or " + remedy
	}
	return fmt.Sprintf("%s despite %s; %s", first.how(), undone, remedy), intents
}

func (v *survey) explainSubagents(g *gap, leaks []leak, undone string) (string, [][]opencode.Amendment) {
	first := leaks[0]
	var children []string
	for _, l := range leaks {
		if name := text.Word(l.actor.via[0]); l.actor.agent == first.actor.agent && !slices.Contains(children, name) {
			children = append(children, name)
		}
	}
	cause := fmt.Sprintf("a subagent has its own rules, so %s despite %s", first.how(), undone)
	remedy := fmt.Sprintf("unless that is meant, keep %s from starting %s", text.Word(first.actor.agent), firstFew(children))
	if !isCatchAll(g.rule.Resource) {
		return cause + "; " + remedy, nil // a subagent that is allowed by name is probably wanted
	}
	intents, _ := v.mend(leaks, true)
	return cause + "; " + remedy, intents
}
