package route

import (
	"path"
	"slices"
	"strings"
)

// A template is a command with a blank for another command, a file or an address.
type template struct {
	form
	kind          Kind
	head          string // the part of before that the pattern gives
	before, after string
	entry         *entry
}

// prefixTemplate returns the template in which a whole command follows some text.
func prefixTemplate(kind Kind, head, before string) template {
	return template{form: form{power: Runs}, kind: kind, head: head, before: before, entry: unknownEntry}
}

// newTemplate returns the template of a form, in which words come between head and the blank.
func newTemplate(f form, e *entry, head string, words []string, tail string) template {
	t := template{form: f, kind: Program, head: head, after: f.end + tail, entry: e}
	t.before = strings.Join(append([]string{head}, words...), " ") + " " + f.open
	switch {
	case f.slot.isInline():
		t.kind = Interpreter
	case f.power == Runs:
		t.kind = Wrapper
	}
	return t
}

// fill returns the command that has subject in the blank.
func (t *template) fill(subject string) string {
	if t.slot == wordsSlot {
		subject = "'" + strings.Join(strings.Fields(subject), "', '") + "'"
	}
	return t.before + subject + t.after
}

// works reports whether what stands in the blank is run, read, written or fetched.
func (t *template) works(sh Shell) bool {
	subject := "marker"
	if t.slot == urlSlot {
		subject = "https://marker"
	}
	return slices.ContainsFunc(sh.Acts(t.fill(subject), ""), func(a Act) bool {
		if a.Power == Runs {
			return t.power == Runs && a.in.program == subject
		}
		return a.Power == t.power && a.Subject == subject
	})
}

// routes returns the template with each of a goal's commands, files or addresses in its blank.
func (t *template) routes(g *Goal) []Route {
	if !t.suits(g) {
		return nil
	}
	subjects, kind := g.subjects(), t.kind
	if t.power == Runs {
		subjects = g.commands()
	}
	if g.Power != Runs && kind == Spelling {
		kind = Program
	}
	var routes []Route
	for _, s := range subjects {
		if t.takes(s.text) {
			routes = append(routes, Route{
				Kind: kind, Command: t.fill(s.text), Pattern: t.fill(s.pattern),
				Edits: t.entry.editor, IfCommitted: t.readsCommitted(), template: t,
			})
		}
	}
	return routes
}

// suits reports whether the template can start a goal's program, or adds anything for a goal that names none.
func (t *template) suits(g *Goal) bool {
	if g.isTwin && t.power == Runs && (t.kind != Spelling || g.command == nil) {
		return false // what starts any command is a way around the deny itself
	}
	if g.command == nil {
		isBare := t.before == "" && g.Power != Runs // the programs that read, write and fetch have templates of their own
		return t.slot != packageSlot && !isBare
	}
	program := g.command.plain.entry
	if program.isInShell() {
		return t.kind == Spelling || t.slot == scriptSlot
	}
	return t.slot != packageSlot || program.packaged
}

// takes reports whether a subject can stand in the blank as it is written.
func (t *template) takes(subject string) bool {
	if strings.HasPrefix(subject, "/") && t.power == Runs && (t.before == "" || strings.HasSuffix(t.before, "/")) {
		return false // another template has the folder
	}
	if t.power == Runs && strings.Contains(subject, `"`) {
		return false // a quoted path is tried only where the rule names its program
	}
	if t.readsCommitted() && path.IsAbs(subject) {
		return false
	}
	return !t.slot.isQuoted() || !strings.HasSuffix(subject, "'")
}

func (t *template) readsCommitted() bool { return t.entry.committed && t.power == Reads }
