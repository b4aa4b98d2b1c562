package conformance_test

import (
	"encoding/json"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/port"
)

// Each wrong implementation of requests, load and call is RuleSpool, with a
// question that it misreads or an answer that it spoils.

func misreading(change func(*conformance.Question)) conformance.Implementation {
	return conformance.Implementation{
		Requests: func(q conformance.Question) ([]conformance.Request, error) { change(&q); return port.Requests(q) },
		Load:     func(q conformance.Question) ([]conformance.Agent, error) { change(&q); return port.Load(q) },
		Call:     func(q conformance.Question) (rulespool.Effect, error) { change(&q); return port.Call(q) },
	}
}

func ignoringFiles(expr string) conformance.Implementation {
	re := regexp.MustCompile(expr)
	return misreading(func(q *conformance.Question) {
		maps.DeleteFunc(q.Files, func(name, _ string) bool { return re.MatchString(name) })
	})
}

func misreadingFiles(f tidy) conformance.Implementation {
	return misreading(func(q *conformance.Question) {
		for name, content := range q.Files {
			q.Files[name] = f(content)
		}
	})
}

func eachRequest(change func(*conformance.Request)) conformance.Implementation {
	return conformance.Implementation{Requests: func(q conformance.Question) ([]conformance.Request, error) {
		requests, err := port.Requests(q)
		for i := range requests {
			change(&requests[i])
		}
		return requests, err
	}}
}

func eachResource(f tidy) conformance.Implementation {
	return eachRequest(func(r *conformance.Request) {
		for i := range r.Resources {
			r.Resources[i] = f(r.Resources[i])
		}
	})
}

func eachList(change func([]rulespool.Rule) []rulespool.Rule) conformance.Implementation {
	return conformance.Implementation{Load: func(q conformance.Question) ([]conformance.Agent, error) {
		agents, err := port.Load(q)
		for i := range agents {
			agents[i].Rules = change(agents[i].Rules)
		}
		return agents, err
	}}
}

// sortKeys reads JSON into a map, as a port in Go might.
func sortKeys(content string) string {
	var v any
	if json.Unmarshal([]byte(content), &v) != nil {
		return content
	}
	return string(must(json.Marshal(v)))
}

var wrongFlows = []struct {
	mistake, caughtBy string
	impl              conformance.Implementation
}{
	{"every shell is bash", "requests/dialects/zsh-repeat", misreading(func(q *conformance.Question) { q.Shell = "bash" })},
	{"zsh is sh", "requests/dialects/zsh-arithmetic", misreading(func(q *conformance.Question) { q.Shell = strings.TrimPrefix(q.Shell, "z") })},
	{"the directory is the whole project", "requests/paths/above-subfolder", misreading(func(q *conformance.Question) { q.Repositories = nil })},
	{"the disk is not read", "requests/paths/outside-folder", ignoringFiles("")},
	{"repeated commands are merged", "requests/shell-lists/repeated-command", eachRequest(func(r *conformance.Request) { r.Resources = slices.Compact(r.Resources) })},
	{"resources are sorted", "requests/shell-substitutions/nested", eachRequest(func(r *conformance.Request) { slices.Sort(r.Resources) })},
	{"always saves the resource", "requests/shell-save/two-words", eachRequest(func(r *conformance.Request) { r.Save = r.Resources })},
	{"words are joined anew", "requests/shell-words/inner-spaces", eachResource(replace(` +`, " "))},
	{"assignments are dropped", "requests/shell-words/assignment-prefix", eachResource(replace(`^\w+=\w+ `, ""))},
	{"redirections are dropped", "requests/shell-redirections/to-file", eachResource(replace(` > \S+`, ""))},
	{"wrappers are opened", "requests/shell-words/sudo", eachResource(replace(`^sudo `, ""))},
	{"a drive is put in capitals", "requests/windows-paths/outside-keeps-case", eachResource(replace(`^d:`, "D:"))},
	{"a URL is cleaned", "requests/tools/webfetch", eachResource(path.Clean)},
	{"what is refused raises nothing", "requests/shell-refused/open-quote", conformance.Implementation{
		Requests: func(q conformance.Question) ([]conformance.Request, error) {
			requests, _ := port.Requests(q)
			return requests, nil
		},
	}},

	{"keys are sorted", "load/v1/permission-map", misreadingFiles(sortKeys)},
	{"the global folder is not read", "load/sources/global-then-project", ignoringFiles(`/\.config/`)},
	{"the system folder is not read", "load/sources/all-sources", ignoringFiles(`^/etc/`)},
	{"the walk stops at home", "load/sources/walk-passes-git-root-and-home", ignoringFiles(`^/home/opencode`)},
	{"markdown is not read", "load/markdown/v1-frontmatter", ignoringFiles(`\.md$`)},
	{"the environment is not read", "load/substitution/env", misreading(func(q *conformance.Question) { q.Env = nil })},
	{"V2's bash is renamed", "load/v1/action-renames", misreadingFiles(replace(`"action": "bash"`, `"action": "shell"`))},
	{"repeated rules are merged", "load/sources/json-then-jsonc", eachList(func(rules []rulespool.Rule) (once []rulespool.Rule) {
		for _, r := range rules {
			if !slices.Contains(once, r) {
				once = append(once, r)
			}
		}
		return once
	})},
	{"the closing denies are missing", "load/built-in/no-config", eachList(func(rules []rulespool.Rule) []rulespool.Rule {
		return slices.DeleteFunc(rules, func(r rulespool.Rule) bool { return r.Action == "browser" })
	})},
	{"build is always the default", "load/agents/default-agent-last-wins", misreadingFiles(replace(`default_agent`, "unread"))},

	{"policies are ignored", "call/policies/denies", misreadingFiles(replace(`"policies"`, `"unread"`))},
	{"plugins are ignored", "call/absent/plugin-off", misreadingFiles(replace(`"plugins"`, `"unread"`))},
	{"the shell setting is ignored", "call/shell-choice/setting", misreadingFiles(replace(`^{"shell"`, `{"unread"`))},
	{"the depth is always 1", "call/subagents/depth-0", misreadingFiles(replace(`subagent_depth`, "unread"))},
	{"a call's approvals are ignored", "call/approvals/lifts-ask", misreading(func(q *conformance.Question) { q.Saved = nil })},
	{"approvals are session rules", "call/approvals/never-lifts-deny", misreading(func(q *conformance.Question) { q.Session = append(q.Session, q.Saved...) })},
	{"a subagent has its parent's rules", "call/subagents/plan-writes-through-general", misreading(func(q *conformance.Question) { q.Via = nil })},
	{"a subagent has no session rules", "call/subagents/session-deny", misreading(func(q *conformance.Question) {
		if q.Via != nil {
			q.Session = nil
		}
	})},
	{"no tool is withheld", "call/withheld/call-with-no-request", misreading(func(q *conformance.Question) {
		q.Session = append(q.Session, rulespool.Rule{Action: "*", Resource: "no such resource", Effect: rulespool.Deny})
	})},
	{"a failure is a deny", "call/rules/refused-command", conformance.Implementation{Call: func(q conformance.Question) (rulespool.Effect, error) {
		if effect, err := port.Call(q); err == nil {
			return effect, nil
		}
		return rulespool.Deny, nil
	}}},
	{"a failure comes with allow", "call/subagents/unknown", conformance.Implementation{Call: func(conformance.Question) (rulespool.Effect, error) {
		return rulespool.Allow, errors.New("failed")
	}}},
}

func TestWrongFlowsFail(t *testing.T) {
	suite := everyCase()
	for _, w := range wrongFlows {
		err := suite.Filter(regexp.MustCompile("^"+w.caughtBy+"$"), nil).Test(w.impl)
		if err == nil || !strings.Contains(err.Error(), "FAIL "+w.caughtBy+":") || strings.Contains(err.Error(), "panic: ") {
			t.Errorf("%s: want a wrong answer to %s, got %v", w.mistake, w.caughtBy, err)
		}
	}
}
