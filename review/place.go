package review

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/rulespool/rulespool"
)

// A place is where a rule stands in a snapshot. The zero place is no rule's.
// It is small and quick to compare, however long the rule.
type place struct {
	layer rulespool.LayerName
	index int32
}

func placeOf(ref rulespool.RuleRef) place { return place{ref.Layer, int32(ref.Index)} }

// String returns a form such as "agent[3]", or "none".
func (p place) String() string { return string(p.appendTo(nil)) }

func (p place) appendTo(b []byte) []byte {
	if p.layer == 0 {
		return append(b, "none"...)
	}
	b = append(b, p.layer.String()...)
	b = append(b, '[')
	b = strconv.AppendInt(b, int64(p.index), 10)
	return append(b, ']')
}

// UnmarshalText reads exactly what String returns. No rules could give any other winner.
func (p *place) UnmarshalText(written []byte) error {
	*p = place{}
	if layer, rest, found := bytes.Cut(written, []byte("[")); found && p.layer.UnmarshalText(layer) == nil {
		index, _ := strconv.ParseUint(string(bytes.TrimSuffix(rest, []byte("]"))), 10, 31)
		p.index = int32(index)
	}
	var room [32]byte
	if !bytes.Equal(p.appendTo(room[:0]), written) {
		return fmt.Errorf("%w: %s is not the place of a rule", ErrResultDiffers, quote(string(written)))
	}
	return nil
}

// A refSet holds rules in the order that they were first added.
type refSet struct {
	refs []rulespool.RuleRef
	has  map[place]bool
}

func (s *refSet) add(ref rulespool.RuleRef) {
	if s.has[placeOf(ref)] {
		return
	}
	if s.has == nil {
		s.has = map[place]bool{}
	}
	s.has[placeOf(ref)] = true
	s.refs = append(s.refs, ref)
}
