package check

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool/opencode"
)

// Audit says what each agent of a project can do, in [Report].Agents, and which
// ordinary calls get past the denies in its files. It needs no claims.
//
// There is one finding for each rule that lets things through, the worst first. It is
// a [Warning] if a call runs with no prompt, and a [Note] if it asks. The waivers of
// rulespool.jsonc apply. The errors are those of [Run].
func Audit(ctx context.Context, host opencode.Host) (*Report, error) {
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
	for _, w := range expected.waivers {
		if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.ID == w.id }); i >= 0 {
			r.Findings[i].Because = w.because
			r.Waived = append(r.Waived, r.Findings[i])
			r.Findings = slices.Delete(r.Findings, i, i+1)
		}
	}
	r.Assumed = append(assumedOf(t), assumedGoodFaith, "the project's own scripts, tests and builds do nothing that is denied")
	return r, nil
}
