package rulespool

import "github.com/rulespool/rulespool/internal/text"

// An EffectSet is a set of effects. The zero EffectSet is empty.
type EffectSet uint8

// NewEffectSet returns the set of the given effects, leaving out invalid ones.
func NewEffectSet(effects ...Effect) (s EffectSet) {
	for _, e := range effects {
		if effectNames.Valid(e) {
			s |= only(e)
		}
	}
	return s
}

func only(e Effect) EffectSet { return 1 << e }

// Has reports whether e is in the set.
func (s EffectSet) Has(e Effect) bool { return effectNames.Valid(e) && s&only(e) != 0 }

// String lists the effects from least to most strict, as in "allow or ask".
func (s EffectSet) String() string {
	if s == 0 {
		return "none"
	}
	return text.List(s.names(), "or")
}

func (s EffectSet) names() []string {
	names := make([]string, 0, Deny)
	for e := Allow; e <= Deny; e++ {
		if s.Has(e) {
			names = append(names, e.String())
		}
	}
	return names
}
