package toolcall

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool/toolcall/internal/cause"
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

// checkUnrepaired returns an error for arguments that only OpenCode's repair of inputs makes valid.
func checkUnrepaired(data []byte) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return nil // reading the arguments says why
	}
	for _, key := range []string{"timeout", "offset", "limit", "background", "replaceAll", "hidden", "literal", "caseSensitive"} {
		if value := fields[key]; bytes.HasPrefix(value, []byte(`"`)) {
			return cause.Refused("%s is in quotes, and the repair of inputs is switched off", key)
		}
	}
	return nil
}
