package rulespool

import (
	"fmt"
	"log/slog"
)

// This file makes values behave when they are handed to other packages.

// LogValue logs the decision as [Decision.String] gives it, or as "no decision" if it is zero.
func (d Decision) LogValue() slog.Value {
	if d == (Decision{}) {
		return slog.StringValue("no decision")
	}
	return slog.StringValue(d.String())
}

// LogValue logs the decision and the first rule that gives it, on one short line, as in
//
//	deny, by agent[7] shell "git push *" deny (opencode.json:12:5)
func (x Explanation) LogValue() slog.Value {
	for _, t := range x.Resources {
		if t.Effect == x.Decision.Effect {
			return slog.StringValue(fmt.Sprintf("%v, by %.200v", x.Decision, t.Winner))
		}
	}
	return x.Decision.LogValue()
}

// MarshalText writes what MarshalJSON does. It is for encoders such as those of
// YAML and XML, which see no fields in a Layer and would give back an Unknown one.
func (l Layer) MarshalText() ([]byte, error) { return l.MarshalJSON() }

// UnmarshalText reads what MarshalText writes.
func (l *Layer) UnmarshalText(text []byte) error { return l.UnmarshalJSON(text) }

// MarshalBinary is MarshalText, for [encoding/gob] and its kind.
func (l Layer) MarshalBinary() ([]byte, error) { return l.MarshalJSON() }

// UnmarshalBinary reads what MarshalBinary writes.
func (l *Layer) UnmarshalBinary(data []byte) error { return l.UnmarshalJSON(data) }
