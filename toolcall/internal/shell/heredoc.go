package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unlike holds the characters that not every reader takes alike in a delimiter, as the inside of a class.
const unlike = `\s\pZ\x{FEFF}'"\\`

// delimiter matches the words that end a here-document in the same way for every reader.
var delimiter = regexp.MustCompile(`^(?:` +
	`\\?[^` + unlike + "$`]|" + // a character, bare or escaped
	`'[^` + unlike + `]+(?: [^` + unlike + `]+)*'|` + // words in single quotes
	`"[^` + unlike + "$`]+" + `(?: \w+)*")+$`) // words in double quotes

// restOfLine matches up to the next newline that is neither quoted nor escaped.
var restOfLine = regexp.MustCompile(`^(?:[ \t]#.*|\\(?s:.)|'[^']*'|"(?:\\(?s:.)|[^"\\])*"|.)*`)

var unquote = strings.NewReplacer(`'`, "", `"`, "", `\`, "")

// heredoc reads a here-document, and returns where its last line ends.
func (s *scanner) heredoc(r *syntax.Redirect) int {
	from, to := s.span(r.Word)
	raw := s.src[from:to]
	if !delimiter.MatchString(raw) {
		s.unsupported(from, "this here-document delimiter")
		return 0
	}
	word := unquote.Replace(raw)
	start := s.bodyStart(to)
	last, end := s.lastLine(start, word, r.Op == syntax.DashHdoc, word == raw)
	opening, closing := last, offset(r.ClosePos) // as the parser has them
	if r.Hdoc != nil {
		opening = offset(r.Hdoc.Pos())
	}
	if closing < last || closing >= end || opening < start || strings.Trim(s.src[start:opening], "\t\\\n") != "" {
		s.unsupported(from, "the way that this here-document ends")
		return 0
	}

	lineEnd := s.lineEnd
	v := value{at: start, literal: s.src[start:last]}
	if word == raw && r.Hdoc != nil {
		v = s.read(r.Hdoc, start, last, inHeredoc)
	} else {
		s.quote(start, last)
	}
	s.hazards.heredocs = append(s.hazards.heredocs, v)
	s.lineEnd, s.bodyEnd = lineEnd, end
	return end
}

// bodyStart returns where the body begins of a here-document that is opened just before at.
func (s *scanner) bodyStart(at int) int {
	if at <= s.lineEnd { // it follows another
		return min(s.bodyEnd+1, len(s.src))
	}
	s.lineEnd = at + len(restOfLine.FindString(s.src[at:]))
	return min(s.lineEnd+1, len(s.src))
}

// lastLine returns the bounds of the line that ends a here-document, or zeros
// if there is none or if a line continuation leaves it in doubt.
func (s *scanner) lastLine(at int, word string, indented, continues bool) (from, to int) {
	continued := false
	for line := range strings.Lines(s.src[at:]) {
		content := strings.TrimSuffix(line, "\n")
		end := at + len(content)
		if indented {
			content = strings.TrimLeft(content, "\t")
		}
		if content == word && !continued {
			return at, end
		}
		backslashes := len(content) - len(strings.TrimRight(content, `\`))
		continued = continues && backslashes%2 == 1
		if content == word || continued && strings.HasPrefix(word, content[:len(content)-1]) {
			break
		}
		at += len(line)
	}
	return 0, 0
}
