package gitfs

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// A testRepo is a git work tree in a temporary folder.
type testRepo struct {
	t   *testing.T
	top string
}

func newRepository(t *testing.T, files map[string]string, options ...string) testRepo {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	r := testRepo{t, t.TempDir()}
	r.git(append([]string{"init", "-q", "-b", "main"}, options...)...)
	r.commit(files)
	return r
}

func (r testRepo) git(args ...string) {
	r.t.Helper()
	settings := []string{"-c", "user.name=u", "-c", "user.email=u@example.com", "-c", "protocol.file.allow=always"}
	cmd := exec.CommandContext(r.t.Context(), "git", append(settings, args...)...)
	cmd.Dir = r.top
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
}

func (r testRepo) write(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		name = filepath.Join(r.top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r testRepo) commit(files map[string]string) {
	r.t.Helper()
	r.write(files)
	r.git("add", "-A")
	r.git("commit", "-q", "--allow-empty", "-m", "change")
}

func (r testRepo) open(folder, ref string) *FS {
	r.t.Helper()
	revision, err := Open(r.t.Context(), filepath.Join(r.top, folder), ref)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = revision.Close() })
	return revision
}

func wantFile(t *testing.T, files fs.FS, name, want string) {
	t.Helper()
	if got, err := fs.ReadFile(files, name); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func TestRevisionIsTheCommit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		files := map[string]string{"a.txt": "old\n\n", "a/b c/é.md": "deep", "a-b": "", "gone": "x"}
		r := newRepository(t, files, "--object-format="+format)
		r.git("rm", "-q", "gone")
		r.commit(map[string]string{"a.txt": "new", "later/x": "x"})
		r.write(map[string]string{"a.txt": "uncommitted"})

		old := r.open(".", "HEAD~1")
		if err := fstest.TestFS(old, "a.txt", "a/b c/é.md", "a-b", "gone"); err != nil {
			t.Error(err)
		}
		for name, want := range files {
			wantFile(t, old, name, want)
		}
		wantFile(t, r.open("a", "main"), "b c/é.md", "deep")
		if entries, err := fs.ReadDir(r.open("later", "HEAD~1"), "."); err != nil || len(entries) != 0 {
			t.Errorf("a folder that the commit lacks holds %v, %v; want nothing", entries, err)
		}
	}
}

func TestRevisionKeepsLinks(t *testing.T) {
	r := newRepository(t, nil)
	if err := os.Symlink("../team/rules.json", filepath.Join(r.top, "opencode.json")); err != nil {
		t.Skip(err)
	}
	r.commit(nil)
	if got, err := fs.ReadLink(r.open(".", "HEAD"), "opencode.json"); err != nil || got != "../team/rules.json" {
		t.Errorf("ReadLink = %q, %v", got, err)
	}
}

func TestRevisionReadsSubmodules(t *testing.T) {
	shared := newRepository(t, map[string]string{"opencode.json": "old"})
	r := newRepository(t, nil)
	r.git("submodule", "add", "-q", shared.top, ".opencode")
	r.commit(nil)
	testRepo{t, filepath.Join(r.top, ".opencode")}.commit(map[string]string{"opencode.json": "new"})
	wantFile(t, r.open(".", "HEAD"), ".opencode/opencode.json", "old")

	for _, tt := range []struct{ command, remedy string }{{"submodule deinit", "git submodule update"}, {"rm", "-base"}} {
		r.git(append(strings.Fields(tt.command), "-f", ".opencode")...)
		if _, err := fs.ReadFile(r.open(".", "HEAD"), ".opencode/opencode.json"); err == nil || !strings.Contains(err.Error(), tt.remedy) {
			t.Errorf("after git %s: error %v, want the remedy %q", tt.command, err, tt.remedy)
		}
	}
}

func TestRevisionRunsNothing(t *testing.T) {
	r := newRepository(t, map[string]string{".gitattributes": "* filter=x diff=x\n", "f": "as stored"})
	mark := filepath.Join(t.TempDir(), "ran")
	for _, key := range []string{"core.fsmonitor", "filter.x.smudge", "filter.x.clean", "diff.x.textconv", "core.pager"} {
		r.git("config", key, "touch '"+filepath.ToSlash(mark)+"'")
	}
	wantFile(t, r.open(".", "HEAD"), "f", "as stored")
	if _, err := os.Stat(mark); err == nil {
		t.Error("git ran a program that the repository configures")
	}
}

func TestRevisionErrors(t *testing.T) {
	r := newRepository(t, map[string]string{"f": "1"})
	r.commit(map[string]string{"f": "2"})
	r.git("config", "uploadpack.allowFilter", "true")
	shallow, partial := t.TempDir(), t.TempDir()
	r.git("clone", "-q", "--depth=1", "--no-local", r.top, shallow)
	r.git("clone", "-q", "--filter=blob:none", "--no-local", r.top, partial)

	for _, tt := range []struct{ why, folder, ref, want string }{
		{"an option", r.top, "--output=x", `cannot start with "-"`},
		{"no ref", r.top, "", "want a branch"},
		{"unknown ref", r.top, "origin/mian", "no such commit"},
		{"a range", r.top, "HEAD~1..HEAD", "no such commit"},
		{"an exclusion", r.top, "^HEAD", "no such commit"},
		{"a file", r.top, "HEAD:f", "no such commit"},
		{"shallow clone", shallow, "HEAD~1", "shallow clone"},
		{"no repository", t.TempDir(), "HEAD", "git: "},
	} {
		if _, err := Open(t.Context(), tt.folder, tt.ref); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: error %v, want %q", tt.why, err, tt.want)
		}
	}
	if _, err := fs.ReadFile(testRepo{t, partial}.open(".", "HEAD~1"), "f"); unreadIn(err) == nil {
		t.Errorf("a file that a partial clone lacks: error %v, want an UnreadError", err)
	}
}

func FuzzParseTree(f *testing.F) {
	f.Add([]byte("100644 a\x00abcd40000 b\x00efgh"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := parseTree(data, 4)
		for _, e := range entries {
			if e.name == ".." || strings.Contains(e.name, "/") || len(e.id) != 8 {
				t.Errorf("parseTree(%q) gives the entry %q with the ID %q", data, e.name, e.id)
			}
		}
	})
}

func FuzzParseIndex(f *testing.F) {
	f.Add("S 100644 abcd 0\ta/b\x00  mtime: 1:2\n  size: 3\tflags: 0\nH 160000 abcd 0\tc\x00")
	f.Fuzz(func(t *testing.T, listing string) {
		entries, _ := parseIndex(listing)
		for _, e := range entries {
			if !fs.ValidPath(strings.ToValidUTF8(e.path, "?")) || e.path == "." || e.id == "" {
				t.Errorf("parseIndex(%q) gives the entry %q with the ID %q", listing, e.path, e.id)
			}
		}
	})
}
