package opencode

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// This file reads the fields of a source, and reports what OpenCode loses on the way.

// members returns the members of field, and drops a field that is not of the given kind.
func (s sourceReader) members(field tree.Member, kind tree.Kind) []tree.Member {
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
func (s sourceReader) ruleField(object *tree.Value, key string) tree.Member {
	m := object.Get(key)
	if m.Value != nil {
		s.checkRepeat(m)
		s.checkGaps(m.KeyStart, m.End)
	}
	return m
}

func (s sourceReader) checkRepeat(m tree.Member) {
	if m.Earlier == nil {
		return
	}
	cause := fmt.Sprintf("the key is repeated on line %d", m.KeyAt.Line)
	if echoes(m) {
		s.reportAs("repeated-key", Ineffective, s.at(m.Earlier.KeyAt), cause+" with the same value",
			"it counts only here", "remove the repeat")
		return
	}
	s.reportAs("repeated-key", Dropped, s.at(m.Earlier.KeyAt), cause, "OpenCode drops this earlier value", "merge the two")
}

// echoes reports whether all the members that m replaces have its text, or its truth value.
func echoes(m tree.Member) bool {
	same := m.Kind == tree.String || m.Kind == tree.Bool
	for e := m.Earlier; e != nil && same; e = e.Earlier {
		same = e.Kind == m.Kind && e.Text == m.Text && e.Bool == m.Bool
	}
	return same
}

// checkGaps reports each token without a value in a span that bears on rules.
func (s sourceReader) checkGaps(start, end int) {
	for _, g := range s.Tokens.GapsIn(start, end) {
		token, absent, remedy := "{env:}", "is not set", "set the variable, or write its value"
		if g.IsFile {
			token, absent, remedy = "{file:}", "names no file", "correct the path"
		}
		switch {
		case errors.Is(g.Lack, hostfs.ErrOutside):
			s.report(Unseen, s.at(g.At), "this "+token+" lies outside the checkout",
				"it is read as empty, and the real rules may differ", "write the value itself")
		case errors.Is(g.Lack, fs.ErrNotExist) || errors.Is(g.Lack, config.ErrNotFile):
			s.reportAs("empty-value", Surprising, s.at(g.At), "this "+token+" "+absent,
				"it becomes empty text, which widens or empties a rule", remedy)
		default:
			s.fail(s.at(g.At), g.Lack)
		}
	}
}

// refuseField passes on the flaw of a field of OpenCode's own that is of the wrong kind.
func (s sourceReader) refuseField(field tree.Member, want string, bad func(flaw)) {
	f, key := wrongKind(field.Key, field.Value, want), ""
	switch {
	case field.Key == "permission" && field.Kind == tree.Array:
		f.remedy, key = `a list of rules goes under "permissions"`, "permissions"
	case field.Key == "permissions" && (field.Kind == tree.Object || field.Kind == tree.String):
		f.remedy, key = `a map of rules goes under "permission"`, "permission"
	case field.Key == "color" && field.Kind == tree.Null:
		f.remedy = `write the colour in quotes, as in "#ff0000"`
	}
	bad(f)
	if key != "" {
		s.respell(field.KeyAt, key)
	}
}
