//go:build !race

package check

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// repeated joins n copies of some JSON with commas, each with its number in place of "#".
func repeated(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func crowd(sharedRules, agents int, own string) opencode.Host {
	shared := repeated(sharedRules/2, `"a# *": "allow", "d# *": "deny"`)
	return historyHost(`{"permission": {"bash": {` + shared + `}}, "agent": {` +
		repeated(agents, `"agent#": {"mode": "all", "permission": {"bash": {`+own+`}}}`) + `}}`)
}

// allocatedMiB returns all that f allocates, which bounds its memory and follows its time.
func allocatedMiB(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return (after.TotalAlloc - before.TotalAlloc) >> 20
}

func TestRefusalsAreCheap(t *testing.T) {
	audit := func(host opencode.Host) error {
		_, err := Audit(t.Context(), host, AuditOptions{})
		return err
	}
	mend := func(host opencode.Host) error {
		_, err := Mend(t.Context(), host, MendOptions{})
		return err
	}
	diff := func(host opencode.Host) error {
		_, err := Diff(t.Context(), crowd(2, 2000, ""), host)
		return err
	}
	plain := func(host opencode.Host) error {
		_, err := Run(t.Context(), host, Options{})
		return err
	}
	longCases := routeHost(map[string]string{
		"opencode.json": `{"permission": {"bash": {` + repeated(4000, `"*a?b?#*": "deny"`) + `}}}`,
		"rulespool.jsonc": `{"cases": [` +
			repeated(30, `{"tool": "shell", "expect": "allow", "input": "#`+strings.Repeat("a", 60_000)+`"}`) + `]}`,
	})
	review := func(host opencode.Host) error {
		_, err := History(t.Context(), host, nil, HistoryOptions{Saved: []session.Approval{approvalOf("shell", "ls *")}})
		return err
	}
	for _, tt := range []struct {
		name    string
		run     func(opencode.Host) error
		host    opencode.Host
		mostMiB uint64
	}{
		{"audit of many agents and rules", audit, crowd(2000, 150, `"x#": "deny"`), 210},
		{"fix of very many rules", mend, crowd(40_000, 1, ""), 150},
		{"diff of very many rules", diff, crowd(40_000, 1, ""), 200},
		{"diff of agents with very many rules", diff, crowd(1, 3, repeated(40_000, `"x#": "deny"`)), 150},
		{"diff of many agents and rules", diff, crowd(2000, 2000, `"x#": "deny"`), 50},
		{"approvals among many agents and rules", review, crowd(2000, 2000, `"x#": "deny"`), 50},
		{"very many patterns to search for", audit, historyHost(`{"permission": {"bash": {` + repeated(8000, `"*a?b?#*": "deny"`) + `}}}`), 50},
		{"long cases among many such", plain, longCases, 150},
		{"many plugins", audit, historyHost(`{"plugin": [` + repeated(100_000, `"p#"`) + `]}`), 200},
		{"fix of many agents with a mistake each", mend, crowd(100, 2000, `"x# *": "deny", "x#*": "allow"`), 1200},
	} {
		var err error
		got := allocatedMiB(func() { err = tt.run(tt.host) })
		if !errors.Is(err, rulespool.ErrLimit) || got > tt.mostMiB {
			t.Errorf("%s: got %v after %d MiB, want ErrLimit within %d MiB", tt.name, err, got, tt.mostMiB)
		}
	}
}

func TestReplayOfManyMatchesIsRefused(t *testing.T) {
	commands := strings.Split(repeated(1200, "a#; b#; c#; d#; e#"), ",")
	e, err := session.ReadExport(strings.NewReader(exportText("ses_1", commands...)))
	if err != nil {
		t.Fatal(err)
	}
	host := historyHost(`{"permissions": [` + repeated(2000, `{"action": "shell", "resource": "*", "effect": "allow"}`) + `]}`)
	if _, err := History(t.Context(), host, []*session.Export{e}, HistoryOptions{}); !errors.Is(err, rulespool.ErrLimit) {
		t.Errorf("6,000 commands that each match 2,000 rules give %v, want ErrLimit", err)
	}
}

func TestReplayOfLongCallsAmongWildcardsIsRefused(t *testing.T) {
	commands := strings.Split(repeated(30, "x#"+strings.Repeat("a", 60_000)), ",")
	e, err := session.ReadExport(strings.NewReader(exportText("ses_1", commands...)))
	if err != nil {
		t.Fatal(err)
	}
	host := historyHost(`{"permission": {"bash": {` + repeated(4000, `"*a?b?#*": "deny"`) + `}}}`)
	if _, err := History(t.Context(), host, []*session.Export{e}, HistoryOptions{}); !errors.Is(err, rulespool.ErrLimit) {
		t.Errorf("got %v, want ErrLimit", err)
	}
}

func TestLargeProjectsAreReplayedWithoutProofs(t *testing.T) {
	const mostMiB = 150
	const ask = `"*": "ask", `
	for _, config := range []string{
		`{"permission": {"bash": {` + ask + repeated(20_000, `"d# *": "deny"`) + `}}}`,
		`{"permission": {"bash": {` + ask + repeated(2000, `"d# *": "deny"`) + `}}, "agent": {` +
			repeated(2000, `"a#": {"permission": {"bash": {"x#": "deny"}}}`) + `}}`,
	} {
		var r *HistoryReport
		got := allocatedMiB(func() { r = replayOf(t, historyHost(config), HistoryOptions{}, "ls", "d1 x") })
		if r.Prompts != 1 || r.Denied != 1 || len(r.HeldBack) != 1 || r.HeldBack[0].Note != tooLargeToAdvise || got > mostMiB {
			t.Errorf("got %s and %v after %d MiB, want ls held back within %d MiB", r.headline(), r.HeldBack, got, mostMiB)
		}
	}
}

func TestPlanFitsAComment(t *testing.T) {
	plan := planFor(t, crowd(20, 500, "\n\"x# *\": \"deny\",\n\"x#*\": \"allow\"\n"), MendOptions{})
	var out strings.Builder
	if err := plan.Write(&out, WriteOptions{Format: Markdown}); err != nil {
		t.Fatal(err)
	}
	if out.Len() > commentLimit || !strings.Contains(out.String(), "The rest is left out") {
		t.Errorf("got %d bytes for a patch of %d, want a comment that says what it leaves out", out.Len(), len(plan.Patch()))
	}
}

func TestOneRunMendsManyAgents(t *testing.T) {
	const agents = 500
	plan := planFor(t, crowd(20, agents, `"x# *": "deny", "x#*": "allow"`), MendOptions{})
	if len(plan.Mends) != agents || len(plan.left) > 0 {
		t.Errorf("%d findings are mended and %d left, want all %d mended", len(plan.Mends), len(plan.left), agents)
	}
}

type listingCounter struct {
	fstest.MapFS
	ofTop int
}

func (c *listingCounter) ReadDir(name string) ([]fs.DirEntry, error) {
	if name == "." {
		c.ofTop++
	}
	return c.MapFS.ReadDir(name)
}

func TestNestedFoldersShareListings(t *testing.T) {
	const folders = 50
	files := &listingCounter{MapFS: fstest.MapFS{}}
	for i := range folders {
		files.MapFS[fmt.Sprintf("d%d/opencode.json", i)] = &fstest.MapFile{Data: []byte(`{"permission": {"bash": {"x": "deny", "*": "allow"}}}`)}
	}
	plan := planFor(t, opencode.Host{FS: files, Home: "/home/user", Directory: ".", Checkout: true}, MendOptions{})
	if len(plan.Edits) < folders || files.ofTop >= folders {
		t.Errorf("got %d edits after %d listings of the top folder, want each folder mended after a few", len(plan.Edits), files.ofTop)
	}
}

func TestLongCommandsAreExplainedCheaply(t *testing.T) {
	const mostMiB = 90
	command := toolcall.Command(strings.ReplaceAll(repeated(4000, "git x#"), ",", " && "))
	for _, rule := range []string{`"c# *": "deny"`, `"*a?b#*": "deny"`} {
		loaded, err := load(historyHost(`{"permission": {"bash": {` + repeated(2000, rule) + `}}}`))
		if err != nil {
			t.Fatal(err)
		}
		a, err := loaded.Actor("")
		if err != nil {
			t.Fatal(err)
		}
		got := allocatedMiB(func() { _, err = Explain(t.Context(), a.Session, command) })
		if err != nil || got > mostMiB {
			t.Errorf("rules like %s: got %v after %d MiB, want an answer within %d MiB", rule, err, got, mostMiB)
		}
	}
}
