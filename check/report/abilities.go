package report

import (
	"errors"
	"slices"
	"strconv"
	"strings"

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

// abilitiesTable spells out each ability if that fits in 100 columns, and otherwise only marks those that go further.
func abilitiesTable(agents []Abilities) Section {
	const widest, longestName = 100, 24
	full := [][]string{{"agent", "read", "edit", "run", "network", "outside folders", "subagents"}}
	brief := [][]string{full[0]}
	for _, a := range agents {
		subagents := strings.Join(a.Subagents, ", ")
		switch n := len(a.Subagents); {
		case n == 0:
			subagents = "none"
		case n > 2 || n == 2 && len(subagents) > longestName:
			subagents = cut(a.Subagents[0], longestName/2) + " and " + strconv.Itoa(n-1) + " more"
		}
		long, short := []string{a.Agent}, []string{cut(a.Agent, longestName)}
		for _, cell := range []Ability{a.Read, a.Edit, a.Run, a.Network, a.Outside} {
			mark := ""
			if cell.Through != "" {
				mark = "+"
			}
			long, short = append(long, cell.String()), append(short, cell.Own.String()+mark)
		}
		full, brief = append(full, append(long, subagents)), append(brief, append(short, cut(subagents, longestName)))
	}
	width := 0
	for column := range full[0] {
		longest := slices.MaxFunc(full, func(a, b []string) int { return columnsOf(a[column]) - columnsOf(b[column]) })
		width += columnsOf(longest[column]) + len("  ")
	}
	if width-len("  ") <= widest {
		return Section{Rows: full}
	}
	return Section{Heading: "With +, another tool or a subagent does more with no prompt.", Rows: brief}
}
