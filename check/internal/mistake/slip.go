package mistake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A slip is a way to write a rule that misses what its author meant.
type slip struct {
	code string
	// find says how a rule misses. It is given a policy as the rule that it reads like.
	find func(in *inspection, r rulespool.Rule) (miss, bool)
}

// slips are in the order in which their mends build on each other.
var slips = []slip{
	{"invisible-character", byText(invisibleCharacter)},
	{"mcp-name", (*inspection).mcpName},
	{"unknown-action", (*inspection).misspeltAction},
	{"unknown-subagent", (*inspection).misspeltSubagent},
	{"grep-path", byText(grepPath)},
	{"glob-syntax", byText(globSyntax)},
	{"colon-star", byText(colonStar)},
	{"dot-slash", (*inspection).dotSlash},
	{"absolute-path", (*inspection).absolutePath},
	{"bare-folder", (*inspection).bareFolder},
	{"root-file", byText(rootFile)},
	{"bare-name", (*inspection).bareName},
	{"bare-host", byText(bareHost)},
	{"split-command", (*inspection).splitCommand},
	{"silent-command", (*inspection).silentCommand},
	{"bare-program", byText(bareProgram)},
}

// byText returns the find function of a slip that shows in a rule's text, whatever the project.
func byText(find func(rulespool.Rule) (miss, bool)) func(*inspection, rulespool.Rule) (miss, bool) {
	return func(_ *inspection, r rulespool.Rule) (miss, bool) { return find(r) }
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

// slips reports the rules that miss calls which they were meant for, where that changes an effect.
func (in *inspection) slips() {
	for _, r := range in.written {
		if in.explained[r] && r.Effect == rulespool.Deny || in.strays[r.Origin] || in.err != nil {
			continue
		}
		plain := in.unwrap(r)
		for i, s := range slips {
			how, found := s.find(in, plain)
			if !found {
				continue
			}
			const stepsPerMend = 2000
			if in.spend(stepsPerMend*len(how.mended)) != nil {
				return
			}
			how = in.keptInside(r, in.mendFurther(how, slips[i+1:]))
			m := mistake{Code: s.code, Level: Doubtful, At: r.Origin, Key: keyOf(r)}
			m.group = fmt.Sprint(in.isOutside(r.Origin), r.Effect == rulespool.Allow)
			if in.judge(&m, r, how) {
				m.Message = fmt.Sprintf("%v %s; %s", in.AsWritten(r.Rule), how.cause, in.remedy(r, how))
				in.found = append(in.found, m)
				break
			}
		}
	}
}

// mendFurther mends the other slips of the same rule, as in "./**/*.{pem,key}".
func (in *inspection) mendFurther(how miss, others []slip) miss {
	for _, s := range others {
		var mended []rulespool.Rule
		for _, r := range how.mended {
			next, found := s.find(in, r)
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

// judge reports whether a miss changes what some agent may do. If so, it gives m
// those agents, a call that shows it and the mend.
func (in *inspection) judge(m *mistake, r opencode.Rule, how miss) bool {
	probes := how.probes
	for _, mended := range how.mended {
		if how.probes == nil {
			plain := withResources(mended, search.Filled(mended.Resource))[0]
			probes = append(probes, probeOf(mended), probeOf(plain))
		}
	}
	for _, s := range in.setsWith(r) {
		i := slices.IndexFunc(probes, func(p probe) bool { return in.escapes(s, r, p) })
		if i < 0 {
			continue
		}
		if m.sets == nil {
			m.call, m.meant = probes[i].call, r.Effect
		}
		m.sets = append(m.sets, s)
	}
	if m.sets != nil && how.mended != nil && !how.onlyProse {
		mend := opencode.Amendment{Op: opencode.Replace, At: r.Origin, Rules: in.wrap(r, how.mended)}
		if how.adds {
			mend.Op, m.mendKey = opencode.InsertAfter, fmt.Sprint(r.Origin.File, r.Agent, mend.Rules)
		}
		if how.excepts {
			mend.Op = opencode.InsertBefore
		}
		m.intents = [][]opencode.Amendment{{mend}}
		if !how.adds && r.Effect != rulespool.Allow { // what it matches by accident would be loosened
			mend.Op = opencode.InsertAfter
			m.intents = append(m.intents, []opencode.Amendment{mend})
		}
		if denies := in.keptDenied(r, how.mended); denies != nil {
			m.intents = append(m.intents, slices.Concat(m.intents[0], denies))
		}
	}
	return m.sets != nil
}

// keptDenied returns the denies that keep the mend of a top-level ask from lifting those of a built-in agent.
func (in *inspection) keptDenied(r opencode.Rule, mended []rulespool.Rule) []opencode.Amendment {
	if r.Effect != rulespool.Ask || r.Agent != "" || in.isPolicy(r) {
		return nil
	}
	var denies []opencode.Amendment
	for _, agent := range []string{"plan", "explore", "general"} {
		again := opencode.Amendment{Op: opencode.Append, Agent: agent}
		for _, rule := range mended {
			p := probeOf(rule)
			s := in.setOf[agent]
			switch {
			case s == nil || in.winner(s, p.action, p.resources[0]).Effect != rulespool.Deny:
			case rule.Action == "edit" && search.IsCatchAll(rule.Resource): // plan keeps its own folder
				again.Rules = append(again.Rules, in.denyAgain(agent, rule.Action).Rules...)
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

// escapes reports whether a probe would get another effect in s if r matched it.
func (in *inspection) escapes(s *ruleSet, r opencode.Rule, p probe) bool {
	effect := rulespool.Allow
	for _, resource := range p.resources {
		by := in.winner(s, p.action, resource)
		if in.isPolicy(r) {
			by = in.winner(in.policies, policy.ToolUse, p.action+":"+resource)
		}
		restrains := by.Origin.BuiltIn && by.Agent != "" && by.Effect > r.Effect // as plan's deny, which should stay
		if in.rank[by] > in.rank[r] || restrains || slices.Contains(p.meantBy, in.unwrap(by).Resource) {
			return false
		}
		effect = max(effect, by.Effect)
	}
	return effect != r.Effect
}

func (in *inspection) remedy(r opencode.Rule, how miss) string {
	if how.remedy != "" {
		return how.remedy
	}
	var patterns []string
	for _, mended := range in.wrap(r, how.mended) {
		if mended.Action != r.Action {
			patterns = append(patterns, text.Brief(mended.Action))
		} else {
			patterns = append(patterns, text.Brief(in.AsWritten(mended).Resource))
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
func (in *inspection) unwrap(r opencode.Rule) rulespool.Rule {
	if !in.isPolicy(r) {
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
func (in *inspection) wrap(r opencode.Rule, rules []rulespool.Rule) []rulespool.Rule {
	if !in.isPolicy(r) {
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
// with the name "x.{pem,key}", and an actor now meets what was meant by it.
func IsMended(r rulespool.Rule, now search.Actor) bool {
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
		d, err := now.Session.Evaluate(p.call)
		return err != nil || d.Effect < r.Effect
	})
}
