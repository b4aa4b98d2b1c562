package check

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool/check/internal/leak"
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
	s := leak.NewScout(ctx, t.Target)
	gaps, err := t.gaps(s)
	if err != nil {
		return nil, err
	}
	agents, err := abilities(s)
	if err != nil {
		return nil, err
	}
	reviews, err := t.reviewApprovals(ctx, o.Saved)
	if err != nil {
		return nil, err
	}
	r := &Report{Agents: agents, Findings: append(reviews, gaps...), folder: folderInRepository(ctx, host)}
	slices.SortStableFunc(r.Findings, worstFirst)
	r.Findings, r.Waived = expected.waive(r.Findings)
	if o.Fixes {
		if err := t.prove(ctx, r.Findings[:min(len(r.Findings), maxProvenGaps)]); err != nil {
			return nil, err
		}
	}
	r.Assumed = append(assumedOf(t), assumedGoodFaith, assumedNoErasing, assumedOwnScripts)
	if len(o.Saved) > 0 {
		r.Assumed[0] += ", but in the findings about them"
	}
	return r, nil
}

// gaps returns a finding for each rule that lets calls past the denies in the
// project's files, the worst first. None is an error.
func (t *target) gaps(s *leak.Scout) ([]Finding, error) { return t.gapFindings(s, s.Gaps()) }

// gapFindings returns the findings of some gaps that s has found, or its error.
func (t *target) gapFindings(s *leak.Scout, gaps []*leak.Gap) ([]Finding, error) {
	var findings []Finding
	for _, g := range gaps {
		code := Code(g.Code)
		f := Finding{ID: code.id(g.Key...), Code: code, Severity: Warning, Witness: t.witness(g.Leaks[0].Witness)}
		if g.IsMinor() {
			f.Severity = Note
		}
		f.Message, f.intents = s.Explain(g)
		at, remarks := g.Places()
		f.Position = t.position(at)
		for _, remark := range remarks {
			f.Related = append(f.Related, t.related(remark))
		}
		for _, l := range g.Leaks {
			f.Agents = append(f.Agents, l.Actor.Agent)
		}
		f.Agents = sortedOnce(f.Agents)
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, worstFirst)
	return findings, s.Err
}

// isGap reports whether a code is that of a gap.
func (c Code) isGap() bool { return slices.Contains(leak.GapCodes, string(c)) }
