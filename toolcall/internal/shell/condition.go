package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// test reads the inside of "[[ ]]".
func (s *scanner) test(x syntax.TestExpr) {
	switch x := x.(type) {
	case *syntax.Word:
		s.operand(x, unused)
	case *syntax.ParenTest:
		s.test(x.X)
	case *syntax.UnaryTest:
		switch {
		case x.Op == syntax.TsVarSet:
			s.operand(x.X, named)
		case x.Op == syntax.TsFdTerm && s.dialect != Bash:
			s.operand(x.X, computed)
		default:
			s.test(x.X)
		}
	case *syntax.BinaryTest:
		switch x.Op {
		case syntax.TsEql, syntax.TsNeq, syntax.TsLss, syntax.TsLeq, syntax.TsGtr, syntax.TsGeq:
			s.operand(x.X, computed)
			s.operand(x.Y, computed)
		default:
			s.test(x.X)
			s.test(x.Y)
		}
	}
}

// endsTest matches what could end a test early, or start a comment, in a regular expression.
var endsTest = regexp.MustCompile(`(?s)(?:^|[|&<>)](?:.*\()?)(?:#|\]\])`)

func (s *scanner) operand(x syntax.TestExpr, u use) {
	w, ok := x.(*syntax.Word)
	if !ok {
		s.unsupported(offset(x.Pos()), "this test")
		return
	}
	from, to := s.span(w)
	v := s.read(w, from, to, inTest)
	s.bind(v, u)
	if !balanced(w) || s.zshGrammar && hasLooseGroup(w) || strings.ContainsAny(v.raw, "#]") && endsTest.MatchString(v.raw) {
		s.unsupported(from, "this pattern")
	}
}

// hasLooseGroup reports whether a word has bare parentheses around what OpenCode
// could take for more than a pattern. To zsh, they are all one glob.
func hasLooseGroup(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.Contains(lit.Value, "(") && strings.ContainsAny(lit.Value, " \t\n#")
	})
}

// balanced reports whether the bare parentheses of a word pair up.
func balanced(w *syntax.Word) bool {
	depth := 0
	for _, part := range w.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			continue
		}
		for i := 0; i < len(lit.Value) && depth >= 0; i++ {
			switch lit.Value[i] {
			case '\\':
				i++
			case '(':
				depth++
			case ')':
				depth--
			}
		}
	}
	return depth == 0
}
