package witness

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/wildcard"
)

// A Witness is an action and a resource, both valid UTF-8.
type Witness struct {
	Action, Resource string
	Flaws            int // 0 if it reads well; more if words run together, or a part is empty or unprintable
}

// Penalties, in units of length. They choose among witnesses and never rule one out.
const (
	penaltyEmpty = 4  // "src/" for "src/*", "git push" for "git push *"
	penaltyFlaw  = 16 // "git pushx", "git  push"
	penaltyBlank = 64 // no text at all, or text that cannot be seen
)

// A manner says how the patterns took a unit.
type manner uint8

const (
	atSeam    manner = 1 << iota // one of them went into or out of a star
	emptyStar                    // one of them let a star take nothing
)

// A kind is what a unit looks like.
type kind uint8

const (
	kindEnd kind = iota
	kindGap
	kindFiller
	kindLetter
	kindMark
)

func (x *search) kind(st *state) kind {
	switch r := rune(st.unit); {
	case r == end:
		return kindEnd
	case r == filler:
		return kindFiller
	case r == ' ' || st.unit == x.gapAt(st):
		return kindGap
	case r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r):
		return kindLetter
	}
	return kindMark
}

func gapFor(patterns []*Pattern) uint16 {
	if slices.ContainsFunc(patterns, func(p *Pattern) bool { return action.TakesPaths(p.action) || p.action == "webfetch" }) {
		return '/'
	}
	return ' '
}

// gapAt returns the unit that sets words apart in the field that st has reached.
func (x *search) gapAt(st *state) uint16 {
	if !st.inResource {
		return '_'
	}
	return x.gap
}

// charge adds to st the cost of its unit.
func (x *search) charge(st, parent *state, how manner) {
	if !x.readable {
		if how&emptyStar != 0 { // filler in every star is the likeliest witness
			st.penalty += penaltyEmpty
		}
		return
	}
	st.length++
	before, now := x.kind(parent), x.kind(st)
	inWord := before == kindLetter || before == kindFiller
	switch {
	case before == kindEnd && now == kindEnd:
		st.penalty += penaltyBlank
	case how&atSeam == 0 && parent.literalOf >= 0 && st.literalOf >= 0: // as the pattern has it
	case before == kindGap && (now == kindGap || now == kindEnd), before == kindEnd && st.unit == ' ':
		st.penalty += penaltyFlaw
	case how&atSeam == 0, now == kindGap && inWord, now == kindEnd && inWord:
	case before == kindFiller && strings.ContainsRune("./:=@_", rune(st.unit)):
	case inWord && st.unit == '.' && x.gap == '/':
	case inWord:
		st.penalty += penaltyFlaw
	case how&emptyStar != 0 && now != kindLetter:
		st.penalty += penaltyEmpty
	}
}

// spell returns the text that the last search found, with its filler replaced by
// something more usual wherever the query allows.
func (s *Space) spell() Witness {
	x := &s.search
	var fields [2][]uint16
	field := len(fields)
	for i := x.goal; i != 0; i = x.states[i].parent {
		if st := &x.states[i]; st.unit == end {
			field--
		} else {
			fields[field] = append(fields[field], st.spelling)
		}
	}
	slices.Reverse(fields[0])
	slices.Reverse(fields[1])
	w := Witness{
		Action:   string(utf16.Decode(fields[0])),
		Resource: string(utf16.Decode(fields[1])),
		Flaws:    int(x.states[x.goal].penalty / penaltyFlaw),
	}
	if strings.ContainsFunc(w.Action+w.Resource, func(r rune) bool { return !strconv.IsPrint(r) }) {
		w.Flaws += penaltyBlank / penaltyFlaw
	}

	w.Resource = fill(w.Resource, func(resource string) bool { return s.answers(w.Action, resource) })
	if folder, found := strings.CutSuffix(w.Resource, string(filler)); found { // a syntax may insist on a final star
		w.Resource = fill(folder, func(folder string) bool { return s.answers(w.Action, folder+string(filler)) }) + string(filler)
	}
	fits := func(action string) bool { return s.answers(action, w.Resource) }
	if w.Action == string(filler) {
		usual := []string{"read", "edit", "shell", "glob", "grep", "webfetch", "skill", "subagent"}
		if strings.Contains(w.Resource, " ") {
			usual = []string{"shell", "edit", "read", "glob", "grep", "webfetch", "skill", "subagent"}
		}
		if i := slices.IndexFunc(usual, fits); i >= 0 {
			w.Action = usual[i]
		}
	}
	w.Action = fill(w.Action, fits)
	return w
}

// fill returns text with its filler replaced by the first letter or digit that fits, if any does.
func fill(text string, fits func(string) bool) string {
	if strings.ContainsRune(text, filler) {
		for _, r := range "xyzabcdefghijklmnopqrstuvw0123456789_" {
			if filled := strings.ReplaceAll(text, string(filler), string(r)); fits(filled) {
				return filled
			}
		}
	}
	return text
}

// answers reports whether a request answers the last search's query.
func (s *Space) answers(action, resource string) bool {
	x := &s.search
	if !s.spend(len(resource)) || !s.scope.accepts(resource) {
		return false
	}
	for _, p := range x.match {
		if !wildcard.Match(p.action, action, s.fold) || !wildcard.Match(p.resource, resource, s.fold) {
			return false
		}
	}
	set := s.start(x.sets[:0])
	for _, text := range [...]string{action, resource} {
		for _, u := range append(wildcard.Units(text, s.fold), end) {
			next, matched := s.trie.follow(set, set, u, &x.limit)
			if matched || !s.spend(1+len(set)) {
				return false
			}
			set = slices.Delete(next, 0, len(set))
		}
	}
	return true
}
