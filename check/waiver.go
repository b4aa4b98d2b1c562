package check

import (
	"regexp"
	"slices"

	"github.com/rulespool/rulespool/internal/text"
)

const codeStaleWaiver Code = "stale-waiver"

// otherCommandsCodes are those that a check does not look for, so it cannot tell whether their waivers are stale.
var otherCommandsCodes = slices.Concat(gapCodes, []Code{
	codeApprovalGap, codeApproval, codeIdleApproval, codeNeedless, codeDetour,
	codeUpgradeLooser, codeUpgradeStricter, codeUpgradeAgent,
})

// waive moves the findings that a waiver accepts to r.Waived, and reports each
// waiver that accepts none. hasBase says whether the report is about a change.
func waive(r *Report, e expectations, hasBase bool) {
	reasons, used := map[string]string{}, map[string]bool{}
	for _, w := range e.waivers {
		reasons[w.id] = w.because
	}
	var kept []Finding
	for _, f := range r.Findings {
		f.Because = reasons[f.ID]
		if f.Because == "" {
			kept = append(kept, f)
			continue
		}
		used[f.ID] = true
		r.Waived = append(r.Waived, f)
	}
	for _, w := range e.waivers {
		if !used[w.id] && !slices.Contains(otherCommandsCodes, codeIn(w.id)) {
			kept = append(kept, staleWaiver(w, hasBase))
		}
	}
	r.Findings = merge(kept)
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
	others := []Code{
		codeDeadDeny, codeDeadRule, codeOverriddenDeny, codeUndoneDeny, codeEnvPrompt,
		codeCaseFails, codeClaimFails, codeClaimUnvouched, codeUnreadable, codeNoConfiguration,
	}
	isSlip := slices.ContainsFunc(slips, func(s slip) bool { return s.code == code })
	return !isSlip && diagnosticSeverities[code] == 0 && !slices.Contains(others, code)
}
