package check

import (
	"regexp"
	"slices"

	"github.com/rulespool/rulespool/check/internal/mistake"
	"github.com/rulespool/rulespool/internal/text"
)

const codeStaleWaiver Code = "stale-waiver"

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

// staleWaivers returns a finding for each waiver that accepted none of a check's. HasBase says whether that was about a change.
func (e expectations) staleWaivers(waived []Finding, hasBase bool) []Finding {
	used := map[string]bool{}
	for _, f := range waived {
		used[f.ID] = true
	}
	var stale []Finding
	for _, w := range e.waivers {
		if !used[w.id] && !isForAnotherCommand(codeIn(w.id)) {
			stale = append(stale, staleWaiver(w, hasBase))
		}
	}
	return stale
}

// isForAnotherCommand reports whether a check does not look for a code, and so cannot tell whether its waiver is stale.
func isForAnotherCommand(code Code) bool {
	others := []Code{
		codeApprovalGap, codeApproval, codeIdleApproval, codeNeedless, codeDetour,
		codeUpgradeLooser, codeUpgradeStricter, codeUpgradeAgent,
	}
	return code.isGap() || slices.Contains(others, code)
}

var findingID = regexp.MustCompile(`^([a-z-]+)-[0-9a-f]{12}$`)

// codeIn returns the code that an ID starts with, or "" if it does not have the form of one.
func codeIn(id string) Code {
	if parts := findingID.FindStringSubmatch(id); parts != nil {
		return Code(parts[1])
	}
	return ""
}

func staleWaiver(w waiver, hasBase bool) Finding {
	f := Finding{ID: codeStaleWaiver.id(w.id), Code: codeStaleWaiver, Severity: Warning, Position: w.position}
	f.Message = "no finding has the id " + text.Brief(w.id) + ", so this waiver accepts nothing; remove it"
	if code := codeIn(w.id); code != "" && !hasBase && needsBase(code) {
		f.Severity = Note
		f.Message = "the waiver for " + text.Brief(w.id) + " accepts nothing in a check without a base; " +
			"remove it once its change is merged"
	}
	return f
}

// needsBase reports whether only a check with a base can give a code.
func needsBase(code Code) bool {
	others := []Code{codeCaseFails, codeClaimFails, codeClaimUnvouched, codeUnreadable, codeNoConfiguration}
	return !slices.Contains(mistake.Codes(), string(code)) && !slices.Contains(others, code)
}
