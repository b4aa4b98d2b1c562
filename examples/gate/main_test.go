package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSampleFails(t *testing.T) {
	var out strings.Builder
	status := run(t.Context(), nil, &out, io.Discard)
	for _, code := range []string{"[loosened]", "[claim-fails]", "[dead-deny]", "[dropped]"} {
		if status != exitFindings || !strings.Contains(out.String(), code) {
			t.Errorf("status %d, want %d and %s in:\n%s", status, exitFindings, code, &out)
		}
	}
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

	for _, tt := range []struct {
		why, before, after, flag string
		status                   int
		want                     string
	}{
		{"nothing changes", noPush, noPush, push, exitPass, "no saved approvals"},
		{"stricter", open, noPush, push, exitPass, "No findings"},
		{"first configuration", "", noPush, "", exitPass, "No findings"},
		{"no configuration", noPush, "", "", exitError, "found no OpenCode configuration"},
		{"deny becomes ask", noPush, permissions("ask shell git push *"), "", exitFindings, "from deny to ask"},
		{"claim fails with no change", open, open, push, exitFindings, "[claim-fails]"},
		{"claim on an action", open, open, "-never=webfetch", exitFindings, "[claim-fails]"},
		{"claim on a V1 name", open, open, "-never=bash git push *", exitError, "no tool"},
		{"claim without an action", open, open, "-never=git push *", exitError, "no tool"},
		{"claim in quotes", noPush, noPush, `-never=shell "git push *"`, exitError, "without quotes"},
		{"claim held by a policy", byPolicy, byPolicy, push, exitPass, "No findings"},
		{"hole in a policy", byPolicy, byPolicy, "-never=shell git status *", exitFindings, "[claim-fails]"},
		{"new agent", `{}`, `{"agents": {"ops": {}}}`, "", exitPass, "No findings"},
		{"markup", permissions("deny shell echo '<i>'"), `{}`, "-markdown", exitFindings, "### "},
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
