package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/slip"
	"github.com/rulespool/rulespool/opencode"
)

// diagnostics reports what Load found.
var diagnostics = Check{Codes: slices.Collect(maps.Keys(diagnosticSeverities)), Run: reportDiagnostics}

// diagnosticSeverities has the codes of [opencode.Diagnostic]. Whatever OpenCode drops is an error.
var diagnosticSeverities = map[report.Code]report.Severity{
	report.Dropped:        report.Error,
	report.Unseen:         report.Warning,
	report.EmptyValue:     report.Warning,
	report.UnknownAction:  report.Warning,
	report.AbsolutePath:   report.Warning,
	report.PolicyForm:     report.Warning,
	report.PolicyHome:     report.Warning,
	report.BrowserRule:    report.Warning,
	report.DefaultAgent:   report.Warning,
	report.RevivedAgent:   report.Warning,
	report.NameCase:       report.Warning,
	report.MergedTool:     report.Warning,
	report.IgnoredSetting: report.Warning,
	report.LaterRelease:   report.Note,
	report.RepeatedKey:    report.Note,
	report.RetiredAction:  report.Note,
	report.LiteralTilde:   report.Note,
	report.Plugin:         report.Note,
}

func reportDiagnostics(p *Pass) {
	ruleAt := map[opencode.Origin]opencode.Rule{}
	for _, r := range p.written {
		ruleAt[r.Origin] = r
	}
	hasNoMend := map[string]bool{}
	for _, d := range p.Config.Diagnostics() {
		hasNoMend[causeOf(d)] = hasNoMend[causeOf(d)] || d.Respelling.Text == ""
	}
	for _, d := range p.Config.Diagnostics() {
		if a := p.Agent(d.Agent); a != nil && a.Internal || p.Stopped() {
			continue
		}
		word := d.Respelling.Text
		if word == policy.ToolUse { // stored waivers hold the ID that it has without its mend
			word = ""
		}
		f := p.FindingAt(report.Code(d.Code), d.Origin, d.Agent, d.Meant.Action, d.Meant.Resource, word, d.Lost)
		f.Parts[0].Content = project.ID(f.Code, d.Meant.Action, d.Meant.Resource, word, d.Cause)
		f.Severity, f.Message = diagnosticSeverities[f.Code], fmt.Sprintf("%s, so %s; %s", d.Cause, d.Lost, d.Remedy)
		if d.Severity == opencode.Dropped {
			f.Severity = report.Error
		}
		if d.Agent != "" {
			f.Agents = []string{d.Agent}
		}
		cause := causeOf(d)
		switch {
		case word != "":
			f.Proposals = p.respellings(d)
			cause = fmt.Sprint(p.IsOutside(d.Origin), d.Cause) // one habit, in however many files
		case !hasNoMend[cause]: // a fix mends all of a finding or none
			f.Proposals = p.respellings(d)
		}
		switch f.Code {
		case report.RetiredAction:
			p.unused[d.Origin], cause = true, ""
		case report.UnknownAction, report.AbsolutePath, report.PolicyForm, report.PolicyHome:
			p.unused[d.Origin] = true
			p.describeMeant(&f, ruleAt[d.Origin], d.Meant)
		}
		p.Report(f, cause)
	}
}

func causeOf(d opencode.Diagnostic) string {
	return d.Origin.File + "\x00" + d.Lost + "\x00" + d.Remedy
}

// respellings returns the edits that write one word as it was meant.
func (p *Pass) respellings(d opencode.Diagnostic) [][]opencode.Amendment {
	respell := []opencode.Amendment{{Op: opencode.Respell, At: d.Respelling.At, Text: d.Respelling.Text}}
	if d.Respelling.Text == rulespool.Ask.String() && d.Meant.Action != "" {
		revived := opencode.Rule{Rule: d.Meant, Agent: d.Agent}
		revived.Effect = rulespool.Ask
		if denies := p.keptDenied(revived, []rulespool.Rule{revived.Rule}); denies != nil {
			return [][]opencode.Amendment{respell, slices.Concat(respell, denies)}
		}
	}
	return [][]opencode.Amendment{respell}
}

// describeMeant completes the mistake of a rule that never applies. If other rules
// already do what was meant, as in a file for two versions of OpenCode, it is only a note.
func (p *Pass) describeMeant(f *report.Finding, r opencode.Rule, meant rulespool.Rule) {
	if meant.Effect == 0 || r.Effect == 0 {
		return
	}
	wanted := slip.Miss{Meant: []rulespool.Rule{meant}, Inside: f.Code == report.AbsolutePath}
	if f.Code == report.PolicyHome { // the home folder differs from one machine to the next
		wanted.Meant[0].Resource = "*" + strings.TrimPrefix(meant.Resource, p.Host.Home)
		wanted.Probes = []slip.Probe{{Like: meant}}
		if meant.Effect != rulespool.Deny {
			wanted.Mend = slip.ByHand
		}
	}
	if !p.judge(f, r, p.mendOf(r, wanted)) {
		f.Severity = report.Note
	}
}
