package mistake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// diagnosticLevels has the codes of [opencode.Diagnostic]. Whatever OpenCode drops is an error.
var diagnosticLevels = map[string]Level{
	"dropped":        Harmful,
	"unseen":         Doubtful,
	"empty-value":    Doubtful,
	"unknown-action": Doubtful,
	"absolute-path":  Doubtful,
	"policy-form":    Doubtful,
	"policy-home":    Doubtful,
	"browser-rule":   Doubtful,
	"default-agent":  Doubtful,
	"revived-agent":  Doubtful,
	"name-case":      Doubtful,
	"merged-tool":    Doubtful,
	"repeated-key":   Harmless,
	"retired-action": Harmless,
	"literal-tilde":  Harmless,
	"plugin":         Harmless,
}

// diagnostics reports what Load found.
func (in *inspection) diagnostics() {
	at := map[opencode.Origin]opencode.Rule{}
	for _, r := range in.written {
		at[r.Origin] = r
	}
	internal := map[string]bool{}
	for _, agent := range in.Project.Agents() {
		internal[agent.ID] = agent.Internal
	}
	for _, d := range in.Project.Diagnostics() {
		if internal[d.Agent] || in.spend(1) != nil {
			continue
		}
		m := mistake{
			Code: d.Code, Level: cmp.Or(diagnosticLevels[d.Code], Doubtful), At: d.Origin, agent: d.Agent,
			Key:     []string{d.Agent, d.Meant.Action, d.Meant.Resource, d.Respelling.Text, d.Lost},
			group:   strings.Join([]string{d.Origin.File, d.Lost, d.Remedy}, "\x00"),
			Message: fmt.Sprintf("%s, so %s; %s", d.Cause, d.Lost, d.Remedy),
		}
		if d.Severity == opencode.Dropped {
			m.Level = Harmful
		}
		if d.Respelling.Text != "" {
			m.group = fmt.Sprint(in.isOutside(d.Origin), d.Cause) // one habit, in however many files
			m.intents = [][]opencode.Amendment{{{Op: opencode.Respell, At: d.Respelling.At, Text: d.Respelling.Text}}}
			if d.Respelling.Text == rulespool.Ask.String() && d.Meant.Action != "" {
				revived := opencode.Rule{Rule: d.Meant, Agent: d.Agent}
				revived.Effect = rulespool.Ask
				if denies := in.keptDenied(revived, []rulespool.Rule{revived.Rule}); denies != nil {
					m.intents = append(m.intents, slices.Concat(m.intents[0], denies))
				}
			}
		}
		switch r := at[d.Origin]; m.Code {
		case "retired-action":
			in.strays[d.Origin], m.group = true, ""
		case "unknown-action", "absolute-path", "policy-form", "policy-home":
			in.strays[d.Origin] = true
			in.describeMeant(&m, r, d.Meant)
		}
		in.found = append(in.found, m)
	}
}

// describeMeant completes the mistake of a rule that never applies. If other rules
// already do what was meant, as in a file for two versions of OpenCode, it is only a note.
func (in *inspection) describeMeant(m *mistake, r opencode.Rule, meant rulespool.Rule) {
	if meant.Effect == 0 || r.Effect == 0 {
		return
	}
	wanted := miss{mended: []rulespool.Rule{meant}, staysInside: m.Code == "absolute-path"}
	if m.Code == "policy-home" { // the home folder differs from one machine to the next
		wanted.mended[0].Resource = "*" + strings.TrimPrefix(meant.Resource, in.Host.Home)
		wanted.probes = []probe{probeOf(meant)}
		wanted.onlyProse = meant.Effect != rulespool.Deny
	}
	if !in.judge(m, r, in.keptInside(r, wanted)) {
		m.Level = Harmless
	}
}
