package wildcard

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

// A Rule is two patterns, and a tag from 0 to 3 that a [Hit] carries back.
type Rule struct {
	Action, Resource string
	Tag              uint8
}

// A Hit is a rule that matched. The later rule has the greater Hit, and the
// zero Hit means that none matched.
type Hit uint32

const tagBits, maxTag = 2, 3

func (l *List) hit(i int) Hit { return Hit(i+1)<<tagBits | Hit(l.Rules[i].Tag) }

// Index returns the rule's position in its list, or -1 for the zero Hit.
func (h Hit) Index() int { return int(h>>tagBits) - 1 }

// Tag returns the rule's tag, or 0 for the zero Hit.
func (h Hit) Tag() uint8 { return uint8(h & (1<<tagBits - 1)) }

// A tagSet has bit 1<<tag for each of its tags.
type tagSet uint8

func (h Hit) tags() tagSet { return 1 << h.Tag() }

// A List is rules in order. It is safe for concurrent use, and Rules must not
// change after the first.
type List struct {
	Rules []Rule

	indexes atomic.Pointer[indexTable] // nil until the list has scanned enough
	scanned atomic.Int64               // bytes of resources, and bytesPerScan for each
}

// Last returns the last rule whose patterns match action and resource.
func (l *List) Last(action, resource string, fold bool) Hit {
	if x := l.index(action, len(resource), fold); x != nil {
		return x.last(resource, 0)
	}
	return l.scan(len(l.Rules), action, resource, fold)
}

// GreatestTag returns the greatest tag that [List.Last] gives for any of the resources, with
// unmatched in the place of 0, and 1 at the least. It is faster than Last: it looks action up
// once, and makes no search that could not change the result.
func (l *List) GreatestTag(action string, resources []string, fold bool, unmatched uint8) uint8 {
	seen := tagSet(1 << 1)
	x := l.index(action, 0, fold)
	switch {
	case x == nil:
		for _, resource := range resources {
			seen |= l.Last(action, resource, fold).tags()
		}
	case x.always != 0:
		seen |= x.always.tags()
	default:
		for _, resource := range resources {
			seen |= x.last(resource, seen).tags()
			if seen >= 1<<maxTag {
				break
			}
		}
	}
	anyUnmatched := seen & 1
	seen |= anyUnmatched << unmatched
	return uint8(bits.Len8(uint8(seen)) - 1)
}

// LastFor returns the last rule whose action pattern matches action, whatever its resource.
func (l *List) LastFor(action string, fold bool) Hit {
	if x := l.index(action, 0, fold); x != nil {
		return x.lastRule
	}
	for i := len(l.Rules) - 1; i >= 0; i-- {
		if Match(l.Rules[i].Action, action, fold) {
			return l.hit(i)
		}
	}
	return 0
}

// AppendAll appends every rule whose patterns match action and resource, in order.
func (l *List) AppendAll(hits []Hit, action, resource string, fold bool) []Hit {
	start := len(hits)
	if x := l.index(action, len(resource), fold); x != nil {
		hits = x.appendAll(hits, resource)
	} else {
		for h := l.scan(len(l.Rules), action, resource, fold); h != 0; h = l.scan(h.Index(), action, resource, fold) {
			hits = append(hits, h)
		}
	}
	slices.Sort(hits[start:])
	return hits
}

// scan returns the last rule before position end that matches, by trying each.
func (l *List) scan(end int, action, resource string, fold bool) Hit {
	// Rules for one action mostly stand together, so its pattern is matched once for a run.
	pattern, matches := "*", true
	canonical := canonicalBytes(fold)
	for i := end - 1; i >= 0; i-- {
		r := &l.Rules[i]
		if startsApart(r.Resource, resource, canonical) {
			continue
		}
		if r.Action != pattern {
			pattern, matches = r.Action, Match(r.Action, action, fold)
		}
		if matches && Match(r.Resource, resource, fold) {
			return l.hit(i)
		}
	}
	return 0
}

// rulesFor returns the rules whose action patterns match action, in order.
func (l *List) rulesFor(action string, fold bool) (hits []Hit) {
	pattern, matches := "*", true
	for i, r := range l.Rules {
		if r.Action != pattern {
			pattern, matches = r.Action, Match(r.Action, action, fold)
		}
		if matches {
			hits = append(hits, l.hit(i))
		}
	}
	return hits
}

func (l *List) resource(h Hit) string { return l.Rules[h.Index()].Resource }
