package toolcall

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// An input is the arguments of one tool.
type input interface {
	requests(Workspace) ([]Request, error)
}

var tools = map[string]struct {
	action string // a final deny of this action on "*" takes the tool away
	decode func([]byte) (input, error)
}{
	"shell":     {"shell", decode[shellInput]},
	"bash":      {"shell", decode[shellInput]},
	"read":      {"read", decode[readInput]},
	"edit":      {"edit", decode[editInput]},
	"write":     {"edit", decode[writeInput]},
	"patch":     {"edit", decode[patchInput]},
	"glob":      {"glob", decode[globInput]},
	"grep":      {"grep", decode[grepInput]},
	"webfetch":  {"webfetch", decode[fetchInput]},
	"websearch": {"websearch", decode[searchInput]},
	"skill":     {"skill", decode[skillInput]},
	"subagent":  {"subagent", decode[subagentInput]},
}

func toolNames() string { return text.List(slices.Sorted(maps.Keys(tools)), "or") }

func decode[In input](data []byte) (input, error) {
	var in In
	if err := strictjson.UnmarshalKnown(data, &in); err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	return in, nil
}

// Arguments that change no request are still checked, because OpenCode fails a
// call in which one is invalid. Like OpenCode, these types accept a value in quotes.
type (
	flag     struct{} // true or false
	count    struct{} // 0, 1, 2...
	positive struct{} // 1, 2, 3...
	seconds  struct{} // above 0, and up to 120
)

func (*flag) UnmarshalJSON(data []byte) error {
	if s := strings.Trim(string(data), `"`); s != "true" && s != "false" {
		return fmt.Errorf("got %.40q, want true or false", s)
	}
	return nil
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
	if n, err := strconv.ParseFloat(s, 64); err != nil || strings.ContainsAny(s, "xX_") || n >= 1<<53 || !valid(n) {
		return fmt.Errorf("got %.40q, want %s", s, want)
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
