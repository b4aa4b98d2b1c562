package review

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/reasons"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// MarshalJSON writes the report's fields, with nothing in their text that a terminal or a
// CI runner would act on. Each winner's rule and origin are written out, so it fails with
// [rulespool.ErrLimit] if there are more than a trace may list. [WriteReplay] has no such limit.
func (r Report) MarshalJSON() ([]byte, error) {
	if err := r.checkSize(); err != nil {
		return nil, fmt.Errorf("review: %w: write a replay instead", err)
	}
	type fields Report // which has no methods
	return strictjson.Marshal(fields(r), "")
}

func (r Report) checkSize() error {
	var listed reasons.Count
	for _, c := range r.Cases {
		listed.AddText(c.Name, c.Request.Action)
		listed.AddText(c.Request.Resources...)
		listed.Add(c.BeforeWinners...)
		listed.Add(c.AfterWinners...)
		listed.Add(c.MaskedBy...)
	}
	for name := rulespool.Agent; name <= rulespool.Saved; name++ {
		for _, rule := range slices.Concat(r.Before.Layer(name).Rules(), r.After.Layer(name).Rules()) {
			listed.AddText(rule.Action, rule.Resource)
		}
	}
	for _, e := range r.Edits {
		listed.Add(e.Before, e.After)
	}
	return listed.Err()
}
