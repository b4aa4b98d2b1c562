package shell

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rulespool/rulespool/internal/jsspace"
)

// beforeCompound matches a "time" or "coproc" that OpenCode takes for a keyword. A space stands for any blanks.
var beforeCompound = regexp.MustCompile(strings.ReplaceAll(
	`^(time (-p )?(-- )?|coproc (-- )?(\w+ )?)(!( )?)*([{(]|\[\[[\s\\]|(if|while|until|for|select|case|repeat)\b)`,
	" ", `(?:[ \t]|\\\n)+`))

// mayBeOdd holds the bytes at which an odd place can start.
var mayBeOdd = func() byteSet {
	set := setOf("\x00\r\v\f\\")
	for c := utf8.RuneSelf; c < len(set); c++ {
		set[c] = true
	}
	return set
}()

// survey notes the odd places in the text, and returns it as the parser is to
// see it. That has the same length, but no carriage return, which the parser
// would drop, and no keyword that OpenCode takes for an ordinary command.
func (s *scanner) survey() string {
	var disguised []byte
	disguise := func(i int, c byte) {
		if disguised == nil {
			disguised = []byte(s.src)
		}
		disguised[i] = c
	}
	for i := mayBeOdd.index(s.src); i < len(s.src); i += mayBeOdd.index(s.src[i:]) {
		r, size := utf8.DecodeRuneInString(s.src[i:])
		switch {
		case r == 0 || r == utf8.RuneError && size == 1:
			s.unsupported(i, "a byte that is not text")
			return ""
		case r == '\r':
			disguise(i, '%')
			s.odd = append(s.odd, i)
		case r == '\\' && s.char(i+1) == '\n' && i > 0 && !isBlank(s.src[i-1]) && !isBlank(s.char(i+2)):
			s.odd = append(s.odd, i)
		case r == '\v' || r == '\f' || r >= utf8.RuneSelf && jsspace.Is(r):
			s.odd = append(s.odd, i)
		}
		i += size
	}
	for _, keyword := range [...]string{"let", "time", "coproc"} {
		for at := s.findWord(keyword, 0); at >= 0; at = s.findWord(keyword, at+1) {
			if keyword == "let" || !beforeCompound.MatchString(s.src[at:]) {
				disguise(at, '_')
			}
		}
	}
	if s.dialect == Zsh && s.char(0) == ';' { // an empty command
		disguise(0, ' ')
	}
	if disguised == nil {
		return s.src
	}
	return string(disguised)
}

// findWord returns the next offset at which name stands as a whole word, or -1.
func (s *scanner) findWord(name string, from int) int {
	for {
		i := strings.Index(s.src[from:], name)
		if i < 0 {
			return -1
		}
		at := from + i
		from = at + len(name)
		if !isNameChar(s.char(at-1)) && !isNameChar(s.char(from)) {
			return at
		}
	}
}

// quote records that the text between two offsets is quoted.
func (s *scanner) quote(from, to int) {
	if len(s.odd) > 0 {
		s.quotes = append(s.quotes, [2]int{from, to})
	}
}

// checkOdd fails at the first odd place that is neither quoted nor in a comment.
func (s *scanner) checkOdd(file *syntax.File) {
	if len(s.odd) == 0 || s.err != nil {
		return
	}
	for n := range syntax.Preorder(file) {
		if c, ok := n.(*syntax.Comment); ok {
			s.quote(offset(c.Hash), offset(c.Hash)+1+len(strings.TrimSuffix(c.Text, "\\\n")))
		}
	}
	slices.SortFunc(s.quotes, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	quotes := s.quotes
	for _, at := range s.odd {
		for len(quotes) > 0 && quotes[0][1] <= at {
			quotes = quotes[1:]
		}
		if len(quotes) > 0 && quotes[0][0] <= at {
			continue
		}
		r, _ := utf8.DecodeRuneInString(s.src[at:])
		if r == '\\' {
			s.unsupported(at, "a line continuation with no space on either side")
		} else {
			s.unsupported(at, fmt.Sprintf("the white space %+q outside quotes", r))
		}
		return
	}
}
