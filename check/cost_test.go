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
	for _, tt := range []struct {
		name    string
		run     func(opencode.Host) error
		host    opencode.Host
		mostMiB uint64
	}{
		{"audit of many agents and rules", audit, crowd(2000, 150, `"x#": "deny"`), 210},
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
