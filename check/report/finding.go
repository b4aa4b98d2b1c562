package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Finding is one cause of trouble, with all its places and agents.
type Finding struct {
	// ID names this finding in a waiver. It is the same on every machine and while
	// lines move, and changes when the finding comes to cover more.
	ID       string   `json:"id"`
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Message is one sentence and, after a semicolon, the remedy, on one line. Its wording may change.
	Message  string    `json:"message"`
	Position Position  `json:"position,omitzero"`
	Related  []Related `json:"related,omitempty"`
	Agents   []string  `json:"agents,omitempty"`
	Witness  *Witness  `json:"witness,omitempty"`
	Fix      *Fix      `json:"fix,omitempty"`
	// Because is the reason that a waiver gives, in [Report].Waived.
	Because string `json:"because,omitempty"`

	// Parts holds the things that the finding covers, if it can come to cover more or fewer.
	Parts []Part `json:"-"`
	// Proposals holds the edits that might mend it, best first. Nobody has verified them: see Fix.
	Proposals [][]opencode.Amendment `json:"-"`
}

// A Part is one thing that a finding covers, such as one of several dead denies.
// Parts tell which findings a change brings, and whether an edit has mended one.
type Part struct {
	// ID stays the same whatever else the finding covers.
	ID string
	// Content stays the same even if the file or the agent is renamed.
	Content string
	// Witness shows the part, if a call does. Meant is the effect that it should get.
	Witness *Witness
	Meant   rulespool.Effect
	// Stays means that no rule closes it, so a fix mends the other parts and leaves this one.
	Stays bool
}

// AllParts returns f.Parts or, if there are none, the whole finding as one.
func (f *Finding) AllParts() []Part {
	if len(f.Parts) == 0 {
		return []Part{{ID: f.ID, Content: f.ID}}
	}
	return f.Parts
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

// clauses returns the two parts of the message. The second is "" if it has no remedy.
func (f *Finding) clauses() (sentence, remedy string) {
	for i, c := range unquoted(f.Message) {
		if c == ';' && f.Severity > Note {
			return f.Message[:i], strings.TrimSpace(f.Message[i+1:])
		}
	}
	return f.Message, ""
}

// details returns what a finding holds beside its message, its places and its ID, a line for each.
func (f *Finding) details() []string {
	var lines []string
	if f.Witness != nil {
		lines = append(lines, "example: "+f.Witness.String())
	}
	if len(f.Agents) > 0 {
		lines = append(lines, "agents: "+text.Names(f.Agents))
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
	return lines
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
func (p Position) String() string {
	return opencode.Origin{File: p.File, Line: p.Line, Column: p.Column}.String()
}

// Related is another place that bears on a finding.
type Related struct {
	Position Position `json:"position"`
	Message  string   `json:"message"`
}

// String returns the place, if there is one, and then the message.
func (r Related) String() string {
	if r.Position.File == "" {
		return text.Line(r.Message)
	}
	return r.Position.String() + ": " + text.Line(r.Message)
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

// Call returns the call, to give to a session.
func (w Witness) Call() toolcall.Call { return toolcall.Call{Tool: w.Tool, Input: w.Input} }

// String returns the witness on one line, as in
//
//	shell "git push origin" by plan via general gets allow
func (w Witness) String() string {
	call := w.Call()
	s := call.String()
	compact, _ := strictjson.Marshal(w.Input, "") // input that is not JSON shows as nothing
	input := strings.TrimSpace(string(compact))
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

// A Fix is edits that were verified by loading the edited files and comparing every agent.
type Fix struct {
	Message string `json:"message"` // what it does
	Edits   []Edit `json:"edits"`
	// Loosens reports whether some call is treated less strictly afterwards.
	Loosens bool `json:"loosens"`
	// Changes holds calls whose effect changes: up to 20 that are loosened, and then a few of the others.
	Changes []Change `json:"changes,omitempty"`
}

// An Edit replaces some bytes of a file. A file that does not exist counts as empty.
type Edit struct {
	File  string `json:"file"` // as in a [Position]
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  string `json:"text"`
}

// Files returns the files that some edits change, in order of name.
func Files(edits []Edit) []string {
	files := make([]string, len(edits))
	for i, e := range edits {
		files[i] = e.File
	}
	return list.SortedOnce(files)
}

// A Change is a call whose effect was once another.
type Change struct {
	Before  rulespool.Effect `json:"before"`
	Witness Witness          `json:"witness"`
}
