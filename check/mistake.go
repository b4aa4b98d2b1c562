package check

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// mistakes returns what is wrong with a project, whatever anyone expects of it.
func (t *target) mistakes(ctx context.Context) ([]Finding, error) {
	return t.mistakesSince(ctx, func(string) bool { return false })
}

// mistakesSince is mistakes, but each finding speaks first of the parts that a base has not had.
func (t *target) mistakesSince(ctx context.Context, had func(partID string) bool) ([]Finding, error) {
	in, err := t.inspection(ctx)
	if err != nil {
		return nil, err
	}
	// In this order, since a rule that one has explained is left alone by the rest.
	for _, look := range []func(){in.diagnostics, in.deadRules, in.overriddenDenies, in.undoneDenies, in.envPrompt, in.slips} {
		look()
		if in.err != nil {
			return nil, in.err
		}
	}
	findings := in.findings(had)
	if in.err != nil {
		return nil, in.err
	}
	return merge(findings), nil
}

// A mistake is what is wrong in one place. Those of one group are one finding.
type mistake struct {
	code     Code
	severity Severity
	at       opencode.Origin
	key      []string // says which one it is in its file, without a line
	group    string   // within the code
	message  string
	brief    string    // stands for message in a group that another speaks for, if that is enough
	related  []Related // shown if it speaks for its group
	sets     []*ruleSet
	agent    string // the one that it touches, if there are no sets
	// call shows the mistake in the first of sets, unless it gets the effect meant.
	call    toolcall.Call
	meant   rulespool.Effect
	intents [][]opencode.Amendment
	mendKey string // is the same for those of a group that one mend serves
}

// stepsPerName is the price of naming an agent in a finding, which bounds the size of a report.
const stepsPerName = 100

// keyOf says which rule r is within its file.
func keyOf(r opencode.Rule) []string {
	return []string{r.Agent, r.Action, r.Resource, r.Effect.String()}
}

// portable returns a key with "~" for the home folder, so that an ID is the same on every machine.
func (in *inspection) portable(key []string) []string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if rest, atHome := strings.CutPrefix(part, in.Host.Home); atHome {
			parts[i] = "~" + rest
		}
	}
	return parts
}

// findings makes one finding of each group of mistakes.
func (in *inspection) findings(had func(partID string) bool) []Finding {
	var groups [][]mistake
	index := map[string]int{}
	for _, m := range in.found {
		key := fmt.Sprint(m.code, m.severity, m.intents == nil, m.group) // a fix mends all of a group
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], m)
	}
	findings, repeats := make([]Finding, len(groups)), map[string]int{}
	for i, group := range groups {
		var parts []string
		var fresh, old []mistake
		for _, m := range group {
			id := m.code.id(append(in.portable(m.key), in.FileName(m.at.File))...)
			part := m.code.id(id, strconv.Itoa(repeats[id]))
			repeats[id]++
			parts = append(parts, part)
			if had(part) {
				old = append(old, m)
			} else {
				fresh = append(fresh, m)
			}
		}
		findings[i] = in.finding(append(fresh, old...))
		if in.spend(stepsPerName*len(findings[i].Agents)) != nil {
			break
		}
		findings[i].parts, findings[i].intents = parts, intentsOf(group)
		findings[i].ID = group[0].code.id(append(slices.Sorted(slices.Values(parts)), group[0].severity.String())...)
	}
	return findings
}

// finding lets the first of a group speak for it. The others are related places.
func (in *inspection) finding(group []mistake) Finding {
	first := group[0]
	f := Finding{Code: first.code, Severity: first.severity, Message: first.message, Position: in.position(first.at)}
	f.Related, f.Witness = slices.Clone(first.related), in.witnessOf(first)

	places, counted := map[opencode.Origin]bool{first.at: true}, map[*ruleSet]bool{}
	for _, m := range group {
		if !places[m.at] {
			places[m.at] = true
			f.Related = append(f.Related, Related{in.position(m.at), likewise(m, first)})
		}
		if m.agent != "" {
			f.Agents = append(f.Agents, m.agent)
		}
		for _, s := range m.sets {
			if !counted[s] {
				counted[s] = true
				f.Agents = append(f.Agents, s.agents...)
			}
		}
	}
	if len(places) > 1 {
		f.Message += fmt.Sprintf(" (%d places)", len(places))
	}
	return f
}

// intentsOf returns the mends of a group: those of a lone mistake, or else the best of each as one, and then the next best.
func intentsOf(group []mistake) [][]opencode.Amendment {
	if len(group) == 1 || group[0].intents == nil {
		return group[0].intents
	}
	intents := make([][]opencode.Amendment, 1)
	if slices.ContainsFunc(group, func(m mistake) bool { return len(m.intents) > 1 }) {
		intents = append(intents, nil)
	}
	mended := map[string]bool{}
	for _, m := range group {
		if m.mendKey != "" && mended[m.mendKey] {
			continue
		}
		mended[m.mendKey] = true
		for i := range intents {
			intents[i] = append(intents[i], m.intents[min(i, len(m.intents)-1)]...)
		}
	}
	return intents
}

func likewise(m, first mistake) string {
	if m.brief != "" {
		return m.brief
	}
	if m.message == first.message {
		return "likewise"
	}
	return m.message
}

// witnessOf returns the call of a mistake, if an agent can make it and it does not get the effect meant.
func (in *inspection) witnessOf(m mistake) *Witness {
	if m.call.Tool == "" || len(m.sets) == 0 {
		return nil
	}
	a, err := in.cast.Actor(m.sets[0].agents[0])
	if err != nil {
		return nil
	}
	w, err := a.Confirm(m.call)
	if err != nil || w.Effect == m.meant {
		return nil
	}
	return in.witness(w)
}

// partIDs returns an ID for each thing that the finding is about. Unlike its own
// ID, they stay the same when it comes to be about more things, or fewer.
func (f *Finding) partIDs() []string {
	if f.parts == nil {
		return []string{f.ID}
	}
	return f.parts
}
