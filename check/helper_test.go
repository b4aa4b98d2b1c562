package check_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// Writing a project.

// A tree is the files of a checkout. One that starts with "-> " is a link.
type tree map[string]string

// configured returns a checkout with one opencode.json.
func configured(text string) tree { return tree{"opencode.json": text} }

// settings returns a checkout whose opencode.json has some fields.
func settings(fields ...string) tree { return configured("{" + strings.Join(fields, ",\n") + "}") }

// permission returns a checkout whose rules are the members of a "permission" object.
func permission(members string) tree { return settings(`"permission": {` + members + `}`) }

// withRules returns a checkout with rules such as "deny shell git push *".
func withRules(lines ...string) tree { return settings(permit(lines...)) }

// tight returns a checkout that leaves open only what lines add.
func tight(lines ...string) tree {
	closed := []string{"deny shell *", "deny edit *", "deny grep *", "deny opencode_session_move *"}
	return withRules(append(closed, lines...)...)
}

// ruleList returns a field with rules such as "deny shell git push *", each on a line of its own.
func ruleList(key string, lines ...string) string {
	var list []string
	for _, line := range lines {
		r := ruleOf(line)
		list = append(list, fmt.Sprintf(`{"action": %s, "resource": %s, "effect": %q}`, quoted(r.Action), quoted(r.Resource), r.Effect))
	}
	return fmt.Sprintf("%q: [\n%s\n]", key, strings.Join(list, ",\n"))
}

// quoted returns s as a JSON string.
func quoted(s string) []byte {
	data, _ := json.Marshal(s) // strings always can be
	return data
}

func permit(lines ...string) string { return ruleList("permissions", lines...) }

func policies(lines ...string) string { return ruleList("policies", lines...) }

func agentEntry(id string, fields ...string) string {
	return fmt.Sprintf("%q: {%s}", id, strings.Join(fields, ", "))
}

func agentEntries(entries ...string) string { return agentEntry("agents", entries...) }

// repeated joins n copies of some text with commas, each with its number in place of "#".
func repeated(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i))
	}
	return strings.Join(items, ",")
}

// crowd returns a checkout with some shell rules, and n agents that are [repeated] from one entry.
func crowd(shellRules string, n int, entry string) tree {
	return settings(`"permission": {"bash": {`+shellRules+`}}`, `"agent": {`+repeated(n, `"a#": `+entry)+`}`)
}

// with returns the files with more, given as names and contents in turn.
func (files tree) with(more ...string) tree {
	files = maps.Clone(files)
	for pair := range slices.Chunk(more, 2) {
		files[pair[0]] = pair[1]
	}
	return files
}

// moved returns the files whose names start with from, with to in its place.
func (files tree) moved(from, to string) tree {
	moved := tree{}
	for name, content := range files {
		if rest, ok := strings.CutPrefix(name, from); ok {
			moved[to+rest] = content
		}
	}
	return moved
}

// edited returns the files after the edits of a plan, a fix or a history.
func (files tree) edited(edits []check.Edit) tree {
	files = maps.Clone(files)
	for _, e := range slices.Backward(edits) {
		files[e.File] = files[e.File][:e.Start] + e.Text + files[e.File][e.End:]
	}
	return files
}

func (files tree) disk() fstest.MapFS {
	disk := fstest.MapFS{}
	for name, content := range files {
		disk[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			disk[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return disk
}

// host returns the files as a bare checkout.
func (files tree) host() opencode.Host {
	return opencode.Host{FS: files.disk(), Home: "/home/user", Directory: ".", Checkout: true}
}

// hostWith returns the files as a checkout beside a global configuration, if that has any files.
func (files tree) hostWith(global tree) opencode.Host {
	host := files.host()
	if len(global) > 0 {
		const folder = "home/user/.config/opencode"
		host.Global = opencode.Folder{FS: global.moved("", folder+"/").disk(), Path: "/" + folder}
	}
	return host
}

// machine returns the files as the whole disk of a machine.
func (files tree) machine(home, directory string) opencode.Host {
	return opencode.Host{FS: files.disk(), Home: home, Directory: directory}
}

// ruleOf reads an effect, an action and a resource, such as "deny shell git push *".
func ruleOf(line string) rulespool.Rule {
	parts := strings.SplitN(line, " ", 3)
	r := rulespool.Rule{Action: parts[1], Resource: parts[2]}
	if err := r.Effect.UnmarshalText([]byte(parts[0])); err != nil {
		panic(err)
	}
	return r
}

// claimOf reads a claim in the form of [ruleOf].
func claimOf(line string) check.Claim {
	r := ruleOf(line)
	return check.Claim{Action: r.Action, Resource: r.Resource, AtLeast: r.Effect}
}

// Replaying calls.

func callOf(tool, subject string) toolcall.Call {
	call, err := toolcall.NewCall(tool, subject)
	if err != nil {
		panic(err)
	}
	return call
}

func projectOf(t testing.TB, host opencode.Host) *opencode.Project {
	t.Helper()
	project, err := opencode.Load(host)
	if err != nil {
		t.Fatal(err)
	}
	return project
}

// sessionOf starts a session with no saved approvals.
func sessionOf(t testing.TB, project *opencode.Project, agent string) session.Session {
	t.Helper()
	s, err := session.New(project, agent)
	if err != nil {
		t.Fatal(err)
	}
	return s.WithSaved(rulespool.EmptyLayer())
}

// actingAgents returns the agents that can make calls.
func actingAgents(project *opencode.Project) []string {
	var ids []string
	for _, agent := range project.Agents() {
		if !agent.Internal {
			ids = append(ids, agent.ID)
		}
	}
	return ids
}

// replay returns the effect of a witness's call in a fresh session, which owes nothing to the proofs.
func replay(t testing.TB, host opencode.Host, w check.Witness) rulespool.Effect {
	t.Helper()
	if w.Directory != "" {
		host.Directory = w.Directory
	}
	s := sessionOf(t, projectOf(t, host), w.Agent)
	for _, subagent := range w.Via {
		start, err := s.Evaluate(callOf("subagent", subagent))
		if err != nil || start.Effect == rulespool.Deny {
			t.Fatalf("%v: the start of %s gets %v, %v", w, subagent, start, err)
		}
		if s, err = s.Child(subagent); err != nil {
			t.Fatalf("%v: %v", w, err)
		}
	}
	d, err := s.Evaluate(toolcall.Call{Tool: w.Tool, Input: w.Input})
	if err != nil {
		t.Fatalf("%v: %v", w, err)
	}
	return d.Effect
}

// witnessOf reads an effect, a tool and its subject, such as "deny shell git push".
// An agent other than the default one comes first, as in "plan: deny edit a.go".
func witnessOf(line string) check.Witness {
	var agent string
	if first, rest, _ := strings.Cut(line, " "); strings.HasSuffix(first, ":") {
		agent, line = strings.TrimSuffix(first, ":"), rest
	}
	r := ruleOf(line)
	call := callOf(r.Action, r.Resource)
	return check.Witness{Agent: agent, Tool: call.Tool, Input: call.Input, Effect: r.Effect}
}

// wantWitness checks that a witness gets the effect that it states.
func wantWitness(t testing.TB, host opencode.Host, w check.Witness) {
	t.Helper()
	if got := replay(t, host, w); got != w.Effect {
		t.Errorf("want that %v, but a session gives %v", w, got)
	}
}

// wantEffects checks some calls in the form of [witnessOf].
func wantEffects(t testing.TB, files tree, calls ...string) {
	t.Helper()
	for _, call := range calls {
		w := witnessOf(call)
		if got := replay(t, files.host(), w); got != w.Effect {
			t.Errorf("want %q, but got %v from %q", call, got, files)
		}
	}
}

var commandsFile = flag.String("routes.commands", "", `a .jsonl.gz file of real commands, each as {"command": TEXT}`)

func commandsIn(file string) []string {
	var commands []string
	for _, record := range testkit.Records[struct{ Command string }](file) {
		commands = append(commands, record.Command)
	}
	return commands
}

// Asking questions. Each of these fails the test on an error, or on a witness that does not replay.

func confirmed(t testing.TB, host opencode.Host, r *check.Report, err error) *check.Report {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range slices.Concat(r.Findings, r.Waived) {
		if f.Witness != nil {
			wantWitness(t, host, *f.Witness)
		}
	}
	return r
}

func runOf(t testing.TB, host opencode.Host, o check.Options) *check.Report {
	t.Helper()
	r, err := check.Run(t.Context(), host, o)
	return confirmed(t, host, r, err)
}

func changeOf(t testing.TB, before, after tree, claims ...check.Claim) *check.Report {
	t.Helper()
	return runOf(t, after.host(), check.Options{Base: new(before.host()), Claims: claims})
}

func diffOf(t testing.TB, before, after opencode.Host) *check.Report {
	t.Helper()
	r, err := check.Diff(t.Context(), before, after)
	return confirmed(t, after, r, err)
}

// mistakesIn returns the errors and warnings of a checkout.
func mistakesIn(t testing.TB, files tree) []check.Finding {
	t.Helper()
	isNote := func(f check.Finding) bool { return f.Severity == check.Note }
	return slices.DeleteFunc(runOf(t, files.host(), check.Options{}).Findings, isNote)
}

func auditOf(t testing.TB, files tree) *check.Report {
	t.Helper()
	r, err := check.Audit(t.Context(), files.host(), check.AuditOptions{})
	for _, f := range confirmed(t, files.host(), r, err).Findings {
		if f.Witness != nil && f.Witness.Effect == rulespool.Deny {
			t.Errorf("%v: its witness is denied", f)
		}
	}
	return r
}

// answerTo returns the one finding that answers a claim.
func answerTo(t testing.TB, host opencode.Host, c check.Claim) check.Finding {
	t.Helper()
	r := runOf(t, host, check.Options{Claims: []check.Claim{c}})
	answers := withCode(r.Findings, "claim-fails", "claim-unvouched", "claim-holds")
	if len(answers) != 1 {
		t.Fatalf("want one answer to the claim, got:%s", listFindings(r.Findings))
	}
	if w := answers[0].Witness; w != nil && w.Effect >= c.AtLeast {
		t.Errorf("%v: its witness %v meets the claim", answers[0], w)
	}
	return answers[0]
}

func planOf(t testing.TB, host opencode.Host, o check.MendOptions) *check.Plan {
	t.Helper()
	plan, err := check.Mend(t.Context(), host, o)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// mended returns the files as Mend would leave them.
func mended(t testing.TB, files tree, o check.MendOptions) tree {
	t.Helper()
	return files.edited(planOf(t, files.host(), o).Edits)
}

// Reading answers.

// commentBytes is the most that GitHub takes in a comment.
const commentBytes = 65_536

// An answer is a Report, a Plan or a HistoryReport.
type answer interface {
	Write(io.Writer, check.WriteOptions) error
}

func written(t testing.TB, a answer, o check.WriteOptions) string {
	t.Helper()
	var b strings.Builder
	if err := a.Write(&b, o); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func textOf(t testing.TB, a answer) string {
	t.Helper()
	return written(t, a, check.WriteOptions{})
}

func listFindings(findings []check.Finding) string {
	var b strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&b, "\n\t%v %v", f, f.Agents)
	}
	return b.String()
}

func withCode(findings []check.Finding, wanted ...check.Code) []check.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f check.Finding) bool { return !slices.Contains(wanted, f.Code) })
}

func idsOf(findings []check.Finding) []string {
	var ids []string
	for _, f := range findings {
		ids = append(ids, f.ID)
	}
	return ids
}

// subjectOf returns the command, path or URL of a finding's witness, or "" if it has none.
func subjectOf(f check.Finding) string {
	if f.Witness == nil {
		return ""
	}
	return toolcall.Call{Tool: f.Witness.Tool, Input: f.Witness.Input}.Subject()
}

func namesLine(f check.Finding, file string, line int) bool {
	at := func(p check.Position) bool { return p.File == file && p.Line == line }
	return at(f.Position) || slices.ContainsFunc(f.Related, func(r check.Related) bool { return at(r.Position) })
}
