package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

const deadDeny = `{"permission": {"bash": {"git push *": "deny", "git *": "allow"}}}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// projectWith returns a new folder, and its opencode.json.
func projectWith(t *testing.T, content string) (dir, file string) {
	t.Helper()
	dir = t.TempDir()
	file = filepath.Join(dir, "opencode.json")
	must(t, os.WriteFile(file, []byte(content), 0o600))
	return dir, file
}

func planFor(t *testing.T, dir string, claims ...string) *check.Plan {
	t.Helper()
	host, err := opencode.CheckoutHost(dir)
	must(t, err)
	var o check.MendOptions
	for _, text := range claims {
		claim, err := check.ParseClaim(text)
		must(t, err)
		o.Claims = append(o.Claims, claim)
	}
	plan, err := check.Mend(t.Context(), host, o)
	must(t, err)
	return plan
}

func contentOf(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return string(data)
}

func TestWriteKeepsAllButTheText(t *testing.T) {
	dir, file := projectWith(t, deadDeny)
	twin := filepath.Join(dir, "pkg", "opencode.json") // the plan mends it too
	must(t, errors.Join(os.Mkdir(filepath.Dir(twin), 0o700), os.Link(file, twin), os.Chmod(file, 0o640)))
	_ = os.Chown(file, 1234, 5678) // only root may
	hasAttribute := syscall.Setxattr(file, "user.team", []byte("a"), 0) == nil
	var before, after syscall.Stat_t
	must(t, errors.Join(syscall.Stat(file, &before), planFor(t, dir).Apply(dir), syscall.Stat(file, &after)))

	if got := contentOf(t, file); got == deadDeny || got != contentOf(t, twin) {
		t.Errorf("the file holds %s and its link %s, want both mended", got, contentOf(t, twin))
	}
	if after.Uid != before.Uid || after.Gid != before.Gid || after.Mode != before.Mode || after.Nlink != 2 {
		t.Errorf("the file is %+v, want it as it was: %+v", after, before)
	}
	if _, err := syscall.Getxattr(file, "user.team", make([]byte, 1)); hasAttribute && err != nil {
		t.Errorf("the extended attribute is lost: %v", err)
	}
}

func TestWriteRefusesAReadOnlyFile(t *testing.T) {
	dir, file := projectWith(t, deadDeny)
	nested := filepath.Join(dir, "pkg", "opencode.json")
	must(t, errors.Join(os.Mkdir(filepath.Dir(nested), 0o700), os.WriteFile(nested, []byte(deadDeny), 0o400)))
	if err := planFor(t, dir).Apply(dir); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("Apply = %v, want it to refuse a read-only file", err)
	}
	if contentOf(t, file) != deadDeny || contentOf(t, nested) != deadDeny {
		t.Error("a file was written")
	}
}

func TestWritesAtOnceLoseNoEdit(t *testing.T) {
	for try := range 40 {
		dir, file := projectWith(t, "{}")
		if try%2 == 0 { // both create it
			must(t, os.Remove(file))
		}
		actions := []string{"skill", "websearch"}
		plans := []*check.Plan{planFor(t, dir, actions[0]), planFor(t, dir, actions[1])}
		errs := make([]error, len(plans))
		var runs sync.WaitGroup
		for i, plan := range plans {
			runs.Go(func() { errs[i] = plan.Apply(dir) })
		}
		runs.Wait()
		for i, err := range errs {
			if got := contentOf(t, file); strings.Contains(got, actions[i]) != (err == nil) || err != nil && !errors.Is(err, check.ErrChanged) {
				t.Fatalf("the run for %s gave %v, and the file holds %s", actions[i], err, got)
			}
		}
	}
}

func TestSignalLeavesAllOrNothing(t *testing.T) {
	const agents = 60
	const agent = "---\npermission:\n  bash:\n    \"git push *\": deny\n    \"git *\": allow\n---\n"
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		dir := t.TempDir()
		folder := filepath.Join(dir, ".opencode", "agents")
		must(t, os.MkdirAll(folder, 0o700))
		for i := range agents {
			must(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("a%02d.md", i)), []byte(agent), 0o600))
		}
		cmd := exec.CommandContext(t.Context(), "rulespool", "fix", "-write", dir)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		must(t, cmd.Start())
		for start := time.Now(); contentOf(t, filepath.Join(folder, "a00.md")) == agent && time.Since(start) < time.Minute; {
			time.Sleep(100 * time.Microsecond)
		}
		_ = cmd.Process.Signal(signal) // it may have ended
		_ = cmd.Wait()

		entries, err := os.ReadDir(folder)
		must(t, err)
		for _, e := range entries {
			if len(entries) != agents || contentOf(t, filepath.Join(folder, e.Name())) == agent {
				t.Fatalf("%v leaves %d files, with %s; want %d, all mended", signal, len(entries), e.Name(), agents)
			}
		}
	}
}
