// Package amend turns changes of rules into edits of configuration files.
// It knows the forms that a rule can have, and leaves layout and comments to package edit.
package amend

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/edit"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/tree"
)

// ErrNotOurs means a file that is no part of the project.
var ErrNotOurs = errors.New("the file lies outside the project; for the global configuration, name its folder with -global")

var (
	errToken    = errors.New("it comes from {env:} or {file:}, so change it by hand")
	errOpaque   = errors.New("it is written with a YAML anchor or alias, or in some other unusual way, so change it by hand")
	errUnparsed = errors.New("the file cannot be parsed, so correct its syntax first")
	errGone     = errors.New("another change has removed it")
)

// An Error is a reason that has a place of its own, which may not be that of the change.
type Error struct {
	At  tree.Place
	Err error
}

// Error returns the reason alone.
func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the reason.
func (e *Error) Unwrap() error { return e.Err }

func inFile(file string, err error) error { return &Error{tree.Place{File: file}, err} }

func hasKey(key string) error {
	return errors.New("the key " + text.Brief(key) + " is there already, so merge the two by hand")
}

func wrongForm(key string) error {
	return errors.New(text.Brief(key) + " has the wrong form, so correct it first")
}

// A Project is what an [Amender] must know of the files as they were loaded.
type Project struct {
	Home     string
	Files    []File            // in load order
	Texts    map[string]string // by file
	NewFile  string            // the file to make if none can take a new rule
	Editable func(file string) error
}

// A File is a source of rules.
type File struct {
	Name string
	// Local means an opencode.json or opencode.jsonc that is not the global one, which reaches other projects too.
	Local                 bool
	HasRules, HasPolicies bool
	Entries               []Entry
	// Patterns has the pattern of each rule and policy, if {env:} or {file:} gave the file any text.
	Patterns []Pattern
}

// An Entry is where a file speaks of an agent.
type Entry struct {
	Agent    string
	At       tree.Place
	HasRules bool
}

// A Pattern is the resource of the rule at a place, as it was loaded.
type Pattern struct {
	Text string
	At   tree.Place
}

// A Rule is one to write, with the line of comment that goes above it, if any.
type Rule struct {
	rulespool.Rule
	Comment string
}

// An Amender gathers changes to a project. The places that it is given are all
// those of the files as they were loaded. After an error it is of no further use.
type Amender struct {
	project    Project
	sheets     map[string]*sheet  // by file
	entries    map[string][]Entry // by agent, in load order
	movedAfter map[tree.Place][]spot
	filledIn   func() []Pattern
	lastConfig func() string
}

// New returns an Amender that has made no change yet.
func New(p Project) *Amender {
	a := &Amender{project: p, sheets: map[string]*sheet{}, entries: map[string][]Entry{}, movedAfter: map[tree.Place][]spot{}}
	a.filledIn = sync.OnceValue(p.filledIn)
	a.lastConfig = sync.OnceValue(a.findLastConfig)
	for _, f := range p.Files {
		for _, e := range f.Entries {
			a.entries[e.Agent] = append(a.entries[e.Agent], e)
		}
	}
	return a
}

// Edits returns what the changes do to each file, in order of offset. A file that does not exist counts as empty.
func (a *Amender) Edits() map[string][]edit.Edit {
	edits := map[string][]edit.Edit{}
	for file, s := range a.sheets {
		edits[file] = s.edits()
	}
	return edits
}

// Checker returns a function that gives the reason why the rule at a place in a file's text cannot be changed, or nil.
func Checker(file, text string) func(line, column int) error {
	s, unread := readSheet(file, text)
	return func(line, column int) error {
		if unread != nil {
			return unread
		}
		_, err := s.findPlain(tree.Place{File: file, Pos: tree.Pos{Line: line, Column: column}})
		return err
	}
}

// Replace puts rules in the place of one. With none, it removes that.
func (a *Amender) Replace(place tree.Place, rules []Rule) error {
	at, texts, err := a.prepare(place, rules)
	if err != nil {
		return err
	}
	return at.replace(texts)
}

// Insert adds rules just after or just before one.
func (a *Amender) Insert(place tree.Place, rules []Rule, after bool) error {
	at, texts, err := a.prepare(place, rules)
	if err != nil {
		return err
	}
	return at.insertAll(texts, after)
}

// prepare returns the rule at a place, and the texts of some rules that can stand beside it.
func (a *Amender) prepare(place tree.Place, rules []Rule) (spot, []ruleText, error) {
	if err := a.checkNotFilledIn(rules); err != nil {
		return spot{}, nil, err
	}
	s, err := a.open(place.File)
	if err != nil {
		return spot{}, nil, err
	}
	at, err := s.findPlain(place) // the new rules may hold a token's value too
	if err != nil {
		return spot{}, nil, err
	}
	texts := a.asWritten(rules, at.rule().resource)
	return at, texts, at.checkKind(texts...)
}

// Move puts a rule just after or just before another.
func (a *Amender) Move(from, to tree.Place, after bool) error {
	at, err := a.find(from)
	if err != nil {
		return err
	}
	anchor, err := a.find(to)
	if err == nil && at.item.Parent != anchor.item.Parent {
		err = anchor.checkKind(at.rule())
	}
	switch {
	case err != nil:
		return err
	case at.hasToken() || anchor.hasToken() && !after: // which would put that rule later
		return errToken
	case !after:
		_, err = at.move(anchor, false)
		return err
	}
	for _, earlier := range slices.Backward(a.movedAfter[to]) { // rules that move to one place keep their order
		earlier = earlier.current()
		if earlier.item.IsGone() {
			continue
		}
		if earlier.item.Parent == at.item.Parent || overlap(earlier.rule().action, at.rule().action) {
			anchor = earlier
			break
		}
	}
	moved, err := at.move(anchor, true)
	a.movedAfter[to] = append(a.movedAfter[to], moved)
	return err
}

// Append adds rules after all the others of an agent, or of the top level for "". A policy goes among the policies.
func (a *Amender) Append(agent string, rules []Rule) error {
	if err := a.checkNotFilledIn(rules); err != nil {
		return err
	}
	for _, r := range a.asWritten(rules, "") {
		var h holder
		var err error
		if r.isPolicy() {
			h, err = a.policyHolder(agent, r)
		} else {
			h, err = a.lastHolder(agent)
		}
		if err != nil {
			return err
		}
		if err := h.append(r); err != nil {
			return inFile(h.file, err)
		}
	}
	return nil
}

// checkNotFilledIn returns an error if writing some rules would copy a value that {env:} or {file:} gave another.
func (a *Amender) checkNotFilledIn(rules []Rule) error {
	for _, r := range rules {
		for _, filled := range a.filledIn() {
			if strings.Contains(r.Resource, strings.Trim(filled.Text, "* ")) {
				return &Error{filled.At, errToken}
			}
		}
	}
	return nil
}

// filledIn returns the patterns, in any file, that have text from {env:} or {file:}.
func (p Project) filledIn() []Pattern {
	var filled []Pattern
	for _, f := range p.Files {
		if len(f.Patterns) == 0 {
			continue
		}
		s, unread := readSheet(f.Name, p.Texts[f.Name])
		isPlain := func(pattern Pattern) bool {
			at, err := s.find(pattern.At)
			return err == nil && !s.holdsToken(at.rule().resource)
		}
		for _, pattern := range f.Patterns {
			if strings.Trim(pattern.Text, "* ") != "" && (unread != nil || !isPlain(pattern)) {
				filled = append(filled, pattern)
			}
		}
	}
	return filled
}

// A ruleText is a rule as a file spells it, but with the V2 name of its action.
type ruleText struct{ action, resource, effect, comment string }

// asWritten spells rules for a file. A path in the home folder gets its "~" back,
// unless the resource that they are written beside names that folder in full.
func (a *Amender) asWritten(rules []Rule, beside string) []ruleText {
	home := a.project.Home
	_, inFull := hostfs.BelowHome(beside, home)
	texts := make([]ruleText, len(rules))
	for i, r := range rules {
		texts[i] = ruleText{r.Action, r.Resource, r.Effect.String(), r.Comment}
		short, atHome := hostfs.BelowHome(r.Resource, home)
		switch {
		case !action.TakesPaths(r.Action):
		case hostfs.ExpandHome(beside, home) == r.Resource && beside != "":
			texts[i].resource = beside
		case atHome && !inFull:
			texts[i].resource = short
		}
	}
	return texts
}

// Respell writes text for the key or the value at a place.
func (a *Amender) Respell(place tree.Place, text string) error {
	s, err := a.open(place.File)
	if err != nil {
		return err
	}
	key, value := s.Key(place.Pos), s.Value(place.Pos)
	switch {
	case key.IsGone() || value != nil && value.Owner.IsGone():
		return errGone
	case isStarFor(value, text): // this comes first, as a YAML map starts where its first key does
		s.Collapse(value.Owner, text)
	case key != nil && s.holdsToken(key.Key):
		return errToken
	case key != nil && key.Key != text && key.Parent.Get(text) != nil:
		return hasKey(text)
	case key != nil:
		key.Rename(text)
	case value == nil || value.Kind != edit.Scalar:
		return s.whyMissing()
	case s.holdsToken(s.Source(value.Owner)):
		return errToken
	default:
		value.Set(text)
	}
	return nil
}

// isStarFor reports whether v is a map such as {"*": "deny"}, for which the effect alone can stand.
func isStarFor(v *edit.Node, effect string) bool {
	if v == nil || v.Owner == nil || v.Count() != 1 {
		return false
	}
	star := v.Get("*")
	return isScalar(star) && star.Value.Text == effect
}
