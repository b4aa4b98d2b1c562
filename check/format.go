package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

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

// Write writes the report in one format, with its findings in their order.
// Nothing from a project's files can become markup, move a terminal's cursor or
// command a CI runner.
func (r *Report) Write(w io.Writer, o WriteOptions) error { return write(w, r, r, o) }

// An answer is a [Report], or something more that embeds one.
type answer interface {
	asText(WriteOptions) string
	asMarkdown(WriteOptions) string
	asJSON() (string, error)
}

// write writes an answer. The formats for CI have only the findings of its report.
func write(w io.Writer, a answer, r *Report, o WriteOptions) error {
	var out string
	var err error
	switch o.Format {
	case Text:
		out = a.asText(o)
	case JSON:
		out, err = a.asJSON()
	case Markdown:
		out = a.asMarkdown(o)
	case SARIF:
		out, err = indented(r.fromTop().asSARIF())
	case GitHub:
		out = r.fromTop().asAnnotations(o)
	default:
		err = formatNames.Check(o.Format)
	}
	if err != nil {
		return fmt.Errorf("check: %w", err)
	}
	_, err = io.WriteString(w, out)
	return err
}

func (r *Report) asJSON() (string, error) {
	whole := *r
	whole.Findings = orEmpty(r.Findings)
	whole.Assumed = orEmpty(r.Assumed)
	return indented(whole)
}

func indented[T any](v T) (string, error) {
	data, err := strictjson.Marshal(v, "  ")
	return string(data), err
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

// assumedLine says what the report takes for granted, or is "".
func (r *Report) assumedLine() string {
	if len(r.Assumed) == 0 {
		return ""
	}
	return "Assumed: " + strings.Join(r.Assumed, "; ") + "."
}

// details returns what a finding holds beside its message and its places, a line for each.
func (f *Finding) details() []string {
	var lines []string
	if f.Witness != nil {
		lines = append(lines, "example: "+f.Witness.String())
	}
	if len(f.Agents) > 0 {
		lines = append(lines, "agents: "+someOf(f.Agents))
	}
	if f.Fix != nil {
		line := "fix: " + f.Fix.Message
		if f.Fix.Loosens {
			line += " (this loosens)"
		}
		lines = append(lines, line)
		for _, c := range f.Fix.Changes {
			lines = append(lines, fmt.Sprintf("after the fix: %v, not %v", c.Witness, c.Before))
		}
	}
	if f.Because != "" {
		lines = append(lines, "waived because: "+text.Quote(f.Because))
	}
	return append(lines, "id: "+f.ID)
}

// String returns the witness on one line, as in
//
//	shell "git push origin" by plan via general gets allow
func (w Witness) String() string {
	call := w.call()
	s := call.String()
	input := oneLine(w.Input)
	searchesPath := w.Tool == "grep" && strings.Contains(input, `"path":`)
	if searchesPath || call.Subject() == "" && len(input) > len("{}") {
		s = text.Word(w.Tool) + " " + text.Line(input)
	}
	s += " by " + text.Word(w.Agent)
	for _, agent := range w.Via {
		s += " via " + text.Word(agent)
	}
	if w.Directory != "" {
		s += " in " + text.Quote(w.Directory)
	}
	return s + " gets " + w.Effect.String()
}

// oneLine returns JSON without its layout, or "" if it is not valid.
func oneLine(input json.RawMessage) string {
	data, _ := strictjson.Marshal(input, "")
	return strings.TrimSpace(string(data))
}

// String returns the place, if there is one, and then the message.
func (r Related) String() string {
	if r.Position.File == "" {
		return text.Line(r.Message)
	}
	return r.Position.String() + ": " + text.Line(r.Message)
}
