package session_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// The real server makes each call three times: with no session rules, with the task's alone, and with those of Restrict.
func TestLiveRestrict(t *testing.T) {
	home := realTempDir(t)
	rig := testkit.NewRig(t, home)
	server := httpServer(rig)
	server.Host = func(directory string) (opencode.Host, error) { return rigHost(t, rig, home, directory), nil }
	rng := rand.New(rand.NewPCG(*liveSeed, 1))
	all := rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Allow}
	compared := 0
	for i := range *liveProjects {
		directory := fmt.Sprintf("%s/project%d", home, i)
		config, task := generateConfig(rng, rig.MCP), generateRules(rng, 8)
		if i == 0 { // a deny that brings back withheld tools
			config = `{"permission": {"*": "deny", "read": "allow", "bash": {"git *": "allow"}, "task": "allow"}}`
			task = rulesOf("* *.pem deny", "shell * origin ask").Rules()
		}
		writeFiles(t, directory, map[string]string{"opencode.json": config, "README.md": "a\n", "src/a.go": "a\n", "../notes/a.txt": "a\n",
			"team/lint/SKILL.md": "---\ndescription: Lints\n---\nSteps.\n"})
		rig.AwaitServers(directory)
		before, err := server.New(t.Context(), directory, "")
		must(t, err)
		after, err := before.Restrict(t.Context(), rulespool.NewLayer(task...))
		must(t, err)

		for range 12 {
			call, via := generateCall(t, rng, rig.Page), pick(rng, nil, nil, []string{"general"}, []string{"explore"}, []string{"aide"})
			if i == 0 && rng.IntN(3) == 0 {
				call = toolcall.Call{Tool: "opencode_session_move", Input: []byte(`{"directory": "."}`)}
			}
			try := func(rules []rulespool.Rule) rulespool.Effect {
				return rig.Try(testkit.Turn{Directory: directory, Rules: rules, Via: via, Calls: []testkit.ToolCall{testkit.ToolCall(call)}}).Effect()
			}
			got := try(after.Snapshot().Session.Rules())
			if got == 0 { // the call fails, or the subagent does not start
				continue
			}
			was, says := try(nil), try(slices.Concat([]rulespool.Rule{all}, task))
			want := max(was, says)
			mayBeStricter := via != nil || call.Tool == "subagent"
			if got < want || got > want && !mayBeStricter && was != 0 && says != 0 {
				t.Errorf("%v via %v gets %v, want the stricter of %v and %v; the task %v gives %v\n%s",
					call, via, got, was, says, task, after.Snapshot().Session, config)
			}
			compared++
		}
	}
	t.Logf("compared %d calls", compared)
	if compared < 4**liveProjects {
		t.Errorf("only %d calls could be compared", compared)
	}
}
