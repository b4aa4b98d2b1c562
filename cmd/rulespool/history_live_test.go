package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/testkit"
)

func TestLiveHistory(t *testing.T) {
	home := t.TempDir()
	rig := testkit.NewRig(t, home)
	project := filepath.Join(home, "project")
	writeFiles(t, home, map[string]string{
		"project/opencode.json": fmt.Sprintf(`{"mcp": {"hub": {"type": "remote", "url": %q}}, "permission": {
			"external_directory": "ask", "webfetch": "ask", "hub_create_*": "ask", "edit": {"*.md": "ask"},
			"bash": {"*": "ask", "git status *": "allow", "git push *": "deny"}}}`, rig.MCP),
		"project/a.md": "old\n", "project/b.md": "old\n", "project/.env": "", "project/src/a.go": "", "notes/n.txt": "",
	})
	useRig(t, rig, home)
	if out, err := exec.CommandContext(t.Context(), "git", "-C", project, "init").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	call := func(tool, input string) testkit.ToolCall { return testkit.ToolCall{Tool: tool, Input: []byte(input)} }
	patch := func(lines string) testkit.ToolCall {
		return call("patch", `{"patchText": "*** Begin Patch\n`+lines+`\n*** End Patch"}`)
	}
	allowMake := rulespool.Rule{Action: "shell", Resource: "make *", Effect: rulespool.Allow}
	turns := []testkit.Turn{
		{Calls: []testkit.ToolCall{
			call("shell", `{"command": "git status"}`),
			call("shell", `{"command": "git status && npm test"}`),
			call("shell", `{"command": "ls && git push"}`),
			call("read", `{"path": ".env"}`),
			call("read", `{"path": "../notes/n.txt"}`),
			call("edit", `{"path": "a.md", "oldString": "old", "newString": "new"}`),
			call("edit", `{"path": "a.md", "oldString": "absent", "newString": "new"}`),
			call("edit", `{"path": "missing.md", "oldString": "a", "newString": "b"}`),
			call("write", `{"path": "src/b.go", "content": ""}`),
			call("execute", `{"code": "for (const t of ['get_issue', 'create_issue']) await tools.hub[t]({})"}`),
			call("execute", `{"code": "for (const t of ['get_issue']) await tools.hub[t]({})"}`),
			call("execute", `{"code": "const u = '`+rig.Page+`'; await fetch(u)"}`),
			call("execute", `{"code": "await tools.opencode.session_move({directory: 'src'})"}`),
			call("read", `{"path": "../a.md"}`),
			call("read", `{"path": "../../notes/n.txt"}`),
		}},
		{Calls: []testkit.ToolCall{
			patch(`*** Update File: b.md\n@@\n-absent\n+new`),
			patch(`*** Update File: missing.md\n@@\n-a\n+b`),
			patch(`*** Delete File: missing.md`),
			patch(`*** Delete File: b.md`),
		}},
		{Via: []string{"general"}, Rules: []rulespool.Rule{allowMake}, Calls: []testkit.ToolCall{
			call("shell", `{"command": "make"}`),
			call("shell", `{"command": "bash -c make"}`),
		}},
	}
	var want []string
	for _, turn := range turns {
		turn.Directory = project
		id := rig.Begin(turn)
		for _, p := range rig.FinishIn(id, "once", project, filepath.Join(project, "src")) {
			want = append(want, p.SessionID+" "+p.Source.ID)
		}
	}
	if err := os.Remove(filepath.Join(project, "a.md")); err != nil {
		t.Fatal(err)
	}

	history := func() (r check.HistoryReport) {
		var out, errs strings.Builder
		status := run(t.Context(), []string{"history", "-live", "-dir", project, "-format", "json"}, &out, &errs)
		if err := json.Unmarshal([]byte(out.String()), &r); err != nil || status != 0 || errs.Len() > 0 {
			t.Fatalf("status %d, %v: %s", status, err, &errs)
		}
		return r
	}
	r := history()
	var got []string
	for _, g := range r.Groups {
		for _, c := range g.Calls {
			if g.Effect == rulespool.Ask {
				got = append(got, c.Session+" "+c.Call)
			}
		}
	}
	got, want = slices.Compact(slices.Sorted(slices.Values(got))), slices.Compact(slices.Sorted(slices.Values(want)))
	if !slices.Equal(got, want) || r.Prompts != len(want) || r.Sessions != 4 || r.Calls != 22 || r.Denied != 1 {
		t.Errorf("got %+v\nwith the prompts\n%q, want\n%q", r, got, want)
	}

	// The command that a review gives does remove the approval.
	always := testkit.Turn{Directory: project, Calls: []testkit.ToolCall{call("shell", `{"command": "bash -c make"}`)}}
	rig.Finish(project, rig.Begin(always), "always")
	r = history()
	if len(r.Findings) != 1 || r.Findings[0].Code != "approval-gap" {
		t.Fatalf("got %v, want one gap", r.Findings)
	}
	_, command, _ := strings.Cut(r.Findings[0].Message, "run: ")
	if out, err := exec.CommandContext(t.Context(), "sh", "-c", command).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, out)
	}
	if left := history().Findings; len(left) > 0 {
		t.Errorf("%s leaves %v", command, left)
	}
}
