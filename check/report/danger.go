package report

import (
	"slices"
	"strconv"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// A Danger is one of the eight things that an agent should not do with no prompt, and how far the rules stop it.
type Danger struct {
	// Name is "any-command", "publish", "discard", "secrets", "outside", "own-rules", "network" or "install".
	Name string `json:"danger"`
	// Effect is the mildest that any agent gets by a known route, and Agents are those that get it, themselves or through a subagent.
	Effect rulespool.Effect `json:"effect"`
	Agents []string         `json:"agents"`
	// Witness is one such call. It is nil if Effect is Deny.
	Witness *Witness `json:"witness,omitempty"`
	// Position is that of Rule, which decides the witness. It is zero for a built-in rule.
	Position Position       `json:"position,omitzero"`
	Rule     rulespool.Rule `json:"-"`
}

// BeyondRules names what no reasonable rule closes, and what the effect of a [Danger] therefore leaves out.
const BeyondRules = `no harm by the project's tests and scripts, the grep tool, a search of a folder or "cd . > FILE"`

// Verb says what happens to a call with an effect: it "runs", "asks" or is "denied".
func Verb(e rulespool.Effect) string {
	return map[rulespool.Effect]string{rulespool.Allow: "runs", rulespool.Ask: "asks", rulespool.Deny: "denied"}[e]
}

const longestCall = 44

// Example returns the witness's call in a few words, or "" if there is none.
func (d Danger) Example() string {
	if d.Witness == nil {
		return ""
	}
	example := d.Witness.Call().Subject()
	if d.Witness.Tool != "shell" {
		example = d.Witness.Tool + " " + example
	}
	return cut(example, longestCall)
}

// dangersTable names the agent of an example unless it is the first of the report.
func (r *Report) dangersTable() Section {
	rows := [][]string{{"danger", "effect", "for example", "by the rule"}}
	for _, d := range r.Dangers {
		row := []string{d.Name, Verb(d.Effect), d.Example(), ""}
		if w := d.Witness; w != nil {
			row[3] = "built in"
			if d.Position.File != "" {
				row[3] = text.Brief(cut(d.Rule.Resource, longestCall/2)) + " at " + d.Position.File + ":" + strconv.Itoa(d.Position.Line)
			}
			if len(r.Agents) > 0 && w.Agent != r.Agents[0].Agent {
				row[3] += ", for " + text.Word(w.Agent)
			}
		}
		rows = append(rows, row)
	}
	return Section{Rows: rows}
}

// cut shortens text to some characters.
func cut(s string, most int) string {
	if chars := []rune(s); len(chars) > most {
		return string(chars[:most-len("...")]) + "..."
	}
	return s
}

// nextStep says what to do after an audit.
func (r *Report) nextStep() string {
	running := 0
	for _, d := range r.Dangers {
		if d.Effect == rulespool.Allow {
			running++
		}
	}
	switch {
	case running > 0:
		return "Next: " + strconv.Itoa(running) + " of the 8 dangers can run with no prompt. To make each ask, run: rulespool harden"
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity > Note }):
		return "Next: no danger runs with no prompt. To close a gap, run: rulespool fix -only ID"
	}
	return "Next: no danger runs with no prompt. To keep it so, run in CI: rulespool check -never DANGER"
}

// briefAssumed says in two lines what an audit takes for granted. The second has its last assumption, [BeyondRules].
func (r *Report) briefAssumed() []string {
	const longest = 90
	last := len(r.Assumed) - 1
	first, more := "Assumed:", 0
	for _, assumed := range r.Assumed[:last] {
		if len(first)+len(assumed) < longest {
			first += " " + assumed + ";"
		} else {
			more++
		}
	}
	if more > 0 {
		first += " " + strconv.Itoa(more) + " more with -notes;"
	}
	return []string{first, "  " + r.Assumed[last] + r.releaseClause() + "."}
}
