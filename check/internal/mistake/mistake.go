package mistake

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A mistake is what is wrong in one place.
type mistake struct {
	Code    string // the stable name of its kind
	Level   Level
	At      opencode.Origin
	Key     []string // says which one it is, without a line or a path of this machine
	Message string
	Related []search.Remark // to be shown if it speaks for its group

	// SweptIn is the later file in which a broader rule takes the requests of a deny, if that is the mistake.
	SweptIn string

	group string // within the code
	brief string // stands for the message in a group that another speaks for, if that is enough
	sets  []*ruleSet
	agent string // the one that it touches, if there are no sets
	// call shows the mistake in the first of sets, unless it gets the effect meant.
	call    toolcall.Call
	meant   rulespool.Effect
	intents [][]opencode.Amendment
	mendKey string // is the same for those of a group that one mend serves
}

// A Level says how sure it is that a mistake does harm.
type Level uint8

// The levels, from least to most serious.
const (
	Harmless Level = iota + 1 // it is probably meant, or changes little
	Doubtful                  // it is probably not what was meant
	Harmful                   // a deny does not hold, or OpenCode drops what was written
)

// A Group is the mistakes that have one cause, one level and one remedy.
type Group []mistake

// Find returns what is wrong with a project, whatever anyone expects of it.
func Find(ctx context.Context, t *search.Target) ([]Group, error) {
	in, err := newInspection(ctx, t)
	if err != nil {
		return nil, err
	}
	// In this order, since a rule that one has explained is left alone by the rest.
	for _, look := range []func(){in.diagnostics, in.deadRules, in.overriddenDenies, in.undoneDenies, in.envPrompt, in.slips} {
		look()
		if err := in.spend(0); err != nil {
			return nil, err
		}
	}
	return in.groups(), nil
}

// Codes returns every code that a mistake can have.
func Codes() []string {
	codes := []string{codeDeadDeny, codeDeadRule, codeOverriddenDeny, codeUndoneDeny, codeEnvPrompt}
	for _, s := range slips {
		codes = append(codes, s.code)
	}
	return slices.AppendSeq(codes, maps.Keys(diagnosticLevels))
}

// groups sorts the mistakes that were found into groups, and completes their keys.
func (in *inspection) groups() []Group {
	type key struct {
		code, group string
		level       Level
		hasMend     bool // a fix mends all of a group
	}
	var groups []Group
	index := map[key]int{}
	for _, m := range in.found {
		k := key{m.Code, m.group, m.Level, m.intents != nil}
		if _, known := index[k]; !known {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		m.Key = append(in.portable(m.Key), in.FileName(m.At.File))
		groups[index[k]] = append(groups[index[k]], m)
	}
	return groups
}

// portable returns a key with "~" for the home folder, so that it is the same on every machine.
func (in *inspection) portable(key []string) []string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if rest, atHome := strings.CutPrefix(part, in.Host.Home); atHome {
			parts[i] = "~" + rest
		}
	}
	return parts
}

// keyOf says which rule r is within its file.
func keyOf(r opencode.Rule) []string {
	return []string{r.Agent, r.Action, r.Resource, r.Effect.String()}
}

// Agents returns the agents that a group touches, in no order and perhaps more than once.
func (g Group) Agents() []string {
	var agents []string
	counted := map[*ruleSet]bool{}
	for _, m := range g {
		if m.agent != "" {
			agents = append(agents, m.agent)
		}
		for _, s := range m.sets {
			if !counted[s] {
				counted[s] = true
				agents = append(agents, s.agents...)
			}
		}
	}
	return agents
}

// Intents returns the mends of a group, best first, and none of them proven. They are those
// of a lone mistake, or else the best of each mistake as one mend, and then the next best.
func (g Group) Intents() [][]opencode.Amendment {
	if len(g) == 1 || g[0].intents == nil {
		return g[0].intents
	}
	intents := make([][]opencode.Amendment, 1)
	if slices.ContainsFunc(g, func(m mistake) bool { return len(m.intents) > 1 }) {
		intents = append(intents, nil)
	}
	mended := map[string]bool{}
	for _, m := range g {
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

// Witness returns a call that shows the mistake. It has no call unless an agent can make one that does not get the effect meant.
func (m mistake) Witness(t *search.Target) search.Witness {
	if m.call.Tool == "" || len(m.sets) == 0 {
		return search.Witness{}
	}
	a, err := t.Actor(m.sets[0].agents[0])
	if err != nil {
		return search.Witness{}
	}
	w, err := a.Confirm(m.call)
	if err != nil || w.Effect == m.meant {
		return search.Witness{}
	}
	return w
}

// Beside says what is wrong, where another mistake speaks for the group.
func (m mistake) Beside(speaker mistake) string {
	if m.brief != "" {
		return m.brief
	}
	if m.Message == speaker.Message {
		return "likewise"
	}
	return m.Message
}
