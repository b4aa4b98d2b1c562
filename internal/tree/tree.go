// Package tree reads JSON, YAML and frontmatter into the values that JavaScript would hold,
// each with its place in the text. Its errors never quote that text.
package tree

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/limit"
)

// The causes of refusals.
var (
	ErrTooLarge   = fmt.Errorf("size is %w of %d MiB", rulespool.ErrLimit, limit.FileBytes>>20)
	ErrUnknowable = errors.New("the rules cannot be known from the files")
	errProto      = fmt.Errorf("an object under __proto__ can supply hidden fields, so %w", ErrUnknowable)
)

// A Pos is a line and a column.
type Pos = jsonc.Pos

// A Place is a Pos in a file. The zero Pos stands for the whole file.
type Place struct {
	File string
	Pos
}

// An Error reports text that gives no value.
type Error struct {
	At      Pos
	Err     error
	Refused bool // OpenCode may read the text, but this package will not
}

// Error returns the line and column, and then the cause.
func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %v", e.At.Line, e.At.Column, e.Err) }

func malformed(at Pos, cause string) *Error { return &Error{At: at, Err: errors.New(cause)} }

func refused(at Pos, err error) *Error { return &Error{at, err, true} }

// A Kind is the type of a Value.
type Kind uint8

// Only YAML has dates.
const (
	Null Kind = iota
	Bool
	Number
	String
	Date
	Array
	Object
)

// String names the kind as a message would.
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "text", "a date", "a list", "a map"}[k]
}

// A Value is one node of a document. YAML aliases share their Values.
type Value struct {
	Kind       Kind
	Bool       bool
	Padded     bool // YAML in quotes, with space before a line break: see [Value.Inexact]
	Number     float64
	Text       string   // not valid UTF-8 if it holds half a surrogate pair
	Members    []Member // an Object's, in JavaScript's order, or an Array's
	At         Pos
	Start, End int // byte offsets, in JSON only
}

// A Member is an entry of an object or, without a key, of an array.
type Member struct {
	*Value
	Key      string
	KeyAt    Pos
	KeyStart int     // byte offset, in JSON only
	Earlier  *Member // the last of the earlier members with the same key, which this one replaces
}

// Get returns the member of v called key. Its Value is nil if there is none.
func (v *Value) Get(key string) Member {
	if v != nil && v.Kind == Object {
		for _, m := range v.Members {
			if m.Key == key {
				return m
			}
		}
	}
	return Member{}
}

// Is reports whether v is present and of the given kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// AsText returns the text of v, or "" if it is absent or of another kind.
func (v *Value) AsText() string {
	if !v.Is(String) {
		return ""
	}
	return v.Text
}

// Entries returns the members of a map, or none for any other value.
func (v *Value) Entries() []Member {
	if !v.Is(Object) {
		return nil
	}
	return v.Members
}

// All reports whether every member of v fits.
func (v *Value) All(fits func(*Value) bool) bool {
	return !slices.ContainsFunc(v.Members, func(m Member) bool { return !fits(m.Value) })
}

// IsText reports whether v is present, and is text.
func IsText(v *Value) bool { return v.Is(String) }

// Merge leaves one member for each key, in place: the last, where the first was.
func Merge(members []Member) []Member {
	const few = 8
	var index map[string]int
	if len(members) > few {
		index = map[string]int{}
	}
	merged := members[:0]
	for _, m := range members {
		i, seen := index[m.Key]
		if index == nil {
			i = slices.IndexFunc(merged, func(other Member) bool { return other.Key == m.Key })
			seen = i >= 0
		} else if !seen {
			index[m.Key] = len(merged)
		}
		if seen {
			earlier := merged[i]
			m.Earlier = &earlier
			merged[i] = m
		} else {
			merged = append(merged, m)
		}
	}
	return merged
}

// Order sorts members as JavaScript lists them: array indexes first, ascending.
func Order(members []Member) []Member {
	if slices.ContainsFunc(members, func(m Member) bool { return IsIndex(m.Key) }) {
		slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(rank(a.Key), rank(b.Key)) })
	}
	return members
}

// IsIndex reports whether JavaScript lists key before all others, wherever it is written.
func IsIndex(key string) bool { return rank(key) < math.MaxUint32 }

func rank(key string) uint64 {
	if key == "0" || key != "" && '1' <= key[0] && key[0] <= '9' {
		if n, err := strconv.ParseUint(key, 10, 32); err == nil {
			return n
		}
	}
	return math.MaxUint32
}
