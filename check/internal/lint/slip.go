package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// slipped finds the rules that miss calls which they were meant for, where that changes an effect.
var slipped = Check{Codes: slipCodes(), Run: findSlips}

func slipCodes() []report.Code {
	var codes []report.Code
	for _, s := range slips {
		codes = append(codes, s.code)
	}
	return codes
}

// A slip is a way to write a rule that misses what its author meant.
type slip struct {
	code report.Code
	// find says how a rule misses. It is given a policy as the rule that it reads like.
	find func(p *Pass, r rulespool.Rule) (miss, bool)
}

// slips are in the order in which their mends build on each other.
var slips = []slip{
	{report.InvisibleCharacter, byText(invisibleCharacter)},
	{report.MCPName, (*Pass).mcpName},
	{report.UnknownAction, (*Pass).misspeltAction},
	{report.UnknownSubagent, (*Pass).misspeltSubagent},
	{report.GrepPath, byText(grepPath)},
	{report.GlobSyntax, byText(globSyntax)},
	{report.ColonStar, byText(colonStar)},
	{report.DotSlash, (*Pass).dotSlash},
	{report.AbsolutePath, (*Pass).absolutePath},
	{report.BareFolder, (*Pass).bareFolder},
	{report.RootFile, byText(rootFile)},
	{report.BareName, (*Pass).bareName},
	{report.BareHost, byText(bareHost)},
	{report.SplitCommand, (*Pass).splitCommand},
	{report.SilentCommand, (*Pass).silentCommand},
	{report.BareProgram, byText(bareProgram)},
}

// byText returns the find function of a slip that shows in a rule's text, whatever the project.
func byText(find func(rulespool.Rule) (miss, bool)) func(*Pass, rulespool.Rule) (miss, bool) {
	return func(_ *Pass, r rulespool.Rule) (miss, bool) { return find(r) }
}

// A miss is how one rule misses.
type miss struct {
	cause  string           // follows the rule in a sentence
	mended []rulespool.Rule // what was meant, if rules can say it
	adds   bool             // the rule does part of its job, so mended joins it
	// excepts means that mended has exceptions too, which go before the rule so that they take nothing from it.
	excepts bool
	// staysInside means that only paths in the project were meant.
	staysInside bool
	// onlyProse means that mended would open more than was meant, and so is no remedy.
	onlyProse bool
	remedy    string // in place of the usual one
	// probes are calls that the rule was meant for. Without any, samples of mended are used.
	probes []probe
}

// A probe is a call, and the resources that it raises under one action.
type probe struct {
	call      toolcall.Call
	action    string
	resources []string
	meantBy   []string // patterns whose rules decide it on purpose
}

func findSlips(p *Pass) {
	for _, r := range p.written {
		if p.explained[r] && r.Effect == rulespool.Deny || p.unused[r.Origin] || p.Stopped() {
			continue
		}
		plain := p.unwrap(r)
		for i, s := range slips {
			how, found := s.find(p, plain)
			if !found {
				continue
			}
			how = p.keptInside(r, p.mendFurther(how, slips[i+1:]))
			if f := p.Finding(s.code, r); p.judge(&f, r, how) {
				f.Message = fmt.Sprintf("%v %s; %s", p.AsWritten(r.Rule), how.cause, p.remedy(r, how))
				p.Report(f, fmt.Sprint(p.IsOutside(r.Origin), r.Effect == rulespool.Allow))
				break
			}
		}
	}
}

// mendFurther mends the other slips of the same rule, as in "./**/*.{pem,key}".
func (p *Pass) mendFurther(how miss, others []slip) miss {
	for _, s := range others {
		var mended []rulespool.Rule
		for _, r := range how.mended {
			next, found := s.find(p, r)
			if !found || next.adds || next.mended == nil {
				mended = append(mended, r)
			}
			mended = append(mended, next.mended...)
			how.staysInside = how.staysInside || next.staysInside
		}
		how.mended = mended
	}
	return how
}

// judge reports whether a miss changes what some agent may do. If so, it gives f
// those agents, a call that shows it and the mend.
func (p *Pass) judge(f *report.Finding, r opencode.Rule, how miss) bool {
	probes := how.probes
	for _, mended := range how.mended {
		if how.probes == nil {
			plain := withResources(mended, search.Filled(mended.Resource))[0]
			probes = append(probes, probeOf(mended), probeOf(plain))
		}
	}
	var agents []*project.Agent
	var call toolcall.Call
	for _, a := range p.agentsWith(r) {
		i := slices.IndexFunc(probes, func(probe probe) bool { return p.escapes(a, r, probe) })
		if i < 0 {
			continue
		}
		if agents == nil {
			call = probes[i].call
		}
		agents = append(agents, a)
	}
	if agents == nil {
		return false
	}
	p.Show(f, agents, call, r.Effect)
	if how.mended != nil && !how.onlyProse {
		f.Proposals = p.mends(r, how)
	}
	return true
}

// mends returns the edits that make a rule say what was meant, best first.
func (p *Pass) mends(r opencode.Rule, how miss) [][]opencode.Amendment {
	mend := opencode.Amendment{Op: opencode.Replace, At: r.Origin, Agent: r.Agent, Rules: p.wrap(r, how.mended)}
	switch {
	case how.excepts:
		mend.Op = opencode.InsertBefore
	case how.adds:
		mend.Op = opencode.InsertAfter
	}
	all := [][]opencode.Amendment{{mend}}
	if !how.adds && r.Effect != rulespool.Allow { // what it matches by accident would be loosened
		mend.Op = opencode.InsertAfter
		all = append(all, []opencode.Amendment{mend})
	}
	if denies := p.keptDenied(r, how.mended); denies != nil {
		all = append(all, slices.Concat(all[0], denies))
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

// escapes reports whether a probe would get another effect from an agent if r matched it.
func (p *Pass) escapes(a *project.Agent, r opencode.Rule, call probe) bool {
	effect := rulespool.Allow
	for _, resource := range call.resources {
		by := a.Winner(call.action, resource)
		if p.isPolicy(r) {
			by = p.policies.Winner(policy.ToolUse, call.action+":"+resource)
		}
		restrains := by.Origin.BuiltIn && by.Agent != "" && by.Effect > r.Effect // as plan's deny, which should stay
		if p.rank[by] > p.rank[r] || restrains || slices.Contains(call.meantBy, p.unwrap(by).Resource) {
			return false
		}
		effect = max(effect, by.Effect)
	}
	return effect != r.Effect
}

func (p *Pass) remedy(r opencode.Rule, how miss) string {
	if how.remedy != "" {
		return how.remedy
	}
	var patterns []string
	for _, mended := range p.wrap(r, how.mended) {
		if mended.Action != r.Action {
			patterns = append(patterns, text.Brief(mended.Action))
		} else {
			patterns = append(patterns, text.Brief(p.AsWritten(mended).Resource))
		}
	}
	list := text.First(7, slices.Compact(patterns))
	if how.adds {
		return "add " + list
	}
	return "write " + list
}

// unwrap returns a tool.use policy as the rule that it reads like, and a rule as it is.
// What no rule reads like has no action.
func (p *Pass) unwrap(r opencode.Rule) rulespool.Rule {
	if !p.isPolicy(r) {
		return r.Rule
	}
	action, resource, ok := strings.Cut(r.Resource, ":")
	if !ok && strings.HasSuffix(action, "*") {
		resource, ok = "*", true
	}
	if !ok || r.Action != policy.ToolUse {
		return rulespool.Rule{Effect: r.Effect}
	}
	return rulespool.Rule{Action: action, Resource: resource, Effect: r.Effect}
}

// wrap returns rules in the form that r has.
func (p *Pass) wrap(r opencode.Rule, rules []rulespool.Rule) []rulespool.Rule {
	if !p.isPolicy(r) {
		return rules
	}
	policies := make([]rulespool.Rule, len(rules))
	for i, rule := range rules {
		policies[i] = rulespool.Rule{Action: policy.ToolUse, Resource: rule.Action + ":" + rule.Resource, Effect: rule.Effect}
	}
	return policies
}

// withResources returns r once for each pattern.
func withResources(r rulespool.Rule, patterns ...string) []rulespool.Rule {
	rules := make([]rulespool.Rule, len(patterns))
	for i, pattern := range patterns {
		rules[i] = rulespool.Rule{Action: r.Action, Resource: pattern, Effect: r.Effect}
	}
	return rules
}

// probeOf returns the plainest call that a rule matches.
func probeOf(r rulespool.Rule) probe {
	return probe{call: search.SampleCall(r), action: search.AnyOf(r.Action), resources: []string{search.SampleOf(r)}}
}

// misspelt finds a slip after which a pattern matches hardly anything but its own text.
func misspelt(r rulespool.Rule) (miss, bool) {
	for _, find := range []func(rulespool.Rule) (miss, bool){invisibleCharacter, globSyntax, colonStar} {
		if how, found := find(r); found {
			return how, true
		}
	}
	return miss{}, false
}

// Misspelling says how the pattern of a rule or a claim is misspelt, as the rest of a sentence about it, or returns "".
func Misspelling(r rulespool.Rule) string {
	how, _ := misspelt(r)
	return how.cause
}

// IsMended reports whether a rule matched only its own misspelling, such as a file
// with the name "x.{pem,key}", and an agent now meets what was meant by it.
func IsMended(r rulespool.Rule, now *project.Agent) bool {
	if r.Action == policy.ToolUse {
		r.Action, r.Resource, _ = strings.Cut(r.Resource, ":")
	}
	how, found := misspelt(r)
	if !found {
		return false
	}
	probes := how.probes
	for _, meant := range how.mended {
		probes = append(probes, probeOf(meant))
	}
	return !slices.ContainsFunc(probes, func(p probe) bool {
		effect, err := now.Evaluate(p.call)
		return err != nil || effect < r.Effect
	})
}
