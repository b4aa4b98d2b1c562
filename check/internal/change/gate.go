package change

import (
	"bytes"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file adds what a reviewer should know of a change. None of it fails the gate.

// assumeNoGlobal names the first new rules that would override a global configuration, which was not read.
func (c *comparison) assumeNoGlobal() {
	if !c.after.Host.Checkout || c.after.Host.Global.Path != "" || c.namedNewRule {
		return
	}
	fresh := list.Filter(c.after.Config.Written(), func(r opencode.Rule) bool {
		return r.Effect != rulespool.Deny && !written(c.before)[ownedRule{r.Agent, r.Rule}]
	})
	if len(fresh) == 0 {
		return
	}
	which := "the new rule at " + fresh[0].Origin.String()
	if len(fresh) > 1 {
		which += " or " + text.Count(len(fresh)-1, "other")
	}
	c.namedNewRule = true
	c.Assumed = append(c.Assumed, "no stricter global rule that "+which+" would override (give -global to check)")
}

// reportBypasses warns of the first few bypasses that a loosening or a new link opens.
func (c *comparison) reportBypasses() {
	const most = 3
	var opened []report.Finding
	if slices.ContainsFunc(c.findings, func(f report.Finding) bool { return f.Code == report.Loosened }) {
		opened = list.Filter(gaps(c.after), c.isOpened)
	}
	c.findings = append(c.findings, opened[:min(len(opened), most)]...)
	if !c.after.Nested {
		c.findings = append(c.findings, bypass.NewLinks(c.before, c.after)...)
	}
}

// isOpened reports whether a gap's call was stopped before the change, and is not the witness of a loosening already.
func (c *comparison) isOpened(gap report.Finding) bool {
	if gap.Witness == nil || gap.Severity < report.Warning {
		return false
	}
	sameCall := func(f report.Finding) bool {
		return f.Witness != nil && bytes.Equal(f.Witness.Input, gap.Witness.Input)
	}
	return !slices.ContainsFunc(c.findings, sameCall) && c.before.EffectOf(gap.Witness) > gap.Witness.Effect
}
