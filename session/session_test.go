package session_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

func TestZeroSessionAnswersNothing(t *testing.T) {
	var s session.Session
	d, evaluateErr := s.Evaluate(toolcall.Command("ls"))
	_, traceErr := s.Trace(toolcall.Command("ls"))
	_, childErr := s.Child("general")
	_, newErr := session.New(nil, "")
	if d.Allowed() || evaluateErr == nil || traceErr == nil || childErr == nil || newErr == nil {
		t.Errorf("got %v, and the errors %v, %v, %v and %v", d, evaluateErr, traceErr, childErr, newErr)
	}
}

func TestChildErrors(t *testing.T) {
	deny := rulespool.NewLayer(rulespool.Rule{Action: "subagent", Resource: "general", Effect: rulespool.Deny})
	if _, err := shop("build").WithRules(deny).Child("general"); !errors.Is(err, session.ErrDenied) {
		t.Errorf("a denied start gives %v", err)
	}
	if _, err := shop("build").Child("plan"); !errors.Is(err, toolcall.ErrRefused) {
		t.Errorf("the start of a primary agent gives %v", err)
	}
}

func TestPolicyDenialOffersNoApprovals(t *testing.T) {
	v, err := shop("build").WithSaved(rulespool.EmptyLayer()).Trace(toolcall.Command("make && curl example.com"))
	if err != nil || !v.DeniedByPolicy() || v.Approvals != nil || v.Always.State() != rulespool.Empty {
		t.Errorf("got %v, approvals %v and error %v", v.LogValue(), v.Approvals, err)
	}
	if text := v.String(); strings.Contains(text, "policies can still") || strings.Contains(text, "always") {
		t.Errorf("the verdict hedges:\n%s", text)
	}
}

// The server saves an approval that is as long as a command can be.
func TestLongestApproval(t *testing.T) {
	call := toolcall.Command(strings.Repeat("x", 65536))
	s, err := shop("build").WithSaved(rulespool.EmptyLayer()).Always(call)
	must(t, err)
	if d, err := s.Evaluate(call); err != nil || !d.Allowed() {
		t.Errorf("got %v, %v, want allow", d, err)
	}
	if _, err := shop("build").Always(call); err == nil {
		t.Error("an answer was added to unknown approvals")
	}
}

func TestCodeThatMustBeRunHasNoAnswer(t *testing.T) {
	for _, code := range []string{
		"if (Math.random() > 0.5) await tools.opencode.models({})",
		"const f = fetch; await f('https://example.com/')",
		"await globalThis['fe' + 'tch']('https://example.com/')",
		"await fetch(`https://example.com/${a}`)",
		"await tools.opencode.models({query: await fetch('https://example.com/')})",
		"await tools.opencode.models({query: tools})",
	} {
		call, err := toolcall.NewCall("execute", code)
		must(t, err)
		if d, err := shop("build").Evaluate(call); !errors.Is(err, toolcall.ErrUnsupported) {
			t.Errorf("%s: got %v, %v, want no answer", code, d, err)
		}
	}
}

func FuzzExecute(f *testing.F) {
	f.Add("const a = await tools.opencode.models({limit: 1});\nreturn await fetch('https://example.com/')")
	f.Add("return tools['opencode'].session_rename({title: 'a'})")
	s := shop("build")
	f.Fuzz(func(t *testing.T, code string) {
		call, _ := toolcall.NewCall("execute", code)
		d, evaluateErr := s.Evaluate(call)
		v, traceErr := s.Trace(call)
		if d != v.Decision || (evaluateErr == nil) != (traceErr == nil) {
			t.Errorf("Evaluate gives %v, %v, but Trace gives %v, %v", d, evaluateErr, v.Decision, traceErr)
		}
	})
}

func TestLogsAsOneShortLine(t *testing.T) {
	long, err := shop("build").Trace(toolcall.Command("git push " + strings.Repeat("x\\\n ", 5000)))
	must(t, err)
	var out strings.Builder
	for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		out.Reset()
		slog.New(handler).Info("m", "a", rulespool.Decision{}, "b", toolcall.Verdict{}, "c", long, "d", long.Decision, "e", rulespool.Explanation{})
		if line := out.String(); strings.Count(line, "\n") != 1 || len(line) > 400 || strings.Contains(line, "ERROR") || strings.Contains(line, "allow") {
			t.Errorf("got %s", line)
		}
	}
}

func TestSharedBetweenGoroutines(t *testing.T) {
	s := shop("build")
	var all sync.WaitGroup
	for _, tool := range []string{"shell", "skill", "subagent", "read", "shell", "skill", "subagent"} {
		all.Go(func() {
			call, _ := toolcall.NewCall(tool, map[string]string{"shell": "git status", "skill": "report", "subagent": "general", "read": "../a"}[tool])
			if d, err := s.Evaluate(call); err != nil || !d.Allowed() {
				t.Errorf("%v: got %v, %v, want allow", call, d, err)
			}
		})
	}
	all.Wait()
}
