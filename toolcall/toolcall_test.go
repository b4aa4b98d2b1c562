package toolcall_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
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

func TestShellErrors(t *testing.T) {
	for _, tt := range []struct {
		command      string
		line, column int
		want         error
	}{
		{"make >log>&2", 1, 10, toolcall.ErrRefused},
		{`case $x in ""|a) ;; esac`, 1, 12, toolcall.ErrRefused},
		{`é ${map["key"]}`, 1, 9, toolcall.ErrRefused},
		{"ls\n" + `echo $'\q'`, 2, 6, toolcall.ErrRefused},
		{"echo a `set -k`", 1, 8, toolcall.ErrRefused},
		{`echo "a`, 1, 6, toolcall.ErrSyntax},
		{"cat app/(auth)/page.tsx", 1, 9, toolcall.ErrSyntax},
		{"ls\r\npwd\r\n", 1, 3, toolcall.ErrUnsupported},
		{"echo \x00", 1, 6, toolcall.ErrUnsupported},
		{"echo \xff", 1, 6, toolcall.ErrUnsupported},
		{"echo ${x@P}", 1, 6, toolcall.ErrUnsupported},
		{`a; RED='\033[31m'; echo $((n+1))`, 1, 4, toolcall.ErrUnsupported},
	} {
		_, err := toolcall.Shell(project, tt.command)
		if e, ok := errors.AsType[*toolcall.Error](err); !ok || !errors.Is(err, tt.want) || e.Line != tt.line || e.Column != tt.column {
			t.Errorf("Shell(%q): got %v, want %q at %d:%d", tt.command, err, tt.want, tt.line, tt.column)
		}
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

var nestings = [][2]string{{"( ", " )"}, {"{ ", "; }"}, {"a $(", ")"}, {`a "$(`, `)"`}, {"a <(", ")"}, {"${a:-", "}"}, {"if a; then ", "; fi"}}

func nest(pair [2]string, n int) string {
	return strings.Repeat(pair[0], n) + "a" + strings.Repeat(pair[1], n)
}

func TestLimits(t *testing.T) {
	commands := map[string]error{
		"a " + strings.Repeat("é", 65534):              nil,
		"a " + strings.Repeat("é", 65535):              rulespool.ErrLimit,
		"a " + strings.Repeat("😀", 32768):              rulespool.ErrLimit,
		strings.Repeat("a&&", 9000) + "a":              nil,
		"a $((" + nest([2]string{"(", ")"}, 40) + "))": rulespool.ErrLimit,
		strings.Repeat("( ", 32000):                    rulespool.ErrLimit,
		strings.Repeat("$(", 32000):                    rulespool.ErrLimit,
	}
	for _, pair := range nestings {
		commands[nest(pair, 32)], commands[nest(pair, 33)], commands[nest(pair, 4000)] = nil, rulespool.ErrLimit, rulespool.ErrLimit
	}
	for command, want := range commands {
		if _, err := toolcall.Shell(project, command); !errors.Is(err, want) {
			t.Errorf("Shell(%.30q), of %d bytes: got %v, want %v", command, len(command), err, want)
		}
	}
}

// Commands that have answers on their own have the same resources when they are joined.
func TestJoinedCommands(t *testing.T) {
	var commands []string
	var resources [][]string
	for _, c := range readCalls(t, "testdata/basics.jsonl.gz") {
		var in struct{ Command string }
		must(t, json.Unmarshal(c.Input, &in))
		if strings.Contains(in.Command, "cd") || strings.HasSuffix(in.Command, "!") { // a "!" is a command only at the very end
			continue
		}
		_, err := toolcall.Shell(project, in.Command)
		if err == nil && c.Shell == "" && len(c.Requests) == 1 && c.Requests[0].Action == "shell" {
			commands, resources = append(commands, in.Command), append(resources, c.Requests[0].Resources)
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	forms := []string{"%s\n%s", "{ %s\n} && (\n%s\n)", "while %s\ndo %s\ndone", "f() {\n%s\n}\nv=$(\n%s\n)"}
	for range 2000 {
		i, j := rng.IntN(len(commands)), rng.IntN(len(commands))
		command := fmt.Sprintf(forms[rng.IntN(len(forms))], commands[i], commands[j])
		got, err := toolcall.Shell(project, command)
		if want := slices.Concat(resources[i], resources[j]); err != nil || !slices.Equal(got[0].Resources, want) {
			t.Fatalf("Shell(%q) = %v, %v; want %q", command, got, err, want)
		}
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

func FuzzShell(f *testing.F) {
	for _, c := range readCalls(f, "testdata/everyday.jsonl.gz")[:220] {
		var in struct{ Command string }
		must(f, json.Unmarshal(c.Input, &in))
		f.Add(in.Command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		requests, err := toolcall.Shell(project, command)
		checkRequests(t, requests, err)
		for _, r := range requests {
			for _, resource := range r.Resources {
				if r.Action == "shell" && (resource == "" || !strings.Contains(command, resource) && !strings.Contains(command, "`")) {
					t.Errorf("Shell(%q) has the resource %q", command, resource)
				}
			}
		}
		// A command that follows must never be swallowed.
		if longer, errLonger := toolcall.Shell(project, command+"\n\ngit push"); err == nil && errLonger == nil {
			if n := len(longer); n == 0 || !slices.Contains(longer[n-1].Resources, "git push") {
				t.Errorf("Shell(%q) = %v, which hides the last command", command+"\n\ngit push", longer)
			}
		}
	})
}

func FuzzRequests(f *testing.F) {
	for i, c := range readCalls(f, "testdata/tools.jsonl.gz") {
		if i%5 == 0 {
			f.Add(c.Tool, []byte(c.Input))
		}
	}
	f.Fuzz(func(t *testing.T, tool string, input []byte) {
		requests, err := toolcall.Requests(project, tool, input)
		checkRequests(t, requests, err)
	})
}
