package report

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/text/width"

	"github.com/rulespool/rulespool/internal/text"
)

// A style is the parameter of a terminal's escape code.
type style string

const (
	bold  style = "1"
	dim   style = "2"
	green style = "1;32"
)

var severityStyles = map[Severity]style{Error: "1;31", Warning: "1;33", Note: "1;36"}

type textWriter struct {
	strings.Builder
	color bool
	notes bool
}

func (p *Page) asText(o WriteOptions) string {
	w := &textWriter{color: o.Color, notes: o.Notes}
	if p.Title != "" {
		w.line(w.paint(bold, text.Line(p.Title)))
		w.line("")
	}
	w.sections(p.Sections)
	for _, f := range p.Mended {
		f.Position.Excerpt, f.Related, f.Witness = "", nil, nil // they are of the old text
		w.finding(f, "mended", green)
	}
	for _, f := range p.shown(o) {
		w.finding(f, f.Severity.String(), severityStyles[f.Severity])
	}
	for _, f := range p.Waived {
		w.finding(f, "waived "+f.Severity.String(), bold)
	}
	if p.Title == "" {
		w.line(w.paint(bold, strings.TrimSpace(p.summary(o)+" "+p.mendable)))
	}
	if assumed := p.assumedLine(); len(p.Dangers) > 0 && !o.Notes && len(p.Assumed) > 1 {
		for _, line := range p.briefAssumed() {
			w.line(w.paint(dim, text.Line(line)))
		}
	} else if assumed != "" {
		w.paragraph("", assumed)
	}
	if p.Closing != "" {
		w.line(w.paint(bold, text.Line(p.Closing)))
	}
	if p.Patch == "" {
		return w.String()
	}
	var comment strings.Builder
	for line := range strings.Lines(w.String()) {
		comment.WriteString(strings.TrimRight("# "+line, " \n") + "\n")
	}
	return comment.String() + p.Patch
}

func (w *textWriter) sections(sections []Section) {
	for _, s := range sections {
		if s.Heading != "" {
			w.line(w.paint(bold, text.Line(s.Heading)))
		}
		w.paragraph("", s.Text)
		w.table(s.Rows)
		w.line("")
	}
}

// paragraph writes words in lines that fit a terminal, each after an indent. It breaks nothing that is in quotes.
func (w *textWriter) paragraph(indent, words string) {
	const longest = 98 // a patch puts "# " before it
	words = text.Line(words)
	start, end := 0, 0 // of the line so far
	for i, c := range unquoted(words + " ") {
		if c != ' ' {
			continue
		}
		if end > start && columnsOf(indent+words[start:i]) > longest {
			w.line(indent + words[start:end])
			start = end + 1
		}
		end = i
	}
	if start < len(words) {
		w.line(indent + words[start:])
	}
}

func (w *textWriter) paint(how style, s string) string {
	if !w.color {
		return s
	}
	return "\x1b[" + string(how) + "m" + s + "\x1b[0m"
}

// line writes one line. Parts that are harmless alone, such as the file ":" and
// the colon after it, can still join into a CI runner's command.
func (w *textWriter) line(s string) {
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		s = strings.Replace(s, ":", `\x3a`, 1)
	}
	w.WriteString(text.Defuse(s) + "\n")
}

func (w *textWriter) table(rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, text.Line(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	columns.Flush()
	for line := range strings.Lines(aligned.String()) {
		w.line(strings.TrimRight(line, " \n"))
	}
}

func (w *textWriter) finding(f Finding, label string, how style) {
	head := w.paint(how, label+": ["+text.Line(string(f.Code))+"]") + " " + w.paint(bold, f.Code.Title())
	if f.Position.File != "" {
		head = w.paint(bold, f.Position.String()+":") + " " + head
	}
	w.line(head)
	w.excerpt(f.Position, how)
	sentence, remedy := f.clauses()
	w.paragraph("  ", sentence)
	if remedy != "" && f.Fix == nil {
		w.paragraph("  ", "remedy: "+remedy)
	}
	if f.Code.Kind() == Gap && !w.notes && f.Fix == nil && f.Because == "" {
		w.briefGap(f)
		return
	}
	const mostPlaces = 3
	hidden := 0
	for i, related := range f.Related {
		if i >= mostPlaces && related.Position.File != "" && !w.notes {
			hidden++
			continue
		}
		w.paragraph("  ", related.String())
		if i < mostPlaces && related.Position != f.Position {
			w.excerpt(related.Position, dim)
		}
	}
	if hidden > 0 {
		w.line("  " + text.Count(hidden, "more place") + " with -notes")
	}
	for _, detail := range f.details() {
		w.paragraph("  ", detail)
	}
	w.line("  id: " + text.Line(f.ID))
	w.line("")
}

// briefGap ends a gap, whose message has its call, and which may have hundreds of places.
func (w *textWriter) briefGap(f Finding) {
	const mostRelated = 1
	for _, related := range f.Related[:min(len(f.Related), mostRelated)] {
		w.line("  " + related.String())
	}
	rest := "  agents: " + text.Names(f.Agents)
	if more := len(f.Related) - mostRelated; more > 0 {
		rest += "; " + text.Count(more, "more place") + " with -notes"
	}
	w.line(text.Line(rest))
	w.line("  id: " + text.Line(f.ID))
	w.line("")
}

func (w *textWriter) excerpt(p Position, how style) {
	if p.Excerpt == "" {
		return
	}
	chars := []rune(p.Excerpt)
	caret := min(max(p.Caret-1, 0), len(chars))
	indent, rule := columnsOf(visible(string(chars[:caret]))), columnsOf(visible(ruleAt(string(chars[caret:]))))
	number := fmt.Sprintf("%5d", p.Line)
	w.line(w.paint(dim, number+" |") + " " + visible(p.Excerpt))
	margin := w.paint(dim, strings.Repeat(" ", len(number))+" |")
	w.line(margin + " " + strings.Repeat(" ", indent) + w.paint(how, strings.Repeat("^", max(rule, 1))))
}

// ruleAt returns the rule, or other entry of JSON or YAML, that some of a line starts with.
func ruleAt(rest string) string {
	depth := 0
	for i, c := range unquoted(rest) {
		startsComment := strings.HasPrefix(rest[i:], " //") || strings.HasPrefix(rest[i:], " /*") || strings.HasPrefix(rest[i:], " #")
		switch {
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c == ']'), startsComment:
			return strings.TrimRight(rest[:i], " \t")
		case c == '}' || c == ']':
			depth--
		}
	}
	return strings.TrimRight(rest, " \t")
}

// unquoted yields the characters of s that stand outside double quotes, with their offsets.
func unquoted(s string) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		inQuotes, escaped := false, false
		for i, c := range s {
			switch {
			case escaped:
				escaped = false
			case c == '\\' && inQuotes:
				escaped = true
			case c == '"':
				inQuotes = !inQuotes
			case !inQuotes && !yield(i, c):
				return
			}
		}
	}
}

// visible returns a source line with an escape for each character that cannot be seen.
func visible(line string) string {
	var b strings.Builder
	for _, r := range line {
		switch {
		case r == '\t':
			b.WriteString("  ")
		case strconv.IsPrint(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return text.Defuse(b.String())
}

// columnsOf returns the width of printable text on a terminal.
func columnsOf(s string) int {
	columns := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
