package conformance_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
)

// TestMain lets the test binary stand in for a program under test.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "program" {
		programs[os.Args[2]]()
		return
	}
	m.Run()
}

// respond answers one line with RuleSpool, through its own reading of JSON.
func respond(line []byte) string {
	fields := decode[map[string]json.RawMessage](line)
	if bytes.ContainsFunc(line, func(r rune) bool { return r > unicode.MaxASCII }) || fields["want"] != nil {
		panic("the line is not ASCII, or gives the answer away")
	}
	if string(fields["op"]) == `"match"` {
		in := decode[validInput](line)
		return fmt.Sprintf(`{"match":%v}`, rulespool.Match(in.Pattern, in.Value, in.Platform))
	}
	var r rulespool.Request
	var s rulespool.Snapshot
	err := json.Unmarshal(fields["request"], &r)
	maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool { return key == "op" || key == "request" })
	if err = errors.Join(err, json.Unmarshal(must(json.Marshal(fields)), &s)); err != nil {
		return string(must(json.Marshal(map[string]string{"error": err.Error()})))
	}
	return string(must(json.Marshal(must(rulespool.Evaluate(s, r)))))
}

// serve writes each answer to w, after replacing text in it by pairs of old and new.
func serve(w io.Writer, pairs ...string) {
	replacer := strings.NewReplacer(pairs...)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Fprint(w, replacer.Replace(respond(lines.Bytes())+"\n"))
	}
}

func linger() { time.Sleep(time.Minute) }

// leaveChild starts a process that shares this one's output and outlives it.
func leaveChild() {
	child := exec.Command(os.Args[0], "program", "hangs")
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	must(0, child.Start())
}

var programs = map[string]func(){
	"right": func() { serve(os.Stdout) },
	"right in another style": func() {
		fmt.Print("\ufeff")
		fmt.Fprint(os.Stderr, strings.Repeat("log\n", 1<<18))
		serve(os.Stdout, "}\n", `, "note": [1]}`+"\r\n", `"allow","ask"`, `"ask", "allow"`, `{"match"`, `{"error":null,"match"`)
	},
	"one answer": func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Println(os.Getenv("ANSWER"))
		}
	},
	"wrong":          func() { serve(os.Stdout, "false", "true") },
	"no possible":    func() { serve(os.Stdout, "possible", "maybe") },
	"misspelt":       func() { serve(os.Stdout, `"effect":"deny"`, `"effect":"DENY"`) },
	"other keys":     func() { serve(os.Stdout, "match", "result") },
	"allowing error": func() { serve(os.Stdout, `{"error"`, `{"effect":"allow","error"`) },
	"hangs":          linger,
	"quits":          func() {},
	"dies": func() {
		fmt.Fprint(os.Stderr, strings.Repeat("log\n", 1<<18), "\x1b[2Jout of luck\n")
		os.Exit(3)
	},
	"does not flush": func() {
		w := bufio.NewWriter(os.Stdout)
		serve(w)
		must(0, w.Flush())
	},
	"no newline": func() { serve(os.Stdout, "\n", "") },
	"garbage":    func() { fmt.Println("\x1b[1mready"); linger() },
	"commands":   func() { fmt.Fprintln(os.Stderr, "::error::x\n##[error]x"); fmt.Println("##[error]x"); linger() },
	"bare value": func() { serve(os.Stdout, `{"effect"`, "true\n") },
	"endless line": func() {
		for {
			must(fmt.Print(strings.Repeat("x", 4096)))
		}
	},
	"endless answers": func() {
		for {
			must(fmt.Println(`{"match":true}`))
		}
	},
	"does not exit":     func() { serve(os.Stdout); linger() },
	"fails at exit":     func() { serve(os.Stdout); os.Exit(4) },
	"leaves a child":    func() { leaveChild(); serve(os.Stdout) },
	"dies with a child": func() { leaveChild(); os.Exit(5) },
}

func TestPrograms(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	var all sync.WaitGroup // most of them only wait, so they need not take turns
	for name, want := range map[string][]string{
		"right":                  nil,
		"right in another style": nil,
		"wrong":                  {"FAIL wildcard/value-runs-out: ", "got   match true\n  want  match false", "cases failed"},
		"no possible":            {"got   effect deny\n  want  effect deny, possible deny"},
		"misspelt":               {"FAIL last-match/one-deny: ", `effect: invalid effect "DENY"`},
		"other keys":             {`got   {"result":true} (no "match", "effect" or "error")`},
		"allowing error":         {"FAIL invalid-input/no-resources: ", "got   effect allow, an error"},
		"hangs":                  {"stopped at case 1 of", "coverage/nothing-known", "no answer within 2s: the program hangs"},
		"quits":                  {"exited without an answer"},
		"dies":                   {"died: exit status 3", `"\x1b[2Jout of luck"`},
		"does not flush":         {"flush it"},
		"no newline":             {"end each answer with a newline"},
		"garbage":                {`printed "\x1b[1mready", want a JSON object`},
		"bare value":             {`printed "true", want a JSON object`},
		"endless line":           {"a line over the limit of 64 KiB"},
		"endless answers":        {"more lines than there are cases"},
		"does not exit":          {"after the last case", "did not exit within 2s"},
		"fails at exit":          {"after the last case", "exit status 4"},
		"leaves a child":         {"left a child process"},
		"dies with a child":      {"died: exit status 5"},
	} {
		timeout := time.Minute
		if slices.Contains([]string{"hangs", "does not flush", "no newline", "does not exit"}, name) {
			timeout = 2 * time.Second
		}
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				wantError(t, conformance.TestProgram(t.Context(), timeout, os.Args[0], "program", name), want...)
			})
		})
	}
	all.Wait()
}

func TestProgramThatCannotRun(t *testing.T) {
	wantError(t, conformance.TestProgram(t.Context(), time.Minute, "./no-such-program"), "cannot start", "no-such-program")
	wantError(t, conformance.TestProgram(t.Context(), 0, os.Args[0], "program", "right"), "timeout is 0s")

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := conformance.TestProgram(ctx, time.Minute, os.Args[0], "program", "hangs"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

// wantError checks that err holds each phrase, or with no phrases that it is nil.
func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	got := fmt.Sprint(err)
	if len(phrases) == 0 && err != nil {
		t.Errorf("got %.2000s, want no error", got)
	}
	if strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
		t.Errorf("got a control character in %.2000q", got)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got, phrase) {
			t.Errorf("got %.2000s, want %q in it", got, phrase)
		}
	}
}

func TestProgramCommandsNoRunner(t *testing.T) {
	command := regexp.MustCompile(`(?m)^\s*::|##\[`)
	for _, name := range []string{os.Args[0], "./missing\n::error::x ##[error]x"} {
		err := conformance.TestProgram(t.Context(), conformance.DefaultTimeout, name, "program", "commands")
		if err == nil || command.MatchString(err.Error()) || !strings.Contains(err.Error(), "error]x") {
			t.Errorf("%q gives %v, want an error with its text escaped", name, err)
		}
	}
}
