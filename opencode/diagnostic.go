package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// ErrUnknowable means configuration whose meaning cannot be told without running
// it, such as "---js" frontmatter. An export still gives the rules: see [AgentLayer].
var ErrUnknowable = tree.ErrUnknowable

// An Origin is where a rule or a problem was written.
type Origin struct {
	// File is an absolute path, a path from the top of a checkout, or "$OPENCODE_CONFIG_CONTENT".
	File string `json:"file,omitempty"`
	// Line and Column count from 1, the column in characters. Both are 0 for a whole file.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// BuiltIn marks a rule of OpenCode's own, which has no file.
	BuiltIn bool `json:"builtIn,omitempty"`
}

// String returns "built in", "file:line:column" or the file alone, quoted if it
// holds a control character.
func (o Origin) String() string { return text.Line(o.label()) }

func (o Origin) label() string {
	switch {
	case o.BuiltIn:
		return "built in"
	case o.Line == 0:
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line) + ":" + strconv.Itoa(o.Column)
}

// A Severity says what kind of trouble a [Diagnostic] reports. The zero Severity is invalid.
type Severity uint8

// The severities, from least to most serious.
const (
	Surprising  Severity = iota + 1 // a rule applies, but probably not as its author meant
	Ineffective                     // a rule loads, but does nothing
	Unseen                          // Load could not see something that may change the rules
	Dropped                         // OpenCode discards a rule, an agent or a file
)

var severityNames = enum.Names[Severity]{Type: "Severity", Words: []string{"", "surprising", "ineffective", "unseen", "dropped"}, Invalid: errors.New("invalid severity")}

// String returns "surprising", "ineffective", "unseen" or "dropped".
func (s Severity) String() string { return severityNames.String(s) }

// MarshalText writes what String returns.
func (s Severity) MarshalText() ([]byte, error) { return severityNames.Marshal(s) }

// UnmarshalText reads what MarshalText writes.
func (s *Severity) UnmarshalText(name []byte) error { return severityNames.Unmarshal(name, s) }

// A Diagnostic reports configuration that does not do what it seems to.
// Its three texts are single lines for people, and their wording may change.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Origin   Origin   `json:"origin"`
	Cause    string   `json:"cause"`  // what is wrong
	Lost     string   `json:"lost"`   // what that costs
	Remedy   string   `json:"remedy"` // what to do
}

// String returns the diagnostic on one line, as in
//
//	opencode.json:3:13: dropped: the effect is "Deny", so OpenCode drops this rule; write "deny"
func (d Diagnostic) String() string {
	return fmt.Sprintf("%v: %v: %s, so %s; %s", d.Origin, d.Severity, d.Cause, d.Lost, d.Remedy)
}

// A LoadError reports a file that [Load] cannot or will not read.
type LoadError struct {
	Origin Origin
	Err    error // the cause, for [errors.Is]
}

// Error returns the place, then the cause.
func (e *LoadError) Error() string {
	message := fmt.Sprintf("opencode: %v: %v", e.Origin, e.Err)
	if errors.Is(e.Err, ErrUnknowable) {
		message += `: read the output of "opencode debug agents" with AgentLayer instead`
	}
	return message
}

// Unwrap returns the cause.
func (e *LoadError) Unwrap() error { return e.Err }

// failure returns a LoadError that names no path but at's.
func failure(at Origin, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &LoadError{at, err}
}

// quote renders a name or a pattern for a message.
func quote(s string) string {
	const longest = 80
	if len(s) > longest {
		return fmt.Sprintf("%.*q...", longest-20, s)
	}
	return strconv.Quote(s)
}
