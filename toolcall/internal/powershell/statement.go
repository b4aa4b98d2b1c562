package powershell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

// A statement is one that is being read. It is a command unless it is an expression or silent.
type statement struct {
	block
	piped bool   // it follows "|", "&&" or "||"
	after string // the keyword of the statement before, if that ended with its block

	expression bool
	invoked    bool // it starts with "&" or "."
	writes     bool // it redirects to a file, which makes even an expression a command
	span            // of its text so far
	first      int  // the index of its first word in the scanner's words

	inWord    bool
	wordStart int
	isTarget  bool // the next word to end is the file of a redirection
	comma     bool // the latest word ends in a comma, so far

	opener   string // its keyword
	complete bool   // it ended with a block, and needs no separator
	empty    bool
}

// computing reports whether the position is in an expression, where words need no spaces between them.
func (st *statement) computing() bool { return st.expression && !st.isTarget }

// fresh reports whether a new value can start at the position.
func (st *statement) fresh() bool { return !st.inWord || st.comma && !st.computing() }

// statement reads up to a separator or the end of the block.
func (s *scanner) statement(st *statement) {
	slot := len(s.commands) // a command comes before those that are nested in it
	st.first = len(s.words)
	for s.start(st) && s.body(st) { // what follows an assignment is read as a statement of its own
		s.words = s.words[:st.first]
		st.expression, st.writes, st.comma, st.after = false, false, false, ""
	}
	s.endWord(st)
	words := s.words[st.first:]
	s.words = s.words[:st.first]
	st.empty = len(words) == 0
	switch {
	case s.err != nil:
	case st.isTarget:
		s.invalid(s.pos, "a redirection lacks a file")
	case st.empty && st.invoked:
		s.invalid(st.from, "an operator lacks a command")
	case !st.empty && (st.writes || !st.expression && !st.silent) && !s.isLoop(st, words):
		s.commands = slices.Insert(s.commands, slot, s.command(st.span, words))
	}
}

// isLoop reports whether a statement is "foreach" or "ForEach-Object" with only
// blocks, and no input. OpenCode asks only about the commands in the blocks.
func (s *scanner) isLoop(st *statement, words []span) bool {
	if len(words) < 2 || st.piped || st.invoked || st.expression {
		return false
	}
	verb, _, _ := strings.Cut(s.text(words[0]), "-")
	isOther := func(w span) bool { return s.src[w.from] != '{' }
	return strings.EqualFold(verb, "foreach") && !slices.ContainsFunc(words[1:], isOther)
}

func (s *scanner) command(whole span, words []span) shell.Command {
	name := s.text(words[0])
	if name == `""` || name == "''" || strings.HasPrefix(name, "@") && strings.HasSuffix(name, "@") { // it may be empty
		s.pos = whole.from
		s.unsupported("this command name")
	}
	c := shell.Command{Text: strings.TrimRight(s.text(whole), " \t\r\n")}
	c.Save = s.savePattern(c.Text, whole.from, words)
	if shell.ChangesDirectory(strings.ToLower(name)) {
		c.Directories, c.OnlyMoves = s.directories(words[1:])
	}
	return c
}

// start reads what comes before the first word of a statement, and reports whether words follow.
func (s *scanner) start(st *statement) bool {
	for {
		s.skipGaps()
		c := s.peek(0)
		switch {
		case s.atCallOperator():
			if st.expression || st.silent {
				s.unsupported("this call operator")
			}
			st.invoked, st.from = true, s.pos
			s.pos++
			return true
		case c == ':' && label.MatchString(s.rest()) && !st.expression && !st.silent:
			s.pos++
			s.skip(isNameChar)
			continue
		case st.expression:
			return true
		case st.silent:
			st.expression = opensValue(s.rest())
			return true
		case !isLetter(c):
			st.expression = s.isExpression()
			return true
		}
		switch word := s.keyword(); word {
		case "return", "throw", "exit":
			s.pos += len(word)
			st.after = ""
		case "break", "continue": // OpenCode takes the next word for a label, even on a later line
			s.pos += len(word)
			st.silent, st.expression = true, true
		case "using":
			s.pos += len(word)
			st.silent = true
			if s.peek(0) != ' ' || !isLetter(s.peek(1)) {
				s.unsupported(`this form of "using"`)
			}
		default:
			return !s.compound(st, word)
		}
	}
}

var label = regexp.MustCompile(`^:[A-Za-z_]\w*\s+(?i:while|for|foreach|do|switch)[\s({]`)

func (s *scanner) atCallOperator() bool {
	return s.peek(0) == '&' && s.peek(1) != '&' || s.peek(0) == '.' && among(s.peek(1), "\x00 \t\r\n\"'$(),;{|}&")
}

// skipGaps moves past blanks, line ends and comments.
func (s *scanner) skipGaps() {
	for {
		s.skip(isSpace)
		switch {
		case s.peek(0) == '#':
			s.skip(func(c byte) bool { return !isLineEnd(c) })
		case s.has("<#"):
			s.blockComment()
		case s.peek(0) == '`' && isSpace(s.peek(1)):
			s.pos++
		default:
			return
		}
	}
}

func (s *scanner) blockComment() {
	n := strings.Index(s.ahead(2), "#>")
	if n < 0 {
		s.invalid(s.pos, "this comment is not closed")
		return
	}
	s.pos += n + len("<##>")
}

// opensValue reports whether text starts with a quote or a bracket.
func opensValue(text string) bool {
	if strings.HasPrefix(text, "$(") || strings.HasPrefix(text, "[") {
		return true
	}
	text = strings.TrimPrefix(text, "@")
	return text != "" && among(text[0], `'"({`)
}

var (
	startsExpression = regexp.MustCompile(`^(?i:` + variableStart + `|` + number + `|` + unaryOperator + `)`)
	// startsCommand matches the start of a path, of a name such as 7z, or of nothing.
	startsCommand = regexp.MustCompile(`^(?:[_/\\~%?*@<>|&\]=\x{80}-\x{10FFFF}]|\.\D|-[A-Za-z]|\d+(?:[acfhijoqrvwz]|to))`)
)

const (
	variableStart = `!*(?:\+\+|--|[+-])?\$(?:[\w{]|[?$^](?:$|[\s;|&(){},#>]))`
	unaryOperator = `[!+-][\s(\[]|--[^=]|,\s*[\w$@('"]|-(?:not|bnot|join|[ic]?split)(?:$|[^\pL\p{Nl}])`
	number        = `[+-]?(?:0x[\da-f]+|\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?[dl]?(?:[kmgtp]b)?` + afterNumber
	afterNumber   = `(?:$|\.\.|[\s!#%&()*+,/;<=>\]|{}-])`
)

// isExpression reports whether the statement at the position is an expression. It does not start with a letter.
func (s *scanner) isExpression() bool {
	rest := s.rest()
	switch {
	case rest == "" || among(rest[0], ";)}"):
		return false
	case opensValue(rest), s.peek(0) == '$' && isNameChar(s.peek(1)), startsExpression.MatchString(rest):
		return true
	case !startsCommand.MatchString(rest):
		s.unsupported("a statement that starts in this way")
	}
	return false
}
