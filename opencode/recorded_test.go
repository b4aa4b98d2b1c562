package opencode_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/port"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

// A record is a set of files, and what the real server made of them.
type record struct {
	Name, Home, Directory  string
	Case                   string // the case of the conformance suite that holds its files and rules, if one does
	Platform               rulespool.Platform
	Env, Files, AgentModes map[string]string
	AgentOrder             []string
	Agents                 map[string][]rulespool.Rule
	Warnings               []struct{ Source, Path, Kind string }
	Checks                 []struct {
		Agent, Action      string
		Resources          []string
		SessionPermissions []rulespool.Rule
		Effect             rulespool.Effect
	}
}

func records() []record { return testkit.Records[record]("testdata/configs.jsonl.gz") }

// files are texts by name.
type files map[string]string

// disk returns f as a file system, in which a text "-> target" is a symbolic link.
func (f files) disk() fstest.MapFS {
	disk := fstest.MapFS{}
	for name, content := range f {
		file := &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			file = &fstest.MapFile{Data: []byte(target), Mode: os.ModeSymlink}
		}
		disk[strings.TrimPrefix(name, "/")] = file
	}
	return disk
}

func TestConformance(t *testing.T) {
	if err := port.Test("load"); err != nil {
		t.Error(err)
	}
}

func TestRecorded(t *testing.T) {
	for _, r := range records() {
		t.Run(r.Name, r.check)
	}
}

// TestRecordedElsewhere checks records that cannot be part of this module.
func TestRecordedElsewhere(t *testing.T) {
	folder := os.Getenv("RULESPOOL_RECORDS")
	if folder == "" {
		t.Skip("set RULESPOOL_RECORDS to a folder of records, one to a .json file, to run this test")
	}
	names := must(filepath.Glob(filepath.Join(folder, "*.json")))
	if len(names) == 0 {
		t.Fatalf("%s holds no records", folder)
	}
	for _, name := range names {
		var r record
		if err := json.Unmarshal(must(os.ReadFile(name)), &r); err != nil {
			t.Fatal(err)
		}
		t.Run(r.Name, r.check)
	}
}

var loadCases = sync.OnceValue(func() conformance.Suite { return must(conformance.Select("load")) })

// withCase returns r with the machine and the agents of its case.
func (r record) withCase(t *testing.T) record {
	i := slices.IndexFunc(loadCases(), func(c conformance.Case) bool { return c.Name == r.Case })
	if i < 0 {
		t.Fatalf("there is no case %s", r.Case)
	}
	var q conformance.Question
	var want struct{ Agents []conformance.Agent }
	if err := errors.Join(json.Unmarshal(loadCases()[i].Input, &q), json.Unmarshal(loadCases()[i].Want, &want)); err != nil {
		t.Fatal(err)
	}
	r.Home, r.Directory, r.Env, r.Files = q.Home, q.Directory, q.Env, q.Files
	for _, a := range want.Agents {
		r.AgentOrder = append(r.AgentOrder, a.ID)
	}
	return r
}

func (r record) check(t *testing.T) {
	if r.Case != "" {
		r = r.withCase(t)
	}
	disk := files(r.Files).disk()
	directory := strings.Trim(strings.ReplaceAll(r.Directory, `\`, "/"), "/")
	finder := hostfs.Disk{FS: disk, Syntax: hostfs.SyntaxOf(r.Directory), AnyCase: r.Platform == rulespool.Windows}.Finder()
	if _, err := finder.Find(directory); err != nil { // a record lists no empty folder
		disk[directory] = &fstest.MapFile{Mode: os.ModeDir}
	}
	p, err := opencode.Load(opencode.Host{FS: disk, Home: r.Home, Directory: r.Directory, Env: r.Env, Platform: r.Platform})
	if r.Name == "json-proto-object-supplies-fields" {
		if !errors.Is(err, opencode.ErrUnknowable) {
			t.Fatalf("Load gave %v, want ErrUnknowable", err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range p.Diagnostics() {
		t.Log(d)
	}
	if r.Name == "plugins-user-plugin-adds-rules" {
		if d := p.Diagnostics(); len(d) != 1 || d[0].Severity != opencode.Unseen {
			t.Fatalf("diagnostics are %v, want one for the plugin", d)
		}
		return
	}

	var order []string
	for _, a := range p.Agents() {
		order = append(order, a.ID)
		if want, ok := r.AgentModes[a.ID]; ok && a.Mode != want {
			t.Errorf("%s has mode %s, want %s", a.ID, a.Mode, want)
		}
	}
	if diff := cmp.Diff(r.AgentOrder, order, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("agents (-server +Load):\n%s", diff)
	}
	for id, want := range r.Agents {
		if diff := cmp.Diff(want, must(p.Snapshot(id)).Agent.Rules()); diff != "" {
			t.Errorf("rules of %s (-server +Load):\n%s", id, diff)
		}
	}
	r.checkVerdicts(t, p)
	r.checkWarnings(t, p)
}

func (r record) checkVerdicts(t *testing.T, p *opencode.Project) {
	for _, c := range r.Checks {
		s, err := p.Snapshot(c.Agent)
		if errors.Is(err, opencode.ErrUnknownAgent) && !slices.Contains(r.AgentOrder, c.Agent) {
			continue
		}
		s.Session, s.Saved = rulespool.NewLayer(c.SessionPermissions...), rulespool.EmptyLayer()
		request := rulespool.Request{Action: c.Action, Resources: c.Resources}
		if d := must(p.Decide(s, request)); d.Effect != c.Effect || !d.Certain() || must(p.Explain(s, request)).Decision != d {
			t.Errorf("Decide(%q, %v) = %v, want %v", c.Agent, request, d, c.Effect)
		}
	}
}

// checkWarnings wants a diagnostic for each loss of rules that the server logged.
func (r record) checkWarnings(t *testing.T, p *opencode.Project) {
	unreported := map[string]int{}
	for _, w := range r.Warnings {
		field, _, _ := strings.Cut(strings.TrimPrefix(w.Path, "$."), ".")
		if w.Kind == "invalid" && slices.Contains(strings.Fields("$ tools permission permissions agent agents mode policies"), field) {
			unreported[w.Source]++
		}
	}
	for _, d := range p.Diagnostics() {
		if d.Severity == opencode.Dropped {
			unreported[strings.TrimPrefix(d.Origin.File, "$")]--
		}
	}
	for file, n := range unreported {
		if n > 0 {
			t.Errorf("%s: the server logged %d more drops than Load reports", file, n)
		}
	}
}
