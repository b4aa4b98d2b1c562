package check

import (
	"slices"

	"github.com/rulespool/rulespool/check/internal/lint"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
)

// This file finds the mistakes and failed cases of a folder, and tells those that a change brings from those of its base.

func (r *run) checkMistakes(f project.Folder) {
	var earlier []Finding
	if f.Before != nil {
		if f.After.Nested && len(r.expected.waivers) == 0 && sameRules(f.Before, f.After) {
			return // it has only old mistakes, which matter only to waivers
		}
		cases, _ := r.casesIn(f.Before, r.baseExpected) // a change may mend the base's file
		earlier = append(lint.Run(f.Before, nil), cases...)
	}
	had, known := map[string]Severity{}, map[string]bool{}
	for _, old := range earlier {
		for _, part := range old.AllParts() {
			had[part.ID], known[part.ID] = max(had[part.ID], old.Severity), true
		}
	}
	cases, err := r.casesIn(f.After, r.expected)
	r.Fail(err)
	found := f.After.Portable(append(lint.Run(f.After, known), cases...))

	moved := vanishedParts(earlier, found)
	for _, finding := range found {
		if f.Before != nil && f.After.Nested && finding.Code == report.DeadDeny && finding.Severity < Error {
			r.add(finding, true) // if it is new, it is reported as a loosening
			continue
		}
		isOld := true
		for _, part := range finding.AllParts() {
			switch key := (content{part.Content, finding.Severity}); {
			case had[part.ID] >= finding.Severity:
			case moved[key] > 0:
				moved[key]--
			default:
				isOld = false
			}
		}
		r.add(finding, isOld)
	}
}

// casesIn returns the failed cases of a folder. They are about the one that has the file, and no other.
func (r *run) casesIn(p *project.Project, e expectations) ([]Finding, error) {
	if p.Nested {
		return nil, nil
	}
	if r.ExpectationsAbove {
		e.cases = nil
	}
	return e.failedCases(p)
}

type content struct {
	text     string
	severity Severity
}

// vanishedParts counts the parts of the earlier findings that none has now. One whose file or agent was renamed is among them.
func vanishedParts(earlier, found []Finding) map[content]int {
	stays := map[string]bool{}
	for _, f := range found {
		for _, part := range f.AllParts() {
			stays[part.ID] = true
		}
	}
	vanished := map[content]int{}
	for _, f := range earlier {
		for _, part := range f.AllParts() {
			if !stays[part.ID] {
				vanished[content{part.Content, f.Severity}]++
			}
		}
	}
	return vanished
}

// sameRules reports whether two projects have the same files, and the same rules from what those include.
func sameRules(a, b *project.Project) bool {
	return slices.Equal(a.Texts(), b.Texts()) && slices.Equal(a.Written(), b.Written()) &&
		slices.Equal(a.Config.Diagnostics(), b.Config.Diagnostics())
}
