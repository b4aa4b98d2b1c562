package jsonc

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// A Pos is a line and a column in characters, both from 1.
type Pos struct{ Line, Column int }

// Compare orders two places of one text.
func (p Pos) Compare(other Pos) int { return cmp.Or(p.Line-other.Line, p.Column-other.Column) }

// Locate returns a function that turns a byte offset of text into a place. It is quick on ascending offsets.
func Locate(text string) func(offset int) Pos {
	done, at := 0, Pos{1, 1}
	return func(offset int) Pos {
		if offset < done {
			done, at = 0, Pos{1, 1}
		}
		for ; done < offset; done++ {
			if c := text[done]; c == '\n' || c == '\r' && !strings.HasPrefix(text[done:], "\r\n") {
				at = Pos{at.Line + 1, 1}
			} else if utf8.RuneStart(c) {
				at.Column++
			}
		}
		return at
	}
}
