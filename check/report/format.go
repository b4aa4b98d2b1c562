package report

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// A Format is one view of a [Report]. The zero Format is Text. It works with [flag.TextVar].
type Format uint8

// The formats. Only JSON and SARIF are stable.
const (
	Text     Format = iota // for a terminal, with source lines
	JSON                   // the Report itself
	Markdown               // for a pull request comment, which it always fits
	SARIF                  // version 2.1.0, for code scanning
	GitHub                 // annotations, for the log of a GitHub Actions step
)

var formatNames = enum.Names[Format]{
	Type: "Format", Words: []string{"text", "json", "markdown", "sarif", "github"}, Invalid: errors.New("invalid format"),
}

// String returns "text", "json", "markdown", "sarif" or "github".
func (f Format) String() string { return formatNames.String(f) }

// MarshalText writes what String returns.
func (f Format) MarshalText() ([]byte, error) { return formatNames.Marshal(f) }

// UnmarshalText reads what MarshalText writes.
func (f *Format) UnmarshalText(name []byte) error { return formatNames.Unmarshal(name, f) }

// WriteOptions say how to write a [Report]. The zero value gives plain text without notes.
type WriteOptions struct {
	Format Format
	// Notes shows each [Note], where otherwise they are only counted. JSON and SARIF always hold them.
	Notes bool
	// Color gives Text the escape codes of a terminal.
	Color bool
}

// A Page is a report, with what a command shows people around it.
type Page struct {
	Report
	// Title, if it is set, comes first and stands in for the count of findings.
	Title    string
	Sections []Section // before the findings
	Mended   []Finding // likewise
	Closing  string    // a last sentence
	// Patch comes after all else. In Text, the rest is then a comment at its head.
	Patch string

	mendable string // follows the count of findings
}

// A Section is a heading, a paragraph, a table, or several of those.
type Section struct {
	Heading string
	Text    string
	Rows    [][]string // the first is the header
}

// Write writes the page in one format. JSON and SARIF have only its Report.
func (p *Page) Write(w io.Writer, o WriteOptions) error {
	var out string
	switch o.Format {
	case JSON:
		r := p.Report
		r.Findings, r.Assumed = list.OrEmpty(r.Findings), list.OrEmpty(r.Assumed)
		return strictjson.Write(w, r)
	case SARIF:
		return strictjson.Write(w, new(p.fromTop()).asSARIF())
	case Text:
		out = p.asText(o)
	case Markdown:
		out = p.asMarkdown(o)
	case GitHub:
		out = (&Page{Report: p.fromTop(), Sections: p.Sections}).asAnnotations(o)
	default:
		return fmt.Errorf("check: %w", formatNames.Check(o.Format))
	}
	_, err := io.WriteString(w, out)
	return err
}

// shown returns the findings that people see.
func (r *Report) shown(o WriteOptions) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Severity == Note && !o.Notes })
}

// summary counts the findings, as in "1 error, 2 warnings, 3 notes (shown with -notes)."
func (r *Report) summary(o WriteOptions) string {
	count := tally(r.Findings)
	if count == "" {
		count = "No findings"
	}
	if !o.Notes && slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Note }) {
		count += " (shown with -notes)"
	}
	if len(r.Waived) > 0 {
		count += fmt.Sprintf("; %d waived", len(r.Waived))
	}
	return count + "."
}

// mendable says for how many findings "rulespool fix" has an edit to try, or is "". It leaves a gap, and what would loosen, until it is named.
func (r *Report) mendable() string {
	loosens := func(p Part) bool { return p.Witness != nil && p.Meant < p.Witness.Effect }
	n := len(list.Filter(r.Findings, func(f Finding) bool {
		return f.Severity > Note && len(f.Proposals) > 0 && f.Code.Kind() != Gap && !slices.ContainsFunc(f.Parts, loosens)
	}))
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(`"rulespool fix" has edits for %d.`, n)
}

func tally(findings []Finding) string {
	counts := map[Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	var parts []string
	for _, severity := range []Severity{Error, Warning, Note} {
		if counts[severity] > 0 {
			parts = append(parts, text.Count(counts[severity], severity.String()))
		}
	}
	return strings.Join(parts, ", ")
}

// assumedLine says what the report takes for granted, the release last, or is "".
func (r *Report) assumedLine() string {
	if len(r.Assumed) == 0 {
		return ""
	}
	return "Assumed: " + strings.Join(r.Assumed, "; ") + r.releaseClause() + "."
}

func (r *Report) releaseClause() string {
	if r.OpenCode == "" {
		return ""
	}
	return "; OpenCode " + r.OpenCode
}
