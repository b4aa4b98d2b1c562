package bypass

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// GapCodes holds the code of each kind of gap, the worst first.
var GapCodes = []report.Code{report.OpenShell, report.ShellGap, report.SubagentGap, report.ToolGap, report.ConfigGap}

// A Gap is one cause, and its leaks.
type Gap struct {
	Code  report.Code
	Key   []string      // says which one it is, without a line
	rule  opencode.Rule // that lets things through; zero if no rule is asked
	Leaks []Leak        // the clearest first
}

// A survey collects the gaps of a project.
type survey struct {
	*Scout
	found []*Gap
	byID  map[string]*Gap
}

// maxDenies is how many of the denies that one rule undoes are named. The search stops at one more.
const maxDenies = 3

// Gaps returns a gap for each rule that lets calls past the denies in the project's files, the worst kind first.
func (s *Scout) Gaps() []*Gap {
	v := &survey{Scout: s, byID: map[string]*Gap{}}
	isDeny := func(r opencode.Rule) bool { return r.Effect == rulespool.Deny }
	if slices.ContainsFunc(s.Config.Written(), isDeny) || slices.ContainsFunc(s.Config.PolicyRules(), isDeny) {
		for _, a := range s.Agents {
			if !s.Stopped() {
				v.visit(a)
			}
		}
	}
	if s.Stopped() {
		return nil
	}
	for _, g := range v.found {
		slices.SortStableFunc(g.Leaks, func(a, b Leak) int {
			return cmp.Or(compareGravity(a, b), cmp.Compare(a.obscurity(), b.obscurity()))
		})
	}
	slices.SortStableFunc(v.found, func(a, b *Gap) int { return cmp.Compare(a.rank(), b.rank()) })
	return v.found
}

// obscurity orders the leaks of one gap. The clearest undoes a deny of something in
// particular, with a plain call that a rule in the files allows.
func (l Leak) obscurity() int {
	n := 0
	if search.IsCatchAll(l.Aim.Deny.Resource) {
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
func (g *Gap) rank() int {
	rank := 2 * slices.Index(GapCodes, g.Code)
	if kind := g.Leaks[0].route.Kind; g.Code == report.ShellGap && kind != route.Wrapper && kind != route.Interpreter {
		rank++
	}
	return rank
}

// add files a leak under the rule that lets it through.
func (v *survey) add(code report.Code, rule opencode.Rule, l Leak) {
	var parts []string
	switch {
	case code == report.ShellGap && rule.Effect == rulespool.Ask:
		parts = []string{"asks"} // one note speaks for all the rules that ask
	case code == report.ToolGap && l.way == byCommand:
		parts = []string{"operands"}
	case rule.Origin.File == "":
		parts = []string{"built-in"}
	default:
		parts = []string{v.FileKey(rule.Origin.File), rule.Agent, rule.Action, rule.Resource, rule.Effect.String()}
	}
	if code == report.ToolGap || code == report.ConfigGap {
		parts = append(parts, wayNames[l.way])
	}
	id := string(code) + "\x00" + strings.Join(parts, "\x00")
	if v.byID[id] == nil {
		v.byID[id] = &Gap{Code: code, Key: parts, rule: rule}
		v.found = append(v.found, v.byID[id])
	}
	v.byID[id].Leaks = append(v.byID[id].Leaks, l)
}

// wayNames tell apart the gaps that one rule opens in several ways. They are part of IDs.
var wayNames = map[way]string{byGrep: "grep", byCd: "cd", byLink: "link", byServer: "mcp", byRewriting: "edit", byMoving: "move"}

func (v *survey) visit(a *project.Agent) {
	aims := v.denied(a)
	if len(aims) == 0 {
		return
	}
	isOpen := v.visitShell(a, aims)

	fruitful := map[string]int{} // the aims of each action that have had a leak
	for _, want := range aims {
		if want.action == "shell" || fruitful[want.action] > maxDenies || v.Stopped() {
			continue
		}
		leaks := v.toolLeaks(a, want)
		fruitful[want.action] += min(1, len(leaks))
		for _, l := range leaks {
			if !isOpen || l.way != byCd {
				v.add(report.ToolGap, l.rule, l)
			}
		}
	}
	for _, child := range a.Subagents() {
		if l, ok := v.subagentLeak(a, child, aims); ok {
			v.add(report.SubagentGap, a.Winner("subagent", child.Via[0]), l)
		}
	}
	v.visitSettings(a, aims, isOpen)
}

// visitSettings finds the ways to be rid of the rules. They undo every deny alike, so one speaks for all.
func (v *survey) visitSettings(a *project.Agent, aims []Aim, isOpen bool) {
	first := aims[0]
	if i := slices.IndexFunc(aims, func(want Aim) bool { return v.isOwnFile(want.Deny.Origin.File) }); i >= 0 {
		first = aims[i]
	}
	rewrites := v.rewrites(a, first, first.Deny)
	// Where the edit tool is free to, or is denied, a shell that writes adds nothing or has a gap already.
	onlyAsks := len(rewrites) > 0 && !slices.ContainsFunc(rewrites, isAllowed)
	if onlyAsks && !isOpen {
		rewrites = v.firstShellRewrites(a, first)
	}
	for _, l := range rewrites {
		if isAllowed(l) {
			v.add(report.ConfigGap, l.rule, l)
		}
	}
	if l, ok := v.move(a, first, first.Deny); ok {
		v.add(report.ConfigGap, l.rule, l)
	}
}

func isAllowed(l Leak) bool { return l.effect() == rulespool.Allow }

// firstShellRewrites returns the rewrites of the configuration within the first shell rule that allows any.
func (s *Scout) firstShellRewrites(a *project.Agent, want Aim) []Leak {
	want.atLeast = rulespool.Ask
	for _, open := range s.shellRules(a) {
		if leaks := s.shellRewrites(a, open, want, want.Deny); len(leaks) > 0 {
			return leaks
		}
	}
	return nil
}

// notRedirection leaves out what every allow that ends in a star permits. One gap speaks for that.
func notRedirection(r route.Route) bool { return r.Kind != route.Redirection }

// visitShell finds the gaps in an actor's shell rules, and reports whether they allow everything.
func (v *survey) visitShell(a *project.Agent, aims []Aim) bool {
	var asks []opencode.Rule
	within := v.sorter(aims)
	for _, open := range v.shellRules(a) {
		switch {
		case v.Stopped():
			return false
		case open.Effect == rulespool.Ask:
			asks = append(asks, open)
		case !search.IsCatchAll(open.Resource):
			v.visitRule(a, open, report.ShellGap, within(open))
		case v.visitRule(a, open, report.OpenShell, aims):
			return true // the other rules add nothing to that
		}
	}
	for _, open := range asks {
		if v.Stopped() || v.visitRule(a, open, report.ShellGap, within(open)) {
			break
		}
	}
	return false
}

// sorter returns a function that picks, in order, the aims that a shell rule could
// reach. That spares trying each of many allows against each of many denies.
func (s *Scout) sorter(aims []Aim) func(open opencode.Rule) []Aim {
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
	return func(open opencode.Rule) []Aim {
		permit := s.Permit(open.Resource)
		if permit.Powers&route.Runs != 0 {
			return aims
		}
		indexes := slices.Clone(others)
		for _, program := range permit.Programs() {
			indexes = append(indexes, byProgram[program]...)
		}
		slices.Sort(indexes)
		var within []Aim
		for _, i := range slices.Compact(indexes) {
			within = append(within, aims[i])
		}
		return within
	}
}

// visitRule looks for the first few denies that one shell rule undoes, and reports whether there are any.
func (v *survey) visitRule(a *project.Agent, open opencode.Rule, code report.Code, aims []Aim) bool {
	found, undone := false, map[opencode.Rule]bool{}
	for _, want := range aims {
		l, ok := v.commandLeak(a, open, want, notRedirection)
		isOperand := want.action == project.ExternalDirectory && l.route.Kind == route.Program
		switch {
		case !ok || l.rule != open:
		case isOperand && code == report.ShellGap && open.Effect == rulespool.Allow:
			// That is so for every program that takes a path, so it is one gap.
			v.add(report.ToolGap, open, l)
		default:
			v.add(code, open, l)
			found = true
			if !l.route.IfCommitted { // which must not end the search for a surer leak
				undone[want.Deny] = true
			}
		}
		if len(undone) > maxDenies || v.Stopped() {
			break
		}
	}
	return found
}
