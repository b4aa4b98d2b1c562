package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// A source is one file's contribution to a project.
type source struct {
	*loader
	file   string
	folder folder // that holds it, for a JSON file
	system bool
	tokens substituted

	rules        []Rule // at the top level
	entries      []entry
	policies     []Rule
	switches     []pluginSwitch
	defaultAgent *entry      // its id and origin alone
	settings     *tree.Value // the top-level fields of a JSON file, less its rules and agents
	servers      []Server
}

func (l *loader) newSource(file string) *source {
	s := &source{loader: l, file: file}
	l.sources = append(l.sources, s)
	return s
}

func (s *source) at(p tree.Pos) Origin { return Origin{File: s.file, Line: p.Line, Column: p.Column} }

// A flaw is a reason for OpenCode to drop something.
type flaw struct {
	at            tree.Pos
	cause, remedy string
}

func (s *source) drop(what string, f flaw) {
	s.report(Dropped, s.at(f.at), f.cause, "OpenCode drops "+what, f.remedy)
}

// respell gives its mend to the diagnostic that was just reported.
func (s *source) respell(at tree.Pos, text string) {
	if s.err == nil {
		s.diagnostics[len(s.diagnostics)-1].Respelling = Respelling{s.at(at), text}
	}
}

// mean says which rule the diagnostics from an index on are about.
func (s *source) mean(from int, r rulespool.Rule) {
	for i := from; i < len(s.diagnostics); i++ {
		s.diagnostics[i].Meant = r
	}
}

const wholeFile = "the whole file"

// notUTF8 is the flaw of a file for which [isUTF16] holds.
var notUTF8 = flaw{cause: "the file is UTF-16", remedy: "save it as UTF-8"}

// isUTF16 reports whether content is what UTF-16 looks like when read as UTF-8.
func isUTF16(content string) bool {
	return strings.HasPrefix(content, "\uFFFD\uFFFD") && strings.Contains(content, "\x00")
}

// dropUnparsed deals with the error of a parser for the named language.
func (s *source) dropUnparsed(language string, err *tree.Error) {
	if err.Refused {
		s.fail(s.at(err.At), err.Err)
	} else {
		s.drop(wholeFile, flaw{err.At, fmt.Sprintf("the %s is broken (%v)", language, err.Err), "correct the syntax"})
	}
}

// members returns the members of field, and drops a field that is not of the given kind.
func (s *source) members(field tree.Member, kind tree.Kind) []tree.Member {
	switch {
	case field.Value == nil:
	case field.Kind == kind:
		return field.Members
	default:
		s.refuseField(field, kind.String(), func(f flaw) { s.drop("all that it holds", f) })
	}
	return nil
}

// ruleField returns a field that bears on rules, and reports what was lost on the way to its value.
func (s *source) ruleField(object *tree.Value, key string) tree.Member {
	m := object.Get(key)
	if m.Value != nil {
		s.checkRepeat(m)
		s.checkGaps(m.KeyStart, m.End)
	}
	return m
}

func (s *source) checkRepeat(m tree.Member) {
	if m.Replaces == (tree.Pos{}) {
		return
	}
	cause := fmt.Sprintf("the key is repeated on line %d", m.KeyAt.Line)
	if m.Echoes {
		s.reportAs("repeated-key", Ineffective, s.at(m.Replaces), cause+" with the same value",
			"it counts only here", "remove the repeat")
		return
	}
	s.reportAs("repeated-key", Dropped, s.at(m.Replaces), cause, "OpenCode drops this earlier value", "merge the two")
}

// checkGaps reports each token without a value in a span that bears on rules.
func (s *source) checkGaps(start, end int) {
	for _, g := range s.tokens.gapsIn(start, end) {
		token, absent, remedy := "{env:}", "is not set", "set the variable, or write its value"
		if g.isFile {
			token, absent, remedy = "{file:}", "names no file", "correct the path"
		}
		switch {
		case errors.Is(g.lack, errOutside):
			s.report(Unseen, s.at(g.at), "this "+token+" lies outside the checkout",
				"it is read as empty, and the real rules may differ", "write the value itself")
		case errors.Is(g.lack, fs.ErrNotExist) || errors.Is(g.lack, errNotFile):
			s.reportAs("empty-value", Surprising, s.at(g.at), "this "+token+" "+absent,
				"it becomes empty text, which widens or empties a rule", remedy)
		default:
			s.fail(s.at(g.at), g.lack)
		}
	}
}
