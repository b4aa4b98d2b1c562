package opencode

import (
	"cmp"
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
	errToken    = errors.New("it comes from {env:} or {file:}, so change it by hand")
	errOpaque   = errors.New("it is written with a YAML anchor or alias, or in some other unusual way, so change it by hand")
	errBuiltIn  = errors.New("a built-in rule cannot be changed")
	errUnparsed = errors.New("the file cannot be parsed, so correct its syntax first")
	errGone     = errors.New("another change has removed it")
)

func wrongForm(key string) error {
	return errors.New(quote(key) + " has the wrong form, so correct it first")
}

// Amend returns the edits that make some amendments, in order of file and offset.
// Their origins are all those of p as it is. Amend writes nothing, and proves
// nothing: load the edited texts with [Project.WithTexts] to see what they do.
//
// Comments and layout stay, and new text follows the style around it. A V1 map
// has one entry for each action, so there a rule goes as near to its place as it can.
//
// The error is an [*AmendError]. Amend leaves alone what comes from {env:}, {file:}
// or a YAML alias, and a file that [Project.Editable] refuses. Past the limits in
// docs/configuration.md, the cause is [rulespool.ErrLimit].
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
	byFile := map[Origin][]Origin{}
	for _, r := range rules {
		file := Origin{File: r.Origin.File, BuiltIn: r.Origin.BuiltIn}
		byFile[file] = append(byFile[file], r.Origin)
	}
	links, reasons := linkCheck{}, map[Origin]error{}
	for file, origins := range byFile {
		s, unopened := p.openSheet(file, links)
		for _, origin := range origins {
			err := unopened
			if err == nil {
				err = s.checkAmendable(origin)
			}
			if err != nil {
				reasons[origin] = placed(origin, err)
			}
		}
	}
	return reasons
}

func (s *sheet) checkAmendable(origin Origin) error {
	at, err := s.find(origin)
	if err == nil && at.hasToken() {
		return errToken
	}
	return err
}

// placed returns err as an AmendError, at origin unless it has a place.
func placed(origin Origin, err error) error {
	if _, ok := errors.AsType[*AmendError](err); ok {
		return err
	}
	return &AmendError{origin, err}
}

// An amender is one call of Amend.
type amender struct {
	project    *Project
	sheets     map[string]*sheet // by file
	movedAfter map[Origin][]spot
	links      linkCheck

	// These count towards the limits.
	values, rules, work int
	added               map[*edit.Node]int // the bytes that each holder has gained

	// These are worked out when they are first wanted.
	filledIn   func() []Rule
	entries    func() map[string][]*entry
	lastConfig func() (*sheet, error)
}

func newAmender(p *Project) *amender {
	a := &amender{
		project: p, sheets: map[string]*sheet{}, movedAfter: map[Origin][]spot{},
		links: linkCheck{}, added: map[*edit.Node]int{},
	}
	a.filledIn = sync.OnceValue(p.filledIn)
	a.entries = sync.OnceValue(p.loaded.entriesByAgent)
	a.lastConfig = sync.OnceValues(a.openLastConfig)
	return a
}

func (a *amender) apply(m Amendment) error {
	if err := a.checkNotFilledIn(m.Rules); err != nil {
		return err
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
	if err := a.spendOnRules(at.holder, rules...); err != nil {
		return err
	}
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
	if value != nil && value.Owner != nil {
		if err := a.spend(len(s.Source(value.Owner))); err != nil {
			return err
		}
	}
	switch {
	case key.IsGone() || value != nil && value.Owner.IsGone():
		return errGone
	case isStarFor(value, text): // this comes first, as a YAML map starts where its first key does
		s.Collapse(value.Owner, text)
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

// isStarFor reports whether v is a map such as {"*": "deny"}, for which the effect alone can stand.
func isStarFor(v *edit.Node, effect string) bool {
	if v == nil || v.Owner == nil || v.Count() != 1 {
		return false
	}
	star := v.Get("*")
	return isScalar(star) && star.Value.Text == effect
}

func (a *amender) move(from, to Origin, after bool) error {
	at, err := a.find(from)
	if err != nil {
		return err
	}
	anchor, err := a.find(to)
	if err == nil {
		err = cmp.Or(a.spendOnRules(anchor.holder, at.rule()), a.spend(bytesPerRule*len(a.movedAfter[to])))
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

// append adds rules after all the others of an agent, or of the top level for "".
func (a *amender) append(agent string, rules []ruleText) error {
	h, err := a.lastHolder(agent)
	if err == nil {
		err = a.spendOnRules(h, rules...)
	}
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

// checkNotFilledIn returns an error if writing some rules would copy a value that {env:} or {file:} gave another.
func (a *amender) checkNotFilledIn(rules []rulespool.Rule) error {
	for _, r := range rules {
		if err := a.spend(len(a.filledIn()) * (bytesPerRule + len(r.Resource))); err != nil {
			return err
		}
		for _, filled := range a.filledIn() {
			if strings.Contains(r.Resource, strings.Trim(filled.Resource, "* ")) {
				return &AmendError{filled.Origin, errToken}
			}
		}
	}
	return nil
}

// filledIn returns the rules, in any file, whose resources have text from {env:} or {file:}.
func (p *Project) filledIn() []Rule {
	var filled []Rule
	for _, source := range p.loaded.sources {
		if source.tokens.count() == 0 {
			continue
		}
		text, _ := p.Text(source.file)
		s, unread := readSheet(source.file, text)
		isPlain := func(r Rule) bool {
			at, err := s.find(r.Origin)
			return err == nil && !s.holdsToken(at.rule().resource)
		}
		for _, r := range source.written() {
			if strings.Trim(r.Resource, "* ") != "" && (unread != nil || !isPlain(r)) {
				filled = append(filled, r)
			}
		}
	}
	return filled
}
