package session_test

import (
	"fmt"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

func sessionOn(t *testing.T, host opencode.Host) session.Session {
	t.Helper()
	p, err := opencode.Load(host)
	must(t, err)
	s, err := session.New(p, "")
	must(t, err)
	return s
}

func TestPlaces(t *testing.T) {
	rules := &fstest.MapFile{Data: []byte(`{"permission": {"read": {"~/.ssh/*": "deny"}}}`)}
	top := fstest.MapFS{"opencode.json": rules, "src/Main.go": {}}
	machine := fstest.MapFS{
		"home/me/.config/opencode/opencode.json": rules, "home/me/app/src/Main.go": {},
		"home/me/app/.git/HEAD": {Data: []byte("ref: refs/heads/main\n")},
		"shortcut":              {Data: []byte("/home/me/app/src"), Mode: fs.ModeSymlink},
	}
	checkout := opencode.Host{FS: top, Home: "/home/user", Directory: "src", Checkout: true}
	local := opencode.Host{FS: machine, Home: "/home/me", Directory: "/home/me/app/src"}
	linked := opencode.Host{FS: machine, Home: "/home/me", Directory: "/shortcut"}
	onWindows := func(h opencode.Host) opencode.Host {
		h.Platform = rulespool.Windows
		return h
	}
	for _, tt := range []struct {
		host       opencode.Host
		path, want string
	}{
		{checkout, "../opencode.json", "allow [../opencode.json]"},
		{checkout, "~", "allow [/home/user/*] [/home/user]"},
		{checkout, "~/.ssh/id", "deny [/home/user/.ssh/*] [/home/user/.ssh/id]"},
		{onWindows(checkout), `..\SRC\main.go`, "allow [main.go]"},
		{onWindows(checkout), `c:\USERS`, "allow [c:/USERS/*] [c:/USERS]"},
		{onWindows(checkout), `C:\Users\user\.SSH\id`, "deny [C:/Users/user/.SSH/*] [C:/Users/user/.SSH/id]"},
		{onWindows(checkout), `D:\a`, "allow [D:/*] [D:/a]"},
		{onWindows(local), `/home/me/APP/.env`, "ask [../.env]"},
		{onWindows(local), `~\.ssh\id`, "deny [C:/home/me/.ssh/*] [C:/home/me/.ssh/id]"},
		{onWindows(local), `\home\ME`, "allow [C:/home/ME/*] [C:/home/ME]"},
		{linked, "/home/me/app/a", "allow [../home/me/app/a]"},
		{linked, "../a", "allow [/*] [/a]"},
	} {
		call, err := toolcall.NewCall("read", tt.path)
		must(t, err)
		v, err := sessionOn(t, tt.host).Trace(call)
		must(t, err)
		got := v.Decision.Effect.String()
		for _, step := range v.Steps {
			got += fmt.Sprint(" ", step.Request.Resources)
		}
		if got != tt.want {
			t.Errorf("reading %s in %s on %v gave %s, want %s", tt.path, tt.host.Directory, tt.host.Platform, got, tt.want)
		}
	}
}

// A countingFS counts the times that one file is opened.
type countingFS struct {
	fstest.MapFS
	name   string
	opened *int
}

func (c countingFS) Open(name string) (fs.File, error) {
	if name == c.name {
		*c.opened++
	}
	return c.MapFS.Open(name)
}

func TestRootIsFoundOnce(t *testing.T) {
	const head = "app/.git/HEAD"
	opened := 0
	disk := countingFS{fstest.MapFS{head: {Data: []byte("ref: refs/heads/main\n")}, "app/src/a": {}}, head, &opened}
	s := sessionOn(t, opencode.Host{FS: disk, Home: "/home/me", Directory: "/app/src"})
	for range 3 {
		_, err := s.Evaluate(toolcall.Command("cd .."))
		must(t, err)
	}
	if opened != 1 {
		t.Errorf("%s was read %d times", head, opened)
	}
}
