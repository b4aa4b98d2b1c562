package hostfs_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool/internal/hostfs"
)

func TestResolve(t *testing.T) {
	const posix, windows = hostfs.POSIX, hostfs.Windows
	for _, tt := range []struct {
		why                  string
		syntax               hostfs.Syntax
		base, p, want, named string
	}{
		{"a backslash is no separator", posix, "/a", `C:\b\..`, `/a/C:\b\..`, `a/C:\b\..`},
		{"two slashes are no share", posix, "/a", "//b/c", "/b/c", "b/c"},
		{"the top holds itself", posix, "/a", "../..", "/", "."},
		{"either slash will do", windows, `C:\a`, `b/c\..\d`, "C:/a/b/d", "C:/a/b/d"},
		{"a drive cannot be left", windows, `C:\a`, `..\..`, "C:/", "C:"},
		{"nor can a share", windows, `C:\a`, `\\s\\t\..\u`, "//s/t/u", "UNC/s/t/u"},
		{"a slash starts at the base's volume", windows, `\\s\t\a`, "/b", "//s/t/b", "UNC/s/t/b"},
		{"a server alone is a folder", windows, `C:\a`, `\\s`, "C:/s", "C:/s"},
		{"the base's drive goes on from the base", windows, `C:\a`, "c:b", "c:/a/b", "c:/a/b"},
		{"another starts at its top", windows, `C:\a`, "D:b", "D:/b", "D:/b"},
		{"a long path keeps its prefix", windows, `C:\a`, `\\?\D:\b`, "//?/D:/b", "D:/b"},
	} {
		got := tt.syntax.Resolve(tt.base, tt.p)
		if name := tt.syntax.Name(got); got != tt.want || name != tt.named {
			t.Errorf("%s: Resolve(%q, %q) = %q, named %q; want %q and %q", tt.why, tt.base, tt.p, got, name, tt.want, tt.named)
		}
	}
}

// checkLaws checks what must hold of any path.
func checkLaws(t *testing.T, p string) {
	for syntax, base := range map[hostfs.Syntax]string{hostfs.POSIX: "/a/b", hostfs.Windows: "C:/a/b"} {
		got := syntax.Resolve(base, syntax.WithDrive(p))
		if !syntax.IsAbs(got) || syntax.Resolve("D:/x", syntax.Native(got)) != got {
			t.Fatalf("Resolve(%q, %q) = %q, which is not absolute and clean", base, p, got)
		}
		if _, ok := syntax.Below(syntax.Dir(got), got); !ok {
			t.Fatalf("%q is not below its folder %q", got, syntax.Dir(got))
		}
		way := syntax.Relative(base, got)
		if way != got && !syntax.SameName(syntax.Join(base, way), got) {
			t.Fatalf("the way from %q to %q is not %q", base, got, way)
		}
	}
}

func TestLaws(t *testing.T) {
	pieces := []string{"/", `\`, "..", ".", "a", "A", "b", "c:", "D:", "?", "mnt", "é", "UNC"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var p strings.Builder
		for range random.IntN(9) {
			p.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkLaws(t, p.String())
	}
}

func FuzzResolve(f *testing.F) {
	for _, p := range []string{`..\x`, `\\?\C:\x`, "/mnt/c/x", "c:x", "//s/t/../u"} {
		f.Add(p)
	}
	f.Fuzz(checkLaws)
}

// disk makes a file system in which a text "-> target" is a link.
func disk(files map[string]string) fstest.MapFS {
	disk := fstest.MapFS{}
	for name, content := range files {
		disk[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			disk[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return disk
}

// junctions describes each link as package os describes a junction.
type junctions struct{ fstest.MapFS }

func (j junctions) Lstat(name string) (fs.FileInfo, error) {
	if _, err := j.ReadLink(name); err == nil {
		return fs.Stat(fstest.MapFS{name: {Mode: fs.ModeIrregular}}, name)
	}
	return j.MapFS.Lstat(name)
}

func TestRoot(t *testing.T) {
	const head = "ref: refs/heads/main\n"
	machine := disk(map[string]string{
		"main/.git/HEAD": head, "main/.git/objects/a": "", "main/.git/refs/a": "", "main/src/a": "",
		"main/.git/worktrees/w/HEAD": head, "main/.git/worktrees/w/commondir": "../..\n",
		"live/.git": "gitdir: ../main/.git/worktrees/w\n", "live/src/a": "",
		"main/stale/.git": "gitdir: /gone\n", "main/stale/src/a": "",
		"main/unusable/.git/config": "", "main/unusable/src/a": "",
		"main/hg/.hg/requires": "", "main/hg/src/a": "",
		"moved/.git/HEAD": head, "moved/.git/config": "[core]\n\tworktree = /plain\n",
		"plain/src/a": "", "shortcut": "-> main/src", "main/out": "-> /plain/src",
		"C:/Main/.git/HEAD": head, "C:/Main/src/a": "", "D:/shortcut": `-> C:\Main\src`,
	})
	for _, tt := range []struct{ why, directory, want string }{
		{"the nearest repository", "/main/src", "/main"},
		{"a live worktree", "/live/src", "/live"},
		{"a stale worktree, even in a repository", "/main/stale/src", "/main/stale/src"},
		{"Git passes over a folder that it cannot use", "/main/unusable/src", "/main"},
		{"Mercurial", "/main/hg/src", "/main/hg"},
		{"Git's own setting", "/moved", "/plain"},
		{"a link into a repository", "/shortcut", "/main"},
		{"a link out of one", "/main/out", "/plain/src"},
		{"a folder that is gone", "/main/gone", "/main"},
		{"any case on Windows", "c:/MAIN/src", "c:/MAIN"},
		{"a link to another drive", "D:/shortcut", "C:/Main"},
	} {
		if got, err := hostfs.Root(machine, hostfs.SyntaxOf(tt.directory), tt.directory); got != tt.want || err != nil {
			t.Errorf("%s: Root(%q) = %q, %v; want %q", tt.why, tt.directory, got, err, tt.want)
		}
	}
	if got, err := hostfs.Root(junctions{machine}, hostfs.Windows, "D:/shortcut"); got != "C:/Main" || err != nil {
		t.Errorf("a junction gave %q, %v", got, err)
	}
	if _, err := hostfs.Root(disk(map[string]string{"a": "-> a"}), hostfs.POSIX, "/a"); !errors.Is(err, hostfs.ErrLinkLoop) {
		t.Errorf("a loop gave %v", err)
	}
}
