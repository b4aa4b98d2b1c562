//go:build !race

package check_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// The inputs here are crafted, and need not be fast. Each must end, in a true answer or in a refusal.
// They run one at a time, so that their memory does not add up.

// isAnswered reports whether there is an answer. If not, the error must be a limit.
func isAnswered(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && !errors.Is(err, rulespool.ErrLimit) {
		t.Fatalf("got %v, want an answer or ErrLimit", err)
	}
	t.Log("the error is", err)
	return err == nil
}

// busy returns a checkout with some shared rules, and agents that can start one another and have shell rules of their own.
func busy(sharedRules, agents int, own string) tree {
	return crowd(repeated(sharedRules/2, `"a# *": "allow", "d# *": "deny"`), agents, `{"mode": "all", "permission": {"bash": {`+own+`}}}`)
}

// searching returns a checkout with n denies, each of which must be searched for all through a command.
func searching(n int) tree { return permission(`"bash": {` + repeated(n, `"*a?b?#*": "deny"`) + `}`) }

func TestCostlyReportsEnd(t *testing.T) {
	type question func(opencode.Host) (*check.Report, error)
	audit := func(host opencode.Host) (*check.Report, error) {
		return check.Audit(t.Context(), host, check.AuditOptions{})
	}
	diffFrom := func(before tree) question {
		return func(host opencode.Host) (*check.Report, error) { return check.Diff(t.Context(), before.host(), host) }
	}
	runWith := func(o check.Options) question {
		return func(host opencode.Host) (*check.Report, error) { return check.Run(t.Context(), host, o) }
	}
	run := runWith(check.Options{})
	neverPush := runWith(check.Options{Claims: []check.Claim{claimOf("ask shell git push *")}})
	longCases := `{"cases": [` + repeated(30, `{"tool": "shell", "expect": "deny", "input": "#`+strings.Repeat("a", 60_000)+`"}`) + `]}`
	manyCases := `{"cases": [` + repeated(10_001, `{"tool": "shell", "expect": "allow", "input": "c#"}`) + `]}`
	folders := tree{"z/.opencode/plugins/p.js": ""}
	for i := range 1100 {
		folders[fmt.Sprintf("p%d/opencode.json", i)] = "{}"
	}
	denies := repeated(2000, `"c#": "deny"`)
	oneMore := crowd(denies+`, "z": "deny"`, 2000, `{}`)
	startable := func(rules string) tree { return crowd(rules, 2000, `{"mode": "all"}`) }

	for _, tt := range []struct {
		why   string
		ask   question
		files tree
		want  check.Code // what an answer must hold, so that it cannot have given up in silence
	}{
		{"audit of many agents and rules", audit, busy(2000, 150, `"x#": "deny"`), "open-shell"},
		{"a claim about them", neverPush, busy(2000, 150, `"x#": "deny"`), "claim-fails"},
		{"very many patterns to search for", audit, searching(8000), ""},
		{"many plugins", audit, settings(`"plugin": [` + repeated(100_000, `"p#"`) + `]`), ""},
		{"diff of very many rules", diffFrom(busy(2, 2000, "")), busy(40_000, 1, ""), "tightened"},
		{"diff of agents with very many rules", diffFrom(busy(2, 2000, "")), busy(2, 3, repeated(40_000, `"x#": "deny"`)), "tightened"},
		{"diff of many agents and rules", diffFrom(busy(2, 2000, "")), busy(2000, 2000, `"x#": "deny"`), "tightened"},
		{"diff of many new subagents", diffFrom(tree{}), crowd(denies, 2000, `{"mode": "all"}`), "tightened"},
		{"one loosening for many agents", runWith(check.Options{Base: new(oneMore.host())}), crowd(denies, 2000, `{}`), "loosened"},
		{"and for many subagents", runWith(check.Options{Base: new(startable(denies + `, "z": "deny"`).host())}), startable(denies), "loosened"},
		{"many folders", diffFrom(tree{}), folders, "new-code"},
		{"a deep folder", diffFrom(tree{}), tree{strings.Repeat("a/", 300) + ".opencode/plugins/p.js": ""}, "new-code"},
		{"many snippets", diffFrom(tree{}), tree{".opencode/command/c.md": strings.Repeat("!`x`", 6000)}, "new-code"},
		{"long cases among patterns to search for", run, searching(4000).with(check.ExpectationsFile, longCases), "case-fails"},
		{"many cases", run, withRules("deny shell c10000").with(check.ExpectationsFile, manyCases), "case-fails"},
		{"many slips for many agents", run, crowd(denies, 2000, `{}`), "bare-program"},
		{"very many mistakes", run, crowd(repeated(10_002, `"c#": "Deny"`), 10_002, `{}`), "dropped"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			r, err := tt.ask(tt.files.host())
			switch {
			case !isAnswered(t, err):
				if r != nil {
					t.Error("a refusal comes with a part of an answer")
				}
			case tt.want != "" && len(withCode(r.Findings, tt.want)) == 0:
				t.Errorf("none of the %d findings is %s", len(r.Findings), tt.want)
			}
		})
	}
}

func TestCostlyPlansEnd(t *testing.T) {
	for _, tt := range []struct {
		why   string
		files tree
		mends int // in an answer
	}{
		{"very many rules", busy(40_000, 1, ""), 0},
		{"many agents with a mistake each", busy(100, 2000, `"x# *": "deny", "x#*": "allow"`), 2000},
	} {
		t.Run(tt.why, func(t *testing.T) {
			plan, err := check.Mend(t.Context(), tt.files.host(), check.MendOptions{})
			if isAnswered(t, err) && len(plan.Mends) != tt.mends {
				t.Errorf("%d findings are mended, want %d", len(plan.Mends), tt.mends)
			}
		})
	}
}

func TestCostlyHistoriesEnd(t *testing.T) {
	const ask = `"*": "ask", `
	for _, tt := range []struct {
		why                      string
		files                    tree
		saved                    []session.Approval
		commands                 string // joined by commas
		allowed, prompts, denied int    // in an answer
	}{
		{"approvals among many agents and rules", busy(2000, 2000, `"x#": "deny"`),
			[]session.Approval{approvalOf("shell", "ls *")}, "ls", 1, 0, 0},
		{"many commands that each match many rules", withRules(slices.Repeat([]string{"allow shell *"}, 2000)...),
			nil, repeated(1200, "a#; b#; c#; d#; e#"), 1200, 0, 0},
		{"long commands among patterns to search for", searching(4000), nil, repeated(30, "x#"+strings.Repeat("a", 60_000)), 30, 0, 0},
		{"a suggestion among very many rules", crowd(ask+repeated(20_000, `"d# *": "deny"`), 0, ""), nil, "ls,d1 x", 0, 1, 1},
		{"a suggestion among many agents", crowd(ask+repeated(2000, `"d# *": "deny"`), 2000, `{"permission": {"bash": {"x#": "deny"}}}`),
			nil, "ls,d1 x", 0, 1, 1},
	} {
		t.Run(tt.why, func(t *testing.T) {
			e := exportOf(t, exportText("ses_1", strings.Split(tt.commands, ",")...))
			r, err := check.History(t.Context(), tt.files.host(), []*session.Export{e}, check.HistoryOptions{Saved: tt.saved})
			if !isAnswered(t, err) {
				return
			}
			if r.Allowed != tt.allowed || r.Prompts != tt.prompts || r.Denied != tt.denied {
				t.Errorf("got %s, want %d, %d and %d", countsOf(r), tt.allowed, tt.prompts, tt.denied)
			}
			if len(r.Suggestions)+len(r.HeldBack) != tt.prompts || len(r.Findings) < len(tt.saved) {
				t.Errorf("a prompt or an approval is passed over:\n%s", textOf(t, r))
			}
		})
	}
}

func TestCostlyExplanationsEnd(t *testing.T) {
	command := toolcall.Command(strings.ReplaceAll(repeated(4000, "git x#"), ",", " && "))
	for why, rule := range map[string]string{
		"a long command among many rules":             `"c# *": "deny"`,
		"a long command among patterns to search for": `"*a?b#*": "deny"`,
	} {
		t.Run(why, func(t *testing.T) {
			s := sessionOf(t, projectOf(t, crowd(repeated(2000, rule), 0, "").host()), "")
			if x, err := check.Explain(t.Context(), s, command); isAnswered(t, err) && x.Decision.Effect != rulespool.Allow {
				t.Errorf("got %v, want allow", x.Decision)
			}
		})
	}
}

// The inputs below are large, but must be answered.

func TestPlanFitsAComment(t *testing.T) {
	t.Parallel()
	plan := planOf(t, busy(20, 500, "\n\"x# *\": \"deny\",\n\"x#*\": \"allow\"\n").host(), check.MendOptions{})
	out := written(t, plan, check.WriteOptions{Format: check.Markdown})
	if len(out) > commentBytes || !strings.Contains(out, "The rest is left out") {
		t.Errorf("got %d bytes for a patch of %d, want a comment that says what it leaves out", len(out), len(plan.Patch()))
	}
}

func TestOneRunMendsManyAgents(t *testing.T) {
	t.Parallel()
	const agents = 500
	files := busy(20, agents, `"x# *": "deny", "x#*": "allow"`)
	plan := planOf(t, files.host(), check.MendOptions{})
	if left := mistakesIn(t, files.edited(plan.Edits)); len(plan.Mends) != agents || len(left) > 0 {
		t.Errorf("%d findings are mended and %d left, want all %d mended", len(plan.Mends), len(left), agents)
	}
}

func TestManyAgentsLoseManyDenies(t *testing.T) {
	t.Parallel()
	const own = `{"permission": {"edit": {"folder#/*": "deny"}}}`
	r, err := check.Diff(t.Context(), crowd(repeated(500, `"tool# *": "deny"`), 20, own).host(), crowd("", 20, own).host())
	if err != nil {
		t.Fatal(err)
	}
	found := withCode(r.Findings, "loosened")
	if len(found) != 500 || slices.ContainsFunc(found, func(f check.Finding) bool { return len(f.Agents) < 20 }) {
		t.Errorf("got %d loosenings, want one for each deny, with all the agents", len(found))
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
	t.Parallel()
	const folders = 50
	files := tree{}
	for i := range folders {
		files[fmt.Sprintf("d%d/opencode.json", i)] = `{"permission": {"bash": {"x": "deny", "*": "allow"}}}`
	}
	host, disk := files.host(), &listingCounter{MapFS: files.disk()}
	host.FS = disk
	if plan := planOf(t, host, check.MendOptions{}); len(plan.Edits) < folders || disk.ofTop >= folders {
		t.Errorf("got %d edits after %d listings of the top folder, want each folder mended after a few", len(plan.Edits), disk.ofTop)
	}
}

// Each folder proves the rules above it again, which one budget for the whole run would not pay for.
func TestManyFoldersAreAnswered(t *testing.T) {
	t.Parallel()
	files := crowd(repeated(150, `"d# *": "deny"`), 25, `{"permission": {"bash": {"x# *": "deny"}}}`).withPackages(150)
	plan := planOf(t, files.host(), check.MendOptions{Claims: []check.Claim{claimOf("deny webfetch *")}})
	if len(plan.Edits) == 0 {
		t.Errorf("nothing is mended:\n%s", textOf(t, plan))
	}
}
