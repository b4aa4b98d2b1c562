package check

import (
	"cmp"
	"context"
	"slices"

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

const maxProvenGaps = 5

// Audit says what each agent of a project can do, in [Report].Agents, and which
// ordinary calls get past the denies in its files. It needs no claims.
//
// There is one finding for each rule that lets things through, the worst first. It is
// a [Warning] if a call runs with no prompt, and a [Note] if it asks. The waivers of
// rulespool.jsonc apply. The errors are those of [Run].
func Audit(ctx context.Context, host opencode.Host, o AuditOptions) (*Report, error) {
	t, err := load(host)
	if err != nil {
		return nil, err
	}
	expected, err := readExpectations(host)
	if err != nil {
		return nil, err
	}
	s := t.scout(ctx)
	r := &Report{Findings: s.gaps(), Agents: s.abilities()}
	if s.err != nil {
		return nil, s.err
	}
	reviews, err := t.reviewApprovals(ctx, o.Saved)
	if err != nil {
		return nil, err
	}
	r.Findings = append(reviews, r.Findings...)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	for _, w := range expected.waivers {
		if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.ID == w.id }); i >= 0 {
			r.Findings[i].Because = w.because
			r.Waived = append(r.Waived, r.Findings[i])
			r.Findings = slices.Delete(r.Findings, i, i+1)
		}
	}
	if o.Fixes {
		if err := t.prove(ctx, r.Findings[:min(len(r.Findings), maxProvenGaps)]); err != nil {
			return nil, err
		}
	}
	r.Assumed = append(assumedOf(t), assumedGoodFaith, "the project's own scripts, tests and builds do nothing that is denied")
	if len(o.Saved) > 0 {
		r.Assumed[0] += ", but in the findings about them"
	}
	return r, nil
}
