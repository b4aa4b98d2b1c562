package witness

import (
	"slices"
	"unicode/utf16"

	"github.com/rulespool/rulespool/internal/wildcard"
)

const (
	star   = wildcard.Star
	one    = wildcard.One
	filler = star // in a value, where only a wildcard takes it
	end    = '\\' // closes an action or a resource; never a canonical unit
)

// A Pattern is an action pattern and a resource pattern, which many rules may share.
type Pattern struct {
	Ranks Ranks // its last index in each list, or Absent

	action, resource string
	units            []uint16 // action, end, resource, end; a run of stars is one star
	spelling         []uint16 // units as they were written; nil until a search needs them
	fields           [2]field
	seen             int // the last call of Overlapping that met it
}

// A field locates the action or the resource in a Pattern's units.
type field struct {
	start int32
	bare  int32 // where its optional ending starts, or else stop
	stop  int32 // where its end is
}

func (p *Pattern) compile(fold bool) {
	p.units = make([]uint16, 0, len(p.action)+len(p.resource)+2)
	for i, text := range [...]string{p.action, p.resource} {
		f := &p.fields[i]
		f.start = int32(len(p.units))
		p.units = appendField(p.units, wildcard.Units(text, fold))
		f.stop = int32(len(p.units) - 1)
		bare, _ := wildcard.Bare(text)
		f.bare = f.stop - int32(len(text)-len(bare))
	}
}

func appendField(dst, units []uint16) []uint16 {
	units = slices.CompactFunc(units, func(a, b uint16) bool { return a == star && b == star })
	return append(append(dst, units...), end)
}

// spelled returns the unit at offset i with its own case and its own kind of slash.
func (p *Pattern) spelled(i int32) uint16 {
	if p.spelling == nil {
		p.spelling = appendField(appendField(nil, utf16.Encode([]rune(p.action))), utf16.Encode([]rune(p.resource)))
	}
	return p.spelling[i]
}

// matchesAll reports whether p is a star for the action and a star for the resource.
func (p *Pattern) matchesAll() bool { return slices.Equal(p.units, []uint16{star, end, star, end}) }

// A form is a Pattern with each optional ending either kept or left out.
type form struct {
	units   []uint16
	pattern *Pattern
}

func (p *Pattern) appendForms(forms []form) []form {
	first := len(forms)
	forms = append(forms, form{p.units, p})
	for _, f := range slices.Backward(p.fields[:]) { // so that a cut moves nothing still to be cut
		if f.bare != f.stop {
			for _, whole := range forms[first:] {
				forms = append(forms, form{slices.Concat(whole.units[:f.bare], whole.units[f.stop:]), p})
			}
		}
	}
	return forms
}

func isWild(u uint16) bool { return u == star || u == one }

// prefix returns the units that start every match of field i. If there is only
// one match, they include its end.
func (p *Pattern) prefix(i int) []uint16 {
	f := p.fields[i]
	units := p.units[f.start:f.bare]
	if wild := slices.IndexFunc(units, isWild); wild >= 0 {
		return units[:wild]
	}
	if f.bare != f.stop {
		return units
	}
	return p.units[f.start : f.stop+1]
}

// sharedSuffix returns how many literals end both resources, and whether they
// could end one value.
func sharedSuffix(a, b *Pattern) (int, bool) {
	for n := 0; ; n++ {
		u, v := a.units[len(a.units)-2-n], b.units[len(b.units)-2-n]
		if u != v || u == end || isWild(u) {
			return n, u == v || isWild(u) || isWild(v)
		}
	}
}

// inStar reports whether the unit before offset i is a star, which can take more.
func (p *Pattern) inStar(i int32) bool { return i > 0 && p.units[i-1] == star }

// mayEnd returns the offset after the field's end if the field can end at offset i, or else 0.
func (p *Pattern) mayEnd(i int32) int32 {
	for _, f := range p.fields {
		if i == f.bare || i == f.stop {
			return f.stop + 1
		}
	}
	return 0
}
