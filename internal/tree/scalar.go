package tree

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The unquoted forms that OpenCode's YAML 1.1 reader takes for numbers and
// dates. No number ends in an underscore.
var (
	integerForm = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$`)
	floatForm   = regexp.MustCompile(`^([-+]?(0|[1-9][\d_]*)(\.[\d_]*)?|\.[\d_]+)([eE][-+]?\d+)?$|` +
		`^[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*$`)
	dateForm = regexp.MustCompile(`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?` +
		`([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`)
)

// plain returns the value of an unquoted YAML scalar.
func plain(s string) Value {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return Value{}
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Value{Kind: Bool, Bool: strings.EqualFold(s, "true")}
	case ".nan", ".NaN", ".NAN":
		return Value{Kind: Number, Number: math.NaN()}
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return Value{Kind: Number, Number: math.Inf(1)}
	case "-.inf", "-.Inf", "-.INF":
		return Value{Kind: Number, Number: math.Inf(-1)}
	}
	switch {
	case s[0] > '9' || strings.HasSuffix(s, "_"):
	case integerForm.MatchString(s):
		return Value{Kind: Number, Number: number(s, true)}
	case floatForm.MatchString(s):
		return Value{Kind: Number, Number: number(s, false)}
	case dateForm.MatchString(s):
		return Value{Kind: Date}
	}
	return Value{Kind: String, Text: s}
}

func number(s string, integer bool) (n float64) {
	digits := strings.TrimLeft(strings.ReplaceAll(s, "_", ""), "+-")
	if integer && digits[0] == '0' {
		base := 8.0
		switch {
		case strings.HasPrefix(digits, "0b"):
			base, digits = 2, digits[2:]
		case strings.HasPrefix(digits, "0x"):
			base, digits = 16, digits[2:]
		}
		for _, c := range strings.ToLower(digits) {
			n = n*base + float64(strings.IndexRune("0123456789abcdef", c))
		}
	} else {
		for part := range strings.SplitSeq(digits, ":") { // base 60
			f, err := strconv.ParseFloat(part, 64)
			if err != nil && f == 0 {
				f = math.NaN() // a point with no digits
			}
			n = n*60 + f
		}
	}
	if s[0] == '-' {
		return -n
	}
	return n
}

// formatNumber writes n as JavaScript does.
func formatNumber(n float64) string {
	switch size := math.Abs(n); {
	case size == 0:
		return "0"
	case math.IsInf(n, 0):
		return strings.TrimPrefix(strconv.FormatFloat(n, 'f', -1, 64), "+") + "inity"
	case size < 1e-6 || size >= 1e21:
		return strings.Replace(strconv.FormatFloat(n, 'e', -1, 64), "e-0", "e-", 1)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}
