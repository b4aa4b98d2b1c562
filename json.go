package rulespool

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool/internal/strictjson"
)

// A JSONError reports JSON that cannot be read, in any package of this module.
//
// Reading is strict, because a guess could turn a deny into an allow. A key that
// is unknown, repeated or in the wrong case is an error, and so are a missing or
// null field and half a surrogate pair. After an error the target is unchanged.
type JSONError struct {
	// Path is the place, from the top of the document, as in "agent[2].effect".
	// It is empty if the fault is in the document as a whole.
	Path string
	// Err is the cause, for [errors.Is].
	Err error
}

// Error returns the path, then the cause.
func (e *JSONError) Error() string {
	if e.Path == "" {
		return fmt.Sprint(e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Path, e.Err)
}

// Unwrap returns the cause.
func (e *JSONError) Unwrap() error { return e.Err }

// The module's one JSON reader cannot import this package, so it is told how to make a JSONError.
func init() { strictjson.Under = jsonErrorUnder }

// jsonErrorUnder puts step, a field name or an index in brackets, in front of err's path.
func jsonErrorUnder(step string, err error) error {
	inner, ok := errors.AsType[*JSONError](err)
	if !ok {
		return &JSONError{step, err}
	}
	if step != "" && inner.Path != "" && !strings.HasPrefix(inner.Path, "[") {
		step += "."
	}
	return &JSONError{step + inner.Path, inner.Err}
}

// UnmarshalJSON reads {"action", "resource", "effect"}. All three are required.
func (r *Rule) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, r) }

// UnmarshalJSON reads {"action", "resources"}, which must pass [Request.Validate].
func (r *Request) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, r) }

// UnmarshalJSON reads {"platform", "agent", "session", "saved"}, which must pass
// [Snapshot.Validate]. An absent platform is POSIX, and an absent layer is Unknown.
func (s *Snapshot) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, s) }

// UnmarshalJSON reads {"effect", "possible"}. Both are required.
func (d *Decision) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, d) }

// UnmarshalJSON reads what [json.Marshal] writes for an Explanation.
func (x *Explanation) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, x) }

// MarshalJSON writes null for an Unknown layer, and otherwise an array of rules.
// An invalid byte in a pattern is written as U+FFFD, which is how it matches.
func (l Layer) MarshalJSON() ([]byte, error) {
	if l.State() == Empty {
		return []byte("[]"), nil
	}
	if l.State() == Supplied && l.list.unusable > 0 {
		i := l.list.unusable - 1
		return nil, fmt.Errorf("rulespool: rule %d: %w", i, l.list.flaw(i))
	}
	return strictjson.Marshal(l.Rules(), "")
}

// UnmarshalJSON reads null as Unknown, [] as Empty, and an array of rules as Supplied.
func (l *Layer) UnmarshalJSON(data []byte) error {
	var rules *[]Rule
	if err := strictjson.Unmarshal(data, &rules); err != nil {
		return err
	}
	if rules == nil {
		*l = UnknownLayer()
		return nil
	}
	read := NewLayer(*rules...).list
	if i := read.unusable - 1; i >= 0 {
		return &JSONError{Path: fmt.Sprintf("[%d]", i), Err: read.flaw(i)}
	}
	l.list = read
	return nil
}

// MarshalJSON writes an array of effects, from least to most strict.
func (s EffectSet) MarshalJSON() ([]byte, error) { return json.Marshal(s.names()) }

// UnmarshalJSON reads an array of effects in any order.
func (s *EffectSet) UnmarshalJSON(data []byte) error {
	var effects []Effect
	if err := strictjson.Unmarshal(data, &effects); err != nil {
		return err
	}
	*s = NewEffectSet(effects...)
	return nil
}
