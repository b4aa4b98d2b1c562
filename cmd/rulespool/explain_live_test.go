package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

func TestLiveExplain(t *testing.T) {
	home := t.TempDir()
	rig := testkit.NewRig(t, home)
	project := filepath.Join(home, "project")
	writeFiles(t, home, map[string]string{"project/opencode.json": "{\"permission\": {\n\"bash\": \"ask\"}}"})
	useRig(t, rig, home)

	turn := func(command string) testkit.Turn {
		return testkit.Turn{Directory: project, Calls: []testkit.ToolCall{testkit.ToolCall(toolcall.Command(command))}}
	}
	rig.Finish(project, rig.Begin(turn("npm test")), "always")
	waiting := rig.Begin(turn("make"))
	for len(rig.Pending(project)) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	if release, err := session.CLI("opencode").Release(t.Context()); release != rulespool.OpenCodeVersion {
		t.Errorf("the server's release is %q, %v", release, err)
	}
	for _, tt := range []struct {
		args         []string
		first, later string
	}{
		{[]string{"npm test -- a"}, "allow: ", "(a saved approval)"},
		{[]string{"-session", waiting, "ls"}, "ask: ", `2 | "bash": "ask"}}`},
		{nil, `ask: shell "make"`, waiting},
	} {
		var out strings.Builder
		status := run(t.Context(), append([]string{"explain", "-live", "-dir", project}, tt.args...), &out, &out)
		got := out.String()
		if status != 0 || !strings.HasPrefix(got, tt.first) || !strings.Contains(got, tt.later) || strings.Contains(got, "not read") {
			t.Errorf("%q: got status %d and\n%s\nwant %s and %s", tt.args, status, got, tt.first, tt.later)
		}
	}
}

func writeFiles(t *testing.T, top string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(top, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

// useRig makes "opencode" the real program, sent to the rig's server and not to a background service.
func useRig(t *testing.T, rig *testkit.Rig, home string) {
	t.Helper()
	address, password := rig.URL()
	script := "#!/bin/sh\nshift\nexec \"$" + testkit.BinaryVariable + "\" api --server " + address + " \"$@\"\n"
	writeFiles(t, home, map[string]string{"bin/opencode": script})
	t.Setenv("HOME", home)
	t.Setenv("OPENCODE_SERVER_PASSWORD", password)
	t.Setenv("PATH", filepath.Join(home, "bin")+":"+os.Getenv("PATH"))
}
