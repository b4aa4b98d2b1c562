package toolcall_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/toolcall"
)

type lockedFS struct{}

func (lockedFS) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
}

func TestWorkspace(t *testing.T) {
	type W = toolcall.Workspace
	const dir = "/home/user/project"
	accounts := fstest.MapFS{"etc/passwd": {Data: []byte("# users\nann:x:1:1::/srv/ann:/bin/sh\n")}}
	for _, tt := range []struct {
		why         string
		w           W
		tool, input string
		want        string
		err         error
	}{
		{"nothing is needed within the directory", W{}, "shell", `{"command": "cd a/../b && ls", "workdir": "src"}`, `[shell "ls"]`, nil},
		{"a relative path stands for itself", W{}, "read", `{"path": "./a//b"}`, `[read "a/b"]`, nil},
		{"going up needs Directory", W{}, "shell", `{"command": "cd a/../../b"}`, "", toolcall.ErrWorkspace},
		{"an absolute path needs Directory", W{FS: disk}, "read", `{"path": "/a"}`, "", toolcall.ErrWorkspace},
		{"a tilde needs Home", W{FS: disk, Directory: dir}, "read", `{"path": "~/a"}`, "", toolcall.ErrWorkspace},
		{"what is saved needs FS", W{Root: dir, Directory: dir}, "shell", `{"command": "cd /tmp"}`, "", toolcall.ErrWorkspace},
		{"an edit needs FS", W{Directory: dir}, "edit", `{"path": "a", "oldString": "a", "newString": "b"}`, "", toolcall.ErrWorkspace},
		{"a skill needs FS", W{Home: "/h", Directory: dir}, "skill", `{"id": "a"}`, "", toolcall.ErrWorkspace},
		{"Root is found", W{FS: disk, Directory: dir + "/src"}, "read", `{"path": "../.env"}`, `[read "../.env"]`, nil},
		{"a .git that Git cannot use is no repository", W{FS: fstest.MapFS{"a/.git/x": {}}, Directory: "/a/b"}, "glob", `{"pattern": "a", "path": ".."}`, `[external_directory "/a/*" glob "a"]`, nil},
		{"Root is not found without FS", W{Directory: dir + "/src"}, "read", `{"path": "../.env"}`, "", toolcall.ErrWorkspace},
		{"paths are cleaned", W{Root: dir + "/", Directory: dir + "//src/"}, "read", `{"path": ".."}`, `[read ".."]`, nil},
		{"paths are absolute", W{Directory: "project"}, "shell", `{"command": "ls"}`, "", toolcall.ErrWorkspace},
		{"a Root of / holds nothing", W{FS: disk, Root: "/", Directory: dir}, "glob", `{"pattern": "a", "path": "/x"}`, `[external_directory "/x/*" glob "a"]`, nil},
		{"a Directory of / holds everything", W{Directory: "/"}, "read", `{"path": "/x/y"}`, `[read "x/y"]`, nil},
		{"another user's home", W{FS: accounts, Directory: dir}, "shell", `{"command": "cd ~ann/a ~bob"}`, `[external_directory "/srv/ann/a/*" shell "cd ~ann/a ~bob"]`, nil},
		{"an unreadable disk is not an empty one", W{FS: lockedFS{}, Root: dir, Directory: dir}, "read", `{"path": "/a\n"}`, "", fs.ErrPermission},
		{"bash by its path", W{Shell: "/usr/bin/bash"}, "bash", `{"command": "ls"}`, `[shell "ls"]`, nil},
		{"another shell", W{Shell: "/bin/ZSH"}, "shell", `{"command": "repeat 2 ls"}`, `[shell "ls"]`, nil},
		{"another shell does not affect other tools", W{Shell: "zsh"}, "websearch", `{"query": "a"}`, `[websearch "a"]`, nil},
		{"an unknown platform", W{Platform: 9}, "read", `{"path": "a"}`, "", toolcall.ErrUnsupported},
		{"another tool", W{}, "mcp\x1b", `{}`, "", toolcall.ErrUnsupported},
		{"a missing key", W{}, "shell", `{}`, "", rulespool.ErrMissingField},
	} {
		got, err := toolcall.Requests(tt.w, tt.tool, []byte(tt.input))
		if !errors.Is(err, tt.err) || err == nil && fmt.Sprint(got) != tt.want {
			t.Errorf("%s: Requests(%s, %s) = %v, %v; want %s, %v", tt.why, tt.tool, tt.input, got, err, tt.want, tt.err)
		}
		checkError(t, err)
	}
}

func checkError(t *testing.T, err error) {
	t.Helper()
	if _, typed := errors.AsType[*toolcall.Error](err); err != nil && (!typed || strings.ContainsFunc(err.Error(), func(r rune) bool { return !strconv.IsPrint(r) })) {
		t.Errorf("error %q is not a printable *Error", err)
	}
}

func TestStrictInput(t *testing.T) {
	for _, input := range []string{
		`{"command": "ls", "command": "git push"}`, `{"command": "ls", "Workdir": "/"}`, `{"command": null}`,
		`{"command": "ls"} {}`, `{"command": "\ud800"}`, `"ls"`, `null`, ``, `{"command": "ls", "x": ` + strings.Repeat("[", 1e6),
	} {
		_, err := toolcall.Requests(project, "shell", []byte(input))
		if _, ok := errors.AsType[*rulespool.JSONError](err); !ok {
			t.Errorf("Requests(shell, %.60s): got %v, want a JSONError", input, err)
		}
	}
}

func TestRequestJSON(t *testing.T) {
	want, err := toolcall.Shell(project, "cd .. && make a")
	must(t, err)
	data, err := json.Marshal(want)
	must(t, err)
	var got []toolcall.Request
	if must(t, json.Unmarshal(data, &got)); !cmp.Equal(got, want) {
		t.Errorf("%s reads back as %#v", data, got)
	}
}

func checkRequests(t *testing.T, requests []toolcall.Request, err error) {
	t.Helper()
	if checkError(t, err); err != nil && requests != nil {
		t.Errorf("got both %v and %v", requests, err)
	}
	for _, r := range requests {
		if r.Validate() != nil || len(r.Save) != 1 && len(r.Save) != len(r.Resources) {
			t.Errorf("malformed request %#v", r)
		}
	}
}

func FuzzRequests(f *testing.F) {
	for i, c := range testkit.Records[call]("testdata/tools.jsonl.gz") {
		if i%5 == 0 {
			f.Add(c.Tool, []byte(c.Input))
		}
	}
	f.Fuzz(func(t *testing.T, tool string, input []byte) {
		requests, err := toolcall.Requests(project, tool, input)
		checkRequests(t, requests, err)
	})
}

func TestErrorsHoldNoRunnerCommand(t *testing.T) {
	for tool, input := range map[string]string{
		"patch":    `{"patchText":"*** Begin Patch\n##[error]x\n*** End Patch"}`,
		"read":     `{"path":"/##[error]x"}`,
		"webfetch": `{"url":"##[error]x"}`,
	} {
		_, err := toolcall.Requests(toolcall.Workspace{}, tool, []byte(input))
		if err == nil || !strings.Contains(err.Error(), `#\x23[error]x`) {
			t.Errorf("%s %s gives %v, want an error with the text escaped", tool, input, err)
		}
	}
}
