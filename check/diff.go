package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/rulespool/rulespool/check/internal/change"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// Diff returns everything that differs between two projects, in each folder of a
// checkout that has a configuration of its own. What is looser, and code that is
// new or changed, is an [Error] with the ID that [Run] gives it. What is stricter,
// or only different, is a [Note]. No waiver applies. The errors are those of Run.
func Diff(ctx context.Context, before, after opencode.Host) (*Report, error) {
	checkout, err := project.Open(project.NewMeter(ctx), after, &before)
	if err != nil {
		return nil, err
	}
	defer checkout.Close()
	for _, f := range checkout.Folders {
		if f.Err != nil {
			return nil, f.Err
		}
	}
	was, errBefore := readExpectations(*checkout.Before)
	now, errAfter := readExpectations(checkout.After)
	if err := cmp.Or(project.InBase(errBefore), errAfter); err != nil {
		return nil, err
	}
	changes := change.Compare(checkout.Folders, change.Diff)
	r := checkout.NewReport(readsExpectations)
	r.Findings = report.Merge(slices.Concat(changes.Findings, diffExpectations(checkout.Folders[0].After, was, now), r.Findings))
	r.Assumed = append(r.Assumed, changes.Assumed...)
	return finished(checkout.Meter, r)
}
