package fix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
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
	o := Outcome{Draft: d}
	for round := 0; ; round++ {
		var wanted []found
		wanted, o.Waived = o.Draft.choose(all, only)
		ready := o.Draft.verifyEach(wanted, len(only) > 0)
		after, applied := o.Draft.verifyTogether(ready)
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

// A candidate is the edits for a finding, and what they do alone.
type candidate struct {
	Edits
	after  *Draft             // nil if they were not verified alone
	looser map[ownedRule]bool // the rules that come to decide some calls less strictly
}

// An ownedRule is a rule, and the agent that has it or "" for all.
type ownedRule struct {
	agent string
	rule  rulespool.Rule
}

// verifyEach gives each finding its Fix, or the reason that it is left, and returns the edits to apply.
func (d *Draft) verifyEach(wanted []found, named bool) (ready []candidate) {
	ready = d.verifyClaims(wanted)
	for i := range wanted {
		f := &wanted[i]
		if f.Fix != nil || !named && (f.Severity == report.Note || len(f.Proposals) == 0) {
			continue
		}
		if len(ready) > 0 && len(f.Proposals) > 0 && d.Project().HasSpent(0.5) { // among very many, the last are only verified together
			ready = append(ready, candidate{Edits: Edits{Folder: f.folder, Amendments: f.Proposals[0], mends: f}})
			continue
		}
		c, err := d.verifyBest(f)
		switch {
		case err != nil:
			Leave(&f.Finding, err.Error())
		case f.Fix.Loosens && !named:
			Leave(&f.Finding, "its fix loosens, so it needs -only "+f.ID)
		default:
			if len(ready) > 0 {
				c.after = nil // only the first is ever applied alone
			}
			ready = append(ready, c)
		}
	}
	return ready
}

// verifyClaims gives several failed claims one fix, if their edits hold together. They mostly want the same rules.
func (d *Draft) verifyClaims(wanted []found) (ready []candidate) {
	var edits []Edits
	for i := range wanted {
		if f := &wanted[i]; f.Code == report.ClaimFails && len(f.Proposals) > 0 {
			edits = append(edits, Edits{Folder: f.folder, Amendments: f.Proposals[0], mends: f})
		}
	}
	if len(edits) < 2 {
		return nil
	}
	after, fix, err := Verify(d, NothingLooser, edits...)
	if err != nil {
		return nil // each is then tried alone
	}
	for _, e := range edits {
		e.mends.Fix, ready = fix, append(ready, candidate{Edits: e, after: after})
		fix = &report.Fix{Message: "the same edits as for the claim before", Edits: fix.Edits}
	}
	return ready
}

// verifyBest gives a finding the first of its proposals that is a fix and loosens nothing, or else the first that is a fix.
func (d *Draft) verifyBest(f *found) (best candidate, reason error) {
	for rank, amendments := range f.Proposals {
		c := candidate{Edits: Edits{Folder: f.folder, Amendments: amendments, mends: f, rank: rank}, looser: map[ownedRule]bool{}}
		after, fix, err := Verify(d, func(difference search.Difference) bool {
			if difference.Looser() {
				c.looser[ownedRule{difference.Now.Agent, difference.Now.Rule}] = true
			}
			return best.after == nil || !difference.Looser()
		}, c.Edits)
		if err != nil {
			reason = cmp.Or(reason, err)
			continue
		}
		c.after = after
		best, f.Fix = c, fix
		if !fix.Loosens {
			break
		}
	}
	if best.after == nil {
		return best, cmp.Or(reason, errors.New("no edit is known for it"))
	}
	return best, nil
}

// verifyTogether applies as many of the first candidates as hold together, and returns them.
// Several may loosen only what one of them was shown to loosen.
func (d *Draft) verifyTogether(ready []candidate) (*Draft, []candidate) {
	after, n := d, len(ready)
	for ; n > 0; n /= 2 {
		if n == 1 || ready[n-1].after != nil && ready[n-1].after == ready[0].after {
			after = ready[0].after
			break
		}
		edits, shown := make([]Edits, n), map[ownedRule]bool{}
		for i, c := range ready[:n] {
			edits[i] = c.Edits
			maps.Copy(shown, c.looser)
		}
		joint, _, err := Verify(d, func(difference search.Difference) bool {
			return !difference.Looser() || shown[ownedRule{difference.Now.Agent, difference.Now.Rule}]
		}, edits...)
		if err == nil {
			after = joint
			break
		}
	}
	for i, c := range ready {
		switch f := &c.mends.Finding; {
		case f.Fix != nil:
		case i < n:
			f.Fix = &report.Fix{Message: "mended with many others"}
		default:
			Leave(f, "its fix could not be verified together with the others")
		}
	}
	return after, ready[:n]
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
