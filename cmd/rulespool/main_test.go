package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"rulespool": main})
}

// TestScripts runs the scripts in testdata/script. Their home is $WORK/home.
// "status N ARG..." runs rulespool, and wants it to exit with N.
// "says REGEXP" is stdout for text in which each finding, or other paragraph, is put on one line.
// "waive CODE FILE" adds a waiver for the first finding of that code in the last output.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("USERPROFILE", filepath.Join(env.WorkDir, "home"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "says": says, "waive": waive},
	})
}

func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: status N ARG...")
	}
	got := 0
	if err := ts.Exec("rulespool", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", got, args[0])
	}
}

func says(ts *testscript.TestScript, negated bool, args []string) {
	uncommented := regexp.MustCompile(`(?m)^# ?`).ReplaceAllString(ts.ReadFile("stdout"), "")
	var lines []string
	for paragraph := range strings.SplitSeq(uncommented, "\n\n") {
		lines = append(lines, strings.Join(strings.Fields(paragraph), " "))
	}
	if regexp.MustCompile("(?m)"+args[0]).MatchString(strings.Join(lines, "\n")) == negated {
		ts.Fatalf("the match of %q is not as wanted", args[0])
	}
}

func waive(ts *testscript.TestScript, _ bool, args []string) {
	id := regexp.MustCompile(args[0] + `-[0-9a-f]{12}`).FindString(ts.ReadFile("stdout"))
	file := map[string]json.RawMessage{}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1])), &file))
	file["waivers"] = fmt.Appendf(nil, `[{"id": %q, "because": "reviewed"}]`, id)
	content, err := json.Marshal(file)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), content, 0o666))
}
