package change

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

var nameKey = regexp.MustCompile(`\bname["']?\s*:\s*["']?([^"'\r\n]+)`)

// pairAgents finds each exported agent in 2.2.5, which ignores the key "name" that renames one in version 1.
func (u *Upgrade) pairAgents() {
	byName := map[string]opencode.Agent{}
	for _, a := range u.After.Config.Agents() {
		byName[a.ID] = a
	}
	for _, a := range u.After.Config.Agents() {
		if u.exported(a.ID) {
			continue
		}
		if name := u.nameInV1(a); name != "" && byName[name].ID == "" {
			byName[name] = a
		}
	}
	for _, old := range u.export.Agents {
		if now := byName[old.Name]; now.ID != "" && !now.Internal {
			u.pairs = append(u.pairs, agentPair{old, now})
		}
	}
}

func (u *Upgrade) exported(name string) bool {
	return slices.ContainsFunc(u.export.Agents, func(a opencode.V1Agent) bool { return a.Name == name })
}

// nameInV1 returns the value of the first key "name" in an agent's entry, if the export has such an agent.
func (u *Upgrade) nameInV1(a opencode.Agent) string {
	content, _ := u.After.Config.Text(a.Origin.File)
	end := len(content)
	if !strings.HasSuffix(a.Origin.File, ".md") {
		end = 0
		for _, other := range u.After.Config.Agents() {
			if other.Origin.File == a.Origin.File && other.Origin.Line > a.Origin.Line && (end == 0 || other.Origin.Line < end) {
				end = other.Origin.Line
			}
		}
	}
	number := 0
	for line := range strings.Lines(content) {
		number++
		if number == end {
			break
		}
		if number < a.Origin.Line {
			continue
		}
		if m := nameKey.FindStringSubmatch(line); m != nil && u.exported(strings.TrimSpace(m[1])) {
			return strings.TrimSpace(m[1])
		}
	}
	return ""
}

// agentFindings returns the agents that come, go, or change their name or mode.
func (u *Upgrade) agentFindings() []report.Finding {
	var changed []agentPair
	hasOld, hasNow := map[string]bool{}, map[string]bool{}
	for _, p := range u.pairs {
		hasOld[p.old.Name], hasNow[p.now.ID] = true, true
		if p.old.Name != p.now.ID || p.old.Mode != p.now.Mode {
			changed = append(changed, p)
		}
	}
	for _, a := range u.After.Config.Agents() {
		if a.Internal {
			hasOld[a.ID] = true
		} else if !hasNow[a.ID] && !u.export.Partial {
			changed = append(changed, agentPair{now: a})
		}
	}
	for _, a := range u.export.Agents {
		if !hasOld[a.Name] {
			changed = append(changed, agentPair{old: a})
		}
	}
	var findings []report.Finding
	for _, p := range changed {
		f := u.agentFinding(p)
		u.addStarts(&f, p)
		findings = append(findings, f)
	}
	return findings
}

func (u *Upgrade) agentFinding(p agentPair) report.Finding {
	f := report.Finding{
		ID: project.ID(report.UpgradeAgent, p.old.Name, p.now.ID), Code: report.UpgradeAgent, Severity: report.Note,
		Position: u.After.Position(p.now.Origin), Agents: []string{cmp.Or(p.now.ID, p.old.Name)},
	}
	old, now := text.Word(p.old.Name), text.Word(p.now.ID)
	switch {
	case p.now.ID == "":
		f.Message = fmt.Sprintf("2.2.5 has no agent %s; \"rulespool check\" says if it drops the entry", old)
	case p.old.Name == "":
		f.Severity, f.Message = report.Error, fmt.Sprintf("version 1 had no agent %s; disable it if it is not wanted", now)
	case p.old.Name != p.now.ID:
		f.Agents = append(f.Agents, p.old.Name)
		f.Message = fmt.Sprintf(`agent %s becomes %s, as 2.2.5 ignores the key "name"; name its file or entry %s`, old, now, old)
	default:
		const form = `the mode of %s goes from %s to %s; write "mode": %[2]q in its entry`
		f.Message = fmt.Sprintf(form, now, p.old.Mode, p.now.Mode)
		if p.old.Mode != "all" {
			f.Severity = report.Error // it can be used in a new way
		}
	}
	return f
}

// addStarts adds to the finding of an agent those whose call to start it changes, and the loosest such call.
func (u *Upgrade) addStarts(f *report.Finding, child agentPair) {
	var clause string
	loosest := int(rulespool.Deny)
	for _, p := range u.pairs {
		if p.old.Mode == "subagent" {
			continue
		}
		parent := u.After.Agent(p.now.ID)
		before, after := starts(u.before.Agent(p.old.Name), child.old.Name, child.old.Mode), starts(parent, child.now.ID, child.now.Mode)
		if before == after {
			continue
		}
		f.Agents = append(f.Agents, parent.ID)
		if step := int(after) - int(before); step < loosest {
			call := search.PlainCall("subagent", cmp.Or(child.now.ID, child.old.Name))
			loosest, f.Witness = step, parent.Confirm(call)
			clause = fmt.Sprintf("starting %s goes from %v to %v: ", text.Word(call.Subject()), before, after)
		}
	}
	if loosest < 0 {
		f.Severity = report.Error
	}
	f.Agents, f.Message = list.SortedOnce(f.Agents), clause+f.Message
}

// starts returns the effect of an agent's call to start an agent. One that cannot be started counts as denied.
func starts(parent *project.Agent, child, mode string) rulespool.Effect {
	if child == "" || mode == "primary" {
		return rulespool.Deny
	}
	return parent.Effect(search.PlainCall("subagent", child))
}
