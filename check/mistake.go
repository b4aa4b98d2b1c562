package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/rulespool/rulespool/check/internal/mistake"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

var mistakeSeverities = map[mistake.Level]Severity{mistake.Harmless: Note, mistake.Doubtful: Warning, mistake.Harmful: Error}

// mistakes returns one finding for each group of mistakes. Each speaks
// first of the parts that are not in had, which holds those of a base by their IDs.
func (t *target) mistakes(ctx context.Context, had map[string]Severity) ([]Finding, error) {
	const stepsPerName = 100 // the price of naming an agent bounds the size of a report
	groups, err := mistake.Find(ctx, t.Target)
	if err != nil {
		return nil, err
	}
	findings := make([]Finding, len(groups))
	repeats := map[string]int{}
	for i, group := range groups {
		code := Code(group[0].Code)
		var parts []string
		var fresh, old mistake.Group
		for _, m := range group {
			id := code.id(m.Key...)
			part := code.id(id, strconv.Itoa(repeats[id]))
			repeats[id]++
			parts = append(parts, part)
			if had[part] == 0 {
				fresh = append(fresh, m)
			} else {
				old = append(old, m)
			}
		}
		f := t.mistakeFinding(append(fresh, old...))
		f.ID = code.id(append(slices.Sorted(slices.Values(parts)), f.Severity.String())...)
		f.parts, f.intents, f.sweptIn = parts, group.Intents(), group[0].SweptIn
		findings[i] = f
		if err := cmp.Or(ctx.Err(), t.Budget.Spend(stepsPerName*len(f.Agents))); err != nil {
			return nil, err
		}
	}
	return merge(findings), nil
}

// nestedMistakes returns a nested folder's findings, less the mistakes in the files that folders above it have read.
// It keeps a deny from above that the folder sweeps away. That deny still works elsewhere, so it is only a warning.
func (t *target) nestedMistakes(found []Finding, above map[string]bool) []Finding {
	var own []Finding
	for _, f := range found {
		switch {
		case f.parts == nil, f.Position.File != "" && !above[f.Position.File]:
			own = append(own, f)
		case f.sweptIn != "" && !above[f.sweptIn]:
			f.Severity, f.Message = Warning, "in "+text.Word(t.Host.Directory)+", "+f.Message
			own = append(own, f)
		}
	}
	return own
}

// mistakeFinding lets the first of a group speak for it. The others are related places.
func (t *target) mistakeFinding(group mistake.Group) Finding {
	first := group[0]
	f := Finding{
		Code: Code(first.Code), Severity: mistakeSeverities[first.Level], Message: first.Message,
		Position: t.position(first.At), Agents: group.Agents(), Witness: t.witness(first.Witness(t.Target)),
	}
	for _, remark := range first.Related {
		f.Related = append(f.Related, t.related(remark))
	}
	places := map[opencode.Origin]bool{first.At: true}
	for _, m := range group {
		if !places[m.At] {
			places[m.At] = true
			f.Related = append(f.Related, Related{t.position(m.At), m.Beside(first)})
		}
	}
	if len(places) > 1 {
		f.Message += fmt.Sprintf(" (%d places)", len(places))
	}
	return f
}
