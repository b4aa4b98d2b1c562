package fix

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
)

// A mender is what the rounds of one call of Mend share.
type mender struct {
	named bool            // the caller has named the findings, so a fix may loosen
	left  map[string]bool // the IDs of the findings that some round has left
}

// A candidate is the edits for a finding, and what they do alone.
type candidate struct {
	Edits
	after  *Draft             // nil if that is not kept
	looser map[ownedRule]bool // the rules that come to decide some calls less strictly
	// isProvisional means that the edits were not verified alone in every folder.
	isProvisional bool
}

// An ownedRule is a rule, and the agent that has it or "" for all.
type ownedRule struct {
	agent string
	rule  rulespool.Rule
}

// round returns the draft after some fixes, and those. If there are none, each finding has been given the reason.
// A finding that was left once is mostly left again, so it waits until the others need nothing.
func (m *mender) round(d *Draft, wanted []found) (*Draft, []candidate) {
	var fresh, waiting []*found
	for i := range wanted {
		if f := &wanted[i]; m.left[f.ID] {
			waiting = append(waiting, f)
		} else {
			fresh = append(fresh, f)
		}
	}
	if after, applied := m.verifyTogether(d, m.verifyEach(d, fresh)); len(applied) > 0 {
		return after, applied
	}
	return m.verifyTogether(d, m.verifyEach(d, waiting))
}

// fewFolders is the most folders in all of which each fix is verified alone. Among more,
// it is verified alone in its own folder, and with the other fixes in the rest.
const fewFolders = 5

// verifyEach gives each finding its Fix, or the reason that it is left, and returns the edits to apply.
func (m *mender) verifyEach(d *Draft, wanted []*found) (ready []candidate) {
	ready = d.verifyClaims(wanted)
	for _, f := range wanted {
		if f.Fix != nil || !m.named && (f.Severity == report.Note || len(f.Proposals) == 0) {
			continue
		}
		if len(ready) > 0 && len(f.Proposals) > 0 && d.Project().HasSpent(0.5) { // among very many, the last are only verified together
			ready = append(ready, candidate{Edits: Edits{Folder: f.folder, Amendments: f.Proposals[0], mends: f}, isProvisional: true})
			continue
		}
		verify := d.verifyBest
		if len(d.Folders) > fewFolders && !m.named {
			verify = d.verifyNearby
		}
		if c, err := verify(f); m.takes(f, err) {
			if len(ready) > 0 {
				c.after = nil // only the first is ever applied alone
			}
			ready = append(ready, c)
		}
	}
	return ready
}

// takes reports whether the fix of a finding, verified with some error or none, is to be applied. If not, it says why.
func (m *mender) takes(f *found, err error) bool {
	switch {
	case err != nil:
		Leave(&f.Finding, err.Error())
	case f.Fix.Loosens && !m.named:
		Leave(&f.Finding, "its fix loosens, so it needs -only "+f.ID)
	default:
		return true
	}
	m.left[f.ID] = true
	return false
}

// verifyClaims gives several failed claims one fix, if their edits hold together. They mostly want the same rules.
func (d *Draft) verifyClaims(wanted []*found) (ready []candidate) {
	var edits []Edits
	for _, f := range wanted {
		if f.Code == report.ClaimFails && len(f.Proposals) > 0 {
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
		if !fix.Loosens || f.mustLoosen() {
			break
		}
	}
	if best.after == nil {
		return best, cmp.Or(reason, errors.New("no edit is known for it"))
	}
	return best, nil
}

// mustLoosen reports whether every fix of a finding loosens, as one of its witnesses is meant to get a milder effect.
func (f *found) mustLoosen() bool {
	return slices.ContainsFunc(f.Parts, func(part report.Part) bool {
		return part.Witness != nil && !part.Stays && part.Meant < part.Witness.Effect
	})
}

// verifyNearby is verifyBest in a draft that has, of the folders below the project, only the finding's own.
func (d *Draft) verifyNearby(f *found) (candidate, error) {
	near, there := *d, *f
	near.Folders = nil
	for i, p := range d.Folders {
		if i == f.folder {
			there.folder = len(near.Folders)
		}
		if i == f.folder || i == 0 || !p.Nested {
			near.Folders = append(near.Folders, p)
		}
	}
	c, err := near.verifyBest(&there)
	c.Folder, c.mends, c.after, c.isProvisional = f.folder, f, nil, true
	f.Fix = there.Fix
	return c, err
}

// verifyTogether applies as many of the first candidates as hold together, and returns them.
func (m *mender) verifyTogether(d *Draft, ready []candidate) (*Draft, []candidate) {
	for ; len(ready) > 0; ready = ready[1:] {
		after, n := d.longestHolding(ready)
		if n == 0 {
			f := ready[0].mends
			f.Fix = nil
			c, err := d.verifyBest(f)
			if !m.takes(f, err) {
				continue
			}
			after, n, ready[0] = c.after, 1, c
		}
		for i, c := range ready {
			switch f := &c.mends.Finding; {
			case i >= n && c.isProvisional:
				f.Fix = nil
				Leave(f, "its fix could not be verified together with the others")
			case f.Fix == nil:
				f.Fix = &report.Fix{Message: "mended with many others"}
			}
		}
		return after, ready[:n]
	}
	return d, nil
}

// longestHolding returns the draft after the first n candidates, where it halves n until they hold together.
// Several may loosen only what one of them was shown to loosen. If n is 0, the first has yet to be verified alone.
func (d *Draft) longestHolding(ready []candidate) (after *Draft, n int) {
	for n = len(ready); n > 0; n /= 2 {
		if after := ready[0].after; after != nil && ready[n-1].after == after {
			return after, n
		}
		if n == 1 {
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
			return joint, n
		}
	}
	return d, 0
}
