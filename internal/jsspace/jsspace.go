// Package jsspace knows JavaScript's white space, which is not quite Go's.
package jsspace

import (
	"strings"
	"unicode"
)

// Is reports whether r is white space.
func Is(r rune) bool { return r == '\uFEFF' || r != '\u0085' && unicode.IsSpace(r) }

// Trim returns s without the white space at either end.
func Trim(s string) string { return strings.TrimFunc(s, Is) }

// TrimEnd returns s without the white space at its end.
func TrimEnd(s string) string { return strings.TrimRightFunc(s, Is) }
