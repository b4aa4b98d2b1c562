package check

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Report is the answer to one question about a project. Its JSON form is stable.
type Report struct {
	// Agents holds what each agent can do. Only [Audit] fills it in.
	Agents []Abilities `json:"agents,omitempty"`

	Findings []Finding `json:"findings"`
	// Waived holds the findings that a waiver accepts. They fail nothing.
	Waived []Finding `json:"waived,omitempty"`
	// Assumed lists what the answer takes for granted, such as "no saved approvals".
	Assumed []string `json:"assumed"`

	// folder is the one from which files are named, from the top of its repository.
	folder string
}

// Failed reports whether any finding is an [Error].
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Error })
}

// A Finding is one cause of trouble, with all the agents that it touches.
type Finding struct {
	// ID names this finding in a waiver. It stays the same while lines move.
	ID       string   `json:"id"`
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Message is one sentence and then the remedy, on one line. Its wording may change.
	Message  string    `json:"message"`
	Position Position  `json:"position,omitzero"`
	Related  []Related `json:"related,omitempty"`
	Agents   []string  `json:"agents,omitempty"`
	Witness  *Witness  `json:"witness,omitempty"`
	Fix      *Fix      `json:"fix,omitempty"`
	// Because is the reason that a waiver gives, in [Report].Waived.
	Because string `json:"because,omitempty"`

	// intents are the mends that the check proposes, best first. None is proven yet.
	intents [][]opencode.Amendment
	// parts holds an ID for each mistake, if the finding is a group of them.
	parts []string
	// sweptIn is, for a dead deny, any later file with the broader rule that takes its requests.
	sweptIn string
	// claim says which claim the finding answers, if any.
	claim string
}

// String returns the finding on one line, as in
//
//	opencode.json:4:5: error: this deny never wins; move it after line 5 [dead-deny]
func (f Finding) String() string {
	s := fmt.Sprintf("%v: %s [%s]", f.Severity, text.Line(f.Message), f.Code)
	if f.Position.File == "" {
		return s
	}
	return f.Position.String() + ": " + s
}

// A Code is the stable name of a kind of finding, such as "dead-deny".
type Code string

// id returns the ID of a finding of this kind. The parts say which one it is,
// and must hold no line, index, witness or absolute path of the checkout.
func (c Code) id(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%s-%x", c, sum[:6])
}

// A Severity says how much a finding matters. The zero Severity is invalid.
type Severity uint8

// The severities, from least to most serious.
const (
	Note    Severity = iota + 1 // worth knowing
	Warning                     // probably not what was meant
	Error                       // fails a check
)

var severityNames = enum.Names[Severity]{
	Type: "Severity", Words: []string{"", "note", "warning", "error"}, Invalid: errors.New("invalid severity"),
}

// String returns "note", "warning" or "error".
func (s Severity) String() string { return severityNames.String(s) }

// MarshalText writes what String returns.
func (s Severity) MarshalText() ([]byte, error) { return severityNames.Marshal(s) }

// UnmarshalText reads what MarshalText writes.
func (s *Severity) UnmarshalText(name []byte) error { return severityNames.Unmarshal(name, s) }

// A Position is a place in a file. The zero Position is no place, as for a built-in rule.
type Position struct {
	// File is relative to the checkout if it lies there, with forward slashes.
	File string `json:"file"`
	// Line and Column count from 1, the column in characters. Both are 0 for a whole file.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`

	// Excerpt is the line for people, with values that may be secret left out, and
	// Caret is the column within it. Excerpt is empty if the line cannot be shown.
	Excerpt string `json:"-"`
	Caret   int    `json:"-"`
}

// String returns "file:line:column", or the file alone.
func (p Position) String() string { return p.place().String() }

// place returns the position without its excerpt.
func (p Position) place() opencode.Origin {
	return opencode.Origin{File: p.File, Line: p.Line, Column: p.Column}
}

// Related is another place that bears on a finding.
type Related struct {
	Position Position `json:"position"`
	Message  string   `json:"message"`
}

// A Witness is a call that shows a finding, and the effect that it gets with no
// saved approvals. Where there is a change, that is the effect after it.
type Witness struct {
	Agent string `json:"agent"`
	// Via holds the subagents that Agent starts, one from the other. The last makes the call.
	Via    []string         `json:"via,omitempty"`
	Tool   string           `json:"tool"`
	Input  json.RawMessage  `json:"input"`
	Effect rulespool.Effect `json:"effect"`
	// Directory is the subfolder of the checkout in which OpenCode must work, if any.
	Directory string `json:"directory,omitempty"`
}

// merge leaves one finding for each ID, with the agents of them all, and puts the
// worst first. Of findings with one ID, the first of the most serious speaks for all.
func merge(findings []Finding) []Finding {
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
		agents := merged[i].Agents
		if f.Severity > merged[i].Severity {
			merged[i] = f
		}
		agents = append(agents, f.Agents...)
		merged[i].Agents = agents
	}
	for i := range merged {
		slices.Sort(merged[i].Agents)
		merged[i].Agents = slices.Compact(merged[i].Agents)
	}
	slices.SortStableFunc(merged, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(b.Severity, a.Severity),
			cmp.Compare(a.Position.File, b.Position.File),
			cmp.Compare(a.Position.Line, b.Position.Line),
			cmp.Compare(a.Position.Column, b.Position.Column),
		)
	})
	return merged
}

func (w Witness) call() toolcall.Call { return toolcall.Call{Tool: w.Tool, Input: w.Input} }

// partIDs returns an ID for each thing that the finding is about. Unlike its own
// ID, they stay the same when it comes to be about more things, or fewer.
func (f *Finding) partIDs() []string {
	if f.parts == nil {
		return []string{f.ID}
	}
	return f.parts
}

// worstFirst orders findings by their severity alone.
func worstFirst(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) }
