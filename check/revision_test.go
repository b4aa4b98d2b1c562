package check_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

// A program that opens a subfolder and its revision sees what the command does.
func TestRunWithARevision(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	for _, tt := range []struct {
		why, content, submodule string
		want                    check.Code
	}{
		{"the file above is looser", `{}`, "1", "loosened"},
		{"a submodule that is not checked out is bumped", `{"permission": {"webfetch": "deny"}}`, "2", "unreadable"},
	} {
		top := t.TempDir()
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatalf("%s: %v", tt.why, err)
			}
		}
		git := func(args string) {
			t.Helper()
			cmd := exec.CommandContext(t.Context(), "git", strings.Fields("-c user.name=u -c user.email=u@example.com "+args)...)
			cmd.Dir, cmd.Env = top, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
			must(cmd.Run())
		}
		stage := func(content, submodule string) {
			must(os.WriteFile(filepath.Join(top, "opencode.json"), []byte(content), 0o600))
			git("update-index --add --cacheinfo 160000," + strings.Repeat(submodule, 40) + ",src/.opencode opencode.json")
		}
		src := filepath.Join(top, "src")
		must(os.MkdirAll(filepath.Join(src, ".opencode"), 0o700))
		git("init -q")
		stage(`{"permission": {"webfetch": "deny"}}`, "1")
		git("commit -qm first")
		stage(tt.content, tt.submodule)

		host, err := opencode.CheckoutHost(src)
		must(err)
		revision, err := check.OpenRevision(t.Context(), src, "HEAD")
		must(err)
		base := host
		base.FS = revision
		report, err := check.Run(t.Context(), host, check.Options{Base: &base})
		must(revision.Close())
		must(err)
		if len(report.Findings) != 1 || report.Findings[0].Code != tt.want {
			t.Errorf("%s: findings %v, want one %s", tt.why, report.Findings, tt.want)
		}
	}
}
