package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func Example() {
	run(context.Background(), nil, os.Stdout, os.Stderr)
	// Output:
	// FAIL: findings to review: 4
	//
	// Newly allowed, or no longer denied:
	// - shell "git push x" goes from deny to allow
	//     was: shell "git push *" deny (opencode.json:5:5)
	//     now: shell "git *" allow (opencode.json:5:5)
	//     for: every agent
	//
	// Claims that fail:
	// - never shell git push *
	//     shell "git push x" is allowed by shell "git *" allow (opencode.json:5:5)
	//     for: every agent
	//
	// Denies that never win:
	// - shell "git push *" deny (opencode.json:4:5) never wins
	//     shell "git push x" goes to shell "git *" allow (opencode.json:5:5)
	//     for: every agent
	//
	// Dropped by OpenCode:
	// - opencode.json:10:74: dropped: the effect is "Deny", so OpenCode drops this entry for agent "plan", with all its rules; write "deny"
	//
	// This assumes no session rules or saved approvals, and no configuration outside the checkouts.
}

// rules returns the JSON for rules such as "deny shell git push *".
func rules(lines ...string) string {
	var list []map[string]string
	for _, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		list = append(list, map[string]string{"effect": parts[0], "action": parts[1], "resource": parts[2]})
	}
	data, _ := json.Marshal(list)
	return string(data)
}

func permissions(lines ...string) string { return `{"permissions": ` + rules(lines...) + `}` }

func withPolicies(config string, lines ...string) string {
	return `{"policies": ` + rules(lines...) + `, ` + config[1:]
}

// checkout returns a folder with the given opencode.json, or with none for "".
func checkout(t *testing.T, config string) string {
	dir := t.TempDir()
	if config != "" {
		if err := os.WriteFile(filepath.Join(dir, "opencode.json"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestGate(t *testing.T) {
	const push = "-never=shell git push *"
	open, noPush := permissions("allow shell *"), permissions("deny shell git push *")
	byPolicy := withPolicies(open, "deny tool.use shell:git *", "allow tool.use shell:git status *")
	shared := withPolicies(permissions("deny shell git push"), "deny tool.use shell:git push ?*", "deny tool.use shell:git push ")
	letters := strings.Repeat("*a", 48)
	explosive := permissions("deny shell "+letters+"*", "deny shell *a"+strings.Repeat("?", 24)+"b", "deny shell *a*a", "deny shell "+letters+"*?")

	for _, tt := range []struct {
		why, before, after, flag string
		status                   int
		want                     string
	}{
		{"nothing changes", noPush, noPush, push, exitPass, "assumes no session rules or saved approvals"},
		{"stricter", open, noPush, push, exitPass, "PASS"},
		{"first configuration", "", noPush, "", exitPass, "The first checkout has no configuration"},
		{"no configuration", noPush, "", "", exitError, "found no OpenCode configuration"},
		{"deny becomes ask", noPush, permissions("ask shell git push *"), "", exitFindings, "from deny to ask"},
		{"claim fails with no change", open, open, push, exitFindings, "never shell git push *\n"},
		{"claim on an action", open, open, "-never=webfetch", exitFindings, `webfetch "x" is allowed by * "*" allow (built in)`},
		{"claim on a V1 name", open, open, "-never=bash git push *", exitError, "no tool asks under"},
		{"claim without an action", open, open, "-never=git push *", exitError, "no tool asks under"},
		{"built-in deny newly undone", `{}`, permissions("ask * *"), "", exitFindings, "Denies that never win"},
		{"built-in deny undone before", permissions("ask * *"), permissions("ask * *"), "", exitPass, "never wins, as before"},
		{"claim in quotes", noPush, noPush, `-never=shell "git push *"`, exitError, "without quotes"},
		{"claim held by a policy", byPolicy, byPolicy, push, exitPass, "PASS"},
		{"claim held by rules and policies", shared, shared, push, exitPass, "PASS"},
		{"hole in a policy", byPolicy, byPolicy, "-never=shell git status *", exitFindings, "Claims that fail"},
		{"policy denies the example alone", byPolicy, byPolicy, "-never=shell git *", exitFindings, "a policy denies this example"},
		{"policy removed", byPolicy, open, "", exitFindings, "for: (policies)"},
		{"dead policy", open, withPolicies(open, "deny tool.use shell:rm *", "allow tool.use shell:*"), "", exitFindings, "Denies that never win"},
		{"harmless repeat", noPush, permissions("deny shell git push *", "deny shell git *"), "", exitPass, "later rules deny all"},
		{"new agent", `{}`, `{"agents": {"ops": {}}}`, "", exitFindings, "(the agent did not exist)"},
		{"new agent that may do nothing", `{}`, `{"agents": {"ops": ` + permissions("deny * *") + `}}`, "", exitPass, "PASS"},
		{"agent removed", `{"agents": {"ops": {}}}`, `{}`, "", exitPass, "Agent ops is gone"},
		{"default agent changes", `{"default_agent": "plan"}`, `{}`, "", exitFindings, "for: (default agent)"},
		{"file dropped", `{}`, `{"permissions": [`, "", exitFindings, "Dropped by OpenCode"},
		{"new plugin", `{}`, `{"plugins": ["p"]}`, "", exitFindings, "cannot be checked"},
		{"old plugin", `{"plugins": ["p"]}`, `{"plugins": ["p"]}`, "", exitPass, "a plugin is code"},
		{"out of budget", explosive, explosive, "", exitError, "work budget"},
		{"markup", permissions("deny shell a|`b`<i>%d\x1b[2J"), `{}`, "-markdown", exitFindings, "- `` shell \"a|`b`<i>%d\\x1b[2J\" `` goes from"},
		{"agent's name", `{}`, `{"agents": {"a\n<b>": {}}}`, "-markdown", exitFindings, "for: `\"a\\n<b>\"`"},
	} {
		args := []string{checkout(t, tt.before), checkout(t, tt.after)}
		if tt.flag != "" {
			args = append([]string{tt.flag}, args...)
		}
		var out strings.Builder
		if status := run(t.Context(), args, &out, &out); status != tt.status || !strings.Contains(out.String(), tt.want) {
			t.Errorf("%s: status %d, want %d and %q in:\n%s", tt.why, status, tt.status, tt.want, &out)
		}
	}
}

func TestBadUsageIsNeverAPass(t *testing.T) {
	dir := checkout(t, `{}`)
	for _, args := range [][]string{
		{dir}, {dir, dir, dir}, {dir, dir, "-markdown"}, {"-never=shell"}, {"-never=", dir, dir},
		{"", dir}, {dir, ""}, {filepath.Join(dir, "missing"), dir}, {"-dir=missing", dir, dir}, {"-dir=..", dir, dir},
	} {
		var out strings.Builder
		if status := run(t.Context(), args, &out, &out); status != exitError {
			t.Errorf("gate %q: status %d, want %d:\n%s", args, status, exitError, &out)
		}
	}
}
