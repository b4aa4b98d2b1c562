package report

import (
	"cmp"
	"io"
	"slices"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// A Report is the answer to one question about a project. Its JSON form is stable.
type Report struct {
	// OpenCode is the release whose decisions the answer reproduces.
	OpenCode string `json:"opencode,omitempty"`
	// Dangers holds all eight, and Agents what each agent can do. Only an audit fills them in.
	Dangers  []Danger    `json:"dangers,omitempty"`
	Agents   []Abilities `json:"agents,omitempty"`
	Findings []Finding   `json:"findings"`
	// Waived holds the findings that a waiver accepts. They fail nothing.
	Waived []Finding `json:"waived,omitempty"`
	// Assumed lists what the answer takes for granted, such as "no saved approvals".
	Assumed []string `json:"assumed"`
	// File is the project's main configuration file. It stands in where a format needs a place and a finding has none.
	File string `json:"-"`
	// Folder is the one from which files are named, from the top of its repository. "" means the top.
	Folder string `json:"-"`
}

// Failed reports whether any finding is an [Error].
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Error })
}

// Write writes the report in one format, with its findings in their order.
func (r *Report) Write(w io.Writer, o WriteOptions) error {
	page := Page{Report: *r, mendable: r.mendable()}
	if len(r.Dangers) > 0 {
		page.Sections, page.Closing = []Section{r.dangersTable()}, r.nextStep()
	}
	if len(r.Agents) > 0 {
		page.Sections = append(page.Sections, abilitiesTable(r.Agents))
	}
	return page.Write(w, o)
}

// Merge leaves one finding for each ID, with the agents of them all, and sorts them by severity
// and place. Of findings with one ID, the first of the most serious speaks for all.
func Merge(findings []Finding) []Finding {
	merged := make([]Finding, 0, len(findings))
	index := map[string]int{}
	for _, f := range findings {
		i, seen := index[f.ID]
		if !seen {
			f.Agents = slices.Clone(f.Agents)
			index[f.ID] = len(merged)
			merged = append(merged, f)
			continue
		}
		agents := slices.Concat(merged[i].Agents, f.Agents)
		if f.Severity > merged[i].Severity {
			merged[i] = f
		}
		merged[i].Agents = agents
	}
	for i := range merged {
		merged[i].Agents = list.SortedOnce(merged[i].Agents)
	}
	slices.SortStableFunc(merged, func(a, b Finding) int {
		return cmp.Or(
			WorstFirst(a, b),
			cmp.Compare(a.Position.File, b.Position.File),
			cmp.Compare(a.Position.Line, b.Position.Line),
			cmp.Compare(a.Position.Column, b.Position.Column),
		)
	})
	return merged
}

// WorstFirst orders findings by their severity alone.
func WorstFirst(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) }

// fromTop returns the report with its files named from the top of the repository, as CI systems want them.
func (r *Report) fromTop() Report {
	name := hostfs.Focus{Folder: cmp.Or(r.Folder, ".")}.Name
	moved := *r
	moved.Findings, moved.Waived = slices.Clone(r.Findings), slices.Clone(r.Waived)
	for _, findings := range [][]Finding{moved.Findings, moved.Waived} {
		for i := range findings {
			f := &findings[i]
			f.Position.File, f.Related = name(f.Position.File), slices.Clone(f.Related)
			for j := range f.Related {
				f.Related[j].Position.File = name(f.Related[j].Position.File)
			}
		}
	}
	moved.File = name(cmp.Or(r.File, "opencode.json"))
	return moved
}
