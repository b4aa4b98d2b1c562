package check

import (
	"regexp"
	"slices"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
)

// waive parts the findings that a waiver accepts from the rest, and gives them its reason. It leaves out those that are ignored.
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
	return e.heeded(kept), waived
}

// heeded returns the findings that are not ignored. An error never is.
func (e expectations) heeded(findings []Finding) []Finding {
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Severity != Error && slices.Contains(e.ignored, f.Code) })
}

// isNewlyIgnored reports whether it is the change that ignores a code, and so perhaps its own warnings.
func (r *run) isNewlyIgnored(code Code) bool {
	return r.Base != nil && !slices.Contains(r.baseExpected.ignored, code)
}

func codeList(codes []Code) string {
	var names []string
	for _, code := range codes {
		names = append(names, string(code))
	}
	return text.List(list.SortedOnce(names), "and")
}

// waived returns the IDs that the waivers name.
func (e expectations) waived() map[string]bool {
	ids := map[string]bool{}
	for _, w := range e.waivers {
		ids[w.id] = true
	}
	return ids
}

// idleWaivers returns the waivers that accept none of some findings.
func (e expectations) idleWaivers(waived []Finding) []waiver {
	used := map[string]bool{}
	for _, f := range waived {
		used[f.ID] = true
	}
	return list.Filter(e.waivers, func(w waiver) bool { return !used[w.id] })
}

// A standing is what a check can tell of a waiver that accepts none of its findings.
type standing uint8

const (
	spent standing = iota + 1 // it was for a change that has been merged
	stale                     // its finding is gone, or never was
)

// standings returns, by its ID, the standing of each waiver that nothing needs.
// One that another command, claim or folder may need has none.
func (r *run) standings() map[string]standing {
	unreadable := func(f project.Folder) bool { return f.Err != nil }
	sawAll := !r.ExpectationsAbove && r.isWhole && !slices.ContainsFunc(r.Folders, unreadable)
	merged := r.baseExpected.waived()
	all := map[string]standing{}
	for _, w := range r.idle {
		code := codeIn(w.id)
		needsBase := code.Kind() == report.Comparison || code == report.Unreadable
		switch {
		case code.Kind() == report.Gap, code.Kind() == report.Advice: // a check does not look for these
		case code == report.ClaimFails, code == report.ClaimUnvouched, code == report.ClaimHolds: // a caller may have other claims
		case code.Kind() == report.Comparison && merged[w.id]:
			all[w.id] = spent
		case !sawAll, needsBase && r.Base == nil:
		case needsBase && merged[w.id]:
			all[w.id] = spent
		default:
			all[w.id] = stale
		}
	}
	return all
}

// staleWaivers returns a warning for each waiver that is stale.
func (r *run) staleWaivers() []Finding {
	standings := r.standings()
	var findings []Finding
	for _, w := range r.idle {
		if standings[w.id] == stale {
			findings = append(findings, Finding{
				ID: project.ID(report.StaleWaiver, w.id), Code: report.StaleWaiver, Severity: Warning, Position: w.position,
				Message: "no finding has the id " + text.Brief(w.id) + ", so this waiver accepts nothing; remove it, or let -accept do that",
			})
		}
	}
	return findings
}

var findingID = regexp.MustCompile(`^([a-z-]+)-[0-9a-f]{12}$`)

// codeIn returns the code that an ID starts with, or "" if it does not have the form of one.
func codeIn(id string) Code {
	if parts := findingID.FindStringSubmatch(id); parts != nil {
		return Code(parts[1])
	}
	return ""
}
