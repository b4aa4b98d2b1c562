package shell

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// A value is what can be told of a word without running anything.
type value struct {
	at      int
	raw     string // as written
	text    string // without quotes; expansions stay as written
	literal string // without quotes or expansions
	output  string // the literal text of the commands that are substituted in it
	expands bool
}

// A draft holds the values that are being read, each nested one on top of the one around it.
type draft struct {
	text, literal, output []byte
	expands               bool
}

func (d *draft) write(s string) {
	d.text, d.literal = append(d.text, s...), append(d.literal, s...)
}

func (d *draft) expansion(s string) { d.text, d.expands = append(d.text, s...), true }

// A place is where a piece of text stands, which decides how it is read.
type place struct {
	quoted   bool   // a backslash escapes little, and a single quote does not stop expansions
	verbatim bool   // quotes and white space are text
	pattern  bool   // an extended glob can stand here in every dialect
	unsafe   string // the characters that must not stand bare
}

// mayQuote reports whether readers differ on whether single quotes count in p.
func (p place) mayQuote() bool { return p == inQuotedBraces || p == inSubscript || p == inAssignedKey }

const metacharacters = " \t\n;&|<>()"

var (
	inWord          = place{unsafe: metacharacters + `'"`}
	inPattern       = place{pattern: true, unsafe: metacharacters + `'"`}
	inArray         = place{unsafe: metacharacters + `'"[`}
	inTest          = place{pattern: true, unsafe: `;'"`}
	inBraces        = place{unsafe: `}'"`}
	inQuotedBraces  = place{quoted: true, unsafe: `}'"`}
	inQuotes        = place{quoted: true, verbatim: true, unsafe: `"`}
	inHeredoc       = place{quoted: true, verbatim: true}
	inArithmetic    = place{quoted: true, unsafe: `;#}'"\`}
	inLoopHeader    = place{quoted: true, unsafe: `#}'"\`}
	inOldArithmetic = place{quoted: true, unsafe: `;#}'"\|&<>()[]` + "\n"}
	inSubscript     = place{quoted: true, unsafe: `}"'\`}
	inAssignedKey   = place{quoted: true, unsafe: metacharacters + `'"\`}
)

// word reads a word that stands on its own.
func (s *scanner) word(n syntax.Node) value {
	from, to := s.span(n)
	return s.checkWord(s.read(n, from, to, inWord))
}

// checkWord checks a word of a command, and adds it to the output of any substitution around it.
func (s *scanner) checkWord(v value) value {
	if strings.HasPrefix(v.raw, "}") || v.raw == "" {
		s.unsupported(v.at, `a word that starts with "}"`)
	}
	if n := nameLen(v.raw); n < len(v.raw) && among(v.raw[n], "<>") && isReserved(v.raw[:n]) {
		s.unsupported(v.at, "a keyword that touches a process substitution")
	}
	s.hazards.evaluates = s.hazards.evaluates || strings.Contains(v.text, "PS4")
	if s.dialect != Bash && strings.Contains(v.text, "NULLCMD") {
		s.unsupported(v.at, "NULLCMD outside bash")
	}
	if s.dialect != Bash && assigns(v.raw) {
		s.checkVariable(v)
	}
	if s.captured {
		for _, part := range [...]string{" ", v.literal, " ", v.output} {
			s.output = append(s.output, part...)
		}
	}
	return v
}

// read reads the text between two offsets, whose quotes and expansions are nodes under n.
func (s *scanner) read(n syntax.Node, from, to int, p place) value {
	if from > to || to > len(s.src) || s.err != nil {
		s.unsupported(from, "this word")
		return value{at: from}
	}
	v := value{at: from, raw: s.src[from:to]}
	content, plain := plainText(v.raw)
	if plain && p == inWord {
		if len(content) < len(v.raw) {
			s.quote(from, to)
		}
		v.text, v.literal = content, content
		return v
	}

	// The value is built on top of the draft, which is then cut back to what it was.
	text, literal, output, expands := len(s.text), len(s.literal), len(s.output), s.expands
	s.expands = false
	s.fill(n, from, to, p)
	v.text, v.output, v.expands = string(s.text[text:]), string(s.output[output:]), s.expands
	v.literal = v.text
	if v.expands || len(s.literal)-literal != len(v.text) {
		v.literal = string(s.literal[literal:])
	}
	s.draft = draft{s.text[:text], s.literal[:literal], s.output[:output], expands}
	return v
}

var (
	significant         = setOf(metacharacters + "'\"\\$`#[]}") // somewhere
	significantInWord   = setOf(metacharacters + "'\"\\$`")
	significantInQuotes = setOf("\"\\$`")
)

// plainText returns the text of a word that is all bare or all quoted, and has nothing to expand or unescape.
func plainText(raw string) (text string, plain bool) {
	if len(raw) < 2 || raw[0] != '"' && raw[0] != '\'' {
		return raw, significantInWord.index(raw) == len(raw)
	}
	text = raw[1 : len(raw)-1]
	if raw[0] == '"' {
		return text, significantInQuotes.index(raw[1:]) == len(text) && raw[len(raw)-1] == '"'
	}
	return text, strings.IndexByte(raw[1:], '\'') == len(text)
}

// fill adds the text between two offsets to the draft, one piece of root after another.
func (s *scanner) fill(root syntax.Node, from, to int, p place) {
	syntax.Walk(root, func(n syntax.Node) bool {
		if s.err != nil {
			return false
		}
		if n == root || !isPiece(n, p) {
			return true
		}
		start, end := offset(n.Pos()), offset(n.End())
		if from <= start && start < end && end <= to {
			s.between(from, start, p)
			s.piece(n, start, end, p)
			from = end
		}
		return false
	})
	s.between(from, to, p)
}

// isPiece reports whether n is a part of a word that takes more than one character to recognise.
func isPiece(n syntax.Node, p place) bool {
	switch n := n.(type) {
	case *syntax.SglQuoted:
		return !p.quoted
	case *syntax.ParamExp:
		return !n.Short
	case *syntax.DblQuoted, *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp, *syntax.ExtGlob:
		return true
	}
	return false
}

func (s *scanner) piece(n syntax.Node, from, to int, p place) {
	switch n := n.(type) {
	case *syntax.SglQuoted:
		s.singleQuotes(from, to)
	case *syntax.DblQuoted:
		inner := inQuotes
		if n.Dollar && p.quoted {
			s.unsupported(from, `$"..." here`)
		}
		if p == inSubscript || p == inOldArithmetic {
			s.refuse(from, "it takes no double quotes in a subscript")
		} else if p.quoted && p != inQuotedBraces {
			inner.unsafe += "()[];}"
		}
		s.fill(n, from+strings.IndexByte(s.src[from:to], '"')+1, to-1, inner)
	case *syntax.ExtGlob:
		s.glob(from, to, p)
	default:
		s.expansion(s.src[from:to])
		if s.enter(from) {
			s.expand(n, from, to, p)
		}
		s.leave()
	}
}

func (s *scanner) singleQuotes(from, to int) {
	s.quote(from, to)
	opening, content, _ := strings.Cut(s.src[from:to-1], "'")
	switch {
	case s.src[to-1] == '\'' && opening == "$":
		if i := strings.IndexByte(content, '\''); i >= 0 {
			s.checkEscapedQuote(from, from+2+i)
		}
		s.write(s.decode(from, content))
	case s.src[to-1] == '\'' && opening == "" && !strings.Contains(content, "'"):
		s.write(content)
	default:
		s.unsupported(from, "these quotes")
	}
}

// harmlessQuotes matches single quotes that hide nothing, whether or not they count as quotes.
var harmlessQuotes = regexp.MustCompile(`^'(?:[^'"\\$}\[\]();` + "`" + `]|\\\w)*'`)

// between reads the text between two pieces.
func (s *scanner) between(from, to int, p place) {
	stops := &significant
	if p.verbatim {
		s.quote(from, to)
	}
	if p == inQuotes || p == inHeredoc {
		stops = &significantInQuotes
	}
	for i := from; i < to && s.err == nil; i++ {
		c, next := s.src[i], s.char(i+1)
		switch {
		case !stops[c]:
			n := stops.index(s.src[i:to])
			s.write(s.src[i : i+n])
			i += n - 1
		case c == '\\' && next == '\n' && i+1 < to:
			i++
		case c == '\\' && !among(c, p.unsafe) && (!p.quoted || among(next, "$`\"\\")):
			i++
			if i == to {
				s.unsupported(i-1, "a backslash at the end of a word")
				return
			}
			s.write(s.src[i : i+1])
		case c == '$':
			s.checkDollar(i)
			i = s.dollar(i)
		case c == '(' && (p == inWord || p == inArray) && s.isQualifier(i, to):
			s.write(s.src[i:to])
			return
		case c == '(' && p == inBraces && s.dialect != Bash:
			s.unsupported(i, `a "(" in "${...}" outside bash`)
		case c == '\'' && p.mayQuote() && harmlessQuotes.MatchString(s.src[i:to]):
			quoted := harmlessQuotes.FindString(s.src[i:to])
			if s.char(i-1) == '$' {
				s.literal = append(s.literal, s.decode(i, quoted[1:len(quoted)-1])...)
			}
			s.write(quoted[1 : len(quoted)-1])
			i += len(quoted) - 1
		case c == '[' && p == inArray && plainClass.MatchString(s.src[i:to]):
			s.bind(value{text: plainClass.FindString(s.src[i:to])}, computed)
		case c == '#' && p.quoted && (isDigit(s.char(i-1)) || s.char(i-1) == '$'):
			s.write("#")
		case c == '`' || among(c, p.unsafe) || !p.quoted && (c == '<' || c == '>') && next == '(':
			s.unsupported(i, fmt.Sprintf("a %q here", c))
		default:
			s.write(s.src[i : i+1])
		}
	}
}

// dollar reads a "$" that starts no piece, and returns the offset of the last byte that it took.
func (s *scanner) dollar(i int) int {
	switch next := s.char(i + 1); {
	case among(next, "({[") || next == '\\' && s.char(i+2) == '\n',
		next == '$' && s.char(s.skip(i+2)) == '\'' && !isBlank(s.char(i+2)):
		s.unsupported(i, "this expansion")
	case next == '$':
		s.expansion("$$")
		return i + 1
	case isNameChar(next) || among(next, "@*#?!-"):
		s.expansion("$")
	default:
		s.write("$")
	}
	return i
}

var escape = regexp.MustCompile(`(?s)\\(?:x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|[0-7]{1,3}|.?)`)

var shortEscapes = map[string]string{
	`\a`: "\a", `\b`: "\b", `\e`: "\x1b", `\E`: "\x1b", `\f`: "\f", `\n`: "\n", `\r`: "\r", `\t`: "\t", `\v`: "\v",
	`\\`: `\`, `\'`: "'", `\"`: `"`, `\?`: "?",
}

// decode returns the text of $'...'.
func (s *scanner) decode(at int, quoted string) string {
	return escape.ReplaceAllStringFunc(quoted, func(e string) string {
		if c, ok := shortEscapes[e]; ok {
			return c
		}
		digits, base := e[1:], 8
		if len(e) > 2 && among(e[1], "xuU") {
			digits, base = e[2:], 16
		}
		code, err := strconv.ParseInt(digits, base, 32)
		if err != nil || code == 0 || !utf8.ValidRune(rune(code)) {
			s.refuse(at, fmt.Sprintf("it does not know the escape %q", e))
		}
		return string(rune(code))
	})
}
