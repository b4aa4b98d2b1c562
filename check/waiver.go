package check

import (
	"regexp"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
)

// waive parts the findings that a waiver accepts from the rest, and gives them its reason.
func (e expectations) waive(findings []Finding) (kept, waived []Finding) {
	reasons := map[string]string{}
	for _, w := range e.waivers {
		reasons[w.id] = w.because
	}
	for _, f := range findings {
		f.Because = reasons[f.ID]
		if f.Because == "" {
			kept = append(kept, f)
		} else {
			waived = append(waived, f)
		}
	}
	return kept, waived
}

// waived returns the IDs that the waivers name.
func (e expectations) waived() map[string]bool {
	ids := map[string]bool{}
	for _, w := range e.waivers {
		ids[w.id] = true
	}
	return ids
}

// staleWaivers returns a finding for each waiver that accepted none of a check's. HasBase says whether that was about a change.
func (e expectations) staleWaivers(waived []Finding, hasBase bool) []Finding {
	used := map[string]bool{}
	for _, f := range waived {
		used[f.ID] = true
	}
	var stale []Finding
	for _, w := range e.waivers {
		// A check does not look for gaps and advice, and so cannot tell whether their waivers are stale.
		if kind := codeIn(w.id).Kind(); !used[w.id] && kind != report.Gap && kind != report.Advice {
			stale = append(stale, staleWaiver(w, hasBase))
		}
	}
	return stale
}

var findingID = regexp.MustCompile(`^([a-z-]+)-[0-9a-f]{12}$`)

// report.In returns the code that an ID starts with, or "" if it does not have the form of one.
func codeIn(id string) Code {
	if parts := findingID.FindStringSubmatch(id); parts != nil {
		return Code(parts[1])
	}
	return ""
}

func staleWaiver(w waiver, hasBase bool) Finding {
	f := Finding{ID: project.ID(report.StaleWaiver, w.id), Code: report.StaleWaiver, Severity: Warning, Position: w.position}
	f.Message = "no finding has the id " + text.Brief(w.id) + ", so this waiver accepts nothing; remove it"
	if !hasBase && codeIn(w.id).Kind() == report.Comparison {
		f.Severity = Note
		f.Message = "the waiver for " + text.Brief(w.id) + " accepts nothing in a check without a base; " +
			"remove it once its change is merged"
	}
	return f
}
