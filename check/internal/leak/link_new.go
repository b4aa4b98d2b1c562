package leak

import (
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
)

// NewLinkGaps returns a gap for each of the first few links that lead around a deny, and that a base did not have.
func (s *Scout) NewLinkGaps(base *Scout) []*Gap {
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
		if had[l] || len(gaps) == most || s.Err != nil {
			continue
		}
		s.links = []link{l}
		if leaks := s.linkLeaks(); leaks != nil {
			gaps = append(gaps, &Gap{Code: codeToolGap, Key: []string{"link", l.path, l.target}, Leaks: leaks})
		}
	}
	return gaps
}

// linkLeaks returns, for each agent, the first deny on paths that a link leads around.
func (s *Scout) linkLeaks() []Leak {
	var leaks []Leak
	for _, a := range s.Actors() {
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
func (s *Scout) deniedPaths(a search.Actor) []Aim {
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
