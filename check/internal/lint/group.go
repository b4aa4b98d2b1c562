package lint

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file makes one finding of the mistakes that have one cause.

type groupKey struct {
	code     report.Code
	severity report.Severity
	cause    string
	mendable bool // a fix mends all of a group
}

// findings returns a finding for each group, less the mistakes that a folder above has reported.
func (p *Pass) findings(old map[string]bool) []report.Finding {
	var findings []report.Finding
	repeats := map[string]int{} // a file can hold the same mistake twice
	for _, key := range p.order {
		group := p.groups[key]
		var ids []string
		for _, f := range group {
			part := &f.Parts[0]
			n := repeats[part.ID]
			repeats[part.ID]++
			part.ID = project.ID(f.Code, part.ID, strconv.Itoa(n))
			ids = append(ids, part.ID)
		}
		slices.Sort(ids)
		id := project.ID(key.code, append(ids, key.severity.String())...)

		if own := p.ownAmong(group); len(own) > 0 {
			isOld := func(f report.Finding) bool { return old[f.Parts[0].ID] }
			isNew := func(f report.Finding) bool { return !isOld(f) }
			worstFirst := slices.SortedStableFunc(slices.Values(own), report.WorstFirst)
			f := joined(append(list.Filter(worstFirst, isNew), list.Filter(worstFirst, isOld)...))
			f.ID, f.Proposals = id, proposals(own)
			findings = append(findings, f)
		}
	}
	return findings
}

// ownAmong leaves out a nested folder's mistakes in the files above it. It keeps a deny from above
// that the folder's own rule takes. That deny still works elsewhere, so it is only a warning.
func (p *Pass) ownAmong(group []report.Finding) []report.Finding {
	if !p.Nested {
		return group
	}
	var own []report.Finding
	for _, f := range group {
		switch {
		case f.Position.File != "" && !p.Inherits(f.Position.File):
			own = append(own, f)
		case p.takenByBroaderRule[f.Position] && !p.Inherits(f.Related[0].Position.File):
			f.Severity, f.Message = report.Warning, "in "+text.Word(p.Host.Directory)+", "+f.Message
			own = append(own, f)
		}
	}
	return own
}

// joined lets the first of a group speak for it. The others are related places.
func joined(group []report.Finding) report.Finding {
	first := group[0]
	f := first
	f.Parts, f.Agents, f.Related = nil, nil, slices.Clip(f.Related)
	places := map[report.Position]bool{first.Position: true}
	for _, other := range group {
		f.Parts, f.Agents = append(f.Parts, other.Parts...), append(f.Agents, other.Agents...)
		if places[other.Position] {
			continue
		}
		places[other.Position] = true
		related := report.Related{Position: other.Position, Message: other.Message}
		if other.Message == first.Message || len(first.Related) > 0 && slices.Equal(other.Related, first.Related) {
			related.Message = "likewise"
		}
		f.Related = append(f.Related, related)
	}
	if len(places) > 1 {
		f.Message += fmt.Sprintf(" (%d places)", len(places))
	}
	return f
}

// proposals returns the edits that may mend a group, best first: the best of each mistake together, and then the next best.
func proposals(group []report.Finding) [][]opencode.Amendment {
	most := 0
	for _, f := range group {
		most = max(most, len(f.Proposals))
	}
	var all [][]opencode.Amendment
	for rank := range most {
		var together []opencode.Amendment
		added := map[string]bool{}
		for _, f := range group {
			for _, a := range f.Proposals[min(rank, len(f.Proposals)-1)] {
				// Several mistakes may want the same new rules, which a list needs only once.
				adds := fmt.Sprint(a.Op, a.At.File, a.Agent, a.Rules)
				if a.Op != opencode.Append && a.Op != opencode.InsertAfter || !added[adds] {
					together = append(together, a)
				}
				added[adds] = true
			}
		}
		all = append(all, together)
	}
	return all
}
