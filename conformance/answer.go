package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// An answer is what a case wants, or what an implementation gave.
type answer struct {
	Match    *bool                `json:"match,omitempty"`
	Effect   *rulespool.Effect    `json:"effect,omitempty"`
	Possible *rulespool.EffectSet `json:"possible,omitempty"`
	Error    *string              `json:"error,omitempty"`

	// These are read only for their own operation. In any other answer, their keys are a program's own.
	requests *[]Request
	agents   *[]Agent

	fault string // why no answer could be had, if none could
}

func parseAnswer(op string, data []byte) answer {
	var a answer
	err := strictjson.UnmarshalKnown(data, &a)
	keys := `"match", "effect"`
	switch {
	case err != nil:
	case op == "requests":
		var more struct {
			Requests *[]Request `json:"requests,omitempty"`
		}
		err = strictjson.UnmarshalKnown(data, &more)
		a, keys = answer{requests: more.Requests, Error: a.Error}, `"requests"`
	case op == "load":
		var more struct {
			Agents *[]Agent `json:"agents,omitempty"`
		}
		err = strictjson.UnmarshalKnown(data, &more)
		a, keys = answer{agents: more.Agents, Error: a.Error}, `"agents"`
	case op == "call":
		a, keys = answer{Effect: a.Effect, Error: a.Error}, `"effect"`
	}
	if err != nil {
		return answer{fault: fmt.Sprintf("%s (%v)", excerpt(data), err)}
	}
	if a == (answer{}) {
		return answer{fault: fmt.Sprintf(`%s (no %s or "error")`, excerpt(data), keys)}
	}
	return a
}

// excerpt returns the start of an implementation's text, safe to print.
func excerpt(data []byte) string {
	const most = 200
	if len(data) > most {
		return text.Line(string(data[:most])) + "..."
	}
	return text.Line(string(data))
}

// String says all that is compared, so two answers are equal if their texts are.
func (a answer) String() string {
	if a.fault != "" {
		return a.fault
	}
	var parts []string
	if a.Match != nil {
		parts = append(parts, fmt.Sprint("match ", *a.Match))
	}
	if a.Effect != nil {
		parts = append(parts, fmt.Sprint("effect ", *a.Effect))
	}
	if a.Possible != nil {
		parts = append(parts, fmt.Sprint("possible ", *a.Possible))
	}
	if a.requests != nil {
		parts = append(parts, list("requests", *a.requests, func(r Request) string {
			return fmt.Sprintf("%s %s saving %s", text.Word(r.Action), quoteAll(r.Resources), quoteAll(r.Save))
		}))
	}
	if a.agents != nil {
		parts = append(parts, list("agents", *a.agents, func(agent Agent) string {
			if agent.Rules == nil {
				return text.Word(agent.ID)
			}
			return list(text.Word(agent.ID)+" with rules", agent.Rules, rulespool.Rule.String)
		}))
	}
	if a.Error != nil {
		parts = append(parts, "an error ("+excerpt([]byte(*a.Error))+")")
	}
	return strings.Join(parts, ", ")
}

func list[T any](label string, items []T, show func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = show(item)
	}
	return strings.TrimSpace(label + " [" + strings.Join(texts, ", ") + "]")
}

func quoteAll(texts []string) string { return list("", texts, text.Quote) }

// accepts reports whether got is as good as a. An error may have any
// wording, but it may not come with an allow.
func (a answer) accepts(got answer) bool {
	if a.Error != nil {
		return got.Error != nil && (got.Effect == nil || *got.Effect != rulespool.Allow)
	}
	return a.String() == got.String()
}

// firstDifference cuts two lists of agents down to what a reader must see: the
// first agent whose rules are not the wanted ones, or else the IDs alone. A case
// gives the rules only of the agents that it is about.
func firstDifference(got, want *[]Agent) (_, _ *[]Agent) {
	if got == nil || want == nil {
		return ids(got), ids(want)
	}
	for i, w := range *want {
		if i >= len(*got) || (*got)[i].ID != w.ID {
			break
		}
		if g := (*got)[i]; w.Rules != nil && !slices.Equal(g.Rules, w.Rules) {
			return &[]Agent{g}, &[]Agent{w}
		}
	}
	return ids(got), ids(want)
}

func ids(agents *[]Agent) *[]Agent {
	if agents == nil {
		return nil
	}
	var bare []Agent
	for _, a := range *agents {
		bare = append(bare, Agent{ID: a.ID})
	}
	return &bare
}
