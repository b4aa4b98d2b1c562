package check

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool/opencode"
)

// Diff returns everything that differs between two projects, in each folder of a
// checkout that has a configuration of its own. What is looser, and code that is
// new or changed, is an [Error] with the ID that [Run] gives it. What is stricter,
// or only different, is a [Note]. No waiver applies. The errors are those of Run.
func Diff(ctx context.Context, before, after opencode.Host) (*Report, error) {
	sides, err := openCheckouts(ctx, after, &before)
	if err != nil {
		return nil, err
	}
	defer sides.close()
	before, after = *sides.before, sides.after
	places, err := directories(ctx, after, &before)
	if err != nil {
		return nil, err
	}
	l, report := newLedger(), new(Report)
	l.bothWays = true
	for i, p := range places {
		now, err := l.load(p.after)
		if err != nil {
			return nil, err
		}
		was, err := l.loadBase(p, now)
		if err != nil {
			return nil, inBase(err)
		}
		found, err := l.compare(ctx, was, now)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			more, err := diffExpectations(ctx, before, now)
			if err != nil {
				return nil, err
			}
			found, report.Assumed = append(found, more...), assumedOf(now)
		}
		report.Findings = append(report.Findings, now.withPortablePaths(found)...)
	}
	unread, assumed, err := sides.unread(ctx, places)
	if err != nil {
		return nil, err
	}
	report.Findings, report.Assumed = merge(append(report.Findings, unread...)), slices.Concat(report.Assumed, l.assumed(), assumed)
	return sides.finish(report), nil
}
