package opencode_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/rulespool/rulespool/internal/testkit"
)

// TestLiveWindows compares Load with the Windows build of OpenCode, where case and slashes matter.
func TestLiveWindows(t *testing.T) {
	r := startRival(t, files{".Config/OpenCode/OPENCODE.json": askFor("global"), "word": "deny"})
	const agent, skill = "---\nmode: subagent\n---\nWork.\n", "---\ndescription: Any\n---\nSteps.\n"
	for i, f := range []files{
		{"OpenCode.JSON": askFor("top"), "sub/.OpenCode/opencode.JSONC": askFor("sub")},
		{
			".opencode/Agents/team/a.md": agent, ".opencode/Agents/teamA.MD": agent,
			".opencode/agent/z.Md": agent, ".opencode/MODE/m.MD": agent,
		},
		{"opencode.json": `{"permission": {"read": {
			"~/a/../b/": "ask", "$HOME\\*": "ask", "{env:HOME}/x": "ask",
			"{env:userprofile}/y": "{file:~/WORD}", "z": "{file:..\\word}"}}}`},
		{
			".Claude/Skills/Upper/SKILL.md": skill, ".opencode/SKILLS/lower/skill.md": skill, ".opencode/SKILLS/loose.MD": skill,
			".opencode/skill/flat.md": skill, ".opencode/skill/Node_Modules/a/SKILL.md": skill,
		},
	} {
		p := r.compare(t, fmt.Sprint("project", i), f)
		var want, got []string
		for _, s := range testkit.Call[[]struct{ ID string }](r.Server, http.MethodGet, testkit.In(p.Host().Directory, "/api/skill"), "") {
			want = append(want, s.ID)
		}
		for _, s := range must(p.Skills()) {
			got = append(got, s.ID)
		}
		if slices.Sort(want); !slices.Equal(want, got) {
			t.Errorf("project %d: the server has the skills %q, and Load %q", i, want, got)
		}
	}
}
