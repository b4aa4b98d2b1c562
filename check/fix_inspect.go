package check

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool/check/internal/leak"
	"github.com/rulespool/rulespool/opencode"
)

// This file finds what is wrong with a draft, and what of that a fix must yet mend.

// inspect returns the findings of every scene, each once. Of the claims, it need try only those at some positions.
func (m *mender) inspect(ctx context.Context, d *draft, claims []int) ([]proposal, error) {
	var all []proposal
	seen, files := map[string]bool{}, map[string]bool{}
	for i, s := range d.scenes {
		if err := m.inspectScene(ctx, s, i == 0); err != nil {
			return nil, err
		}
		if err := m.tryClaims(ctx, s, i == 0, claims); err != nil {
			return nil, err
		}
		found := s.findings
		if s.nested {
			found = s.nestedMistakes(found, files)
		}
		for _, f := range found {
			key := string(f.Code) + f.ID
			if seen[key] {
				continue
			}
			p := proposal{Finding: f, scene: i}
			if i > 0 && !s.nested {
				p.echo = takeID(all, f)
			}
			seen[key], all = true, append(all, p)
		}
		for _, file := range s.Project.Sources() {
			files[s.FileName(file)] = true
		}
	}
	return all, nil
}

// takeID gives the ID of a finding in the bare checkout, which is the one that check prints
// and waivers name, to the same finding of the first scene. It reports whether there is one.
func takeID(found []proposal, f Finding) bool {
	if f.parts == nil {
		return false
	}
	parts := setOf(f.parts)
	for i, p := range found {
		if p.scene != 0 || p.alias != "" || p.Code != f.Code {
			continue
		}
		samePlace := p.Position.place() == f.Position.place()
		if samePlace || slices.ContainsFunc(p.parts, func(id string) bool { return parts[id] }) {
			found[i].alias, found[i].ID = p.ID, f.ID
			return true
		}
	}
	return false
}

// inspectScene gives a scene its findings, claims aside, unless it has them.
func (m *mender) inspectScene(ctx context.Context, s *scene, first bool) error {
	if s.answers != nil {
		return nil
	}
	found, err := s.mistakes(ctx, nil)
	var cases, gaps []Finding
	if err == nil && first {
		cases, err = s.failedCases(m.expected)
	}
	if err == nil && first && m.gaps {
		gaps, err = s.gaps(leak.NewScout(ctx, s.Target))
	}
	if err == nil {
		s.findings, s.answers = slices.Concat(found, cases, gaps), map[int]Finding{}
	}
	return err
}

// tryClaims adds to a scene's findings the answers that it lacks to the wanted claims.
func (m *mender) tryClaims(ctx context.Context, s *scene, first bool, wanted []int) error {
	var claims []Claim
	var positions []int
	for _, i := range wanted {
		if _, tried := s.answers[i]; tried {
			continue
		}
		stated := []Claim{m.claims[i]}
		if !first {
			stated = thatApply(s.target, stated)
		}
		if len(stated) > 0 {
			claims, positions = append(claims, stated[0]), append(positions, i)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	scout := leak.NewScout(ctx, s.Target)
	scout.PathsOnly = s.copied
	answers, _, err := s.answerClaims(scout, claims)
	for i, f := range answers {
		s.findings, s.answers[positions[i]] = append(s.findings, f), f
	}
	return err
}

// allClaims returns the position of every claim.
func (m *mender) allClaims() []int {
	all := make([]int, len(m.claims))
	for i := range all {
		all[i] = i
	}
	return all
}

// examine returns the findings of a draft that is to mend a group. If none is outstanding, it also
// returns the fix that leads there from d, whose findings are earlier.
//
// Claims cost most, so it tries few, and those last. One that fails anyway cannot be
// a new finding, and one that holds can only come to fail through a loosening.
func (m *mender) examine(ctx context.Context, d, after *draft, earlier, group []proposal) ([]proposal, *Fix, error) {
	mended, holding := m.sortClaims(d, group)
	var found []proposal
	var err error
	for _, claims := range [][]int{nil, mended} {
		found, err = m.inspect(ctx, after, claims)
		if err != nil || len(m.outstanding(earlier, group, found)) > 0 {
			return found, nil, err
		}
	}
	fix, err := fixBetween(ctx, d, after)
	if err == nil && fix.Loosens {
		found, err = m.inspect(ctx, after, holding)
	}
	return found, fix, err
}

// sortClaims returns the positions of the claims that a group is to mend, and of those that hold in an inspected draft.
func (m *mender) sortClaims(d *draft, group []proposal) (mended, holding []int) {
	for i := range m.claims {
		fails := func(s *scene) bool { return s.answers[i].Code == codeClaimFails }
		mends := func(p proposal) bool { return p.ID == d.scenes[p.scene].answers[i].ID }
		switch {
		case !slices.ContainsFunc(d.scenes, fails):
			holding = append(holding, i)
		case slices.ContainsFunc(group, mends):
			mended = append(mended, i)
		}
	}
	return mended, holding
}

// outstanding returns the findings that keep a fix from being whole: those that it was to mend, and new ones.
func (m *mender) outstanding(earlier, mended, found []proposal) []proposal {
	known, targets := partsOf(earlier), map[string]bool{}
	revives := false // text that OpenCode dropped comes to count, with whatever slips it has
	for _, p := range mended {
		for _, id := range p.partIDs() {
			targets[id] = !p.partial
		}
		revives = revives || p.Severity == Error && p.amendments[0].Op == opencode.Respell
	}
	return slices.DeleteFunc(slices.Clone(found), func(p proposal) bool {
		if p.echo || p.Code == codeClaimHolds || p.Code == codeClaimUnvouched {
			return true
		}
		remains := slices.ContainsFunc(p.partIDs(), func(id string) bool { return targets[id] })
		isNew := slices.ContainsFunc(p.partIDs(), func(id string) bool { return !known[id] })
		matters := p.Severity == Error || p.Severity == Warning && !revives && !p.Code.isGap() && p.sweptIn == ""
		return !remains && (!isNew || !matters || m.isWaived(p.ID))
	})
}

// partsIn counts the things that a finding is about which are among some parts.
func (p *proposal) partsIn(parts map[string]bool) int {
	return len(slices.DeleteFunc(slices.Clone(p.partIDs()), func(id string) bool { return !parts[id] }))
}

func partsOf(found []proposal) map[string]bool {
	parts := map[string]bool{}
	for _, p := range found {
		for _, id := range p.partIDs() {
			parts[id] = true
		}
	}
	return parts
}
