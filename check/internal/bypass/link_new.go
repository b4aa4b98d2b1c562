package bypass

import (
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
)

// NewLinks returns a finding for each of the first few links that lead around a deny, and that a base did not have.
func NewLinks(before, after *project.Project) []report.Finding {
	s, base := scoutOf(after), scoutOf(before)
	const most = 3
	if len(s.allLinks()) == 0 {
		return nil
	}
	all := s.links
	defer func() { s.links = all }()
	had := map[link]bool{}
	for _, l := range base.allLinks() {
		had[l] = true
	}
	var gaps []*Gap
	for _, l := range all {
		if had[l] || len(gaps) == most || s.Stopped() {
			continue
		}
		s.links = []link{l}
		if leaks := s.linkLeaks(); leaks != nil {
			gaps = append(gaps, &Gap{Code: report.ToolGap, Key: []string{"link", l.path, l.target}, Leaks: leaks})
		}
	}
	return s.findings(gaps)
}

// linkLeaks returns, for each agent, the first deny on paths that a link leads around.
func (s *Scout) linkLeaks() []Leak {
	var leaks []Leak
	for _, a := range s.Agents {
		for _, want := range s.deniedPaths(a) {
			if l, ok := s.firstLeak(a, want, byLink, s.linkCalls(a, want)); ok {
				leaks = append(leaks, l)
				break
			}
		}
	}
	return leaks
}

// deniedPaths returns an actor's aims that are about paths.
func (s *Scout) deniedPaths(a *project.Agent) []Aim {
	sh := s.sheet(a)
	if sh.paths == nil {
		sh.paths = []Aim{}
		for _, want := range s.denied(a) {
			if action.TakesPaths(want.action) {
				sh.paths = append(sh.paths, want)
			}
		}
	}
	return sh.paths
}
