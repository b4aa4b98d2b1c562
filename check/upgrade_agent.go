package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

var nameKey = regexp.MustCompile(`\bname["']?\s*:\s*["']?([^"'\r\n]+)`)

// pairAgents finds each exported agent in 2.2.5, which ignores the key "name" that renames one in version 1.
func (u *upgrade) pairAgents() {
	byName := map[string]opencode.Agent{}
	for _, a := range u.after.Project.Agents() {
		byName[a.ID] = a
	}
	for _, a := range u.after.Project.Agents() {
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

func (u *upgrade) exported(name string) bool {
	return slices.ContainsFunc(u.export.Agents, func(a opencode.V1Agent) bool { return a.Name == name })
}

// nameInV1 returns the value of the first key "name" in an agent's entry, if the export has such an agent.
func (u *upgrade) nameInV1(a opencode.Agent) string {
	content, _ := u.after.Project.Text(a.Origin.File)
	end := len(content)
	if !strings.HasSuffix(a.Origin.File, ".md") {
		end = 0
		for _, other := range u.after.Project.Agents() {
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

type actorPair struct{ old, now search.Actor }

// agentFindings returns the agents that come, go, or change their name or mode.
func (u *upgrade) agentFindings() ([]Finding, error) {
	var changed []agentPair
	hasOld, hasNow := map[string]bool{}, map[string]bool{}
	for _, p := range u.pairs {
		hasOld[p.old.Name], hasNow[p.now.ID] = true, true
		if p.old.Name != p.now.ID || p.old.Mode != p.now.Mode {
			changed = append(changed, p)
		}
	}
	for _, a := range u.after.Project.Agents() {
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
	var parents []actorPair
	for _, p := range u.pairs {
		if p.old.Mode != "subagent" && len(changed) > 0 {
			old, _ := u.before.Actor(p.old.Name) // both agents exist
			now, _ := u.after.Actor(p.now.ID)
			parents = append(parents, actorPair{old, now})
		}
	}
	var findings []Finding
	for _, p := range changed {
		f := u.agentFinding(p)
		if err := u.addStarts(&f, p, parents); err != nil {
			return nil, err
		}
		findings = append(findings, f)
	}
	return findings, nil
}

func (u *upgrade) agentFinding(p agentPair) Finding {
	f := Finding{
		ID: codeUpgradeAgent.id(p.old.Name, p.now.ID), Code: codeUpgradeAgent, Severity: Note,
		Position: u.after.position(p.now.Origin), Agents: []string{cmp.Or(p.now.ID, p.old.Name)},
	}
	old, now := text.Word(p.old.Name), text.Word(p.now.ID)
	switch {
	case p.now.ID == "":
		f.Message = fmt.Sprintf("2.2.5 has no agent %s; \"rulespool check\" says if it drops the entry", old)
	case p.old.Name == "":
		f.Severity, f.Message = Error, fmt.Sprintf("version 1 had no agent %s; disable it if it is not wanted", now)
	case p.old.Name != p.now.ID:
		f.Agents = append(f.Agents, p.old.Name)
		f.Message = fmt.Sprintf(`agent %s becomes %s, as 2.2.5 ignores the key "name"; name its file or entry %s`, old, now, old)
	default:
		const form = `the mode of %s goes from %s to %s; write "mode": %[2]q in its entry`
		f.Message = fmt.Sprintf(form, now, p.old.Mode, p.now.Mode)
		if p.old.Mode != "all" {
			f.Severity = Error // it can be used in a new way
		}
	}
	return f
}

// addStarts adds to the finding of an agent those whose call to start it changes, and the loosest such call.
func (u *upgrade) addStarts(f *Finding, child agentPair, parents []actorPair) error {
	var clause string
	loosest := int(rulespool.Deny)
	for _, p := range parents {
		if err := u.after.Budget.Spend(search.StepsPerCall); err != nil {
			return err
		}
		before, after := starts(p.old, child.old.Name, child.old.Mode), starts(p.now, child.now.ID, child.now.Mode)
		if before == after {
			continue
		}
		f.Agents = append(f.Agents, p.now.Agent)
		if step := int(after) - int(before); step < loosest {
			call := search.PlainCall("subagent", cmp.Or(child.now.ID, child.old.Name))
			loosest, f.Witness = step, nil
			if w, err := p.now.Confirm(call); err == nil { // otherwise OpenCode fails the call, which shows nothing
				f.Witness = u.after.witness(w)
			}
			clause = fmt.Sprintf("starting %s goes from %v to %v: ", text.Word(call.Subject()), before, after)
		}
	}
	if loosest < 0 {
		f.Severity = Error
	}
	f.Agents, f.Message = sortedOnce(f.Agents), clause+f.Message
	return nil
}

// starts returns the effect of an actor's call to start an agent. One that cannot be started counts as denied.
func starts(parent search.Actor, child, mode string) rulespool.Effect {
	if child == "" || mode == "primary" {
		return rulespool.Deny
	}
	return parent.Effect(search.PlainCall("subagent", child))
}
