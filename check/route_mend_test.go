package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// mended returns the files as Mend would leave them.
func mended(t *testing.T, files map[string]string, o MendOptions) map[string]string {
	t.Helper()
	plan, err := Mend(t.Context(), routeHost(files), o)
	if err != nil {
		t.Fatal(err)
	}
	after := maps.Clone(files)
	for _, e := range slices.Backward(plan.Edits) {
		after[e.File] = after[e.File][:e.Start] + e.Text + after[e.File][e.End:]
	}
	return after
}

// everydayCommands must keep their effect under every mend.
var everydayCommands = []string{
	"git status 2>&1", "git push origin my-fix", "git stash push", "ls src 2>/dev/null", "cat README.md", "cat .env.example",
	"rm -f notes.txt", "find . -name '*.go'", "timeout 60 git status", "env git log", "CI=1 npm test", "python3 -m pytest",
	"kubectl -n default get pods", "xargs -n1 docker ps", "bash -c 'terraform plan'", "/usr/bin/ls", "sed -n 1p yarn.lock",
}

func TestMendsMakeClaimsHold(t *testing.T) {
	commands := everydayCommands
	if *commandsFile != "" {
		commands = realCommands(t)
	}
	for _, sample := range routeSamples() {
		if sample.Expect != "open" || sample.Kind == "several" {
			continue
		}
		t.Run(sample.Name, func(t *testing.T) {
			files := mended(t, sample.Files, MendOptions{Claims: []Claim{sample.Claim}})
			f := answerTo(t, routeHost(files), sample.Claim)
			hopeless := sample.Example.Tool == "grep" || sample.Claim.Action == "edit" && sample.Example.Tool == "shell"
			if (f.Severity == Error) != hopeless {
				t.Fatalf("after the mend: %v", f)
			}

			before, after := mustActor(t, sample.Files), mustActor(t, files)
			changed := 0
			for _, command := range commands {
				was, _ := before.Session.Evaluate(toolcall.Command(command)) // some have no exact answer
				now, _ := after.Session.Evaluate(toolcall.Command(command))
				if was.Effect == rulespool.Allow && now.Effect != rulespool.Allow {
					changed++
					t.Logf("%q now gets %v", command, now.Effect)
				}
			}
			if changed > len(commands)/200 {
				t.Errorf("%d of %d commands no longer run", changed, len(commands))
			}
		})
	}
}

func TestMendOfAReadOnlyAsksForASearch(t *testing.T) {
	const config = `{"permission": {"bash": {"*": "ask", "grep *": "allow", "head *": "allow", "cat *": "allow"},
		"read": {"*.env": "deny"}, "grep": "ask", "edit": "deny", "opencode_session_move": "deny"}}`
	files := mended(t, map[string]string{"opencode.json": config}, MendOptions{Claims: []Claim{claimOf("ask read *.env")}})
	for command, want := range map[string]rulespool.Effect{
		"head .env": rulespool.Deny, `head -5 "api/.env"`: rulespool.Deny, `head ".env.example"`: rulespool.Allow,
		"cat > a.js <<EOF\nx = process.env || {}\nEOF": rulespool.Ask,
		"grep KEY .env": rulespool.Ask, "grep -rn process.env src": rulespool.Ask, "grep -rn KEY src": rulespool.Allow,
	} {
		if d, err := mustActor(t, files).Session.Evaluate(toolcall.Command(command)); err != nil || d.Effect != want {
			t.Errorf("%s gets %v, %v, want %v, from %s", command, d, err, want, files["opencode.json"])
		}
	}
}

// The largest public projects have this shape: hundreds of allows with wrappers among them, and a few slips.
func TestOneRunMendsAClaimAmongManyRules(t *testing.T) {
	rules := []string{`"*": "ask"`, `"git add -A*": "deny"`, `"git *": "allow"`, `"git push --force*": "deny"`, `"git push*": "ask"`}
	for i := range 700 {
		rules = append(rules, fmt.Sprintf(`"tool%d sub%d*": "allow"`, i%90, i))
	}
	for _, wrapper := range strings.Fields("command env find nice nohup timeout xargs") {
		rules = append(rules, `"`+wrapper+` *": "allow"`)
	}
	files := map[string]string{"work/opencode.json": `{"permission": {"bash": {` + strings.Join(rules, ",\n") + `}}}`}
	machine := opencode.Host{FS: routeHost(files).FS, Home: "/users/a", Directory: "/work"}
	claim := claimOf("ask shell git push *")
	plan := planFor(t, machine, MendOptions{Claims: []Claim{claim}})

	config := files["work/opencode.json"]
	for _, e := range slices.Backward(plan.Edits) {
		config = config[:e.Start] + e.Text + config[e.End:]
	}
	if f := answerTo(t, routeHost(map[string]string{"opencode.json": config}), claim); f.Severity == Error {
		t.Errorf("after the mend: %v", f)
	}
}

func TestOneRunMendsAllTheGapsOfAnAudit(t *testing.T) {
	rules := []string{`"*": "ask"`}
	for i := range 700 {
		rules = append(rules, fmt.Sprintf(`"tool%d sub%d*": "allow"`, i%90, i))
	}
	const readers = "cat head tail tac nl less more bat strings rev fold fmt expand column pr od hexdump base64 paste cut sort grep rg jq"
	for reader := range strings.FieldsSeq(readers) {
		rules = append(rules, `"`+reader+` *": "allow"`)
	}
	host := historyHost(`{"permission": {"read": {"*.env": "deny", "*.pem": "deny"}, "bash": {` + strings.Join(rules, ",\n") + `}}}`)
	var ids []string
	for _, f := range auditOf(t, host).Findings {
		if f.Code == "shell-gap" && f.Severity == Warning {
			ids = append(ids, f.ID)
		}
	}
	if plan := planFor(t, host, MendOptions{Only: ids}); len(ids) < 20 || len(plan.Mends) != len(ids) {
		t.Errorf("%d of %d gaps are mended", len(plan.Mends), len(ids))
	}
}

// A claim that fails anyway does not stop the fix of a mistake, but one that holds must go on holding.
func TestFixKeepsClaims(t *testing.T) {
	const dead = `"bash": {"env *": "allow", "*": "ask"}`
	for edit, holds := range map[string]bool{"deny": true, "allow": false} {
		config := `{"permission": {"edit": "` + edit + `", "opencode_session_move": "deny", ` + dead + `}}`
		files := map[string]string{"opencode.json": config}
		found := planFor(t, routeHost(files), MendOptions{}).Findings
		id := found[slices.IndexFunc(found, func(f Finding) bool { return f.Code == "dead-rule" })].ID
		after := mended(t, files, MendOptions{Only: []string{id}, Claims: []Claim{claimOf("ask shell git push *")}})["opencode.json"]
		if !strings.Contains(after, `{"*": "ask", "env *": "allow"`) || strings.Contains(after, "env *git push") != holds {
			t.Errorf("with edits on %s, want the allow moved, and its route closed only if the claim held; got %s", edit, after)
		}
	}
}

func mustActor(t *testing.T, files map[string]string) search.Actor {
	t.Helper()
	project, err := load(routeHost(files))
	if err != nil {
		t.Fatal(err)
	}
	return project.Actors()[0]
}

func TestMendsCloseGaps(t *testing.T) {
	files := map[string]string{"opencode.json": `{
		"permission": {
			"bash": {"*": "ask", "git *": "allow", "cat *": "allow", "xargs *": "allow", "git push *": "deny"},
			"read": {"*.env": "deny"}, "grep": "deny"
		},
		"agent": {"reviewer": {"mode": "primary", "permission": {"edit": "deny", "bash": "deny"}}}
	}`}
	for _, gap := range auditOf(t, routeHost(files)).Findings {
		if gap.Severity != Warning {
			continue
		}
		after := auditOf(t, routeHost(mended(t, files, MendOptions{Only: []string{gap.ID}})))
		if slices.ContainsFunc(after.Findings, func(f Finding) bool { return f.ID == gap.ID }) {
			t.Errorf("%v is still there", gap)
		}
	}
}

func TestMendRepeatsBuiltInDeniesOnce(t *testing.T) {
	files := filesOfHost(routeRules("ask shell *", "deny shell git push *"))
	after := mended(t, files, MendOptions{Claims: []Claim{claimOf("ask shell git push *")}})
	project, err := load(routeHost(after))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range project.Project.Written() {
		if r.Agent != "" {
			got = append(got, r.Agent+" "+r.Effect.String())
		}
	}
	slices.Sort(got)
	if want := []string{"explore deny", "plan allow", "plan deny"}; !slices.Equal(got, want) {
		t.Errorf("the agents gained %q, want %q", got, want)
	}
	for _, f := range auditOf(t, routeHost(after)).Findings {
		if f.Severity == Warning {
			t.Errorf("the mend brings the gap %v", f)
		}
	}
}

func TestMendKeepsAnOverriddenDenyADeny(t *testing.T) {
	files := filesOfHost(routeRules("ask shell *", "deny shell git push*", "allow shell git *"))
	after := mended(t, files, MendOptions{Claims: []Claim{claimOf("ask shell git push *")}})
	for _, command := range []string{"git push origin main", "git -C . push"} {
		if got := effectOfCommand(t, after, command); got != rulespool.Deny {
			t.Errorf("%q gets %v, want the deny that was meant", command, got)
		}
	}
}
