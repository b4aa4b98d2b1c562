// Package tree reads JSON and YAML into the values that JavaScript would hold,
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
)

// The limits on a text, and on what its aliases stand for.
const (
	MaxSize  = 2 << 20
	maxDepth = jsonc.MaxDepth
	maxMarks = 120_000 // in YAML: see [marks]
)

// The causes of refusals.
var (
	ErrTooLarge   = fmt.Errorf("size is %w of 2 MiB", rulespool.ErrLimit)
	ErrUnknowable = errors.New("the rules cannot be known from the files")
	errTooDeep    = jsonc.ErrTooDeep
	errTooMany    = fmt.Errorf("the number of lines and separators is %w of %d", rulespool.ErrLimit, maxMarks)
	errProto      = fmt.Errorf("an object under __proto__ can supply hidden fields, so %w", ErrUnknowable)
)

// marks counts the characters of YAML text that could start or end a value. That
// bounds the cost of a parse before the library, which cannot be stopped, begins it.
func marks(text string) int {
	n := 0
	for i := range len(text) {
		switch text[i] {
		case '\n', ',', ':', '?', '-', '[', '{':
			n++
		}
	}
	return n
}

// A Pos is a line and a column in characters, both from 1.
type Pos struct{ Line, Column int }

// Compare orders two places of one text.
func (p Pos) Compare(other Pos) int { return cmp.Or(p.Line-other.Line, p.Column-other.Column) }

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
	Replaces Pos     // of an earlier member with the same key, if there was one
	Echoes   bool    // every such member has the same text or truth value as this one
	Earlier  *Member // the last such member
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
			m.Earlier, m.Replaces = &earlier, earlier.KeyAt
			m.Echoes = sameWord(m.Value, earlier.Value) && (earlier.Echoes || earlier.Replaces == Pos{})
			merged[i] = m
		} else {
			merged = append(merged, m)
		}
	}
	return merged
}

// sameWord reports whether two values are the same text, or the same truth value.
func sameWord(a, b *Value) bool {
	return (a.Kind == String || a.Kind == Bool) && a.Kind == b.Kind && a.Text == b.Text && a.Bool == b.Bool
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
