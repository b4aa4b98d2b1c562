package opencode

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/amend"
	"github.com/rulespool/rulespool/internal/schema"
)

// An Amendment is one change to a project's files, stated in terms of rules.
type Amendment struct {
	Op    Op
	At    Origin           // the rule to change or, for Respell, the key or value
	To    Origin           // the other rule, for MoveBefore and MoveAfter
	Rules []rulespool.Rule // for Replace, InsertBefore, InsertAfter and Append
	Agent string           // for Append; "" is the top level
	Text  string           // for Respell
	// Comments may hold, for each of Rules, a line to write above it. It is written only in a file
	// that takes comments: Markdown, a .jsonc, or one that has some. A new file is then opencode.jsonc.
	Comments []string
}

// An Op is what an [Amendment] does. The zero Op is invalid.
type Op uint8

// The operations. A policy counts as a rule.
const (
	Remove       Op = iota + 1 // take the rule out
	Replace                    // put Rules in its place
	InsertBefore               // add Rules just before it
	InsertAfter                // add Rules just after it
	MoveBefore                 // move it to just before To
	MoveAfter                  // move it to just after To
	Append                     // add Rules after all the others of Agent
	Respell                    // write Text for a key or a value, such as "deny" for "Deny" or for {"*": "deny"}
)

// An Edit replaces the bytes of a file from Start up to End. A file that does not exist counts as empty.
type Edit struct {
	File       string // as in an [Origin]
	Start, End int
	Text       string
}

// An AmendError says why an [Amendment] cannot be written.
type AmendError struct {
	Origin Origin
	Err    error
}

// Error returns the place, if there is one, and then the reason.
func (e *AmendError) Error() string {
	if e.Origin.File == "" {
		return e.Err.Error()
	}
	return e.Origin.String() + ": " + e.Err.Error()
}

// Unwrap returns the reason.
func (e *AmendError) Unwrap() error { return e.Err }

// Amend returns the edits that make some amendments, in order of file and offset.
// Their origins are all those of p as it is. Amend writes nothing, and proves
// nothing: load the edited texts with [Project.WithTexts] to see what they do.
//
// Comments and layout stay, and new text follows the style around it. A V1 map
// has one entry for each action, so there a rule goes as near to its place as it can.
//
// A rule with the action of a policy, such as "tool.use", is a policy. Append puts it
// after the strongest policies of the project's own files, and it can stand beside no rule.
//
// The error is an [*AmendError]. Amend leaves alone what comes from {env:}, {file:}
// or a YAML alias, and a file that [Project.Editable] refuses.
func (p *Project) Amend(amendments ...Amendment) ([]Edit, error) {
	a := amend.New(p.toAmend(slices.ContainsFunc(amendments, func(m Amendment) bool { return m.Comments != nil })))
	for _, m := range amendments {
		err := p.apply(a, m)
		if placed, ok := errors.AsType[*amend.Error](err); ok {
			return nil, &AmendError{originOf(placed.At), placed.Err}
		}
		if err != nil {
			return nil, &AmendError{m.At, err}
		}
	}
	var edits []Edit
	byFile := a.Edits()
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		for _, e := range byFile[file] {
			edits = append(edits, Edit{file, e.Start, e.End, e.Text})
		}
	}
	return edits, nil
}

var errBuiltIn = errors.New("a built-in rule cannot be changed")

func (p *Project) apply(a *amend.Amender, m Amendment) error {
	rules := make([]amend.Rule, len(m.Rules))
	for i, r := range m.Rules {
		rules[i].Rule = r
		if i < len(m.Comments) {
			rules[i].Comment = m.Comments[i]
		}
	}
	if m.Op == Append {
		if m.Agent != "" && p.byID[m.Agent] == nil {
			return errors.New("there is no agent " + quote(m.Agent))
		}
		return a.Append(m.Agent, rules)
	}
	moves := m.Op == MoveBefore || m.Op == MoveAfter
	switch {
	case m.At.BuiltIn || moves && m.To.BuiltIn:
		return errBuiltIn
	case moves:
		return a.Move(m.At.place(), m.To.place(), m.Op == MoveAfter)
	case m.Op == Remove:
		return a.Replace(m.At.place(), nil)
	case m.Op == Replace:
		return a.Replace(m.At.place(), rules)
	case m.Op == InsertBefore || m.Op == InsertAfter:
		return a.Insert(m.At.place(), rules, m.Op == InsertAfter)
	case m.Op == Respell:
		return a.Respell(m.At.place(), m.Text)
	}
	return errors.New("the amendment has no valid operation")
}

// toAmend returns p as package amend needs it.
func (p *Project) toAmend(withComments bool) amend.Project {
	host, disk := p.host, p.files.Here.Disk
	project := amend.Project{Home: host.Home, Texts: p.texts, NewFile: schema.Files[0], Editable: p.Editable}
	if withComments {
		project.NewFile = schema.Files[1]
	}
	if !host.Checkout {
		project.NewFile = disk.Show(path.Join(p.directory(), project.NewFile))
	}
	for _, s := range p.sources {
		dir, base := path.Split(disk.Join(".", s.Name))
		isGlobal := host.Global.Path != "" && path.Clean(dir) == disk.Join(".", host.Global.Path)
		f := amend.File{Name: s.Name, Local: slices.Contains(schema.Files, base) && !isGlobal}
		f.HasRules, f.HasPolicies = len(s.rules) > 0, len(s.policies) > 0
		for _, e := range s.entries {
			f.Entries = append(f.Entries, amend.Entry{Agent: e.id, At: e.origin.place(), HasRules: len(e.rules) > 0})
		}
		if s.Tokens.Count() > 0 {
			for _, r := range s.written() {
				f.Patterns = append(f.Patterns, amend.Pattern{Text: r.Resource, At: r.Origin.place()})
			}
		}
		project.Files = append(project.Files, f)
	}
	return project
}
