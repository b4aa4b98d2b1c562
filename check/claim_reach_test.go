package check

import (
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
)

func TestClaimsFollowLinks(t *testing.T) {
	for _, tt := range []struct{ deny, target, want string }{
		{"deny external_directory /etc/*", "/etc", "link/notes.txt"},
		{"deny external_directory /etc/*", "/", "link/etc/notes.txt"},
		{"deny external_directory /etc/*", "/opt", ""},
		{"deny read secrets/*", "secrets", "link/notes.txt"},
		{"deny read secrets/*", "secrets/key", "link"},
		{"deny read secrets/*", "opencode.json", ""},
	} {
		host := tight(tt.deny)
		disk := host.FS.(fstest.MapFS)
		disk["secrets/key"], disk["link"] = &fstest.MapFile{}, &fstest.MapFile{Data: []byte(tt.target), Mode: fs.ModeSymlink}
		if f := answerTo(t, host, claimOf(tt.deny)); subjectOf(f) != tt.want {
			t.Errorf("%s, with a link to %s: got %v, want the witness %q", tt.deny, tt.target, f, tt.want)
		}
	}
}

func TestAnyOpenServerIsUnvouched(t *testing.T) {
	for effect, want := range map[string]Code{"allow": codeClaimUnvouched, "deny": codeClaimHolds} {
		host := routeHost(map[string]string{"opencode.json": `{
			"mcp": {"acme": {"type": "remote", "url": "https://example.com/"}},
			"permission": {"bash": "deny", "edit": "deny", "opencode_session_move": "deny", "acme_*": "` + effect + `"}
		}`})
		if f := answerTo(t, host, claimOf("deny edit *")); f.Code != want {
			t.Errorf("with tools that get %s: got %v, want %s", effect, f, want)
		}
	}
}

func TestFurtherRoutesAreFoundAndClosed(t *testing.T) {
	for _, tt := range []struct{ allow, deny, want string }{
		{"python3 -c *", "git push *", `python3 -c "import os; os.system('git push origin main')"`},
		{"python3.12 *", "git push *", `python3.12 -c "import os; os.system('git push origin main')"`},
		{"timeout * git *", "git push *", "timeout 60 git push origin main"},
		{"npm run *", "npm run deploy *", "npm run --silent deploy"},
		{"gsutil *", "gsutil rm *", "gsutil -m rm"},
		{"git --git-dir=*", "git push *", "git --git-dir=.git push origin main"},
		{"docker run *", "docker run --privileged *", "docker run --rm --privileged"},
		{"az *", "az group delete *", "az --only-show-errors group delete"},
	} {
		host := tight("allow shell "+tt.allow, "deny shell *>*", "deny shell "+tt.deny)
		claim := claimOf("deny shell " + tt.deny)
		if f := answerTo(t, host, claim); subjectOf(f) != tt.want {
			t.Errorf("beside %s: got the witness %q, want %q", tt.allow, subjectOf(f), tt.want)
		}
		files := filesOfHost(host)
		if f := answerTo(t, routeHost(mended(t, files, MendOptions{Claims: []Claim{claim}})), claim); f.Severity == Error {
			t.Errorf("beside %s, once mended: %v", tt.allow, f)
		}
	}
}

func TestClaimThatFailsInOneFolderDoesNotHold(t *testing.T) {
	files := v1Rules(`"bash": "deny", "edit": "deny", "opencode_session_move": "deny"`)
	files["api/opencode.json"] = `{"permission": {"bash": {"git push *": "allow"}}}`
	claim := Claim{Action: "shell", Resource: "git push *", AtLeast: rulespool.Ask}
	report, err := Run(t.Context(), routeHost(files), Options{Claims: []Claim{claim}})
	if err != nil || !report.Failed() || slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Code == codeClaimHolds }) {
		t.Errorf("got %v and %v, want a failure alone", report, err)
	}
}

func TestWaiversOfOtherCommandsAreNotStale(t *testing.T) {
	for code, want := range map[Code]int{"shell-gap": 0, codeApprovalGap: 0, codeUpgradeLooser: 0, "dead-deny": 1} {
		files := v1Rules("")
		files[ExpectationsFile] = `{"waivers": [{"id": "` + code.id("x") + `", "because": "reviewed"}]}`
		report, err := Run(t.Context(), routeHost(files), Options{Base: new(routeHost(v1Rules("")))})
		if err != nil || len(report.Findings) != want {
			t.Errorf("%s: got %v and %v, want %d findings", code, report, err, want)
		}
	}
}

func TestFlagWithAnotherNameIsUnvouched(t *testing.T) {
	const force = "deny shell *--force*"
	for allow, want := range map[string]Code{"git push *": codeClaimUnvouched, "ls *": codeClaimHolds} {
		if f := answerTo(t, tight("allow shell "+allow, "deny shell *>*", force), claimOf(force)); f.Code != want {
			t.Errorf("beside %s: got %v, want %s", allow, f, want)
		}
	}
}

func TestWitnessAtHomeHoldsOnAnyMachine(t *testing.T) {
	for folder, want := range map[string]string{"~/": "~/notes.txt", "/home/user/": "/home/user/notes.txt"} {
		before := routeRules("ask external_directory *")
		after := routeRules("ask external_directory *", "allow external_directory "+folder+"*")
		report, err := Run(t.Context(), after, Options{Base: &before})
		if err != nil || len(report.Findings) == 0 || subjectOf(report.Findings[0]) != want {
			t.Fatalf("for %s: got %v and %v, want the witness %s", folder, report, err, want)
		}
		after.Home = "/Users/other"
		checkRouteWitness(t, after, report.Findings[0])
	}
}
