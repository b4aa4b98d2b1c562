package fix

import (
	"slices"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
)

// Checks say what must not go wrong in a draft, and give the findings that it may mend.
type Checks struct {
	All []*Check
	// Waived holds the IDs of the findings that a team has accepted.
	Waived map[string]bool
	// AreNamed means that the caller names some findings by their IDs.
	AreNamed bool
}

// A Check gives the findings of one of a draft's folders, the first or another.
type Check struct {
	Run func(p *project.Project, first bool) []report.Finding
	// NeedsLoosening means that only an edit which loosens can bring it a new finding.
	// That spares running it after most edits.
	NeedsLoosening bool
}

// A found is a finding in one of a draft's folders.
type found struct {
	report.Finding
	folder int
	check  *Check
}

// inspect returns what some checks find, in every folder.
func (d *Draft) inspect(checks []*Check) []found {
	var all []found
	for i, p := range d.Folders {
		for _, check := range checks {
			for _, f := range project.Keep(p, check, func() []report.Finding { return p.Portable(check.Run(p, i == 0)) }) {
				all = append(all, found{f, i, check})
			}
		}
		p.Release()
	}
	return all
}

func partsOf(all []found) map[string]bool {
	parts := map[string]bool{}
	for _, f := range all {
		for _, part := range f.AllParts() {
			parts[part.ID] = true
		}
	}
	return parts
}

// hasPart reports whether a finding has a part whose ID is in a set, or with in unset one whose ID is not.
func (f *found) hasPart(set map[string]bool, in bool) bool {
	return slices.ContainsFunc(f.AllParts(), func(part report.Part) bool { return set[part.ID] == in })
}
