package opencode

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
)

// AsV1 returns p with the agents of an export and no policies. Their rules are
// restated so that a request of 2.2.5 gets the effect that version 1 gave its own.
// The Line of such a rule's origin is its number in the exported list, from 1.
//
// OpenCode works in directory, in a project whose top is root. Version 1 names
// files relative to base: the git root, or "/" where there is no repository.
// All three are absolute, with forward slashes.
func (p *Project) AsV1(e *V1Export, directory, root, base string) *Project {
	zones := v1Zones(directory, root, base)
	var agents []*agent
	for _, old := range e.Agents {
		a := &agent{Agent: Agent{ID: old.Name, Mode: old.Mode}}
		a.rules = func() []Rule { return inV2Terms(old.Rules, zones, p.loaded.Platform) }
		agents = append(agents, a)
	}
	for _, a := range p.agents {
		if e.Partial && !e.has(a.ID) { // it is there to be started
			agents = append(agents, &agent{Agent: a.Agent, rules: a.rules})
		}
	}
	old := *p
	old.setAgents(agents)
	old.policies, old.absentTools = policySet{layer: rulespool.EmptyLayer()}, nil
	old.skills = sync.OnceValues(func() ([]Skill, error) {
		skills, err := p.Skills()
		return slices.DeleteFunc(skills, func(s Skill) bool { return s.Origin.File == "" }), err // those are built into 2.2.5
	})
	return &old
}

// A zone is the files below one folder, by the way that their resources start in each version.
type zone struct{ v1, v2 string }

// v1Zones returns zones for all files. Where two start alike in 2.2.5, the later one holds.
func v1Zones(directory, root, base string) []zone {
	var zones []zone
	for at, up := directory, ""; ; at, up = path.Dir(at), up+"../" {
		zones = append(zones, zone{relativePrefix(base, at), up})
		if len(at) <= len(root) {
			break
		}
	}
	for i, c := range root {
		if c == '/' {
			zones = append(zones, zone{relativePrefix(base, root[:i]), root[:i+1]})
		}
	}
	return zones
}

// relativePrefix returns the way from one folder to another: nothing, or a path that ends in a slash.
func relativePrefix(from, to string) string {
	from, to = strings.TrimSuffix(from, "/")+"/", strings.TrimSuffix(to, "/")+"/"
	up := ""
	for !strings.HasPrefix(to, from) {
		from, _ = path.Split(strings.TrimSuffix(from, "/"))
		up += "../"
	}
	return up + to[len(from):]
}

// inV2Terms returns a list of version 1 in the terms of 2.2.5. The rules stay for the
// actions that are the same in both, and a whole new list follows for each other one.
func inV2Terms(list []rulespool.Rule, zones []zone, platform rulespool.Platform) []Rule {
	numbered := make([]Rule, len(list))
	for i, r := range list {
		numbered[i] = Rule{Rule: r, Origin: Origin{Line: i + 1}}
	}
	unchanged := []zone{{}}
	actions := []struct {
		v1, v2 string
		zones  []zone
	}{
		{"bash", "shell", unchanged},
		{"task", "subagent", unchanged},
		{"read", "read", zones},
		{"edit", "edit", zones},
	}
	all := slices.Clone(numbered)
	for _, a := range actions {
		own := []Rule{{Rule: rulespool.Rule{Resource: "*", Effect: rulespool.Ask}}} // where no rule matches
		for _, r := range numbered {
			if !rulespool.Match(r.Action, a.v1, platform) {
				continue
			}
			if r.Resource == "*" {
				own = own[:0]
			}
			own = append(own, r)
		}
		for _, z := range a.zones {
			for _, r := range own {
				for _, rest := range patternsAfter(r.Resource, z.v1, platform) {
					r.Action, r.Resource = a.v2, z.v2+rest
					all = append(all, r)
				}
			}
		}
	}
	return all
}

// patternsAfter returns patterns that together match s exactly if pattern matches prefix+s, for s not empty.
func patternsAfter(pattern, prefix string, platform rulespool.Platform) []string {
	if prefix == "" {
		return []string{pattern}
	}
	var patterns []string
	head, used := "", 0
	for i, c := range pattern {
		if used > len(prefix) {
			break
		}
		afterStar := strings.HasSuffix(head, "*") // that star has spoken for this place
		if c == '*' && !afterStar {
			head += "*"
		}
		if !afterStar && rulespool.Match(head, prefix, platform) {
			patterns = append(patterns, pattern[i:])
		}
		if c != '*' {
			head, used = head+string(c), used+1
		}
	}
	return patterns
}
