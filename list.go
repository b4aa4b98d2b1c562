package rulespool

import (
	"fmt"

	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/wildcard"
)

// maxPatternUnits bounds the time of one match. It is above all that a call
// can save: a command has at most 1 << 16.
const maxPatternUnits = 1 << 17

// A list is the content of a Layer that is not Unknown. Each rule's tag is its effect.
type list struct {
	wildcard.List
	origins  []string // nil, or one for each rule
	unusable int      // 1 + the index of the first rule that no layer may hold, or 0
	notAllow int      // 1 + the index of the first rule that is not an allow, or 0
}

var emptyList list

// newLayer copies rules, and takes origins as it is.
func newLayer(rules []Rule, origins []string) Layer {
	if len(rules) == 0 {
		return EmptyLayer()
	}
	l := &list{origins: origins}
	l.Rules = make([]wildcard.Rule, len(rules))
	for i := len(rules) - 1; i >= 0; i-- {
		r, to := &rules[i], &l.Rules[i]
		to.Action, to.Resource, to.Tag = r.Action, r.Resource, uint8(r.Effect)
		if r.Effect != Allow {
			l.notAllow = i + 1
		}
		isValid := Allow <= r.Effect && r.Effect <= Deny
		isSmall := i != limit.LayerRules && len(r.Action)+len(r.Resource) <= maxPatternUnits
		if (!isValid || !isSmall) && l.flaw(i) != nil { // flaw is exact, but slower
			l.unusable = i + 1
		}
	}
	return Layer{l}
}

func (l *list) rule(i int) Rule {
	r := &l.Rules[i]
	return Rule{r.Action, r.Resource, Effect(r.Tag)}
}

// flaw returns the reason that no layer may hold rule i, if there is one.
func (l *list) flaw(i int) error {
	r := l.rule(i)
	if i == limit.LayerRules {
		return fmt.Errorf("layer has %d rules, %w of %d", len(l.Rules), ErrLimit, limit.LayerRules)
	}
	if n := max(wildcard.Len(r.Action), wildcard.Len(r.Resource)); n > maxPatternUnits {
		return fmt.Errorf("pattern has %d UTF-16 units, %w of %d", n, ErrLimit, maxPatternUnits)
	}
	return effectNames.Check(r.Effect)
}

// usableAs reports whether l can be the named layer of a snapshot.
func (l Layer) usableAs(name LayerName) bool {
	return l.list == nil || l.list.unusable == 0 && (name != Saved || l.list.notAllow == 0)
}

// refusal says why l cannot be the named layer of a snapshot.
func (l Layer) refusal(name LayerName) error {
	if i := l.list.unusable - 1; i >= 0 {
		return &RuleError{name, i, l.list.flaw(i)}
	}
	i := l.list.notAllow - 1
	return &RuleError{name, i, fmt.Errorf("effect is %v, but %w", l.list.rule(i).Effect, ErrSavedNotAllow)}
}

// last returns the last rule that matches, or 0.
func (l Layer) last(action, resource string, fold bool) wildcard.Hit {
	if l.list == nil || l.list == &emptyList {
		return 0
	}
	return l.list.Last(action, resource, fold)
}

// strictest returns the strictest effect that a Supplied layer alone gives any of the resources.
func (l Layer) strictest(action string, resources []string, fold bool) Effect {
	return Effect(l.list.GreatestTag(action, resources, fold, uint8(Ask)))
}

func (l Layer) len() int {
	if l.list == nil {
		return 0
	}
	return len(l.list.Rules)
}
