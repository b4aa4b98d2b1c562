package toolcall

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// Arguments that change no request are still checked, because OpenCode fails a
// call in which one is invalid. Like OpenCode, these types accept a value in quotes.
type (
	flag     struct{} // true or false
	count    struct{} // 0, 1, 2...
	positive struct{} // 1, 2, 3...
	seconds  struct{} // above 0, and up to 120
)

func (*flag) UnmarshalJSON(data []byte) error {
	return checkChoice(strings.Trim(string(data), `"`), "true", "false")
}

func (*count) UnmarshalJSON(data []byte) error {
	return checkNumber(data, "a whole number", func(n float64) bool { return n >= 0 && n == math.Trunc(n) })
}

func (*positive) UnmarshalJSON(data []byte) error {
	return checkNumber(data, "a whole number above 0", func(n float64) bool { return n > 0 && n == math.Trunc(n) })
}

func (*seconds) UnmarshalJSON(data []byte) error {
	return checkNumber(data, "a number above 0, up to 120", func(n float64) bool { return n > 0 && n <= 120 })
}

func checkNumber(data []byte, want string, valid func(float64) bool) error {
	s := strings.Trim(string(data), `"`)
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || strings.ContainsAny(s, "xX_") || n >= 1<<53 || !valid(n) {
		return fmt.Errorf("got %.40q, want %s", s, want)
	}
	return nil
}

// These arguments are checked in the same way, and are words.
type (
	pageFormat struct{}
	todoStatus struct{}
)

func (*pageFormat) UnmarshalText(word []byte) error {
	return checkChoice(string(word), "text", "markdown", "html")
}

func (*todoStatus) UnmarshalText(word []byte) error {
	return checkChoice(string(word), "pending", "in_progress", "completed", "cancelled")
}

func checkChoice(word string, choices ...string) error {
	if !slices.Contains(choices, word) {
		return fmt.Errorf("got %.40q, want %s", word, text.List(choices, "or"))
	}
	return nil
}

// orEmpty returns an optional argument, which may be absent or null.
func orEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
