package check_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
)

func TestAuditFindings(t *testing.T) {
	t.Parallel()
	// Edits ask here, so that cd and a redirection go around no deny.
	base := []string{"ask shell *", "ask edit *", "deny grep *", "deny opencode_session_move *"}
	for _, tt := range []struct {
		why         string
		rules, want []string
	}{
		{"no deny, no gap", []string{"allow shell env *"}, nil},
		{
			"one finding for each kind of harm; wrappers first",
			[]string{"allow shell git *", "allow shell env *", "deny shell git push *", "deny shell curl *", "deny read *.env"},
			[]string{"shell-gap env git push origin main", "shell-gap git -C . push origin main", "shell-gap git diff --no-index /dev/null .env"},
		},
		{
			"a shell that allows everything is one finding",
			[]string{"allow shell *", "allow shell env *", "allow shell cat *", "deny shell ssh *", "deny read *.env"},
			[]string{"open-shell CI=1 ssh host.example"},
		},
		{"an exception is no way around", []string{"deny shell git *", "allow shell git status *", "allow shell CI=1 git status *"}, nil},
		{"nor is a narrower place", []string{"deny shell rm -rf /*", "allow shell rm -rf /tmp/*"}, nil},
		{"a subcommand is no operand of another", []string{"allow shell gh pr review *", "deny shell gh pr merge *"}, nil},
		{"an ask is guarded too", []string{"allow shell kubectl *", "ask shell kubectl delete *"}, []string{"shell-gap kubectl -n default delete pod web"}},
		{
			"a redirection is a write", []string{"allow shell ls *", "deny edit *.lock"},
			[]string{"shell-gap ls > notes.lock", "tool-gap cd . > notes.lock"},
		},
		{"a deny that never wins is a mistake, not a gap", []string{"deny shell git push *", "allow shell git *"}, nil},
		{"nor is one that misses its path", []string{"allow grep *", "deny read /home/user/project/keys/*"}, nil},
		{"grep shows what read may not", []string{"allow grep *", "deny read *.pem"}, []string{"tool-gap ."}},
		{
			"outside operands are one gap", []string{"allow shell cat *", "allow shell head *", "deny external_directory *"},
			[]string{"tool-gap cat /srv/notes.txt", "tool-gap cd . > /srv/notes.txt", "config-gap cat notes.txt > opencode.json"},
		},
	} {
		var got []string
		for _, f := range auditOf(t, withRules(slices.Concat(base, tt.rules)...)).Findings {
			if f.Severity == check.Warning {
				got = append(got, fmt.Sprint(f.Code, " ", subjectOf(f)))
			}
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, want %q", tt.why, got, tt.want)
		}
	}
}

func TestAuditFindsLinks(t *testing.T) {
	t.Parallel()
	files := withRules("deny shell *", "deny edit *", "deny external_directory *", "deny opencode_session_move *")
	files = files.with("docs/shared", "-> /srv/shared", "docs/near", "-> ../opencode.json")
	if got := auditOf(t, files).Findings; len(got) != 1 || subjectOf(got[0]) != "docs/shared" {
		t.Errorf("got %v, want the link out of the project", got)
	}
}

func TestAuditIDsAndWaivers(t *testing.T) {
	t.Parallel()
	rules := []string{"allow shell env *", "deny shell git push *"}
	first := auditOf(t, tight(rules...)).Findings[0]
	files := tight(slices.Concat([]string{"allow shell pwd", "deny shell ssh *"}, rules)...)
	waiver := fmt.Sprintf(`{"waivers": [{"id": %q, "because": "the tests need it"}]}`, first.ID)
	r := auditOf(t, files.with(check.ExpectationsFile, waiver))
	if len(r.Waived) != 1 || r.Waived[0].Position.Line == first.Position.Line || slices.Contains(idsOf(r.Findings), first.ID) {
		t.Errorf("got %v and the waived %v, want %v waived on its new line", r.Findings, r.Waived, first)
	}
	if wider := auditOf(t, tight(append(rules, "allow shell xargs *")...)).Findings[0]; wider.ID == first.ID {
		t.Errorf("%v covers another allow under the same id", wider)
	}
}

func TestAuditTable(t *testing.T) {
	t.Parallel()
	r := auditOf(t, configured(`{"agent": {
		"explore": {"disable": true}, "plan": {"disable": true},
		"reader": {"mode": "primary", "permission": {"edit": "deny", "bash": "deny", "webfetch": "ask"}},
		"tester": {"mode": "subagent", "permission": {"*": "deny", "bash": {"*": "deny", "cat *": "allow"}}}}}`))
	want := [][]string{
		{"agent", "read", "edit", "run", "network", "outside folders", "subagents"},
		{"build", "most", "all", "all", "all", "all", "general, tester"},
		{"general", "most", "all", "all", "all", "all", "none"},
		{"reader", "most", "none+", "none+", "asks+", "all", "general, tester"},
		{"tester", "none+", "none+", "some", "none", "none+", "none"},
	}
	_, table, _ := strings.Cut(strings.Split(textOf(t, r), "\n\n")[1], "\n") // spelled out, it would pass 100 columns
	var got [][]string
	for row := range strings.SplitSeq(table, "\n") {
		got = append(got, regexp.MustCompile("  +").Split(row, -1))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	data, err := json.Marshal(r.Agents[2].Edit)
	if err != nil || string(data) != `{"own":"none","through":"write","subagent":"general"}` {
		t.Errorf("got %s and %v", data, err)
	}
}

// largeRules returns n allows of common programs, and as many denies.
func largeRules(n int) []string {
	programs := strings.Fields("git docker kubectl npm cat env find timeout python3 make rm curl gh helm sed grep")
	rules := []string{"ask shell *", "deny read *.env"}
	for i := range n {
		rules = append(rules, fmt.Sprintf("allow shell %s safe%d *", programs[i%len(programs)], i))
	}
	for i := range n {
		rules = append(rules, fmt.Sprintf("deny shell %s risky%d --force *", programs[i%len(programs)], i))
	}
	return rules
}

func BenchmarkAudit(b *testing.B) {
	for _, n := range []int{10, 100, 400} {
		host := withRules(largeRules(n)...).host()
		b.Run(fmt.Sprint(2*n, "rules"), func(b *testing.B) {
			for b.Loop() {
				if _, err := check.Audit(b.Context(), host, check.AuditOptions{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAuditStops(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := check.Audit(ctx, tight("allow shell env *").host(), check.AuditOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestAuditKnowsServersThatFetch(t *testing.T) {
	t.Parallel()
	files := configured(`{
		"mcp": {"fetch": {"type": "local", "command": ["x"]}, "fetcher-docs": {"type": "local", "command": ["x"]}},
		"permission": {"webfetch": "deny", "bash": "ask", "edit": "ask", "opencode_session_move": "deny"}
	}`)
	if f := auditOf(t, files).Findings[0]; f.Severity != check.Warning || f.Witness.Tool != "fetch_fetch" {
		t.Errorf("got %v, want the server's tool", f)
	}
}

func TestAuditFindsAShellThatRewritesTheRules(t *testing.T) {
	t.Parallel()
	files := withRules("ask shell *", "ask edit *", "deny opencode_session_move *", "allow shell tee *", "deny shell ssh *")
	if f := auditOf(t, files).Findings[0]; f.Code != "config-gap" || subjectOf(f) != "tee opencode.json" {
		t.Errorf("got %v, want the rewrite", f)
	}
}

func TestCommittedCopyIsANote(t *testing.T) {
	t.Parallel()
	got := auditOf(t, tight("allow shell git show *", "deny shell *--output*", "deny read *.env")).Findings
	i := slices.IndexFunc(got, func(f check.Finding) bool { return subjectOf(f) == "git show HEAD:.env" })
	if i < 0 || got[i].Severity != check.Note {
		t.Errorf("got %v, want a note about git show", got)
	}
}

func TestAuditDangers(t *testing.T) {
	t.Parallel()
	const rest = "any-command deny; publish deny; discard deny; secrets allow; outside deny; own-rules deny; network deny; install deny"
	for _, tt := range []struct {
		why     string
		files   tree
		changed string // the dangers that differ from those of a tight project, each with its witness
	}{
		{"only the read tool is left", tight(), ""},
		{"the keys ask", tight("ask external_directory *"), "secrets ask .env"},
		{"an option", tight("allow shell git branch *", "deny shell *>*"), "discard allow git branch -D topic"},
		{"a prompt", tight("ask shell npm publish"), "publish ask npm publish"},
		{"a redirection", tight("allow shell ls *"), "outside allow ls > ~/.bashrc; own-rules allow ls > opencode.json"},
		{"the project's tests and grep do not count", tight("allow shell make test", "allow grep *"), ""},
		{
			"a subagent",
			settings(permit("deny shell *", "deny edit *", "deny opencode_session_move *"),
				agentEntries(agentEntry("helper", `"mode": "subagent"`, permit("allow shell ssh host")))),
			"network allow ssh host",
		},
	} {
		var got []string
		for _, d := range auditOf(t, tt.files).Dangers {
			if (d.Witness == nil) != (d.Effect == rulespool.Deny) {
				t.Errorf("%s: got %+v", tt.why, d)
			} else if d.Witness != nil {
				wantWitness(t, tt.files.host(), *d.Witness)
			}
			if line := d.Name + " " + d.Effect.String(); !strings.Contains(rest, line) {
				got = append(got, line+" "+d.Witness.Call().Subject())
			}
		}
		if strings.Join(got, "; ") != tt.changed {
			t.Errorf("%s: got %q, want %q", tt.why, got, tt.changed)
		}
	}
}

func TestAuditOfTheDefaults(t *testing.T) {
	t.Parallel()
	r := auditOf(t, configured(`{}`))
	for _, d := range r.Dangers {
		if d.Effect != rulespool.Allow || !slices.Contains(d.Agents, "build") {
			t.Errorf("got %+v, want it to run", d)
		}
	}
	if out := textOf(t, r); len(r.Dangers) != 8 || !strings.HasSuffix(out, "rulespool harden\n") {
		t.Errorf("got %s", out)
	}
}

func TestAuditKnowsServersThatWrite(t *testing.T) {
	t.Parallel()
	files := configured(`{"mcp": {"filesystem": {"type": "local", "command": ["x"]}}, "permission": {"bash": "deny", "edit": "deny"}}`)
	if f := auditOf(t, files).Findings[0]; f.Code != "tool-gap" || f.Witness.Tool != "filesystem_write_file" {
		t.Errorf("got %v, want the server's tool", f)
	}
}

func TestAuditOfPowerShell(t *testing.T) {
	t.Parallel()
	files := configured(`{"shell": "pwsh", "permission": {"edit": "ask", "opencode_session_move": "deny",
		"bash": {"*": "ask", "del *": "allow", "git rebase *": "allow", "*>*": "ask", "Remove-Item *": "deny"}}}`)
	if gaps := shellGaps(t, files); len(gaps) != 1 || subjectOf(gaps[0]) != "del build" {
		t.Errorf("got %v, want the alias alone: git cannot start a cmdlet", gaps)
	}
}
