package check

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// AuditOptions say what [Audit] does beyond the usual. The zero AuditOptions are ready to use.
type AuditOptions struct {
	// Fixes asks for a proven [Fix] on each of the five worst findings that has one.
	// Each proof takes another audit. [Mend] proves any finding that it is asked for.
	Fixes bool
	// Saved holds the project's saved approvals. Each gets a finding, which says what
	// it lets through. The table and the other findings are of the rules alone.
	Saved []session.Approval
}

// Audit says which of the eight dangers run with no prompt, in [Report].Dangers, what each agent can do,
// in [Report].Agents, and which ordinary calls get past the denies and the named asks in the project's files.
// It needs no claims.
//
// There is one finding for each kind of harm, the worst first, with all the rules that cause it. It is
// a [Warning] if a call runs with no prompt, and a [Note] if it asks. The waivers of
// rulespool.jsonc apply. The errors are those of [Run].
func Audit(ctx context.Context, host opencode.Host, o AuditOptions) (*Report, error) {
	p, expected, err := load(ctx, host)
	if err != nil {
		return nil, err
	}
	if err := (rulespool.Snapshot{Saved: layerOf(o.Saved)}).Validate(); err != nil {
		return nil, err
	}
	r := p.NewReport()
	r.Dangers = bypass.Dangers(p)
	r.Agents, r.Findings = bypass.Abilities(p), slices.Concat(r.Findings, bypass.Approvals(p, o.Saved), bypass.Gaps(p))
	slices.SortStableFunc(r.Findings, report.WorstFirst)
	r.Findings, r.Waived = expected.waive(p.Portable(r.Findings))
	if o.Fixes {
		const most = 5
		fix.Attach(fix.Open(p, checksFor(expected, nil, true)), r.Findings[:min(len(r.Findings), most)])
	}
	r.Assumed = append(r.Assumed, bypass.AssumedGoodFaith, bypass.AssumedNoErasing, report.BeyondRules)
	if len(o.Saved) > 0 {
		r.Assumed[0] += ", but in the findings about them"
	}
	return finished(p.Meter, r)
}

// load reads the project of a host, and its rulespool.jsonc.
func load(ctx context.Context, host opencode.Host) (*project.Project, expectations, error) {
	p, err := project.Load(project.NewMeter(ctx), host)
	if err != nil {
		return nil, expectations{}, err
	}
	expected, err := readExpectations(host)
	return p, expected, err
}

func layerOf(approvals []session.Approval) rulespool.Layer {
	rules := make([]rulespool.Rule, len(approvals))
	for i, a := range approvals {
		rules[i] = a.Rule
	}
	return rulespool.NewLayer(rules...)
}
