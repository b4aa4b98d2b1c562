package opencode

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode/internal/edit"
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

var (
	errToken   = errors.New("it comes from {env:} or {file:}, so change it by hand")
	errOpaque  = errors.New("it is written with a YAML anchor or alias, or in some other unusual way, so change it by hand")
	errBuiltIn = errors.New("a built-in rule cannot be changed")
	errGone    = errors.New("another change has removed it")
)

// Amend returns the edits that make some amendments, in order of file and offset.
// Their origins are all those of p as it is. Amend writes nothing, and proves
// nothing: load the edited texts with [Project.WithTexts] to see what they do.
//
// Comments and layout stay, and new text follows the style around it. A V1 map
// has one entry for each action, so there a rule goes as near to its place as it can.
//
// The error is an [*AmendError]. Amend leaves alone what comes from {env:}, {file:}
// or a YAML alias, and a file that [Project.Editable] refuses.
func (p *Project) Amend(amendments ...Amendment) ([]Edit, error) {
	a := newAmender(p)
	for _, amendment := range amendments {
		if err := a.apply(amendment); err != nil {
			return nil, placed(amendment.At, err)
		}
	}
	var edits []Edit
	for _, file := range slices.Sorted(maps.Keys(a.sheets)) {
		edits = append(edits, a.sheets[file].edits()...)
	}
	return edits, nil
}

// Unamendable returns the reason for each of some rules that [Project.Amend] would leave alone.
func (p *Project) Unamendable(rules []Rule) map[Origin]error {
	a, reasons := newAmender(p), map[Origin]error{}
	for _, r := range rules {
		at, err := a.find(r.Origin)
		if err == nil && at.hasToken() {
			err = errToken
		}
		if err != nil {
			reasons[r.Origin] = placed(r.Origin, err)
		}
	}
	return reasons
}

// placed returns err as an AmendError, at origin unless it has a place.
func placed(origin Origin, err error) error {
	if _, ok := errors.AsType[*AmendError](err); ok {
		return err
	}
	return &AmendError{origin, err}
}

func newAmender(p *Project) *amender {
	return &amender{project: p, sheets: map[string]*sheet{}, movedAfter: map[Origin][]spot{}, filledIn: sync.OnceValue(p.filledIn)}
}

// An amender is one call of Amend.
type amender struct {
	project    *Project
	sheets     map[string]*sheet // by file
	movedAfter map[Origin][]spot
	filledIn   func() []Rule
}

func (a *amender) apply(m Amendment) error {
	for _, r := range m.Rules {
		for _, filled := range a.filledIn() {
			if strings.Contains(r.Resource, strings.Trim(filled.Resource, "* ")) {
				return &AmendError{filled.Origin, errToken} // to write it out would copy the value
			}
		}
	}
	switch m.Op {
	case Append:
		return a.append(m.Agent, a.asWritten(m.Rules, ""))
	case Respell:
		return a.respell(m.At, m.Text)
	case MoveBefore, MoveAfter:
		return a.move(m.At, m.To, m.Op == MoveAfter)
	}
	at, err := a.find(m.At)
	if err != nil {
		return err
	}
	if at.hasToken() { // the new rules may hold its value too
		return errToken
	}
	rules := a.asWritten(m.Rules, at.rule().resource)
	switch m.Op {
	case Remove:
		at.remove()
		return nil
	case Replace:
		return at.replace(rules)
	case InsertBefore, InsertAfter:
		return at.insertAll(rules, m.Op == InsertAfter)
	}
	return errors.New("the amendment has no valid operation")
}

// A ruleText is a rule as a file spells it, but with the V2 name of its action.
type ruleText struct{ action, resource, effect string }

// asWritten spells rules for a file. A path in the home folder gets its "~" back,
// unless the resource that they are written beside names that folder in full.
func (a *amender) asWritten(rules []rulespool.Rule, beside string) []ruleText {
	home := a.project.loaded.Home
	_, inFull := belowHome(beside, home)
	texts := make([]ruleText, len(rules))
	for i, r := range rules {
		texts[i] = ruleText{r.Action, r.Resource, r.Effect.String()}
		short, atHome := belowHome(r.Resource, home)
		switch {
		case !action.TakesPaths(r.Action):
		case expandHome(beside, home) == r.Resource && beside != "":
			texts[i].resource = beside
		case atHome && !inFull:
			texts[i].resource = short
		}
	}
	return texts
}

func (a *amender) respell(origin Origin, text string) error {
	s, err := a.open(origin)
	if err != nil {
		return err
	}
	key, value := s.Key(posOf(origin)), s.Value(posOf(origin))
	switch {
	case key != nil && s.holdsToken(key.Key):
		return errToken
	case key != nil && key.Key != text && key.Parent.Get(text) != nil:
		return errors.New("the key " + quote(text) + " is there already, so merge the two by hand")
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

func (a *amender) move(from, to Origin, after bool) error {
	at, err := a.find(from)
	if err != nil {
		return err
	}
	anchor, err := a.find(to)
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
		if !earlier.item.IsGone() && (earlier.item.Parent == at.item.Parent || overlap(earlier.rule().action, at.rule().action)) {
			anchor = earlier
			break
		}
	}
	moved, err := at.move(anchor, true)
	a.movedAfter[to] = append(a.movedAfter[to], moved)
	return err
}

// append adds rules after all the others of an agent, or of the top level for "".
func (a *amender) append(agent string, rules []ruleText) error {
	h, err := a.lastHolder(agent)
	if err != nil {
		return err
	}
	for _, r := range rules {
		if err := h.append(r); err != nil {
			return &AmendError{Origin{File: h.file}, err}
		}
	}
	return nil
}
