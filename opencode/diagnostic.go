package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/text"
)

// A Severity says what kind of trouble a [Diagnostic] reports. The zero Severity is invalid.
type Severity uint8

// The severities, from least to most serious.
const (
	Surprising  Severity = iota + 1 // a rule applies, but probably not as its author meant
	Ineffective                     // a rule loads, but does nothing
	Unseen                          // Load could not see something that may change the rules
	Dropped                         // OpenCode discards a rule, an agent or a file
)

var severityNames = enum.Names[Severity]{
	Type:    "Severity",
	Words:   []string{"", "surprising", "ineffective", "unseen", "dropped"},
	Invalid: errors.New("invalid severity"),
}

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

	// Code is the stable name of this kind of trouble, such as "unknown-action".
	// docs/checks.md lists them.
	Code string `json:"code"`
	// Agent is the one agent that it concerns, which may have been dropped, or "" for any.
	Agent string `json:"agent,omitempty"`
	// Meant is what a rule or a policy was meant to cover, as a rule. Its Effect is
	// 0 where that is not known, and all of it is zero unless the trouble is with one rule.
	Meant rulespool.Rule `json:"-"`
	// Respelling is the mend, if writing one word in another way is all that it takes.
	Respelling Respelling `json:"-"`
}

// A Respelling is the right text for a key or a value. The zero Respelling is none.
type Respelling struct {
	At   Origin
	Text string
}

// String returns the diagnostic on one line, as in
//
//	opencode.json:3:13: dropped: the effect is "Deny", so OpenCode drops this rule; write "deny"
func (d Diagnostic) String() string {
	return fmt.Sprintf("%v: %v: %s, so %s; %s", d.Origin, d.Severity, d.Cause, d.Lost, d.Remedy)
}

// report adds a diagnostic whose code is the name of its severity.
func (l *loader) report(severity Severity, at Origin, cause, lost, remedy string) {
	l.reportAs(severity.String(), severity, at, cause, lost, remedy)
}

// reportAs adds a diagnostic. The caller may fill in the result before it reports another.
func (l *loader) reportAs(code string, severity Severity, at Origin, cause, lost, remedy string) *Diagnostic {
	d := Diagnostic{Code: code, Severity: severity, Origin: at, Cause: cause, Lost: lost, Remedy: remedy, Agent: l.reading}
	if !l.keep(at, len(d.Agent)+len(cause)+len(lost)+len(remedy)) {
		return &d
	}
	l.diagnostics = append(l.diagnostics, d)
	return &l.diagnostics[len(l.diagnostics)-1]
}

// sortedDiagnostics returns the diagnostics by place, without repeats.
func (l *loader) sortedDiagnostics() []Diagnostic {
	compare := func(a, b Diagnostic) int {
		return cmp.Or(
			strings.Compare(a.Origin.File, b.Origin.File), a.Origin.Line-b.Origin.Line, a.Origin.Column-b.Origin.Column,
			strings.Compare(a.Cause, b.Cause), strings.Compare(a.Lost, b.Lost),
		)
	}
	slices.SortStableFunc(l.diagnostics, compare)
	return slices.CompactFunc(l.diagnostics, func(a, b Diagnostic) bool { return compare(a, b) == 0 })
}

// quote renders a name or a pattern for a message.
func quote(s string) string {
	const longest = 80
	if len(s) > longest {
		return text.Quote(fmt.Sprintf("%.*s", longest-20, s)) + "..."
	}
	return text.Quote(s)
}
