package check

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/packed"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A recordedUpgrade is a model-written project, with the exports and verdicts of the real 1.19.5.
type recordedUpgrade struct {
	Name, Directory        string
	Files, Global, Exports map[string]string
	Calls                  []struct {
		Agent, Tool, Mentions string
		Input                 json.RawMessage
		V1                    rulespool.Effect
		Outside               bool
	}
}

func recordedUpgrades() []recordedUpgrade {
	return packed.Records[recordedUpgrade]("testdata/upgrades.jsonl.gz")
}

func (r recordedUpgrade) host() opencode.Host {
	files, global := fstest.MapFS{}, fstest.MapFS{}
	for name, content := range r.Files {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	for name, content := range r.Global {
		global["global/"+name] = &fstest.MapFile{Data: []byte(content)}
	}
	host := opencode.Host{FS: files, Home: "/home/user", Directory: ".", Checkout: true}
	if r.Directory != "" {
		host.Directory = r.Directory
	}
	if len(global) > 0 {
		host.Global = opencode.Folder{FS: global, Path: "/global"}
	}
	return host
}

func upgradeOf(t testing.TB, export string, host opencode.Host) (*upgrade, *Report) {
	t.Helper()
	e, err := opencode.ReadV1(strings.NewReader(export))
	if err != nil {
		t.Fatal(err)
	}
	u, err := newUpgrade(e, host)
	if err != nil {
		t.Fatal(err)
	}
	report, err := Upgrade(t.Context(), e, host)
	if err != nil {
		t.Fatal(err)
	}
	return u, report
}

func TestUpgradeRecorded(t *testing.T) {
	for _, r := range recordedUpgrades() {
		for name, export := range r.Exports {
			t.Run(r.Name+"/"+name, func(t *testing.T) {
				u, report := upgradeOf(t, export, r.host())
				for _, c := range r.Calls {
					if !u.exported(c.Agent) {
						continue
					}
					old, _ := u.before.Actor(c.Agent)
					if got := old.Effect(toolcall.Call{Tool: c.Tool, Input: c.Input}); got != c.V1 {
						t.Errorf("%s %s by %s: version 1 gives %v, not %v", c.Tool, c.Input, c.Agent, c.V1, got)
					}
					shows := func(f Finding) bool {
						if f.Witness == nil || !slices.Contains(f.Agents, c.Agent) || f.Witness.Tool != c.Tool {
							return false
						}
						subject := toolcall.Call{Tool: c.Tool, Input: f.Witness.Input}.Subject()
						return strings.Contains(subject, c.Mentions) && (!c.Outside || strings.HasPrefix(subject, "/"))
					}
					if !slices.ContainsFunc(report.Findings, shows) {
						t.Errorf("%s %s by %s is not reported", c.Tool, c.Input, c.Agent)
					}
				}
				if !slices.IsSortedFunc(report.Findings, func(a, b Finding) int { return int(b.Severity) - int(a.Severity) }) {
					t.Error("the loosest findings are not first")
				}
			})
		}
	}
}

// Each fix, made in the files, takes its finding away and brings no other.
func TestUpgradeFixesRestore(t *testing.T) {
	for _, r := range recordedUpgrades() {
		export := r.Exports["agent-list.txt"]
		_, report := upgradeOf(t, export, r.host())
		for _, f := range report.Findings {
			if f.Code != codeUpgradeLooser || f.Severity != Error || len(r.Exports) == 1 && f.Fix == nil {
				continue
			}
			if f.Fix == nil {
				t.Errorf("%s: no fix for %v", r.Name, f)
				continue
			}
			host := r.host()
			for _, e := range slices.Backward(f.Fix.Edits) {
				disk := host.FS.(fstest.MapFS)
				if disk[e.File] == nil {
					disk[e.File] = new(fstest.MapFile)
				}
				disk[e.File].Data = slices.Replace(disk[e.File].Data, e.Start, e.End, []byte(e.Text)...)
			}
			e, _ := opencode.ReadV1(strings.NewReader(export))
			u, err := newUpgrade(e, host)
			if err != nil {
				t.Fatal(err)
			}
			left, err := u.causes(t.Context(), u.after, u.pairs)
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range left {
				id := u.finding(c).ID
				if id == f.ID || !slices.ContainsFunc(report.Findings, func(old Finding) bool { return old.ID == id }) {
					t.Errorf("%s: after %q there is %v", r.Name, f.Fix.Message, u.finding(c))
				}
			}
		}
	}
}

func TestUpgradeFromAnotherHome(t *testing.T) {
	for _, r := range recordedUpgrades() {
		if r.Name != "spellings" {
			continue
		}
		export := r.Exports["agent-list.txt"]
		_, want := upgradeOf(t, export, r.host())
		moved := strings.ReplaceAll(export, "/home/user", "/Users/ann")
		for _, export := range []string{moved, strings.ReplaceAll(moved, "/Users/ann/.local/share", "/data")} {
			_, got := upgradeOf(t, export, r.host())
			same := func(a, b Finding) bool { return a.Message == strings.ReplaceAll(b.Message, "/home/user", "/Users/ann") }
			if !slices.EqualFunc(got.Findings, want.Findings, same) {
				t.Errorf("got %v, want %v", got.Findings, want.Findings)
			}
		}
	}
}

func TestUpgradeAgents(t *testing.T) {
	for _, r := range recordedUpgrades() {
		if r.Name != "agents" {
			continue
		}
		delete(r.Files, ".opencode/agents/strict.md")
		r.Files[".opencode/agents/fresh.md"] = "---\nmode: primary\n---\nWork.\n"
		_, report := upgradeOf(t, r.Exports["agent-list.txt"], r.host())
		for words, severity := range map[string]Severity{
			"starting review goes from deny to allow: agent checker becomes review": Error,
			"agent author becomes writer":                                           Note,
			"the mode of helper goes from all to primary":                           Note,
			"2.2.5 has no agent strict":                                             Note,
			"version 1 had no agent fresh":                                          Error,
		} {
			says := func(f Finding) bool { return f.Severity == severity && strings.Contains(f.Message, words) }
			if !slices.ContainsFunc(report.Findings, says) {
				t.Errorf("no %v says %q", severity, words)
			}
		}
	}
}

func BenchmarkUpgrade(b *testing.B) {
	r := recordedUpgrades()[0]
	for b.Loop() {
		upgradeOf(b, r.Exports["agent-list.txt"], r.host())
	}
}

func TestUpgradeFoldsACrowd(t *testing.T) {
	rules := `{"permission": "*", "pattern": "*", "action": "allow"}, {"permission": "bash", "pattern": "*", "action": "deny"}`
	for _, program := range strings.Fields("ls make go git npm tar") {
		rules += `, {"permission": "bash", "pattern": "` + program + ` *", "action": "allow"}`
	}
	r := recordedUpgrade{Files: map[string]string{"opencode.json": `{"permission": {"read": "allow", "bash": "deny"}}`}}
	_, report := upgradeOf(t, `{"name": "build", "mode": "primary", "permission": [`+rules+`]}`, r.host())
	if len(report.Findings) != 1 || !strings.HasSuffix(report.Findings[0].Message, "it overrides 5 other rules too") {
		t.Errorf("got %v, want one finding for all six rules", report.Findings)
	}
}
