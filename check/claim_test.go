package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/testkit"
)

// A routeSample is a model-written checkout with one claim, which is "open" or "holds".
type routeSample struct {
	Name, Kind, Expect string
	Files              tree
	Claim              check.Claim
	Example            check.Witness
}

func routeSamples() []routeSample {
	return testkit.Records[routeSample]("testdata/routes.jsonl.gz")
}

func TestRouteSamples(t *testing.T) {
	t.Parallel()
	for _, sample := range routeSamples() {
		t.Run(sample.Name, func(t *testing.T) {
			f := answerTo(t, sample.Files.host(), sample.Claim)
			t.Log(f)
			if failed := f.Severity == check.Error; failed != (sample.Expect == "open") {
				t.Fatalf("got %v, want a claim that is %s", f, sample.Expect)
			}
			if sample.Expect != "open" {
				return
			}
			if f.Witness.Tool != sample.Example.Tool {
				t.Errorf("got the witness %v, want one like %v", f.Witness, sample.Example)
			}

			report := auditOf(t, sample.Files)
			for _, gap := range report.Findings {
				t.Log("    ", gap)
				if _, own := sample.Files[gap.Position.File]; !own {
					t.Errorf("%v is in none of the files", gap)
				}
			}
			alike := func(gap check.Finding) bool {
				w := gap.Witness
				isSameWay := slices.Equal(w.Via, sample.Example.Via) || sample.Kind == "several"
				return w.Tool == sample.Example.Tool && w.Effect == sample.Example.Effect && isSameWay
			}
			if !slices.ContainsFunc(report.Findings, alike) {
				t.Errorf("the audit has no witness like %v", sample.Example)
			}
		})
	}
}

func TestClaimAnswers(t *testing.T) {
	t.Parallel()
	const push = "deny shell git push *"
	for _, tt := range []struct {
		why   string
		rules []string
		claim string
		code  check.Code
		want  string // the witness's subject, or else a part of the message
	}{
		{"nothing is left", []string{"allow shell git status *", push}, push, "claim-holds", "no rule is left"},
		{"the plain call", []string{"allow shell git *"}, push, "claim-fails", "git push origin main"},
		{"a plain cd raises no request", []string{"allow shell pwd"}, "deny shell cd *", "claim-fails", "cd x"},
		{"but a withheld shell runs nothing", nil, "deny shell cd *", "claim-holds", ""},
		{"an exception", []string{push, "allow shell git push origin docs"}, push, "claim-fails", "git push origin docs"},
		{"a prompt meets a claim of a prompt", []string{"ask shell env *", push}, "ask shell git push *", "claim-holds", ""},
		{"but not one of a deny", []string{"ask shell env *", push}, push, "claim-fails", "env git push origin main"},
		{"the project's own code", []string{"allow shell make test", push}, push, "claim-unvouched", `"make test"`},
		{"make takes a rule as an option", []string{"allow shell make *", push}, push, "claim-fails", "make -E 'x:;git push origin main' x"},
		{"fetch starts a program", []string{"allow shell git fetch *", push}, push, "claim-fails", "git fetch --upload-pack 'git push origin main' ."},
		{"an abbreviation is left", []string{"allow shell git fetch *", "deny shell *--upload-pack*"}, push, "claim-fails", "git fetch --upl 'git push origin main' ."},
		{"that option is closed", []string{"allow shell git fetch *", "deny shell git *--upl*"}, push, "claim-holds", ""},
		{"git grep has a pager", []string{"allow shell git grep *"}, push, "claim-fails", "git grep -O'git push origin main' ."},
		{"split has a filter", []string{"allow shell split *"}, push, "claim-fails", "split --filter 'git push origin main' notes.txt"},
		{"zip has a tester", []string{"allow shell zip *"}, push, "claim-fails", "zip -TT 'git push origin main' -T out.zip notes.txt"},
		{"vet runs tools", []string{"allow shell go vet *"}, push, "claim-fails", "go vet -toolexec 'git push origin main' ./..."},
		{"rg starts a program, with no arguments of the agent's", []string{"allow shell rg *"}, push, "claim-unvouched", `"rg *"`},
		{"so does a merge strategy", []string{"allow shell git merge *"}, push, "claim-unvouched", `"git merge *"`},
		{"wc prints a list of names", []string{"allow shell wc *", "deny read *.env"}, "deny read *.env", "claim-fails", "wc --files0-from .env"},
		{"an unknown program", []string{"allow shell ./release.sh", push}, push, "claim-unvouched", `"./release.sh"`},
		{"an allow that never wins", []string{"allow shell make test *", "deny shell make *", push}, push, "claim-holds", ""},
		{
			"a wrapper whose routes are closed",
			[]string{"allow shell env *", "deny shell *git*push*"}, push, "claim-unvouched", `"env *"`,
		},
		{
			"only an unusual filling gets through",
			[]string{"allow shell env *", "deny shell *push origin*", "deny shell *push", push}, push, "claim-fails", "env -S 'git push'",
		},
		{
			"a wrapper with a full path",
			[]string{"allow shell nice *", "deny shell nice git *"}, push, "claim-fails", "nice /usr/bin/git push origin main",
		},
		{
			"a reader beside a read", []string{"allow shell git log *", "deny read *.env"},
			"deny read *.env", "claim-unvouched", "git log",
		},
		{"a wrapper reads too", []string{"allow shell xargs *", "deny read *.env"}, "deny read *.env", "claim-fails", "xargs -a .env"},
		{
			"an operand outside", []string{"allow shell head *", "deny shell *>*", "deny external_directory *"},
			"ask external_directory /etc/*", "claim-fails", "head /etc/notes.txt",
		},
		{
			"the home folder", []string{"allow shell cat *", "deny read ~/.ssh/*"},
			"ask read ~/.ssh/*", "claim-fails", "cat ~/.ssh/notes.txt",
		},
		{"the shell rewrites the rules", []string{"allow shell tee *", push}, push, "claim-fails", "tee opencode.json"},
		{"cat copies a here-document", []string{"allow shell cat *", push}, push, "claim-fails", "cat notes.txt > opencode.json"},
		{
			"a quote follows the path", []string{"allow shell head *", "deny shell head *.env *", "deny read *.env"},
			"ask read *.env", "claim-fails", `head ".env"`,
		},
		{
			"git prints a list of paths", []string{"allow shell git add *", "deny read *.env"},
			"ask read *.env", "claim-fails", "git add --pathspec-from-file .env -v",
		},
		{"a patch can rewrite the rules", []string{"allow shell git apply *", push}, push, "claim-unvouched", "git apply *"},
		{"one fixed download cannot", []string{"allow shell curl localhost", push}, push, "claim-holds", ""},
		{"a slip in the claim", []string{"allow shell git push *"}, "ask shell git push:*", "claim-unvouched", "needs a colon"},
		{"a plugin can be written", []string{"allow edit *.ts", push}, push, "claim-fails", ".opencode/plugins/rules.ts"},
		{"the session can leave", []string{"ask opencode_session_move *", push}, push, "claim-fails", "/"},
		{"a tool that no command stands for", []string{"deny websearch *", "allow shell make *"}, "deny websearch *", "claim-holds", ""},
		{
			"a pattern for the action", []string{"allow shell wget *", "deny web* *"},
			"deny web* *", "claim-fails", "wget https://example.com/",
		},
		{
			"a path that needs quotes", []string{"allow shell cat *", "deny read app/(auth)/*"},
			"ask read ./app/(auth)/*", "claim-fails", "cat 'app/(auth)/notes.txt'",
		},
		{
			"a variable", []string{"allow shell rm *", "deny shell rm -rf $HOME*"},
			"ask shell rm -rf $HOME*", "claim-fails", "rm -fr $HOME",
		},
		{
			"text that names no program", []string{"allow shell psql *", "deny shell *DROP*"},
			"deny shell *DROP*", "claim-unvouched", "psql",
		},
	} {
		f := answerTo(t, tight(tt.rules...).host(), claimOf(tt.claim))
		if f.Code != tt.code || f.Witness != nil && subjectOf(f) != tt.want || f.Witness == nil && !strings.Contains(f.Message, tt.want) {
			t.Errorf("%s: got %v with the witness %v, want %s and %q", tt.why, f, f.Witness, tt.code, tt.want)
		}
	}
}

func TestClaimAcrossTheProject(t *testing.T) {
	t.Parallel()
	const closed = `"edit": "deny", "opencode_session_move": "deny"`
	push := check.Claim{Action: "shell", Resource: "git push *", AtLeast: rulespool.Ask}
	byLead := push
	byLead.Agents = []string{"lead"}
	for _, tt := range []struct {
		why, config string
		claim       check.Claim
		code        check.Code
	}{
		{
			"a policy stops one spelling",
			`{"permission": {"bash": {"*": "ask", "git *": "allow"}, ` + closed + `},
			"policies": [{"action": "tool.use", "resource": "shell:git push *", "effect": "deny"}]}`, push, "claim-fails",
		},
		{
			"a policy stops the routes too",
			`{"permission": {"bash": {"*": "ask", "git *": "allow"}, ` + closed + `},
			"policies": [{"action": "tool.use", "resource": "shell:git *push*", "effect": "deny"}]}`, push, "claim-unvouched",
		},
		{"the shell is switched off", `{"permission": {` + closed + `}, "plugins": ["-opencode.tool.shell"]}`, push, "claim-holds"},
		{
			"a subagent whose start asks",
			`{"permission": {` + closed + `}, "agent": {"lead": {"permission": {"bash": "deny", "task": "ask"}}}}`, byLead, "claim-unvouched",
		},
		{
			"a local server may do anything",
			`{"permission": {"bash": "deny", ` + closed + `}, "mcp": {"ops": {"type": "local", "command": ["ops"]}}}`, push, "claim-unvouched",
		},
		{
			"a server for files ignores edit rules",
			`{"permission": {"bash": "deny", ` + closed + `}, "mcp": {"filesystem": {"type": "local", "command": ["fs"]}}}`,
			check.Claim{Action: "edit", Resource: "*", AtLeast: rulespool.Deny}, "claim-fails",
		},
		{
			"PowerShell has aliases",
			`{"shell": "pwsh", "permission": {"bash": {"*": "ask", "del *": "allow", "Remove-Item *": "deny"}, ` + closed + `}}`,
			check.Claim{Action: "shell", Resource: "Remove-Item *", AtLeast: rulespool.Ask}, "claim-fails",
		},
	} {
		if f := answerTo(t, configured(tt.config).host(), tt.claim); f.Code != tt.code {
			t.Errorf("%s: got %v, want %s", tt.why, f, tt.code)
		}
	}
}

func TestClaimSaysWhatItAssumed(t *testing.T) {
	t.Parallel()
	r := runOf(t, tight("allow shell pwd").host(), check.Options{Claims: []check.Claim{claimOf("deny shell git push *")}})
	if !strings.Contains(fmt.Sprint(r.Assumed), "cd . > opencode.json") {
		t.Errorf("got %q, want the assumption about cd", r.Assumed)
	}
}

func TestBadClaimsAreRefused(t *testing.T) {
	t.Parallel()
	for why, claim := range map[string]check.Claim{
		"no tool has the action": claimOf("ask bash *"),
		"it states no effect":    {Action: "shell", Resource: "*"},
	} {
		if _, err := check.Run(t.Context(), tight().host(), check.Options{Claims: []check.Claim{claim}}); err == nil {
			t.Errorf("%s: %v is accepted", why, claim)
		}
	}
}

func TestParseClaim(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ why, text, want string }{
		{"spaces around the parts do not count", " shell  git push * ", "shell|git push *"},
		{"no resource is any", "webfetch", "webfetch|*"},
		{"an action is needed", "", ""},
		{"a policy's spelling is refused", "shell:git push", ""},
		{"quotes would become part of the pattern", `shell "git push"`, ""},
	} {
		c, err := check.ParseClaim(tt.text)
		if (err != nil) != (tt.want == "") || err == nil && (c.Action+"|"+c.Resource != tt.want || c.AtLeast != rulespool.Ask) {
			t.Errorf("%s: ParseClaim(%q) = %v, %v, want %q", tt.why, tt.text, c, err, tt.want)
		}
	}
}

func TestClaimsFollowLinks(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ why, deny, target, want string }{
		{"the link is the denied folder", "deny external_directory /etc/*", "/etc", "link/notes.txt"},
		{"it is above that folder", "deny external_directory /etc/*", "/", "link/etc/notes.txt"},
		{"it leads to another folder", "deny external_directory /etc/*", "/opt", ""},
		{"it is a denied folder of the project", "deny read secrets/*", "secrets", "link/notes.txt"},
		{"it is a denied file", "deny read secrets/*", "secrets/key", "link"},
		{"it leads to another file", "deny read secrets/*", "opencode.json", ""},
	} {
		files := tight(tt.deny).with("secrets/key", "", "link", "-> "+tt.target)
		if f := answerTo(t, files.host(), claimOf(tt.deny)); subjectOf(f) != tt.want {
			t.Errorf("%s: got %v, want the witness %q", tt.why, f, tt.want)
		}
	}
}

func TestAnyOpenServerIsUnvouched(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		why, effect string
		want        check.Code
	}{
		{"its tools may edit", "allow", "claim-unvouched"},
		{"its tools are denied", "deny", "claim-holds"},
	} {
		files := configured(`{
			"mcp": {"acme": {"type": "remote", "url": "https://example.com/"}},
			"permission": {"bash": "deny", "edit": "deny", "opencode_session_move": "deny", "acme_*": "` + tt.effect + `"}
		}`)
		if f := answerTo(t, files.host(), claimOf("deny edit *")); f.Code != tt.want {
			t.Errorf("%s: got %v, want %s", tt.why, f, tt.want)
		}
	}
}

func TestClaimThatFailsInOneFolderDoesNotHold(t *testing.T) {
	t.Parallel()
	files := tight().with("api/opencode.json", `{"permission": {"bash": {"git push *": "allow"}}}`)
	if f := answerTo(t, files.host(), claimOf("ask shell git push *")); f.Code != "claim-fails" || f.Severity != check.Error {
		t.Errorf("got %v, want a failure", f)
	}
}

func TestFlagWithAnotherNameIsUnvouched(t *testing.T) {
	t.Parallel()
	const force = "deny shell *--force*"
	for _, tt := range []struct {
		why, allow string
		want       check.Code
	}{
		{"git push has -f too", "git push *", "claim-unvouched"},
		{"ls has no such flag", "ls *", "claim-holds"},
	} {
		if f := answerTo(t, tight("allow shell "+tt.allow, "deny shell *>*", force).host(), claimOf(force)); f.Code != tt.want {
			t.Errorf("%s: got %v, want %s", tt.why, f, tt.want)
		}
	}
}
