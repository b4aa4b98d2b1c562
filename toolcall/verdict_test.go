package toolcall_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall"
)

// layer reads rules of the form "action|resource|effect", separated by commas.
func layer(t testing.TB, rules string) rulespool.Layer {
	var list []rulespool.Rule
	for _, rule := range strings.FieldsFunc(rules, func(r rune) bool { return r == ',' }) {
		parts := strings.Split(rule, "|")
		r := rulespool.Rule{Action: parts[0], Resource: parts[1]}
		must(t, r.Effect.UnmarshalText([]byte(parts[2])))
		list = append(list, r)
	}
	return rulespool.NewLayer(list...)
}

func known(t testing.TB, rules string) rulespool.Snapshot {
	return rulespool.Snapshot{Agent: layer(t, "*|*|ask"), Session: layer(t, rules), Saved: rulespool.EmptyLayer()}
}

// verdicts are also put to the real OpenCode, by TestLiveVerdicts.
var verdicts = []struct {
	why, rules, command string
	want                string // the outcome, the effect and the approvals
}{
	{"one deny stops the call", "shell|ls *|allow,shell|git push *|deny", "ls && git push", "decided deny []"},
	{"an allowed request saves nothing", "shell|ls *|allow", "ls -l", "decided allow []"},
	{"a prompt saves for its allowed resources too", "shell|ls|allow", "ls; make a; make a b", `decided ask [shell "ls *" allow shell "make a *" allow]`},
	{"each request prompts", "", "cd ../other/lib; ls", `decided ask [external_directory "/home/user/other/*" allow shell "ls *" allow]`},
	{"an answer before a deny is kept", "shell|ls|deny", "cd ../secret; ls", `decided deny [external_directory "/home/user/secret/*" allow]`},
	{"nothing prompts after a deny", "external_directory|*|deny", "cd ../secret; ls", "decided deny []"},
	{"no request", "shell|cd *|deny", "cd src", "no-request allow []"},
	{"a final deny withholds the tool", "shell|cd *|allow,shell|*|deny", "cd src", "withheld deny []"},
	{"so does a deny of everything", "*|*|deny,read|*|allow", "A=1", "withheld deny []"},
	{"a withheld tool gives no prompt", "sh*|*|deny", "cd ..", "withheld deny []"},
	{"any later rule gives it back", "shell|*|deny,shell|ls|deny", "cd src", "no-request allow []"},
	{"only a single star withholds it", "shell|**|deny", "cd src", "no-request allow []"},
}

func TestVerdicts(t *testing.T) {
	for _, tt := range verdicts {
		v, err := toolcall.TraceShell(known(t, tt.rules), project, tt.command)
		if got := fmt.Sprint(v.Outcome, v.Decision, v.Approvals); err != nil || got != tt.want {
			t.Errorf("%s: TraceShell(%s, %q) = %s, %v; want %s", tt.why, tt.rules, tt.command, got, err, tt.want)
		}
		data, err := json.Marshal(v)
		must(t, err)
		var read toolcall.Verdict
		if must(t, json.Unmarshal(data, &read)); !cmp.Equal(read, v) {
			t.Errorf("%s: %s reads back as %#v", tt.why, data, read)
		}
		if v.Outcome == toolcall.Withheld && !strings.Contains(v.String(), v.WithheldBy.String()) {
			t.Errorf("%s: no rule in %v", tt.why, v)
		}
	}
}

const outsidePatch = `{"patchText": "*** Begin Patch\n*** Add File: ../plain/a\n*** Add File: ../plain/sub/b\n*** Add File: ../secret/c\n*** End Patch"}`

func TestAlways(t *testing.T) {
	s := known(t, "")
	s.Saved = layer(t, "read|*|allow").WithOrigins(func(int) string { return "export" })
	v, err := toolcall.Trace(s, project, "patch", []byte(outsidePatch))
	must(t, err)
	// The first answer covers the second request, which so saves nothing.
	want := layer(t, "read|*|allow,external_directory|/home/user/plain/*|allow,external_directory|/home/user/secret/*|allow,edit|*|allow")
	if s.Saved = v.Always; !v.Always.Equal(want) || s.Refs(rulespool.Saved)[0].Origin != "export" {
		t.Errorf("Always = %v, want %v with its origin", s.Refs(rulespool.Saved), want)
	}

	s.Saved = layer(t, "shell|ls *|allow")
	if v, err = toolcall.TraceShell(s, project, "ls; pwd"); err != nil || !v.Always.Equal(layer(t, "shell|ls *|allow,shell|pwd *|allow")) {
		t.Errorf("Always = %v, %v; want no approval twice", v.Always, err)
	}

	s.Saved = rulespool.UnknownLayer()
	if v, err = toolcall.TraceShell(s, project, "ls"); err != nil || v.Always.State() != rulespool.Unknown || len(v.Approvals) != 1 {
		t.Errorf("Always = %v and Approvals = %v, %v; want unknown and one", v.Always, v.Approvals, err)
	}
}

func TestErrorsDoNotAllow(t *testing.T) {
	for _, tt := range []struct {
		s       rulespool.Snapshot
		command string
		want    error
	}{
		{known(t, "*|*|allow"), "echo 'a", toolcall.ErrSyntax},
		{rulespool.Snapshot{Platform: rulespool.Windows}, "ls", toolcall.ErrWorkspace},
		{rulespool.Snapshot{Saved: layer(t, "a|b|deny")}, "cd src", rulespool.ErrSavedNotAllow},
	} {
		v, err := toolcall.TraceShell(tt.s, project, tt.command)
		if !errors.Is(err, tt.want) || !cmp.Equal(v, toolcall.Verdict{}) || strings.Contains(v.String(), "allow") {
			t.Errorf("TraceShell(%q) = %v, %v; want the zero Verdict and %v", tt.command, v, err, tt.want)
		}
	}
}

// Possible holds just the effects that come of filling in the Unknown layers.
func TestPossibleIsExact(t *testing.T) {
	actions, effects := []string{"shell", "edit", "external_directory", "*"}, []string{"allow", "ask", "deny"}
	patterns := []string{"*", "**", "ls", "*/plain/*", "*/secret/*"}
	rng := rand.New(rand.NewPCG(3, 4))
	random := func(effects []string) rulespool.Layer {
		var rules []string
		for range rng.IntN(3) {
			rules = append(rules, actions[rng.IntN(len(actions))]+"|"+patterns[rng.IntN(len(patterns))]+"|"+effects[rng.IntN(len(effects))])
		}
		return layer(t, strings.Join(rules, ","))
	}
	// The fillings of a layer are itself or, at times, the extremes and a sample.
	choose := func(effects []string) (rulespool.Layer, []rulespool.Layer) {
		if l := random(effects); rng.IntN(3) > 0 {
			return l, []rulespool.Layer{l}
		}
		all := []rulespool.Layer{rulespool.EmptyLayer(), random(effects), random(effects)}
		for _, e := range effects {
			all = append(all, layer(t, "*|*|"+e))
		}
		return rulespool.UnknownLayer(), all
	}
	calls := []call{shellCall("A=1"), shellCall("cd ../plain"), shellCall("cd ../plain ../secret; ls; pwd"), {Tool: "patch", Input: []byte(outsidePatch)}}
	for range 400 {
		c := calls[rng.IntN(len(calls))]
		trace := func(agent, session, saved rulespool.Layer) rulespool.Decision {
			v, err := toolcall.Trace(rulespool.Snapshot{Agent: agent, Session: session, Saved: saved}, project, c.Tool, c.Input)
			must(t, err)
			return v.Decision
		}
		agent, agents := choose(effects)
		session, sessions := choose(effects)
		saved, saveds := choose(effects[:1])
		seen := map[rulespool.Effect]bool{}
		for _, a := range agents {
			for _, b := range sessions {
				for _, c := range saveds {
					seen[trace(a, b, c).Effect] = true
				}
			}
		}
		d := trace(agent, session, saved)
		for e := rulespool.Allow; e <= rulespool.Deny; e++ {
			if d.Possible.Has(e) != seen[e] {
				t.Fatalf("%s on %v, %v, %v: Possible is %v, but the fillings give %v", c.Input, agent, session, saved, d.Possible, seen)
			}
		}
	}
}
