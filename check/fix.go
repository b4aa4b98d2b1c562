package check

import (
	"context"
	"errors"
	"slices"

	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/lint"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// MendOptions say what [Mend] mends. The zero value mends the mistakes, and the
// failed claims of rulespool.jsonc, where that loosens nothing.
type MendOptions struct {
	// Only holds the IDs of the findings to mend, even if that loosens. They may be those of [Audit].
	Only []string
	// Claims must hold, beside those in rulespool.jsonc.
	Claims []Claim
	// Simplify removes the rules that change no verdict, and does nothing else.
	Simplify bool
}

// Mend finds the edits that mend a project, and verifies them. It writes nothing: see [Plan.Apply].
//
// Each fix is verified by loading the edited files. Its finding must be gone, the finding's witness
// must get the effect that was meant, and no other finding may appear. Every agent is compared as
// [Run] would with a base, in the host's Directory and in each folder below it with a configuration of
// its own. On a whole machine that is done for the bare checkout too. Fixes are then verified
// together, so that a second Mend has nothing to do. A waived finding is left alone.
//
// The errors are those of [Run]. An ID that no finding has is one too.
func Mend(ctx context.Context, host opencode.Host, o MendOptions) (*Plan, error) {
	if o.Simplify && len(o.Claims) > 0 {
		return nil, errors.New("check: simplifying changes no verdict, so it cannot make a claim hold")
	}
	p, expected, err := load(ctx, host)
	if err != nil {
		return nil, err
	}
	mend, checks := fix.Simplify, fix.Checks{Waived: expected.waived()}
	if !o.Simplify {
		if _, err := expected.failedCases(p); err != nil {
			return nil, err
		}
		validateClaims(p, o.Claims)
		mend, checks = fix.Mend, checksFor(expected, o.Claims, len(o.Only) > 0)
	}
	checks.AreNamed = len(o.Only) > 0
	draft := fix.Open(p, checks)
	outcome, err := mend(draft, o.Only)
	if err != nil {
		return nil, err
	}
	return finished(p.Meter, newPlan(draft, outcome, expected))
}

// checksFor returns the checks that a fix must pass: the mistakes, the cases, each claim, and perhaps the gaps.
func checksFor(e expectations, claims []Claim, gaps bool) fix.Checks {
	checks := fix.Checks{Waived: e.waived()}
	add := func(needsLoosening bool, run func(p *project.Project, first bool) []Finding) {
		checks.All = append(checks.All, &fix.Check{Run: run, NeedsLoosening: needsLoosening})
	}
	add(false, func(p *project.Project, _ bool) []Finding { return lint.Run(p, nil) })
	add(false, func(p *project.Project, first bool) []Finding {
		if !first {
			return nil
		}
		failed, err := e.failedCases(p)
		if err != nil { // as when an edit disables the agent of a case
			return []Finding{{ID: project.ID(report.CaseFails), Code: report.CaseFails, Severity: Error, Message: err.Error()}}
		}
		return failed
	})
	for _, claim := range slices.Concat(e.claims, claims) {
		add(true, func(p *project.Project, _ bool) (answers []Finding) {
			for _, c := range thatApply(p, claim) {
				answers = append(answers, bypass.Try(p, bypass.Claim(c)).Finding)
			}
			return answers
		})
	}
	if gaps {
		add(true, func(p *project.Project, first bool) []Finding {
			if !first {
				return nil
			}
			return bypass.Gaps(p)
		})
	}
	return checks
}
