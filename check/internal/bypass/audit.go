package bypass

import (
	"slices"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
)

// What an answer about bypasses takes for granted.
const (
	AssumedGoodFaith  = "each program is what its name says, and no command is disguised"
	AssumedOwnScripts = "the project's own scripts, tests and builds do nothing that is denied"
	AssumedNoErasing  = `no command empties or removes the configuration, as "cd . > opencode.json" could, or sends a report into it`
)

// Gaps returns a finding for each rule that lets calls past the denies in the
// project's files, the worst first. None is an error.
func Gaps(p *project.Project) []report.Finding {
	s := scoutOf(p)
	return s.findings(s.Gaps())
}

func (s *Scout) findings(gaps []*Gap) []report.Finding {
	var findings []report.Finding
	for _, g := range gaps {
		f := report.Finding{ID: project.ID(g.Code, g.Key...), Code: g.Code, Severity: report.Warning, Witness: g.Leaks[0].Witness}
		if g.IsMinor() {
			f.Severity = report.Note
		}
		f.Message, f.Proposals = s.Explain(g)
		at, related := g.Places()
		f.Position, f.Related = s.Position(at), related
		for _, l := range g.Leaks {
			f.Agents = append(f.Agents, l.Actor.Top)
		}
		f.Agents = list.SortedOnce(f.Agents)
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, report.WorstFirst)
	return findings
}
