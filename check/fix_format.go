package check

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// Write writes the plan in one format, as [Report.Write] does. Until the plan is
// applied, that includes its patch: as Text, the rest is then a comment at the head of the patch.
func (p *Plan) Write(w io.Writer, o WriteOptions) error {
	isWantedNote := func(f Finding) bool { return f.Code == codeNeedless || f.Severity == Note && f.Fix != nil }
	o.Notes = o.Notes || slices.ContainsFunc(p.Findings, isWantedNote)
	return write(w, p, &p.Report, o)
}

func (p *Plan) asJSON() (string, error) {
	whole := struct {
		Plan
		Patch string `json:"patch"`
	}{*p, p.Patch()}
	whole.Findings = orEmpty(p.Findings)
	return indented(whole)
}

// outcome says in a sentence what the plan does, or has done.
func (p *Plan) outcome() string {
	files := someOf(slices.Sorted(maps.Keys(editsByFile(p.Edits))))
	switch {
	case len(p.Edits) == 0 && slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Severity != Note }):
		return "No edit was made: the findings above are left for you to mend."
	case len(p.Edits) == 0:
		return "Nothing to change."
	case p.applied:
		return fmt.Sprintf("Mended %s in %s.", text.Count(len(p.Mends), "finding"), files)
	}
	return fmt.Sprintf("The patch mends %s in %s; -write applies it.", text.Count(len(p.Mends), "finding"), files)
}

func (p *Plan) asText(o WriteOptions) string {
	w := &textWriter{color: o.Color}
	for _, f := range p.Fixed {
		f.Position.Excerpt, f.Related, f.Witness = "", nil, nil // they are of the old text
		w.finding(f, "mended", "1;32")
	}
	w.WriteString(p.Report.asText(o))
	w.line(w.paint(bold, p.outcome()))
	if p.applied || len(p.Edits) == 0 {
		return w.String()
	}
	var patch strings.Builder
	for line := range strings.Lines(w.String()) {
		patch.WriteString(strings.TrimRight("# "+line, " \n") + "\n")
	}
	return patch.String() + p.Patch()
}

func (p *Plan) asMarkdown(o WriteOptions) string {
	parts := []string{p.markdownWithin(commentLimit/2, o), "\n" + prose(p.outcome()) + "\n"}
	if len(p.Fixed) > 0 {
		parts = append(parts, "\n#### Mended\n\n")
	}
	for _, f := range p.Fixed {
		parts = append(parts, markdownItem(f))
	}
	if patch := p.Patch(); patch != "" && !p.applied {
		fence := "```"
		for strings.Contains(patch, fence) {
			fence += fence
		}
		parts = append(parts, "\n"+fence+"diff\n"+patch+fence+"\n")
	}
	return fitted(parts, "")
}
