package check_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

// A recordedUpgrade is a model-written project, with the exports and verdicts of the real 1.19.5.
type recordedUpgrade struct {
	Name, Directory string
	Files, Global   tree
	Exports         map[string]string
	Calls           []struct {
		Agent, Tool, Mentions string
		Input                 json.RawMessage
		V1                    rulespool.Effect
		Outside               bool
	}
}

func recordedUpgrades() []recordedUpgrade {
	return testkit.Records[recordedUpgrade]("testdata/upgrades.jsonl.gz")
}

func (r recordedUpgrade) host() opencode.Host {
	host := r.Files.hostWith(r.Global)
	if r.Directory != "" {
		host.Directory = r.Directory
	}
	return host
}

func upgradeOf(t testing.TB, export string, host opencode.Host) *check.Report {
	t.Helper()
	e, err := opencode.ReadV1(strings.NewReader(export))
	if err != nil {
		t.Fatal(err)
	}
	report, err := check.Upgrade(t.Context(), e, host)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestUpgradeRecorded(t *testing.T) {
	t.Parallel()
	for _, r := range recordedUpgrades() {
		for name, export := range r.Exports {
			t.Run(r.Name+"/"+name, func(t *testing.T) {
				t.Parallel()
				report := confirmed(t, r.host(), upgradeOf(t, export, r.host()), nil)
				only, isPartial := strings.CutPrefix(strings.TrimSuffix(name, ".json"), "debug-agent-")
				for _, c := range r.Calls {
					if isPartial && c.Agent != only {
						continue
					}
					shows := func(f check.Finding) bool {
						if f.Witness == nil || !slices.Contains(f.Agents, c.Agent) || f.Witness.Tool != c.Tool {
							return false
						}
						isLooser := f.Witness.Effect < c.V1
						if !strings.Contains(f.Message, "from "+c.V1.String()) || (f.Code == "upgrade-looser") != isLooser {
							return false
						}
						subject := subjectOf(f)
						return strings.Contains(subject, c.Mentions) && (!c.Outside || strings.HasPrefix(subject, "/"))
					}
					if !slices.ContainsFunc(report.Findings, shows) {
						t.Errorf("%s %s by %s is not reported as a change from %v", c.Tool, c.Input, c.Agent, c.V1)
					}
				}
				if !slices.IsSortedFunc(report.Findings, func(a, b check.Finding) int { return int(b.Severity) - int(a.Severity) }) {
					t.Error("the loosest findings are not first")
				}
			})
		}
	}
}

// Each fix, made in the files, takes its finding away and brings no other.
func TestUpgradeFixesRestore(t *testing.T) {
	t.Parallel()
	for _, r := range recordedUpgrades() {
		t.Run(r.Name, func(t *testing.T) {
			t.Parallel()
			export := r.Exports["agent-list.txt"]
			found := upgradeOf(t, export, r.host()).Findings
			for _, f := range withCode(found, "upgrade-looser") {
				if f.Severity != check.Error || len(r.Exports) == 1 && f.Fix == nil {
					continue
				}
				if f.Fix == nil {
					t.Errorf("no fix for %v", f)
					continue
				}
				fixed := r
				fixed.Files = r.Files.edited(f.Fix.Edits)
				for _, left := range upgradeOf(t, export, fixed.host()).Findings {
					if left.ID == f.ID || !slices.Contains(idsOf(found), left.ID) {
						t.Errorf("after %q there is %v", f.Fix.Message, left)
					}
				}
			}
		})
	}
}

func TestUpgradeFromAnotherHome(t *testing.T) {
	t.Parallel()
	for _, r := range recordedUpgrades() {
		if r.Name != "spellings" {
			continue
		}
		export := r.Exports["agent-list.txt"]
		want := upgradeOf(t, export, r.host())
		moved := strings.ReplaceAll(export, "/home/user", "/Users/ann")
		for _, export := range []string{moved, strings.ReplaceAll(moved, "/Users/ann/.local/share", "/data")} {
			got := upgradeOf(t, export, r.host())
			same := func(a, b check.Finding) bool {
				return a.Message == strings.ReplaceAll(b.Message, "/home/user", "/Users/ann")
			}
			if !slices.EqualFunc(got.Findings, want.Findings, same) {
				t.Errorf("got %v, want %v", got.Findings, want.Findings)
			}
		}
	}
}

func TestUpgradeAgents(t *testing.T) {
	t.Parallel()
	for _, r := range recordedUpgrades() {
		if r.Name != "agents" {
			continue
		}
		delete(r.Files, ".opencode/agents/strict.md")
		r.Files[".opencode/agents/fresh.md"] = "---\nmode: primary\n---\nWork.\n"
		report := upgradeOf(t, r.Exports["agent-list.txt"], r.host())
		for _, tt := range []struct {
			why      string
			severity check.Severity
			words    string
		}{
			{"a new name escapes a deny", check.Error, "starting review goes from deny to allow: agent checker becomes review"},
			{"a new name alone does no harm", check.Note, "agent author becomes writer"},
			{"a mode narrows", check.Note, "the mode of helper goes from all to primary"},
			{"an agent is gone", check.Note, "2.2.5 has no agent strict"},
			{"a new agent was never compared", check.Error, "version 1 had no agent fresh"},
		} {
			says := func(f check.Finding) bool { return f.Severity == tt.severity && strings.Contains(f.Message, tt.words) }
			if !slices.ContainsFunc(report.Findings, says) {
				t.Errorf("%s: no %v says %q", tt.why, tt.severity, tt.words)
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
	t.Parallel()
	rules := `{"permission": "*", "pattern": "*", "action": "allow"}, {"permission": "bash", "pattern": "*", "action": "deny"}`
	for _, program := range strings.Fields("ls make go git npm tar") {
		rules += `, {"permission": "bash", "pattern": "` + program + ` *", "action": "allow"}`
	}
	files := permission(`"read": "allow", "bash": "deny"`)
	report := upgradeOf(t, `{"name": "build", "mode": "primary", "permission": [`+rules+`]}`, files.host())
	if len(report.Findings) != 1 || !strings.HasSuffix(report.Findings[0].Message, "it overrides 5 other rules too") {
		t.Errorf("got %v, want one finding for all six rules", report.Findings)
	}
}
