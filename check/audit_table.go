package check

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/text"
)

// Abilities are what one agent can do, with no saved approvals.
type Abilities struct {
	Agent   string  `json:"agent"`
	Mode    string  `json:"mode"` // "primary", "subagent" or "all"
	Read    Ability `json:"read"`
	Edit    Ability `json:"edit"`
	Run     Ability `json:"run"`
	Network Ability `json:"network"`
	Outside Ability `json:"outside"` // folders outside the project
	// Subagents holds those that it can start, itself or through others.
	Subagents []string `json:"subagents"`
}

// An Ability is how far an agent can do one kind of thing.
type Ability struct {
	// Own is what the rules for that kind's own tool allow.
	Own Extent `json:"own"`
	// Through names the tool and the subagent by which an ordinary call that the own tool
	// would not allow runs with no prompt. Both are "" if there is none.
	Through  string `json:"through,omitempty"`
	Subagent string `json:"subagent,omitempty"`
}

// String returns the ability as a cell of a table, as in "none; yes via general".
func (a Ability) String() string {
	beyond := "; yes "
	if a.Own == Some {
		beyond = "; more "
	}
	switch {
	case a.Subagent != "":
		return a.Own.String() + beyond + "via " + text.Word(a.Subagent)
	case a.Through != "":
		return a.Own.String() + beyond + "by " + text.Word(a.Through)
	}
	return a.Own.String()
}

// An Extent says how much runs with no prompt. The zero Extent is invalid.
type Extent uint8

// The extents, from least to most.
const (
	None Extent = iota + 1 // everything is denied
	Asks                   // nothing runs with no prompt
	Some                   // only what the rules list
	Most                   // all but what the rules list
	All
)

var extentNames = enum.Names[Extent]{
	Type: "Extent", Words: []string{"", "none", "asks", "some", "most", "all"}, Invalid: errors.New("invalid extent"),
}

// String returns "none", "asks", "some", "most" or "all".
func (e Extent) String() string { return extentNames.String(e) }

// MarshalText writes what String returns.
func (e Extent) MarshalText() ([]byte, error) { return extentNames.Marshal(e) }

// UnmarshalText reads what MarshalText writes.
func (e *Extent) UnmarshalText(name []byte) error { return extentNames.Unmarshal(name, e) }

func (s *scout) abilities() []Abilities {
	var rows []Abilities
	type key struct{ agent, action, sample string }
	tools := map[key]string{}
	// toolFor returns the tool with which an actor does an aim's work with no prompt, if any.
	toolFor := func(a search.Actor, want aim) string {
		k := key{a.Session.Agent(), want.action, strings.Join(want.goal.Samples, "\n")}
		tool, known := tools[k]
		if known {
			return tool
		}
		l, ok := s.plainLeak(a, want)
		if !ok {
			l, ok = s.otherLeak(a, want)
		}
		if ok {
			tool = l.witness.Call.Tool
		}
		tools[k] = tool
		return tool
	}
	for _, a := range s.Actors() {
		if s.err != nil {
			return nil
		}
		agent, _ := s.Project.Agent(a.Agent) // it exists
		row := Abilities{Agent: a.Agent, Mode: agent.Mode, Subagents: []string{}}
		children := s.subagents(a)
		for _, child := range children {
			row.Subagents = append(row.Subagents, child.Session.Agent())
		}
		for i, cell := range []*Ability{&row.Run, &row.Read, &row.Edit, &row.Network, &row.Outside} {
			*cell = s.ability(a, children, routedActions[i], toolFor)
		}
		rows = append(rows, row)
	}
	return rows
}

func (s *scout) ability(a search.Actor, children []search.Actor, action string, toolFor func(search.Actor, aim) string) Ability {
	cell := Ability{Own: s.extent(a, action)}
	if cell.Own >= Most {
		return cell
	}
	goal := s.goal(action, "*")
	stopped := slices.DeleteFunc(slices.Clone(goal.Samples), func(sample string) bool {
		_, ok := s.try(a, aim{atLeast: rulespool.Ask}, directly, search.PlainCall(action, sample))
		return ok
	})
	want := aim{action: action, resource: "*", goal: goal.With(stopped...), atLeast: rulespool.Ask}
	cell.Through = toolFor(a, want)
	for _, child := range children {
		if cell.Through == "" && child.Start == rulespool.Allow && s.spend(stepsPerRequest) && toolFor(child, want) != "" {
			cell.Through, cell.Subagent = toolFor(child, want), child.Session.Agent()
		}
	}
	return cell
}

func (s *scout) extent(a search.Actor, action string) Extent {
	gets := func(effects ...rulespool.Effect) bool {
		_, found := s.example(a, analysis.Scope{Action: action}, effects...)
		return found
	}
	absent := s.Project.AbsentTools()
	// No rule names this text, so it gets what the rules give to anything else.
	const unlisted = "\x01"
	switch {
	case absent[action] != "" && (action != "edit" || absent["write"] != "" && absent["patch"] != ""):
		return None
	case !gets(rulespool.Allow, rulespool.Ask):
		return None
	case !gets(rulespool.Allow):
		return Asks
	case !gets(rulespool.Ask, rulespool.Deny):
		return All
	case s.winner(a, action, unlisted).Effect == rulespool.Allow:
		return Most
	}
	return Some
}

// abilityRows returns the table of agents for people: its header, and then a row for each.
func abilityRows(agents []Abilities) [][]string {
	if len(agents) == 0 {
		return nil
	}
	rows := [][]string{{"agent", "read", "edit", "run", "network", "outside folders", "subagents"}}
	for _, a := range agents {
		subagents := strings.Join(a.Subagents, ", ")
		switch n := len(a.Subagents); {
		case n == 0:
			subagents = "none"
		case n > 2:
			subagents = a.Subagents[0] + " and " + strconv.Itoa(n-1) + " more"
		}
		rows = append(rows, []string{
			a.Agent, a.Read.String(), a.Edit.String(), a.Run.String(), a.Network.String(), a.Outside.String(), subagents,
		})
	}
	return rows
}
