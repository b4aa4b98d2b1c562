package report

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// The escapes of a workflow command's message, and of its properties.
var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

var annotationLevels = map[Severity]string{Error: "error", Warning: "warning", Note: "notice"}

func (p *Page) asAnnotations(o WriteOptions) string {
	w := new(textWriter)
	w.sections(p.Sections)
	for _, f := range p.shown(o) {
		w.WriteString(annotation(annotationLevels[f.Severity], string(f.Code), f))
	}
	for _, f := range p.Waived {
		w.WriteString(annotation("notice", "waived "+string(f.Code), f))
	}
	w.line(p.summary(o))
	if assumed := p.assumedLine(); assumed != "" {
		w.line(text.Line(assumed))
	}
	return w.String()
}

func annotation(level, title string, f Finding) string {
	properties := ""
	if f.Position.File != "" {
		properties = "file=" + propertyEscaper.Replace(text.Line(f.Position.File)) + ","
	}
	if f.Position.Line > 0 {
		properties += fmt.Sprintf("line=%d,col=%d,", f.Position.Line, max(f.Position.Column, 1))
	}
	properties += "title=" + propertyEscaper.Replace(text.Line(title))

	lines := []string{text.Line(f.Message)}
	for _, related := range f.Related {
		lines = append(lines, "see "+related.String())
	}
	for _, detail := range f.details() {
		lines = append(lines, text.Line(detail))
	}
	lines = append(lines, text.Line("id: "+f.ID))
	return "::" + level + " " + properties + "::" + messageEscaper.Replace(strings.Join(lines, "\n")) + "\n"
}
