package conformance_test

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/port"
)

func everyCase() conformance.Suite {
	return must(conformance.Select("match", "evaluate", "requests", "load", "call"))
}

func named(expr string) conformance.Suite { return everyCase().Filter(regexp.MustCompile(expr), nil) }

func TestSelect(t *testing.T) {
	if diff := cmp.Diff(conformance.Cases(), []conformance.Case(must(conformance.Select("evaluate", "match", "match")))); diff != "" {
		t.Errorf("the first two operations, in any order and each once (-Cases +Select):\n%s", diff)
	}
	_, err := conformance.Select("match", "Load\n")
	wantError(t, err, `no operation "Load\n": want one of match, evaluate, requests, load, call`)
}

func TestSkippingWindowsLeavesNoneOfItsCases(t *testing.T) {
	for _, c := range everyCase().Filter(nil, regexp.MustCompile("windows")) {
		if c.Source == "classes" || c.Source == "wine" {
			t.Errorf("%s is left", c.Name)
		}
	}
	onlyPOSIX := func(pattern, value string, _ rulespool.Platform) bool {
		return rulespool.Match(pattern, value, rulespool.POSIX)
	}
	suite := must(conformance.Select("match"))
	wantError(t, suite.Test(conformance.Implementation{Match: onlyPOSIX}), "cases failed")
	wantError(t, suite.Filter(nil, regexp.MustCompile("windows")).Test(conformance.Implementation{Match: onlyPOSIX}))
}

func TestNothingPassesByDefault(t *testing.T) {
	wantError(t, named("no such case").Test(conformance.Implementation{}), "no case to run")
	wantError(t, named("no such case").TestProgram(t.Context(), conformance.DefaultTimeout, os.Args[0], "program", "right"), "no case to run")
	wantError(t, named("^load/").Test(conformance.Implementation{Call: port.Call}), `no function for the operation "load"`)
}

func TestFailuresOfLoadShowWhatDiffers(t *testing.T) {
	for _, tt := range []struct {
		why    string
		change func([]conformance.Agent) []conformance.Agent
		want   []string
	}{
		{"only the IDs, if they differ", func(a []conformance.Agent) []conformance.Agent { return a[1:2] },
			[]string{"got   agents [general]\n  want  agents [build, general, explore, "}},
		{"an agent too many", func(a []conformance.Agent) []conformance.Agent { return append(a, conformance.Agent{ID: "x\n"}) },
			[]string{`plan, "x\n"]`}},
		{"no agents", func([]conformance.Agent) []conformance.Agent { return nil }, []string{"got   agents []\n"}},
		{"only the agent whose rules differ", func(a []conformance.Agent) []conformance.Agent { a[1].Rules = a[1].Rules[:1]; return a },
			[]string{`got   agents [general with rules [* "*" allow]]` + "\n  want  agents [general with rules [* \"*\" allow, read"}},
		{"rules that are left out", func(a []conformance.Agent) []conformance.Agent { a[0].Rules = nil; return a },
			[]string{"got   agents [build]\n"}},
	} {
		t.Run(tt.why, func(t *testing.T) {
			load := func(q conformance.Question) ([]conformance.Agent, error) { return tt.change(must(port.Load(q))), nil }
			wantError(t, named("load/built-in/no-config").Test(conformance.Implementation{Load: load}), tt.want...)
		})
	}
}

func TestNoRequestsIsNoError(t *testing.T) {
	suite := named("requests/shell-lists/empty")
	none := func(conformance.Question) ([]conformance.Request, error) { return nil, nil }
	failing := func(conformance.Question) ([]conformance.Request, error) { return nil, errors.New("no") }
	wantError(t, suite.Test(conformance.Implementation{Requests: none}))
	wantError(t, suite.Test(conformance.Implementation{Requests: failing}), "got   an error (no)\n  want  requests []")
}

func TestProgramAnswers(t *testing.T) {
	const ls = `"action":"shell","resources":["ls"]`
	for _, tt := range []struct{ why, name, answer, want string }{
		{"other keys are a program's own", "shell-lists/one-word", `{"requests":[{` + ls + `,"save":["ls *"],"id":1}],"agents":2}`, ""},
		{"save is part of the answer", "shell-lists/one-word", `{"requests":[{` + ls + `}]}`, "save"},
		{"null is not the empty list", "shell-lists/empty", `{"requests":null}`, `(no "requests" or "error")`},
		{"an error spoils an answer", "shell-lists/empty", `{"requests":[],"error":"x"}`, "got   requests [], an error (x)"},
		{"call wants only the effect", "call/defaults/edit", `{"effect":"allow","possible":["allow"]}`, ""},
		{"a rule needs its effect", "built-in/no-config", `{"agents":[{"id":"a","rules":[{"action":"*","resource":"*"}]}]}`, "effect"},
		{"the keys of other operations are free", "wildcard/literal-equal", `{"match":true,"requests":1,"agents":"all"}`, ""},
	} {
		t.Run(tt.why, func(t *testing.T) {
			t.Setenv("ANSWER", tt.answer)
			err := named(tt.name+"$").TestProgram(t.Context(), conformance.DefaultTimeout, os.Args[0], "program", "one answer")
			wantError(t, err, slices.DeleteFunc([]string{tt.want}, func(s string) bool { return s == "" })...)
		})
	}
}
