package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/change"
	"github.com/rulespool/rulespool/check/internal/lint"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/session"
)

// Compare says what the session after can do that the session before cannot, as [Diff] does for two
// projects. Whatever is looser is an [Error] with a witness, and what is stricter is a [Note].
//
// It counts the agents' rules, the sessions' own, the saved approvals, the policies and the withheld tools,
// for the sessions themselves and for each subagent that they can start. A slip in the session rules
// of after, such as the action "bash", is a [Warning]. Approvals that are Unknown are taken to be none.
//
// Unknown session rules are [analysis.ErrUnknownLayer], and sessions on different platforms are
// [analysis.ErrPlatformMismatch]. The other errors are those of [Run].
func Compare(ctx context.Context, before, after session.Session) (*Report, error) {
	r := new(Report)
	for _, s := range []session.Session{before, after} {
		snapshot := s.Snapshot()
		switch {
		case s.Project() == nil:
			return nil, errors.New("check: a session is zero")
		case snapshot.Session.State() == rulespool.Unknown:
			return nil, fmt.Errorf("check: the session's %w", analysis.ErrUnknownLayer)
		case snapshot.Platform != before.Snapshot().Platform:
			return nil, fmt.Errorf("check: %w", analysis.ErrPlatformMismatch)
		case snapshot.Saved.State() == rulespool.Unknown:
			r.Assumed = list.AppendNew(r.Assumed, "no saved approvals where they are unknown")
		}
		if err := snapshot.Validate(); err != nil {
			return nil, err
		}
	}
	meter := project.NewMeter(ctx)
	was, now := project.OfSession(meter, before), project.OfSession(meter, after)
	r.Findings = report.Merge(slices.Concat(change.CompareSessions(was, now), lint.SessionRules(now), now.Project.AutoAccept()))
	r.Assumed = append(r.Assumed, now.Project.Unseen()...)
	return finished(meter, r)
}
