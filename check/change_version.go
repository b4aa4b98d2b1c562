package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// A profile is the same for two agents of one project if they have the same rules from the same places.
// It is "" for the agents that have only the shared ones.
type profile string

// A version is a project before or after a change, indexed for comparing.
type version struct {
	*target
	acting   []opencode.Agent
	byID     map[string]opencode.Agent
	own      map[string][]opencode.Rule // what the files give, by agent; "" has the top level
	policies []opencode.Rule
	rules    map[ownedRule]bool
	counts   map[[2]string]int // see count
	shared   string            // all but an agent's own rules that decides a call
}

// An ownedRule is a rule, wherever it is written.
type ownedRule struct {
	agent string
	rule  rulespool.Rule
}

func newVersion(t *target) *version {
	v := &version{
		target: t, byID: map[string]opencode.Agent{}, own: map[string][]opencode.Rule{}, policies: t.Project.PolicyRules(),
		rules: map[ownedRule]bool{}, counts: map[[2]string]int{},
	}
	for _, agent := range t.Project.Agents() {
		if !agent.Internal {
			v.acting, v.byID[agent.ID] = append(v.acting, agent), agent
		}
	}
	written := t.Project.Written()
	for _, r := range written {
		v.own[r.Agent] = append(v.own[r.Agent], r)
	}
	for _, r := range slices.Concat(written, v.policies) {
		v.rules[ownedRule{r.Agent, r.Rule}] = true
		v.counts[[2]string{r.Origin.File, ""}]++
		if r.Agent != "" {
			v.counts[[2]string{r.Origin.File, r.Agent}]++
		}
	}
	v.shared = fingerprint(v.own[""]) + fingerprint(v.policies) + strings.Join(slices.Sorted(maps.Keys(t.Project.AbsentTools())), " ")
	return v
}

// count returns how many rules a file gives to one agent, or in all for "".
func (v *version) count(file, agent string) int { return v.counts[[2]string{file, agent}] }

// fingerprint returns a text that is the same for equal lists of rules.
func fingerprint(rules []opencode.Rule) string {
	var b strings.Builder
	for _, r := range rules {
		fmt.Fprintf(&b, "%d:%s%d:%s%d", len(r.Action), r.Action, len(r.Resource), r.Resource, r.Effect)
	}
	return b.String() + ";"
}

func (v *version) profile(agent string) profile {
	if v.byID[agent].Origin.BuiltIn || len(v.own[agent]) > 0 {
		return profile("agent " + agent)
	}
	return ""
}

// fingerprintOwn returns a text that is the same for agents, on either side, whose own rules are equal.
func (v *version) fingerprintOwn(agent string) string {
	if v.byID[agent].Origin.BuiltIn {
		return "built in " + agent + fingerprint(v.own[agent])
	}
	return fingerprint(v.own[agent])
}

// size is about the length of an agent's list.
func (v *version) size(agent string) int {
	const builtIn = 10
	return builtIn + len(v.own[""]) + len(v.own[agent]) + len(v.policies)
}

// sizes is about the length of all the agents' lists together.
func (v *version) sizes() (sum int) {
	for _, agent := range v.acting {
		sum += v.size(agent.ID)
	}
	return sum
}

// defaultAgent returns the agent of a session that names none, or "" if there is none.
func (v *version) defaultAgent() string {
	if len(v.acting) > 0 && v.acting[0].Default {
		return v.acting[0].ID
	}
	return ""
}

// startsNone reports whether an agent is only ever a subagent, at a depth where it can start no other.
func (v *version) startsNone(agent string) bool {
	return v.byID[agent].Mode == "subagent" && v.Project.SubagentDepth() <= 1
}

// place returns the first of some origins that is in a file, or else the last file that is read.
func (v *version) place(origins ...opencode.Origin) Position {
	for _, origin := range origins {
		if origin.File != "" {
			return v.position(origin)
		}
	}
	for _, file := range slices.Backward(v.Project.Sources()) {
		if !strings.HasSuffix(file, ".md") {
			return v.position(opencode.Origin{File: file})
		}
	}
	return Position{}
}

func (v *version) fingerprintSubagents() string {
	var ids []string
	for _, agent := range v.acting {
		if agent.Mode != "primary" {
			ids = append(ids, agent.ID)
		}
	}
	slices.Sort(ids)
	return fmt.Sprintf("%d %q", v.Project.SubagentDepth(), ids)
}

func (v *version) subagentSizes() (sum int) {
	for _, agent := range v.acting {
		if agent.Mode != "primary" {
			sum += v.size(agent.ID)
		}
	}
	return sum
}
