package opencode

import (
	"fmt"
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
//
// Once the restated rules pass the limits of [Load], [Project.Snapshot] and
// [Project.Rules] give [rulespool.ErrLimit] for each further agent.
func (p *Project) AsV1(e *V1Export, directory, root, base string) *Project {
	t := translator{zones: v1Zones(directory, root, base), platform: p.loaded.Platform}
	var agents []*agent
	for _, old := range e.Agents {
		a := &agent{Agent: Agent{ID: old.Name, Mode: old.Mode}}
		rules, err := t.inV2Terms(old.Rules)
		a.rules, a.err = func() []Rule { return slices.Clone(rules) }, err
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
		if len(at) <= len(root) || at == path.Dir(at) {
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

// A translator restates the lists of one export. A rule for files becomes several in each zone.
type translator struct {
	zones       []zone
	platform    rulespool.Platform
	made, bytes int
}

var errTooMuchV1 = fmt.Errorf("opencode: in the terms of 2.2.5, the rules of version 1 are %w of %d, or of %d MiB",
	rulespool.ErrLimit, maxMade, maxTextMiB)

// spend counts rules and their text, and reports whether they are within the limits.
func (t *translator) spend(rules, bytes int) bool {
	t.made += rules
	t.bytes += bytes
	return t.made <= maxMade && t.bytes <= maxTextMiB<<20
}

// inV2Terms returns a list of version 1 in the terms of 2.2.5. The rules stay for the
// actions that are the same in both, and a whole new list follows for each other one.
func (t *translator) inV2Terms(list []rulespool.Rule) ([]Rule, error) {
	if !t.spend(len(list), 0) {
		return nil, errTooMuchV1
	}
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
		{"read", "read", t.zones},
		{"edit", "edit", t.zones},
	}
	all := slices.Clone(numbered)
	for _, a := range actions {
		own := []Rule{{Rule: rulespool.Rule{Resource: "*", Effect: rulespool.Ask}}} // where no rule matches
		for _, r := range numbered {
			if !rulespool.Match(r.Action, a.v1, t.platform) {
				continue
			}
			if r.Resource == "*" {
				own = own[:0]
			}
			own = append(own, r)
		}
		for _, z := range a.zones {
			for _, r := range own {
				patterns := patternsAfter(r.Resource, z.v1, t.platform)
				if !t.spend(max(len(patterns), 1), len(patterns)*(len(z.v2)+len(r.Resource))) {
					return nil, errTooMuchV1
				}
				for _, rest := range patterns {
					r.Action, r.Resource = a.v2, z.v2+rest
					all = append(all, r)
				}
			}
		}
	}
	return all, nil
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
