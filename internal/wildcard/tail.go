package wildcard

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// A tail is the rest of a pattern, with all the forms that end in it.
type tail struct {
	pattern string
	forms   []form
	hit     Hit  // the last of its forms
	mark    byte // one that all matching text has, or 0
}

// tailsOf returns the different tails of forms, the last rule first. It reorders forms.
func tailsOf(forms []form, fold bool) (tails []tail) {
	slices.SortFunc(forms, func(a, b form) int {
		return cmp.Or(strings.Compare(a.rest, b.rest), cmp.Compare(b.hit, a.hit))
	})
	for len(forms) > 0 {
		first := forms[0]
		size := countWhile(forms, func(f form) bool { return f.rest == first.rest })
		tails = append(tails, tail{first.rest, forms[:size], first.hit, markOf(first.rest, fold)})
		forms = forms[size:]
	}
	slices.SortFunc(tails, func(a, b tail) int { return cmp.Compare(b.hit, a.hit) })
	return tails
}

// markOf returns the rarest ASCII byte that all text has that matches pattern, or 0.
func markOf(pattern string, fold bool) (mark byte) {
	pattern, _ = Bare(pattern)
	canonical, least := canonicalBytes(fold), math.MaxInt
	for _, b := range []byte(pattern[:min(len(pattern), maxLiteral)]) {
		spelt := canonical.spellings(canonical[b])
		isLiteral := b < utf8.RuneSelf && b != Star && b != One
		if isLiteral && spelt[0] == spelt[1] && commonness(b) < least {
			mark, least = b, commonness(b)
		}
	}
	return mark
}

// matches gathers the tails that match: the last rule alone, or all of them.
type matches struct {
	best Hit      // a tail that is no later need not be tried
	all  *[]*tail // if not nil, it receives each tail at least once, and best stays 0
}

func (m *matches) add(t *tail) {
	if m.all != nil {
		*m.all = append(*m.all, t)
	} else {
		m.best = max(m.best, t.hit)
	}
}

// tryEach adds to m those of some tails, the last rule first, that match text.
func tryEach(tails []*tail, text string, fold bool, m *matches) {
	for _, t := range tails {
		if t.hit <= m.best {
			return
		}
		hasMark := t.mark == 0 || strings.IndexByte(text, t.mark) >= 0
		if hasMark && Match(t.pattern, text, fold) {
			m.add(t)
		}
	}
}
