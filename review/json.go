package review

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonsize"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// MarshalJSON writes the report's fields, with nothing in their text that a terminal or a
// CI runner would act on. It fails with [rulespool.ErrLimit] if they would pass 32 MiB, with
// each winner's rule and origin written out. [WriteReplay] has no such limit.
func (r Report) MarshalJSON() ([]byte, error) {
	if err := r.checkJSONSize(); err != nil {
		return nil, fmt.Errorf("review: %w: write a replay instead", err)
	}
	type fields Report // which has no methods
	return strictjson.Marshal(fields(r), "")
}

func (r Report) checkJSONSize() error {
	size := jsonsize.Tally{MaxMiB: 32}
	for _, c := range r.Cases {
		size.AddText(c.Name, c.Request.Action)
		size.AddText(c.Request.Resources...)
		size.AddRules(c.BeforeWinners...)
		size.AddRules(c.AfterWinners...)
		size.AddRules(c.MaskedBy...)
	}
	for _, l := range [...]rulespool.Layer{
		r.Before.Agent, r.Before.Session, r.Before.Saved, r.After.Agent, r.After.Session, r.After.Saved,
	} {
		for _, rule := range l.Rules() {
			size.AddText(rule.Action, rule.Resource)
		}
	}
	for _, e := range r.Edits {
		size.AddRules(e.Before, e.After)
	}
	return size.Err()
}
