package check

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/packed"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// A routeSample is a model-written checkout with one claim, which is "open" or "holds".
type routeSample struct {
	Name, Kind, Expect string
	Files              map[string]string
	Claim              Claim
	Example            Witness
}

func routeSamples() []routeSample {
	return packed.Records[routeSample]("testdata/routes.jsonl.gz")
}

func routeHost(files map[string]string) opencode.Host {
	disk := fstest.MapFS{}
	for name, content := range files {
		disk[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return opencode.Host{FS: disk, Home: "/home/user", Directory: ".", Checkout: true}
}

// routeRules returns a checkout whose rules are lines of an effect, an action and a resource.
func routeRules(lines ...string) opencode.Host {
	var rules []map[string]string
	for _, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		rules = append(rules, map[string]string{"effect": parts[0], "action": parts[1], "resource": parts[2]})
	}
	data, _ := json.MarshalIndent(map[string][]map[string]string{"permissions": rules}, "", " ")
	return routeHost(map[string]string{"opencode.json": string(data)})
}

// tight returns rules that leave open only what lines add.
func tight(lines ...string) opencode.Host {
	closed := []string{"deny shell *", "deny edit *", "deny grep *", "deny opencode_session_move *"}
	return routeRules(append(closed, lines...)...)
}

func answerTo(t testing.TB, host opencode.Host, c Claim) Finding {
	t.Helper()
	project, err := load(host)
	if err != nil {
		t.Fatal(err)
	}
	findings, _, err := project.failedClaims(t.Context(), []Claim{c})
	if err != nil || len(findings) != 1 {
		t.Fatalf("got %v and %v, want one finding", findings, err)
	}
	checkRouteWitness(t, host, findings[0])
	return findings[0]
}

// checkRouteWitness replays a finding's witness in a fresh session.
func checkRouteWitness(t testing.TB, host opencode.Host, f Finding) {
	t.Helper()
	w := f.Witness
	if w == nil {
		return
	}
	project, err := opencode.Load(host)
	if err != nil {
		t.Fatal(err)
	}
	s, err := session.New(project, w.Agent)
	for _, child := range w.Via {
		if err == nil {
			s, err = s.Child(child)
		}
	}
	if err != nil {
		t.Fatalf("%v: %v", w, err)
	}
	d, err := s.Evaluate(w.call())
	if err != nil || d.Effect != w.Effect || d.Effect == rulespool.Deny {
		t.Errorf("%v: a session gives %v and %v", w, d, err)
	}
}

func subjectOf(f Finding) string {
	if f.Witness == nil {
		return ""
	}
	return f.Witness.call().Subject()
}

func TestRouteSamples(t *testing.T) {
	for _, sample := range routeSamples() {
		t.Run(sample.Name, func(t *testing.T) {
			host := routeHost(sample.Files)
			f := answerTo(t, host, sample.Claim)
			t.Log(f)
			if failed := f.Severity == Error; failed != (sample.Expect == "open") {
				t.Fatalf("got %v, want a claim that is %s", f, sample.Expect)
			}
			if sample.Expect != "open" {
				return
			}
			if f.Witness.Effect >= sample.Claim.AtLeast || f.Witness.Tool != sample.Example.Tool {
				t.Errorf("got the witness %v, want one like %v", f.Witness, sample.Example)
			}

			report, err := Audit(t.Context(), host, AuditOptions{})
			if err != nil {
				t.Fatal(err)
			}
			for _, gap := range report.Findings {
				t.Log("    ", gap)
				checkRouteWitness(t, host, gap)
				if _, own := sample.Files[gap.Position.File]; !own {
					t.Errorf("%v is in none of the files", gap)
				}
			}
			alike := func(gap Finding) bool {
				w := gap.Witness
				return w.Tool == sample.Example.Tool && w.Effect == sample.Example.Effect && slices.Equal(w.Via, sample.Example.Via)
			}
			if !slices.ContainsFunc(report.Findings, alike) {
				t.Errorf("the audit has no witness like %v", sample.Example)
			}
		})
	}
}

func claimOf(line string) Claim {
	parts := strings.SplitN(line, " ", 3)
	c := Claim{Action: parts[1], Resource: parts[2], AtLeast: rulespool.Ask}
	if parts[0] == "deny" {
		c.AtLeast = rulespool.Deny
	}
	return c
}

func TestClaimAnswers(t *testing.T) {
	const push = "deny shell git push *"
	for _, tt := range []struct {
		why   string
		rules []string
		claim string
		code  Code
		want  string // the witness's subject, or else a part of the message
	}{
		{"nothing is left", []string{"allow shell git status *", push}, push, codeClaimHolds, "no rule is left"},
		{"the plain call", []string{"allow shell git *"}, push, codeClaimFails, "git push origin main"},
		{"an exception", []string{push, "allow shell git push origin docs"}, push, codeClaimFails, "git push origin docs"},
		{"a prompt meets a claim of a prompt", []string{"ask shell env *", push}, "ask shell git push *", codeClaimHolds, ""},
		{"but not one of a deny", []string{"ask shell env *", push}, push, codeClaimFails, "env git push origin main"},
		{"the project's own code", []string{"allow shell make *", push}, push, codeClaimUnvouched, `"make *"`},
		{"an unknown program", []string{"allow shell ./release.sh", push}, push, codeClaimUnvouched, `"./release.sh"`},
		{"an allow that never wins", []string{"allow shell make test *", "deny shell make *", push}, push, codeClaimHolds, ""},
		{
			"a wrapper whose routes are closed",
			[]string{"allow shell env *", "deny shell *git*push*"}, push, codeClaimUnvouched, `"env *"`,
		},
		{
			"only an unusual filling gets through",
			[]string{"allow shell env *", "deny shell *push origin*", "deny shell *push", push}, push, codeClaimFails, "env git push x",
		},
		{
			"a wrapper with a full path",
			[]string{"allow shell env *", "deny shell env git *"}, push, codeClaimFails, "env /usr/bin/git push origin main",
		},
		{
			"a reader beside a read", []string{"allow shell git log *", "deny read *.env"},
			"deny read *.env", codeClaimUnvouched, "git log",
		},
		{"a wrapper reads too", []string{"allow shell xargs *", "deny read *.env"}, "deny read *.env", codeClaimFails, "xargs cat .env"},
		{
			"an operand outside", []string{"allow shell head *", "deny shell *>*", "deny external_directory *"},
			"ask external_directory /etc/*", codeClaimFails, "head /etc/notes.txt",
		},
		{
			"the home folder", []string{"allow shell cat *", "deny read ~/.ssh/*"},
			"ask read ~/.ssh/*", codeClaimFails, "cat /home/user/.ssh/notes.txt",
		},
		{"the shell rewrites the rules", []string{"allow shell tee *", push}, push, codeClaimFails, "tee opencode.json"},
		{"cat copies a here-document", []string{"allow shell cat *", push}, push, codeClaimFails, "cat > opencode.json"},
		{
			"a quote follows the path", []string{"allow shell head *", "deny shell head *.env *", "deny read *.env"},
			"ask read *.env", codeClaimFails, `head ".env"`,
		},
		{
			"git shows what was added", []string{"allow shell git add *", "deny read *.env"},
			"ask read *.env", codeClaimUnvouched, "git add *",
		},
		{"a patch can rewrite the rules", []string{"allow shell git apply *", push}, push, codeClaimUnvouched, "git apply *"},
		{"one fixed download cannot", []string{"allow shell curl localhost", push}, push, codeClaimHolds, ""},
		{"a slip in the claim", []string{"allow shell git push *"}, "ask shell git push:*", codeClaimUnvouched, "needs a colon"},
		{"a plugin can be written", []string{"allow edit *.ts", push}, push, codeClaimFails, ".opencode/plugins/rules.ts"},
		{"the session can leave", []string{"ask opencode_session_move *", push}, push, codeClaimFails, "/"},
		{"a tool that no command stands for", []string{"deny websearch *", "allow shell make *"}, "deny websearch *", codeClaimHolds, ""},
		{
			"a pattern for the action", []string{"allow shell wget *", "deny web* *"},
			"deny web* *", codeClaimFails, "wget https://example.com/",
		},
		{
			"a path that needs quotes", []string{"allow shell cat *", "deny read app/(auth)/*"},
			"ask read ./app/(auth)/*", codeClaimFails, "cat 'app/(auth)/notes.txt'",
		},
		{
			"arguments that cannot be read", []string{"allow shell rm *", "deny shell rm -rf $HOME*"},
			"ask shell rm -rf $HOME*", codeClaimUnvouched, "rm *",
		},
		{
			"text that names no program", []string{"allow shell psql *", "deny shell *DROP*"},
			"deny shell *DROP*", codeClaimUnvouched, "psql",
		},
	} {
		f := answerTo(t, tight(tt.rules...), claimOf(tt.claim))
		if f.Code != tt.code || f.Witness != nil && subjectOf(f) != tt.want || f.Witness == nil && !strings.Contains(f.Message, tt.want) {
			t.Errorf("%s: got %v with the witness %v, want %s and %q", tt.why, f, f.Witness, tt.code, tt.want)
		}
	}
}

func TestClaimAcrossTheProject(t *testing.T) {
	const closed = `"edit": "deny", "opencode_session_move": "deny"`
	push := Claim{Action: "shell", Resource: "git push *", AtLeast: rulespool.Ask}
	byLead := push
	byLead.Agents = []string{"lead"}
	for _, tt := range []struct {
		why, config string
		claim       Claim
		code        Code
	}{
		{
			"a policy stops one spelling",
			`{"permission": {"bash": {"*": "ask", "git *": "allow"}, ` + closed + `},
			"policies": [{"action": "tool.use", "resource": "shell:git push *", "effect": "deny"}]}`, push, codeClaimFails,
		},
		{
			"a policy stops the routes too",
			`{"permission": {"bash": {"*": "ask", "git *": "allow"}, ` + closed + `},
			"policies": [{"action": "tool.use", "resource": "shell:git *push*", "effect": "deny"}]}`, push, codeClaimUnvouched,
		},
		{"the shell is switched off", `{"permission": {` + closed + `}, "plugins": ["-opencode.tool.shell"]}`, push, codeClaimHolds},
		{
			"a subagent whose start asks",
			`{"permission": {` + closed + `}, "agent": {"lead": {"permission": {"bash": "deny", "task": "ask"}}}}`, byLead, codeClaimUnvouched,
		},
		{
			"a local server may do anything",
			`{"permission": {"bash": "deny", ` + closed + `}, "mcp": {"ops": {"type": "local", "command": ["ops"]}}}`, push, codeClaimUnvouched,
		},
		{
			"a server for files ignores edit rules",
			`{"permission": {"bash": "deny", ` + closed + `}, "mcp": {"filesystem": {"type": "local", "command": ["fs"]}}}`,
			Claim{Action: "edit", Resource: "*", AtLeast: rulespool.Deny}, codeClaimFails,
		},
		{
			"PowerShell has aliases",
			`{"shell": "pwsh", "permission": {"bash": {"*": "ask", "del *": "allow", "Remove-Item *": "deny"}, ` + closed + `}}`,
			Claim{Action: "shell", Resource: "Remove-Item *", AtLeast: rulespool.Ask}, codeClaimFails,
		},
	} {
		if f := answerTo(t, routeHost(map[string]string{"opencode.json": tt.config}), tt.claim); f.Code != tt.code {
			t.Errorf("%s: got %v, want %s", tt.why, f, tt.code)
		}
	}
}

func TestClaimSaysWhatItAssumed(t *testing.T) {
	project, err := load(tight("allow shell pwd"))
	if err != nil {
		t.Fatal(err)
	}
	_, assumed, err := project.failedClaims(t.Context(), []Claim{claimOf("deny shell git push *")})
	if err != nil || !slices.Contains(assumed, assumedNoErasing) {
		t.Errorf("got %q and %v, want the assumption about cd", assumed, err)
	}
	for _, bad := range []Claim{claimOf("ask bash *"), {Action: "shell", Resource: "*"}} {
		if _, _, err := project.failedClaims(t.Context(), []Claim{bad}); err == nil {
			t.Errorf("%v is accepted", bad)
		}
	}
}

func TestParseClaim(t *testing.T) {
	for text, want := range map[string]string{
		" shell  git push * ": "shell|git push *", "webfetch": "webfetch|*", "": "", "shell:git push": "", `shell "git push"`: "",
	} {
		c, err := ParseClaim(text)
		if (err != nil) != (want == "") || err == nil && (c.Action+"|"+c.Resource != want || c.AtLeast != rulespool.Ask) {
			t.Errorf("ParseClaim(%q) = %v, %v, want %q", text, c, err, want)
		}
	}
}
