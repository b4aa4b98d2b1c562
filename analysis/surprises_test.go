package analysis_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
)

// A surprise is a model-written configuration that reproduces a confusion from a
// public bug report, with the effect that OpenCode 2.2.5 gave.
type surprise struct {
	Name, About, Agent string
	Files              map[string]string
	Session            rulespool.Layer
	Request            rulespool.Request
	Effect             rulespool.Effect
}

// A cause is what a user must be shown: parts of the trace and of a diagnostic,
// and the only near miss. Some reports no longer apply, and the winner shows that.
type cause struct {
	winner, overridden, diagnostic string
	nearMiss                       analysis.Reason
}

var causes = map[string]cause{
	"surprise-01": {winner: `"/home/user/*" deny`, overridden: `"/home/user/tools/*" allow`},
	"surprise-02": {winner: `external_directory "*" deny`, overridden: `"/srv/jobs/*" allow`},
	"surprise-04": {winner: `"kubectl apply *" deny`, overridden: `--dry-run=client" allow`},
	"surprise-05": {winner: `edit "*" allow`, overridden: `edit "*" deny (built in)`},
	"surprise-07": {winner: `"/home/user/notes/*" allow`, overridden: `external_directory "*" ask`},
	"surprise-09": {winner: `"**/var/build/out/**" allow`},
	"surprise-10": {winner: `"/home/user/keys/**" deny`},
	"surprise-12": {winner: `shell "*" deny`, diagnostic: "literal ~", nearMiss: analysis.HomeSpelling},
	"surprise-13": {winner: `"specs/*" allow`},
	"surprise-15": {winner: `* "*" allow`, diagnostic: `write "grep"`, nearMiss: analysis.LetterCase},
	"surprise-19": {winner: `session[0] edit "*" deny`, overridden: `edit "*" allow`},
	"surprise-21": {winner: `edit "*" deny (/home/user/project/.opencode/agents/checker.md`},
	"surprise-23": {winner: `* "*" allow`, diagnostic: `write "subagent"`, nearMiss: analysis.ActionName},
	"surprise-24": {winner: `shell "*" allow`, nearMiss: analysis.Assignment},
	"surprise-25": {winner: `"sort *" allow`},
}

func TestSurprisesAreExplained(t *testing.T) {
	data, err := os.ReadFile("testdata/surprises.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if n := bytes.Count(data, []byte("\n")); n != len(causes) {
		t.Fatalf("%d surprises, but %d causes", n, len(causes))
	}
	for line := range bytes.Lines(data) {
		var s surprise
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		t.Run(s.Name, s.check)
	}
}

func (s surprise) check(t *testing.T) {
	t.Log(s.About)
	files := fstest.MapFS{}
	for name, text := range s.Files {
		files[name[1:]] = &fstest.MapFile{Data: []byte(text)}
	}
	project, err := opencode.Load(opencode.Host{FS: files, Home: "/home/user", Directory: "/home/user/project"})
	if err != nil {
		t.Fatal(err)
	}
	rules, err := project.Snapshot(s.Agent)
	if err != nil {
		t.Fatal(err)
	}
	rules.Session = s.Session
	trace, err := rulespool.Trace(rules, s.Request)
	if err != nil || trace.Decision.Effect != s.Effect {
		t.Fatalf("Trace = %v, %v, want %v", trace, err, s.Effect)
	}

	want := causes[s.Name]
	for _, shown := range [][2]string{
		{trace.Resources[0].Winner.String(), want.winner},
		{fmt.Sprint(trace.Resources[0].Overridden), want.overridden},
		{fmt.Sprint(project.Diagnostics()), want.diagnostic},
	} {
		if !strings.Contains(shown[0], shown[1]) {
			t.Errorf("%s does not show %s", shown[0], shown[1])
		}
	}
	misses, err := analysis.NearMisses(rules, s.Request)
	var reasons analysis.Reason
	for _, m := range misses {
		reasons += m.Reason
	}
	if err != nil || reasons != want.nearMiss {
		t.Errorf("NearMisses = %v, %v, want %q", misses, err, want.nearMiss)
	}
}
