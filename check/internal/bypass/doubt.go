package bypass

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// A doubt is something that might break a claim, and that was not shown to.
type doubt struct {
	agent, name string
	rule        opencode.Rule  // if it is one
	does        string         // what that rule does
	remark      report.Related // if it is no rule
}

func (t *trial) doubtRule(a *project.Agent, r opencode.Rule, does string) {
	t.doubts = append(t.doubts, doubt{agent: a.Top, name: text.Brief(r.Resource), rule: r, does: does})
}

// doubt records the allows and the servers that nothing vouches for.
func (t *trial) doubt(a *project.Agent) {
	if len(t.routed) == 0 {
		return
	}
	for _, rule := range shellRules(a, t.claim.AtLeast) {
		allow := Allow(t.Project, rule.Resource)
		wins := a.Winner("shell", search.AnyOf(rule.Resource)) == rule || a.Winner("shell", allow.Example) == rule
		if !wins {
			continue
		}
		if why := t.whyDoubted(a, allow); why != "" {
			t.doubtRule(a, rule, why)
		}
	}
	for _, server := range openServers(a, t.whole) {
		remark := report.Related{Position: t.Position(server.Origin), Message: "the configuration does not say what this server's tools do"}
		t.doubts = append(t.doubts, doubt{agent: a.Top, name: "the MCP server " + text.Word(server.Name), remark: remark})
	}
}

// whyDoubted says how an allow might break the claim, or returns "".
func (t *trial) whyDoubted(a *project.Agent, allow *program.Allow) string {
	switch {
	case allow.ProjectCode && t.whole.Danger == 0: // a danger leaves that out, as no rule closes it
		return "runs the project's own code"
	case !allow.Known && !allow.ProjectCode:
		return "lets through what is not in the table of programs"
	}
	table := tableOf(t.Project)
	for _, d := range []program.Danger{program.AnyCommand, program.OwnRules} {
		// A report that a redirection sends onto the rules is assumed not to happen.
		powers := list.Filter(table.dangers(allow, d), func(p program.Power) bool { return p.By != program.ByRedirection })
		if found := open(a, t.whole, byProgram, powers); len(found) > 0 {
			return "lets the agent " + d.Phrase() + ", as with " + text.Brief(found[0].Witness.Call().Subject())
		}
	}
	row, _ := table.Lookup(allow.Name)
	effects := table.Read(allow.Example)
	for _, r := range t.routed {
		isOpenEnded := strings.Contains(allow.Pattern, "*")
		switch r.Action {
		case "shell":
			isSameProgram := r.target != nil && r.target.Name != "" && allow.MaySpell(r.target)
			namesNoProgram := r.target != nil && r.target.Name == "" && row.Use != program.Looks
			if isOpenEnded && (isSameProgram || namesNoProgram) || r.target != nil && slices.ContainsFunc(effects.Runs, r.target.Covers) {
				return "lets the same program through, with other arguments"
			}
		case "read":
			if allow.Can(program.Read) || len(effects.Reads) > 0 {
				return "reads files, which a glob or a folder can stand for"
			}
		case "webfetch":
			if allow.Can(program.Fetch) || len(effects.Fetches) > 0 || effects.Dangers&(program.Network|program.Publish|program.Install) != 0 {
				return "uses the network"
			}
		}
	}
	return ""
}

func (t *trial) describeDoubts(f *report.Finding, key string) {
	var names, agents []string
	seen := map[string]bool{}
	for _, d := range t.doubts {
		agents, f.Parts = append(agents, d.agent), append(f.Parts, partOf(t.Project, key, d.rule, d.name))
		if seen[d.name] {
			continue
		}
		seen[d.name], names = true, append(names, d.name)
		switch {
		case len(f.Related) == mostRelated:
		case d.does == "":
			f.Related = append(f.Related, d.remark)
		default:
			f.Related = append(f.Related, t.About(d.rule, d.does))
		}
	}
	f.Agents, f.Position = list.SortedOnce(agents), cmp.Or(f.Position, f.Related[0].Position)
	f.Message = "holds against the known routes, but nothing vouches for " + text.Few(names) + "; if that is not trusted, allow less"
}
