package check

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool/check/internal/leak"
	"github.com/rulespool/rulespool/opencode"
)

// This file finds what is wrong with a draft, and what of that a fix must yet mend.

// inspect returns the findings of every scene, each once.
func (m *mender) inspect(ctx context.Context, d *draft) ([]proposal, error) {
	var all []proposal
	seen, files := map[string]bool{}, map[string]bool{}
	for i, s := range d.scenes {
		if !s.inspected {
			found, err := m.inspectScene(ctx, s, i == 0)
			if err != nil {
				return nil, err
			}
			s.findings, s.inspected = found, true
		}
		for _, f := range s.findings {
			// As in Run, a mistake belongs to the first directory that reads its file.
			repeated := s.nested && f.parts != nil && (f.Position.File == "" || files[f.Position.File])
			key := string(f.Code) + f.ID
			if seen[key] || repeated {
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

func (m *mender) inspectScene(ctx context.Context, s *scene, first bool) ([]Finding, error) {
	found, err := s.mistakes(ctx, nil)
	if err != nil {
		return nil, err
	}
	var cases, claims, gaps []Finding
	if first {
		cases, err = s.failedCases(m.expected)
	}
	if err == nil && len(m.claims) > 0 {
		stated := m.claims
		if !first {
			stated = thatApply(s.target, stated)
		}
		claims, _, err = s.failedClaims(ctx, stated)
	}
	if err == nil && first && m.gaps {
		gaps, err = s.gaps(leak.NewScout(ctx, s.Target))
	}
	return slices.Concat(found, cases, claims, gaps), err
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
	return slices.DeleteFunc(found, func(p proposal) bool {
		if p.echo || p.Code == codeClaimHolds || p.Code == codeClaimUnvouched {
			return true
		}
		remains := slices.ContainsFunc(p.partIDs(), func(id string) bool { return targets[id] })
		isNew := slices.ContainsFunc(p.partIDs(), func(id string) bool { return !known[id] })
		matters := p.Severity == Error || p.Severity == Warning && !revives && !p.Code.isGap()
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
