package check

import (
	"context"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool/check/internal/change"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// Upgrade returns what changes when a project goes from OpenCode 1, which made
// the export, to 2.2.5. There is one finding for each cause, loosest first. What is
// looser is an [Error], or a [Warning] if it is harmless, and the rest are notes.
// A finding has a [Fix] if an edit is verified to bring back the old verdicts.
//
// A checkout is taken to lie in the export's home folder. No waiver applies.
// The errors are those of [Run].
func Upgrade(ctx context.Context, export *opencode.V1Export, host opencode.Host) (*Report, error) {
	u, err := change.CompareV1(project.NewMeter(ctx), export, host)
	if err != nil {
		return nil, err
	}
	expected, err := readExpectations(host)
	if err != nil {
		return nil, err
	}
	draft := fix.Open(u.After, checksFor(expected, nil, false))
	r := u.After.NewReport()
	r.Findings, r.Assumed = append(u.Findings, r.Findings...), append(r.Assumed, u.Assumed...)
	for i, f := range r.Findings {
		if f.Code != report.UpgradeAgent {
			restore(u, draft, &r.Findings[i])
		}
	}
	return finished(u.After.Meter, r)
}

// restore gives a finding the first of its proposals that brings back the verdicts of version 1, or says why it has none.
func restore(u *change.Upgrade, d *fix.Draft, f *Finding) {
	for _, amendments := range f.Proposals {
		if u.After.HasSpent(0.05) { // a large project has many causes, and they are the answer
			fix.Leave(f, "there was too much else to verify; make the other edits, and compare again")
			return
		}
		edits := fix.Edits{Amendments: amendments}
		if edited, err := d.Apply(edits); err != nil || !u.IsRestored(*f, edited.Project()) {
			continue
		}
		// Verifying may add edits, which could undo this one.
		if after, verified, err := fix.Verify(d, fix.Anything, edits); err == nil && u.IsRestored(*f, after.Project()) {
			f.Fix, f.Related = verified, append(f.Related, byHand(u.After, verified.Edits)...)
			return
		}
	}
	fix.Leave(f, "no edit was found that restores this and changes nothing else")
}

// byHand says what to type for some edits, as the command fix knows nothing of version 1.
func byHand(p *project.Project, edits []Edit) []Related {
	var steps []Related
	for _, e := range edits {
		original, _ := p.Config.Text(p.OriginName(e.File))
		content := strings.TrimPrefix(original, "\uFEFF") // a byte order mark has no column
		mark, locate := len(original)-len(content), jsonc.Locate(content)
		from, to := locate(e.Start-mark), locate(e.End-mark)

		written := text.Brief(e.Text)
		if !strings.HasSuffix(e.File, ".md") { // JSON can go on one line
			written = ""
			for line := range strings.Lines(e.Text) {
				written += strings.TrimSpace(line) + " "
			}
		}
		message := "the fix inserts " + written
		if e.End > e.Start {
			message = fmt.Sprintf("the fix deletes up to %d:%d", to.Line, to.Column)
		}
		if e.End > e.Start && strings.TrimSpace(e.Text) != "" {
			message += " and inserts " + written
		}
		at := Position{File: e.File, Line: from.Line, Column: from.Column}
		steps = append(steps, Related{Position: at, Message: strings.TrimSpace(message)})
	}
	return steps
}
