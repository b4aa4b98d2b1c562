package powershell

import (
	"regexp"
	"strings"
)

// keyword returns the letters at the position in lower case, if they are a whole word.
func (s *scanner) keyword() string {
	n := 0
	for isLetter(s.peek(n)) {
		n++
	}
	if !among(s.peek(n), "\x00 \t\r\n&(),;{|}") {
		return ""
	}
	return strings.ToLower(s.rest()[:n])
}

// compound reads the statement that a keyword opens, and reports whether it opens one.
func (s *scanner) compound(st *statement, keyword string) bool {
	body := block{closer: '}'}
	parenthesized := strings.HasPrefix(strings.TrimLeft(s.ahead(len(keyword)), " \t\r\n"), "(")
	opens := true
	switch keyword {
	case "if", "for", "do", "try", "trap", "function", "filter", "begin", "process", "end", "clean", "data", "dynamicparam",
		"workflow", "parallel", "sequence", "configuration":
	case "foreach":
		opens = parenthesized
	case "elseif", "else":
		opens = st.after == "if" || st.after == "elseif"
	case "catch", "finally":
		opens = st.after == "try" || st.after == "catch"
	case "while":
		if st.after == "do" {
			body.closer = ')'
		}
	case "until":
		opens, body.closer = st.after == "do", ')'
	case "param":
		opens, body.closer = parenthesized, ')'
	case "switch":
		body.silent = true
	case "class", "enum":
		body.silent, body.values = true, true
	default:
		opens = false
	}
	if opens {
		s.pos += len(keyword)
		s.header(keyword, body)
		st.opener, st.complete = keyword, true
	}
	return opens
}

var headerWord = regexp.MustCompile(`^(?:[\w-][\w:.-]*|: |,)`)

// header reads from a keyword to the end of its body.
func (s *scanner) header(keyword string, body block) {
	for s.err == nil {
		s.skipGaps()
		switch c := s.peek(0); {
		case c == '(' && body.closer == ')', c == '{' && body.closer == '}':
			s.nested(body)
			if among(s.peek(0), ".[(?") {
				s.unsupported("what follows this block")
			}
			return
		case c == '(':
			s.nested(block{closer: ')'})
		case c == '[' && (keyword == "catch" || keyword == "trap"):
			s.nested(block{closer: ']', values: true})
		default:
			word := headerWord.FindString(s.rest())
			s.pos += len(word)
			if word == "" || among(s.peek(0), "#<`") {
				s.unsupported(`this form of "` + keyword + `"`)
			}
		}
	}
}
