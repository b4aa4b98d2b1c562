package main

import (
	"os"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	for _, tt := range []struct {
		args           []string
		status         int
		stdout, stderr string
	}{
		{nil, 0, "ok: RuleSpool passes all ", ""},
		{[]string{"-ops", "match", "-run", "^wildcard/", "-skip", "star"}, 0, " chosen of ", ""},
		{[]string{"-ops", "evaluate, match", "-run", "", "-skip", ""}, 0, "passes all ", ""},
		{[]string{"-skip", "windows"}, 0, " chosen of ", ""},
		{[]string{"-ops", "mach"}, 2, "", `no operation "mach"`},
		{[]string{"-ops", ""}, 2, "", `no operation ""`},
		{[]string{"-run", "("}, 2, "", "missing closing )"},
		{[]string{"-run", "^load/"}, 2, "", "leave none of the"},
		{[]string{"-ops", "match,load"}, 2, "", "need a command"},
		{[]string{"-ops", "load", "--", os.Args[0], "-test.list", "TestRun"}, 1, "", "load/agents/"},
		{[]string{"-h"}, 0, "", "usage: "},
		{[]string{"-timeout", "soon"}, 2, "", "usage: "},
		{[]string{"--"}, 2, "", "no command after --"},
		{[]string{"--", "./no-such-program"}, 1, "", "cannot start the program"},
		{[]string{"-timeout", "-1s", "--", os.Args[0]}, 2, "", "-timeout must be more than 0"},
		{[]string{"--", os.Args[0], "-test.list", "TestRun"}, 1, "", `printed "TestRun", want a JSON object`},
	} {
		var stdout, stderr strings.Builder
		status := run(t.Context(), tt.args, &stdout, &stderr)
		holds := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if status != tt.status || !holds(stdout.String(), tt.stdout) || !holds(stderr.String(), tt.stderr) {
			t.Errorf("run(%q) = %d, %q, %q, want %d, %q, %q", tt.args, status, &stdout, &stderr, tt.status, tt.stdout, tt.stderr)
		}
	}
}
