package wildcard

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// prefixes is a tree of the literal text that patterns start with, a byte to a level.
// Once built, it never changes.
type prefixes struct {
	forks  []fork  // the root first
	stopOf []int32 // by fork: the position of the last stop on the way there
	stops  []stop  // the root's first
	fold   bool

	// The root's tails, such as "*.env", apply to all text. Their sieve stands apart from the stops, so that its search
	// need not wait for the walk. If they have the tag of the rule for all text, it does wait, as it can often be spared.
	floating *sieve
}

// A fork stands for a prefix. It has a child for each byte in a range. Where
// no pattern goes on with such a byte, the child is a dead end.
type fork struct {
	base          uint32 // plus a byte in the range: the position of its child
	lowest, count uint8  // the range
}

// A stop is a prefix at which the literal text of some patterns ends.
type stop struct {
	depth  int    // the length of the prefix
	longer Hit    // the last rule that text is sure to match if it starts with the prefix
	exact  Hit    // the same, if it is the prefix
	sieve  *sieve // of the tails that start here, or else of the nearest above; never the floating one
	above  int32  // the position of the stop before it
	forms  []form // those with this prefix and no tail
}

// A form is a pattern, cut where its literal prefix ends. A rest that is
// neither "" nor "*" is a tail.
type form struct {
	prefix, rest string
	hit          Hit
}

// maxPrefix is the depth of the tree. What follows in a longer literal counts as a tail.
const maxPrefix = 128

func newPrefixes(l *List, hits []Hit, fold bool) prefixes {
	forms := cutForms(l, hits, fold)
	forks := countForks(forms)
	p := prefixes{forks: make([]fork, 1, forks), stopOf: make([]int32, 1, forks), fold: fold}
	p.fill(0, forms, 0)
	return p
}

// cutForms returns the forms of some rules, sorted by their prefixes.
func cutForms(l *List, hits []Hit, fold bool) []form {
	forms := make([]form, 0, len(hits))
	for _, hit := range hits {
		pattern := l.resource(hit)
		n := literalLen(pattern, maxPrefix, fold)
		prefix, rest := canonicalText(pattern[:n], fold), pattern[n:]
		if rest == "**" { // as in "src/**"
			rest = "*"
		}
		forms = append(forms, form{prefix, rest, hit})
		if rest == "*" && strings.HasSuffix(pattern, optionalEnd) { // a tail keeps its optional ending
			forms = append(forms, form{prefix[:n-1], "", hit})
		}
	}
	slices.SortFunc(forms, func(a, b form) int { return strings.Compare(a.prefix, b.prefix) })
	return forms
}

// countForks returns the size of the tree for sorted forms.
func countForks(forms []form) int {
	forks, previous := 1, ""
	for _, f := range forms {
		shared := 0
		for shared < len(previous) && previous[shared] == f.prefix[shared] {
			shared++
		}
		forks += len(f.prefix) - shared
		if shared < len(previous) {
			forks += int(f.prefix[shared]-previous[shared]) - 1 // the dead ends between the two
		}
		previous = f.prefix
	}
	return forks
}

// literalLen returns how many bytes at the start of pattern, up to limit, match only
// the same canonical bytes. Besides the wildcards, that leaves out U+FFFD, which any
// invalid byte reads as, and when folding all that is beyond ASCII.
func literalLen(pattern string, limit int, fold bool) int {
	pattern = pattern[:min(len(pattern), limit)]
	for i, r := range pattern {
		if r == Star || r == One || r == utf8.RuneError || fold && r >= utf8.RuneSelf {
			return i
		}
	}
	return len(pattern)
}

// canonicalText returns literal text in canonical bytes.
func canonicalText(literal string, fold bool) string {
	if fold {
		literal = strings.ToUpper(literal) // it is ASCII
	}
	return strings.ReplaceAll(literal, `\`, "/")
}

// fill completes the fork at a position, from the sorted forms that share its prefix of depth bytes.
func (p *prefixes) fill(at uint32, forms []form, depth int) {
	own := countWhile(forms, func(f form) bool { return len(f.prefix) == depth })
	if own > 0 || depth == 0 {
		p.addStop(at, forms[:own], depth)
	}
	forms = forms[own:]
	if len(forms) == 0 {
		return
	}

	lowest, highest := forms[0].prefix[depth], forms[len(forms)-1].prefix[depth]
	here := fork{base: uint32(len(p.forks)) - uint32(lowest), lowest: lowest, count: highest - lowest + 1}
	p.forks[at] = here
	for range here.count {
		p.forks, p.stopOf = append(p.forks, fork{}), append(p.stopOf, p.stopOf[at])
	}
	for len(forms) > 0 {
		b := forms[0].prefix[depth]
		size := countWhile(forms, func(f form) bool { return f.prefix[depth] == b })
		p.fill(here.base+uint32(b), forms[:size], depth+1)
		forms = forms[size:]
	}
}

// addStop gives the fork at a position a stop of its own, for the forms whose prefix ends there.
func (p *prefixes) addStop(at uint32, forms []form, depth int) {
	s := stop{depth: depth, above: p.stopOf[at]}
	if above := p.above(&s); above != nil {
		s.longer, s.sieve = above.longer, above.sieve
	}
	plain := 0 // the forms with no tail are moved to the front
	for i, f := range forms {
		switch f.rest {
		case "":
			s.exact = max(s.exact, f.hit)
		case "*":
			s.longer = max(s.longer, f.hit)
		default:
			continue
		}
		forms[plain], forms[i] = f, forms[plain]
		plain++
	}
	s.exact, s.forms = max(s.exact, s.longer), forms[:plain]
	if plain < len(forms) {
		s.sieve = newSieve(forms[plain:], depth, s.sieve, p.fold)
	}
	if depth == 0 && s.sieve != nil && s.sieve.tags != s.longer.tags() {
		p.floating, s.sieve = s.sieve, nil
	}
	p.stopOf[at] = int32(len(p.stops))
	p.stops = append(p.stops, s)
}

// countWhile returns how many forms at the start of a slice satisfy f.
func countWhile(forms []form, f func(form) bool) int {
	for i := range forms {
		if !f(forms[i]) {
			return i
		}
	}
	return len(forms)
}

// descend returns the deepest stop whose prefix starts text.
func (p *prefixes) descend(text string) *stop {
	forks, canonical, at := p.forks, canonicalBytes(p.fold), uint32(0)
	for i := range len(text) {
		f, b := &forks[at], canonical[text[i]]
		if b-f.lowest >= f.count {
			break
		}
		at = f.base + uint32(b)
	}
	return &p.stops[p.stopOf[at]]
}

// above returns the stop before s, or nil for the root's.
func (p *prefixes) above(s *stop) *stop {
	if s.depth == 0 {
		return nil
	}
	return &p.stops[s.above]
}
