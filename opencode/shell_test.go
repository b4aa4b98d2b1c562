package opencode_test

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

func shellSetting(name string) *fstest.MapFile {
	return &fstest.MapFile{Data: must(json.Marshal(map[string]string{"shell": name}))}
}

func TestShell(t *testing.T) {
	linux := opencode.Host{Home: "/home/user", Directory: "/"}
	mac := opencode.Host{Home: "/home/user", Directory: "/", SystemDirectory: "/Library/Application Support/opencode"}
	checkout := opencode.Host{Home: "/home/user", Directory: ".", Checkout: true}
	onWindows := func(h opencode.Host) opencode.Host {
		h.Platform = rulespool.Windows
		return h
	}
	for _, tt := range []struct {
		why                               string
		host                              opencode.Host
		setting, flag, shell, paths, want string
	}{
		{"the setting comes first", linux, "zsh", "pwsh", "/bin/sh", "/bin", "/bin/zsh"},
		{"Host.Shell comes next, and need not exist", linux, "", "pwsh", "/bin/sh", "/bin", "pwsh"},
		{"then SHELL", linux, "", "", "/bin/zsh", "/bin", "/bin/zsh"},
		{"a bad setting skips them both", linux, "/gone/zsh", "pwsh", "/bin/zsh", "/bin", "bash"},
		{"a folder is no shell", linux, "/bin", "", "", "/bin", "bash"},
		{"fish is never used", linux, "", "", "/bin/fish", "/bin", "bash"},
		{"a full path need not be executable", linux, "/text/zsh", "", "", "/bin", "/text/zsh"},
		{"a name on PATH must be", linux, "zsh", "", "", "/text:/bin", "/bin/zsh"},
		{"so must a relative path", linux, "text/zsh", "", "", "/bin", "bash"},
		{"without bash it is sh", linux, "", "", "", "/text", "/bin/sh"},
		{"a Mac falls back to zsh", mac, "", "", "/bin/fish", "/bin", "/bin/zsh"},
		{"in a checkout a name is enough", checkout, "/gone/zsh", "pwsh", "", "", "/gone/zsh"},
		{"but not that of fish", checkout, "Fish", "", "", "", "bash"},
		{"a checkout has no SHELL", checkout, "", "", "/bin/zsh", "/bin", "bash"},
		{"a checkout takes Host.Shell", checkout, "", "zsh", "", "", "zsh"},
		{"a checkout on Windows has pwsh", onWindows(checkout), `C:\bin\NU.exe`, "", "", "", "pwsh"},
		{"so has a POSIX disk", onWindows(linux), "", "", "/bin/zsh", "/bin", "pwsh"},
	} {
		program := &fstest.MapFile{Mode: 0o755}
		tt.host.FS = fstest.MapFS{
			"bin/bash": program, "bin/sh": program, "bin/zsh": program, "bin/fish": program, "text/zsh": {Mode: 0o644},
			"opencode.json": shellSetting(tt.setting),
		}
		tt.host.Shell, tt.host.Env = tt.flag, map[string]string{"SHELL": tt.shell, "PATH": tt.paths}
		if got := must(must(opencode.Load(tt.host)).Shell()); got != tt.want {
			t.Errorf("%s: Shell() = %q, want %q", tt.why, got, tt.want)
		}
	}
}

// A shellChoice is the shell that the Windows build started.
type shellChoice struct {
	OnPath           []string
	Setting, Started string
	Env              map[string]string
}

func TestRecordedShellsOnWindows(t *testing.T) {
	for _, c := range testkit.Records[shellChoice]("testdata/windows-shells.jsonl.gz") {
		disk := fstest.MapFS{"C:/Dev/opencode.json": shellSetting(c.Setting)}
		for _, name := range []string{
			"PowerShell/7/pwsh", "WindowsPowerShell/powershell", "Git/cmd/git", "Git/bin/bash", "Other/bash", "System/cmd",
		} {
			disk["C:/Shells/"+name+".exe"] = &fstest.MapFile{Data: []byte("MZ")}
		}
		env := maps.Clone(c.Env)
		for _, program := range c.OnPath {
			env["Path"] += program[:strings.LastIndex(program, `\`)] + ";"
		}
		host := opencode.Host{FS: disk, Home: `C:\users\user`, Directory: `C:\Dev`, Env: env, Platform: rulespool.Windows}
		p := must(opencode.Load(host))
		if got := must(p.Shell()); got != c.Started {
			t.Errorf("%+v: Shell() = %s", c, got)
		}
	}
}

func ExampleProject_Shell() {
	host := opencode.Host{FS: fstest.MapFS{}, Home: "/home/user", Directory: ".", Checkout: true}
	for _, host.Platform = range []rulespool.Platform{rulespool.POSIX, rulespool.Windows} {
		project, err := opencode.Load(host)
		if err != nil {
			log.Fatal(err)
		}
		shell, err := project.Shell()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(host.Platform, shell)
	}
	// Output:
	// posix bash
	// windows pwsh
}
