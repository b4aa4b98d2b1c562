package opencode_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

func askFor(action string) string { return `{"permission": {"` + action + `": "ask"}}` }

func TestLocalHost(t *testing.T) {
	home := files{".config/opencode/opencode.json": askFor("global"), "project/opencode.json": askFor("{env:ACTION}")}.write(t, t.TempDir())
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "ACTION": "local", "XDG_CONFIG_HOME": "", "OPENCODE_CONFIG_DIR": "", "OPENCODE_CONFIG": "", "OPENCODE_CONFIG_CONTENT": ""} {
		t.Setenv(name, value)
	}
	t.Chdir(home)
	host := must(opencode.LocalHost("project"))
	host.SystemDirectory = filepath.Join(home, "system")
	want := []string{
		`global "*" ask ` + filepath.Join(home, ".config", "opencode", "opencode.json") + ":1:17",
		`local "*" ask ` + filepath.Join(home, "project", "opencode.json") + ":1:17",
	}
	if diff := cmp.Diff(want, configured(must(opencode.Load(host)), "")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, newHost := range []func(string) (opencode.Host, error){opencode.LocalHost, opencode.CheckoutHost} {
		if _, err := newHost("typo"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing folder gave %v", err)
		}
		if _, err := newHost("project/opencode.json"); err == nil {
			t.Error("a file was taken for a folder")
		}
	}
}

func TestLocalHostResolvesLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("OpenCode keeps links on Windows")
	}
	top := must(filepath.EvalSymlinks(files{"real/app/a": "", "link": "-> real/app"}.write(t, t.TempDir())))
	t.Chdir(filepath.Join(top, "link"))
	for directory, want := range map[string]string{".": "real/app", "..": "real", filepath.Join(top, "link"): "real/app"} {
		if got := must(opencode.LocalHost(directory)).Directory; got != filepath.Join(top, want) {
			t.Errorf("LocalHost(%q) works in %s, want %s", directory, got, want)
		}
	}
}

func TestCheckoutSeesNothingOutside(t *testing.T) {
	t.Setenv("TOKEN", "SECRET")
	for _, tt := range []struct {
		files  files
		unseen int
	}{
		{config(askFor("{env:TOKEN}")), 1},
		{config(askFor("{file:../token}")), 1},
		{config(askFor("{file:$OUT/token}")), 1},
		{config(askFor("{file:~/token}")), 1},
		{config(askFor("{file:../top/inside}")), 1},
		{config(askFor("{file:.git/config}")), 1},
		{config(`{"agent": {"a": {"permission": {"bash": "{env:TOKEN}"}}}}`), 1},
		{config(`{"agents": {"a": {"model": "{env:TOKEN}"}}}`), 1},
		{config(`{"timeout": {env:TOKEN}, "permission": "ask"}`), 1},
		{files{"opencode.json": askFor("{file:link}"), "link": "-> ../token"}, 1},
		{files{"opencode.json": askFor("{file:link/config}"), "link": "-> .git"}, 1},
		{files{"opencode.json": "-> ../opencode.json"}, 1},
		{files{"opencode.json": "-> $OUT/opencode.json"}, 1},
		{files{"opencode.json": "-> ../absent.json"}, 1},
		{files{".opencode": "-> .."}, 1},
		{files{".opencode/agents/x": "-> ../../up/agents", "up": "-> .."}, 1},
		{files{agentFile: "-> ../../../agents/SECRET.md"}, 1},
		{files{".opencode/plugins": "-> ../../agents"}, 1},
		{files{"opencode.json": "-> a/../a/real", "a/real": askFor("{file:inside}")}, 0},
		{config(`{"provider": {"a": "{env:TOKEN}", "b": "{file:~/token}"}, "agent": {"a": {"prompt": "{file:../token}", "model": "{env:TOKEN}"}}}`), 0},
	} {
		var told [2]string
		for i := range told {
			out := files{"token": "SECRET", "opencode.json": askFor("SECRET"), "agents/SECRET.md": "x", "top/.git/config": "SECRET", "top/inside": "fine"}.write(t, t.TempDir())
			f := files{}
			for name, content := range tt.files {
				f[name] = strings.ReplaceAll(content, "$OUT", filepath.ToSlash(out))
			}
			told[i] = report(must(opencode.CheckoutHost(f.write(t, filepath.Join(out, "top")))))
		}
		if got := told[0]; got != told[1] || strings.Contains(got, "SECRET") || strings.Contains(got, os.TempDir()) ||
			strings.Count(got, ": unseen: ") != tt.unseen || strings.Contains(got, "dropped") || !strings.Contains(got, "build") {
			t.Errorf("%q: want %d unseen and nothing from outside, twice alike; got\n%s\n%s", tt.files, tt.unseen, told[0], told[1])
		}
	}
}

func TestCheckoutSubfolder(t *testing.T) {
	host := must(opencode.CheckoutHost(files{"opencode.json": askFor("top"), "name": "sub", "a/b/opencode.json": askFor("{file:../../name}")}.write(t, t.TempDir())))
	host.Directory = "a/b/"
	want := []string{`top "*" ask opencode.json:1:17`, `sub "*" ask a/b/opencode.json:1:17`}
	if diff := cmp.Diff(want, configured(must(opencode.Load(host)), "")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, host.Directory = range []string{"typo", "..", "/a", "name"} {
		if _, err := opencode.Load(host); err == nil {
			t.Errorf("Directory %q was accepted", host.Directory)
		}
	}
}

func TestWindowsHost(t *testing.T) {
	f := files{
		"C:/Users/u/.config/opencode/opencode.json": `{"permission": {"read": {"~/a/../b/": "deny", "$HOME\\*": "ask", "{env:name}{file:~/n}{file:D:\\n}": "ask"}, "Grep": "deny"}}`,
		"C:/Users/u/n": "1", "D:/n": "2", "opencode.json": askFor("above the drive"),
		"D:/opencode.json": askFor("drive"), "D:/work/.opencode/agents/team/a.md": "x", "E:/Data/opencode/opencode.json": askFor("system"),
		"UNC/server/share/opencode.json": askFor("share"), "UNC/server/share/work/x": "", "UNC/server/opencode.json": askFor("above the share"),
	}
	host := opencode.Host{FS: f.disk(), Home: `C:\Users\u`, Directory: `D:\work`, Platform: rulespool.Windows, Env: map[string]string{"PROGRAMDATA": `E:\Data`, "NAME": "0"}}
	p := must(opencode.Load(host))
	const global = ` C:\Users\u\.config\opencode\opencode.json:1:`
	want := []string{
		`read "C:\\Users\\u\\b\\" deny` + global + "26", `read "C:\\Users\\u\\*" ask` + global + "47", `read "012" ask` + global + "66", `Grep "*" deny` + global + "110",
		`drive "*" ask D:\opencode.json:1:17`, `system "*" ask E:\Data\opencode\opencode.json:1:17`,
	}
	if diff := cmp.Diff(want, configured(p, "team/a")); diff != "" || p.Diagnostics() != nil {
		t.Errorf("(-want +got):\n%s%v", diff, p.Diagnostics())
	}
	if d := must(p.Decide(must(p.Snapshot("plan")), rulespool.Request{Action: "edit", Resources: []string{"c:/users/u/.opencode/plan/a.md"}})); d.Effect != rulespool.Allow {
		t.Errorf("plan's own folder gave %v", d)
	}
	host.Directory = `\\server\share\work`
	if got := must(opencode.Load(host)).Sources(); len(got) != 3 || got[1] != `\\server\share\opencode.json` {
		t.Errorf("sources on a share are %q", got)
	}
}

func TestInvalidHosts(t *testing.T) {
	disk := files{}.disk()
	for _, host := range []opencode.Host{
		{},
		{FS: disk, Directory: "/p"},
		{FS: disk, Home: "/h", Directory: "p"},
		{FS: disk, Home: `C:\h`, Directory: `C:\p`},
		{FS: disk, Home: "/h", Directory: "/p", Platform: 9},
	} {
		if _, err := opencode.Load(host); err == nil {
			t.Errorf("%+v was accepted", host)
		}
	}
}
