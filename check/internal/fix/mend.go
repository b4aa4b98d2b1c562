package fix

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
)

// An Outcome is a draft with fixes that were verified together.
type Outcome struct {
	Draft *Draft
	// Findings are those of the files as they were. One that has a fix of its own
	// has a Fix, and one that is left has the reason in Related.
	Findings []report.Finding
	Left     []report.Finding // after the edits
	Waived   []report.Finding
}

// Mend mends the errors and warnings of a draft, where that loosens nothing. Given
// some IDs, it mends only those findings, even if that loosens. An ID that none has is an error.
//
// Each round verifies every fix alone, and then applies as many as hold together.
// The rounds go on until nothing is left to do, so that a second run changes nothing.
func Mend(d *Draft, only []string) (Outcome, error) {
	all := d.inspect(d.checks.All)
	if err := checkIDs(d, all, only); err != nil {
		return Outcome{}, err
	}
	o, m := Outcome{Draft: d}, mender{named: len(only) > 0, left: map[string]bool{}}
	for round := 0; ; round++ {
		var wanted []found
		wanted, o.Waived = o.Draft.choose(all, only)
		after, applied := m.round(o.Draft, wanted)
		o.Left = findingsOf(wanted)
		if round == 0 {
			o.Findings = slices.Clone(o.Left)
		} else {
			o.addLater(applied)
		}
		if len(applied) == 0 {
			o.Left = o.Draft.withExcerpts(o.Left)
			return o, d.Project().Err()
		}
		o.Draft, all = after, after.inspect(d.checks.All)
	}
}

func checkIDs(d *Draft, all []found, ids []string) error {
	for _, id := range ids {
		if !slices.ContainsFunc(all, func(f found) bool { return f.ID == id }) && !d.Project().Stopped() {
			return fmt.Errorf("check: no finding has the id %s: it may be mended already, or be about a change", text.Brief(id))
		}
	}
	return nil
}

func findingsOf(all []found) []report.Finding {
	findings := make([]report.Finding, len(all))
	for i, f := range all {
		findings[i] = f.Finding
	}
	return findings
}

// sameCauses groups the findings that have one cause. The machine and the bare checkout
// see most causes alike. Where they do not, their findings share a part or a place.
func (d *Draft) sameCauses(all []found) (causes [][]found) {
	byID, onMachine := map[string]int{}, map[string]int{}
	for _, f := range all {
		var keys []string
		for _, part := range f.Parts {
			keys = append(keys, part.ID)
		}
		if f.Code.Kind() == report.Mistake && f.Position.Line > 0 {
			keys = append(keys, fmt.Sprint(f.Code, f.Position))
		}
		i, known := byID[f.ID]
		for _, key := range keys {
			if !known && d.isBare(f.folder) {
				i, known = onMachine[key]
			}
		}
		if !known {
			i, causes = len(causes), append(causes, nil)
		}
		byID[f.ID], causes[i] = i, append(causes[i], f)
		for _, key := range keys {
			if f.folder == 0 {
				onMachine[key] = i
			}
		}
	}
	return causes
}

func (d *Draft) isBare(folder int) bool { return folder > 0 && !d.Folders[folder].Nested }

// choose returns each cause once, as the first folder that has it sees it. It is
// wanted or waived if it is so in any folder. The waived ones are given as their waivers name them.
func (d *Draft) choose(all []found, only []string) (wanted []found, waived []report.Finding) {
	for _, same := range d.sameCauses(all) {
		f := same[0]
		isNamed := slices.ContainsFunc(same, func(f found) bool { return slices.Contains(only, f.ID) })
		i := slices.IndexFunc(same, func(f found) bool { return d.checks.Waived[f.ID] })
		switch {
		case len(only) > 0 && !isNamed:
		case i >= 0:
			waived = append(waived, same[i].Finding)
		case isNamed, !d.isBare(f.folder), len(f.Proposals) > 0: // what the bare checkout cannot see, the machine has seen
			wanted = append(wanted, f)
		}
	}
	return wanted, waived
}

// addLater notes the fixes of a later round. They hold only after the first, so they have no place in the files as they were.
func (o *Outcome) addLater(applied []candidate) {
	for _, c := range applied {
		f := c.mends.Finding
		f.Position, f.Related, f.Fix = report.Position{File: f.Position.File}, nil, new(*f.Fix)
		f.Fix.Edits = nil
		i := slices.IndexFunc(o.Findings, func(first report.Finding) bool { return first.ID == f.ID })
		switch {
		case i < 0:
			o.Findings = append(o.Findings, f)
		case o.Findings[i].Fix == nil || o.Findings[i].Fix.Loosens && !f.Fix.Loosens:
			o.Findings[i] = f
		}
	}
}

// Attach gives a Fix to each of some findings of the draft that has one. Each is for the files as they are.
func Attach(d *Draft, findings []report.Finding) {
	byID := map[string]found{}
	for _, f := range slices.Backward(d.inspect(d.checks.All)) {
		byID[f.ID] = f
	}
	for i := range findings {
		if f, ok := byID[findings[i].ID]; ok && !d.Project().HasSpent(0.5) {
			_, _ = d.verifyBest(&f) // a finding need not have a fix
			findings[i].Fix = f.Fix
		}
	}
}

// Leave says why a finding is not mended.
func Leave(f *report.Finding, reason string) {
	f.Related = append(slices.Clip(f.Related), report.Related{Message: "not mended: " + text.Line(reason)})
}
