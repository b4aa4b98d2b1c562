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
	"github.com/rulespool/rulespool/internal/slip"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// slipped finds the rules that miss calls which they were meant for, where that changes an effect.
// The slips themselves are rows in package slip, which is given a policy as the rule that it reads like.
var slipped = Check{Codes: slipCodes(), Run: findSlips}

func slipCodes() []report.Code {
	var codes []report.Code
	for _, s := range slip.All() {
		codes = append(codes, report.Code(s.Code))
	}
	return codes
}

func findSlips(p *Pass) {
	for _, r := range p.written {
		if p.explained[r] && r.Effect == rulespool.Deny || p.unused[r.Origin] || p.lacksValue(r) || p.Stopped() {
			continue
		}
		for code, m := range slip.Find(p.unwrap(r), p.facts) {
			mend := p.mendOf(r, m)
			if f := p.Finding(report.Code(code), r); p.judge(&f, r, mend) {
				f.Message = fmt.Sprintf("%v %s; %s", p.AsWritten(r.Rule), m.Cause, p.remedy(r, mend.Miss))
				p.explained[r] = true
				p.Report(f, fmt.Sprint(p.IsOutside(r.Origin), r.Effect == rulespool.Allow))
				break
			}
		}
	}
}

// lacksValue reports whether a checkout reads an {env:} or a {file:} in a rule as empty. Its slips may then be of our own making.
func (p *Pass) lacksValue(r opencode.Rule) bool {
	type key struct{}
	return project.Memo(p.Project, key{}, func() map[opencode.Rule]bool {
		lacking := map[opencode.Rule]bool{}
		for _, d := range p.Config.Diagnostics() {
			if report.Code(d.Code) != report.Unseen || !p.Spend(len(p.written)) {
				continue
			}
			var last opencode.Rule // of those that start on the token's line, and before it
			for _, r := range p.written {
				if at := r.Origin; at.File == d.Origin.File && at.Line == d.Origin.Line && last.Origin.Column < at.Column && at.Column <= d.Origin.Column {
					last = r
				}
			}
			lacking[last] = true
		}
		return lacking
	})[r]
}

// judge reports whether a miss changes what some agent may do. If so, it gives f
// those agents, a call that shows it and the edits.
func (p *Pass) judge(f *report.Finding, r opencode.Rule, m mend) bool {
	probes := probesOf(m.Miss)
	var agents []*project.Agent
	var call toolcall.Call
	for _, a := range p.agentsWith(r) {
		i := slices.IndexFunc(probes, func(probe slip.Probe) bool { return p.escapes(a, r, probe) })
		if i < 0 {
			continue
		}
		if agents == nil {
			call = callOf(probes[i])
		}
		agents = append(agents, a)
	}
	if agents == nil {
		return false
	}
	p.Show(f, agents, call, r.Effect)
	f.Proposals = p.edits(r, m)
	return true
}

// probesOf returns the probes of a miss, each with its resources.
func probesOf(m slip.Miss) []slip.Probe {
	probes := slices.Clone(m.Probes)
	for _, meant := range m.Meant {
		if m.Probes == nil {
			probes = append(probes, slip.Probe{Like: meant}, slip.Probe{Like: slip.With(meant, search.Filled(meant.Resource))[0]})
		}
	}
	for i, probe := range probes {
		if probe.Resources == nil {
			probes[i].Resources = []string{search.SampleOf(probe.Like)}
		}
	}
	return probes
}

// callOf returns the call of a probe, or the zero Call if no one call shows it.
func callOf(probe slip.Probe) toolcall.Call {
	switch {
	case probe.Like.Resource == "":
		return toolcall.Call{}
	case probe.Path != "":
		return search.CallWith(probe.Like.Action, map[string]string{"pattern": probe.Resources[0], "path": probe.Path})
	}
	return search.SampleCall(probe.Like)
}

// escapes reports whether a probe would get another effect from an agent if r matched it.
func (p *Pass) escapes(a *project.Agent, r opencode.Rule, probe slip.Probe) bool {
	action, effect := search.AnyOf(probe.Like.Action), rulespool.Allow
	for _, resource := range probe.Resources {
		by := a.Winner(action, resource)
		if p.isPolicy(r) {
			by = p.policies.Winner(policy.ToolUse, action+":"+resource)
		}
		restrains := by.Origin.BuiltIn && by.Agent != "" && by.Effect > r.Effect // as plan's deny, which should stay
		if p.rank[by] > p.rank[r] || restrains || slices.Contains(probe.DecidedBy, p.unwrap(by).Resource) {
			return false
		}
		effect = max(effect, by.Effect)
	}
	return effect != r.Effect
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

// Misspelling says how the pattern of a rule or a claim is misspelt, as the rest of a sentence about it, or returns "".
func Misspelling(r rulespool.Rule) string {
	if m := slip.Misspelt(r); m != nil {
		return m.Cause
	}
	return ""
}

// IsMended reports whether a rule matched only its own misspelling, such as a file
// with the name "x.{pem,key}", and an agent now meets what was meant by it.
func IsMended(r rulespool.Rule, now *project.Agent) bool {
	if r.Action == policy.ToolUse {
		r.Action, r.Resource, _ = strings.Cut(r.Resource, ":")
	}
	m := slip.Misspelt(r)
	if m == nil {
		return false
	}
	for _, meant := range m.Meant {
		m.Probes = append(m.Probes, slip.Probe{Like: meant})
	}
	return !slices.ContainsFunc(probesOf(*m), func(probe slip.Probe) bool {
		effect, err := now.Evaluate(callOf(probe))
		return err != nil || effect < r.Effect
	})
}
