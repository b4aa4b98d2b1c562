//go:build !race

package opencode_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

// numbered joins n copies of format with commas, each with its own number.
func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func listOf(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func TestSmallFilesStayCheap(t *testing.T) {
	const config, agent = "opencode.json", ".opencode/agents/a.md"
	long, patterns := strings.Repeat("a", 130_000), numbered(`"%d":"ask"`, 80_000)
	front := func(yaml string) string { return "---\n" + yaml + "\n---\n" }
	many := map[string]string{}
	for i := range 40 {
		many[fmt.Sprintf(".opencode/agents/%d.md", i)] = front("x: " + listOf("2", 100_000))
	}
	linked := func(content string) map[string]string {
		f := map[string]string{"real": content}
		for i := range 70 {
			f[fmt.Sprintf(".opencode/agents/%d.md", i)] = "-> ../../real"
		}
		return f
	}
	tokens := `{"x":"` + strings.Repeat("{env:a}", 200_000) + `"}`
	removed := `{"policies":[{"action":"mcp.use","resource":"` + strings.Repeat("*", 50_000) + `","effect":"deny"}],"mcp":{` +
		numbered(`"%d":{"type":"remote","url":""}`, 5_000) + `}}`
	for _, tt := range []struct {
		name  string
		files map[string]string
		err   error
	}{
		{name: "80,000 patterns", files: map[string]string{config: `{"permission":{"bash":{` + patterns + `}}}`}},
		{"a long action", map[string]string{config: `{"permission":{"` + long + `":{` + patterns + `}}}`}, rulespool.ErrLimit},
		{"a longer action", map[string]string{config: `{"permission":{"` + strings.Repeat(long, 7) + `":{` + patterns + `}}}`}, rulespool.ErrLimit},
		{"a long agent", map[string]string{config: `{"agent":{"` + long + `":{"permission":{"bash":{` + patterns + `}}}}}`}, rulespool.ErrLimit},
		{"a long agent's flaws", map[string]string{config: `{"agents":{"` + long + `":{"permissions":` + listOf("2", 40_000) + `}}}`}, rulespool.ErrLimit},
		{"many flaws", map[string]string{config: `{"permissions":` + listOf("2", 300_000) + `}`}, rulespool.ErrLimit},
		{"JSON numbers", map[string]string{config: `{"x":` + listOf("2", 1_000_000) + `}`}, rulespool.ErrLimit},
		{name: "JSON numbers within the limit", files: map[string]string{config: `{"x":` + listOf("2", 199_000) + `}`}},
		{name: "as many keys as a load may have", files: map[string]string{
			config: `{"x":{` + numbered(`"%d":2`, 190_000) + `}}`, ".opencode/" + config: `{` + numbered(`"%d":2`, 59_000) + `}`,
		}},
		{name: "many plugins switched off", files: map[string]string{config: `{"plugin":` + listOf(`"-a"`, 199_000) + `}`}},
		{"YAML numbers", map[string]string{agent: front("x: " + listOf("2", 1_000_000))}, rulespool.ErrLimit},
		{"YAML lines", map[string]string{agent: front("x:\n" + strings.Repeat("- 2\n", 500_000))}, rulespool.ErrLimit},
		{name: "YAML numbers within the limit", files: map[string]string{agent: front("x: " + listOf("2", 119_000))}},
		{"tokens in two files", map[string]string{config: tokens, ".opencode/" + config: tokens}, rulespool.ErrLimit},
		{"links to long frontmatter", linked(front("x: " + strings.Repeat("a", 1_000_000))), rulespool.ErrLimit},
		{name: "a long policy removes many servers", files: map[string]string{config: removed}},
		{"numbers in many files", many, rulespool.ErrLimit},
	} {
		t.Run(tt.name, func(t *testing.T) {
			host, size := machine(tt.files), 0
			for _, content := range tt.files {
				size += len(content)
			}
			load := func() {
				_, err := opencode.Load(host)
				if !errors.Is(err, tt.err) {
					t.Errorf("Load gives %.200v, want %v", err, tt.err)
				}
			}
			testkit.CheckMemory(t, size, load)
		})
	}
}

func TestSmallExportsStayCheap(t *testing.T) {
	empties := []byte(listOf("{}", 3_000_000))
	wrapped := []byte(`{"data":` + string(empties) + `}`)
	agents := []byte(`{"data":[` + numbered(`{"id":"agent %10d","permissions":[]}`, 400_000) + `]}`)
	from := func(e opencode.Exports) error {
		if e.Agents == nil {
			e.Agents = []byte("[]")
		}
		_, err := opencode.FromExports(opencode.Host{Directory: "/p"}, e)
		return err
	}
	for _, tt := range []struct {
		name   string
		export []byte
		read   func([]byte) error
	}{
		{"AgentLayer", empties, func(b []byte) error { _, err := opencode.AgentLayer(b, ""); return err }},
		{"SessionLayer", wrapped, func(b []byte) error { _, err := opencode.SessionLayer(b); return err }},
		{"SavedLayer", wrapped, func(b []byte) error { _, err := opencode.SavedLayer(b); return err }},
		{"Agents", empties, func(b []byte) error { return from(opencode.Exports{Agents: b}) }},
		{"many agents", agents, func(b []byte) error { return from(opencode.Exports{Agents: b}) }},
		{"Config", empties, func(b []byte) error { return from(opencode.Exports{Config: b}) }},
		{"Skills", wrapped, func(b []byte) error { return from(opencode.Exports{Skills: b}) }},
		{"Servers", agents, func(b []byte) error { return from(opencode.Exports{Servers: b}) }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			testkit.CheckMemory(t, len(tt.export), func() {
				if err := tt.read(tt.export); !errors.Is(err, rulespool.ErrLimit) {
					t.Errorf("got %.200v, want ErrLimit", err)
				}
			})
		})
	}
}

func TestExcerptsStayCheap(t *testing.T) {
	const blanks = 2_000_000
	content := "{" + strings.Repeat("\n", blanks) + `"permission":"ask"}`
	files := fstest.MapFS{"p/opencode.json": {Data: []byte(content)}}
	p, err := opencode.Load(opencode.Host{FS: files, Home: "/h", Directory: "/p"})
	if err != nil {
		t.Fatal(err)
	}
	testkit.CheckMemory(t, len(content), func() {
		if line, _ := p.Excerpt(opencode.Origin{File: "/p/opencode.json", Line: blanks + 1, Column: 1}); line != `"permission":"ask"}` {
			t.Errorf("the excerpt is %q, want the last line", line)
		}
	})
}

func TestLayersOfManyAgentsAreNotAllKept(t *testing.T) {
	const n = 1500
	p := must(opencode.Load(machine(config(
		`{"permission":{"bash":{` + numbered(`"a%d":"ask"`, n) + `}},"agent":{` + numbered(`"a%d":{}`, n) + `}}`))))
	first := must(p.Snapshot("")).Agent
	if again := must(p.Snapshot("")).Agent; again != first {
		t.Error("a second Snapshot has another layer")
	}
	for _, a := range p.Agents() {
		must(p.Snapshot(a.ID))
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	if kept := memory.HeapAlloc >> 20; kept > 100 {
		t.Errorf("%d MiB are kept, want at most 100", kept)
	}
	if !must(p.Snapshot("")).Agent.Equal(first) {
		t.Error("a layer that is made anew differs")
	}
}

func TestAmendStaysCheap(t *testing.T) {
	patterns := func(format string, n int) string { return `{"permission":{"bash":{` + numbered(format, n) + `}}}` }
	for _, tt := range []struct {
		name, text string
		op         opencode.Op
	}{
		{"remove every rule", patterns(`"a%d":"ask"`, 40_000), opencode.Remove},
		{"remove a repeated key", patterns(`"a":"ask"/*%d*/`, 20_000), opencode.Remove},
		{"replace every rule", patterns(`"a%d":"ask"`, 40_000), opencode.Replace},
		{"append as many", patterns(`"a%d":"ask"`, 40_000), opencode.Append},
		{"append to each agent", `{"agent":{` + numbered(`"a%d":{"permission":"ask"}`, 10_000) + `}}`, opencode.Append},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := must(opencode.Load(checkout(config(tt.text))))
			var amendments []opencode.Amendment
			for _, r := range p.Written() {
				a := opencode.Amendment{Op: tt.op, At: r.Origin, Agent: r.Agent}
				if tt.op != opencode.Remove {
					a.Rules = []rulespool.Rule{{Action: "shell", Resource: r.Resource + " x", Effect: rulespool.Deny}}
				}
				amendments = append(amendments, a)
			}
			testkit.CheckMemory(t, len(tt.text), func() {
				if edits, err := p.Amend(amendments...); len(edits) == 0 {
					t.Errorf("Amend gives no edits, and %v", err)
				}
			})
		})
	}
}

func TestCodeStaysCheap(t *testing.T) {
	text := `{"command":{"a":{"template":"{env:a}` + strings.Repeat("!`a`", 400_000) + `"}}}`
	p := must(opencode.Load(checkout(config(text))))
	testkit.CheckMemory(t, len(text), func() {
		if _, err := p.Code(); !errors.Is(err, rulespool.ErrLimit) {
			t.Errorf("Code gives %v, want ErrLimit", err)
		}
	})
}

func TestV1StaysCheap(t *testing.T) {
	rules := numbered(`{"permission":"*","pattern":"*?*?*?*?*?*?*?*?*%d`+strings.Repeat("a", 50_000)+`","action":"ask"}`, 50)
	text := `{"name":"a","mode":"all","permission":[` + rules + `]}`
	p := must(opencode.Load(machine(nil)))
	testkit.CheckMemory(t, len(text), func() {
		old := p.AsV1(must(opencode.ReadV1(strings.NewReader(text))), "/home/user/p/a/b", "/home/user/p", "/")
		if _, err := old.Snapshot("a"); !errors.Is(err, rulespool.ErrLimit) {
			t.Errorf("Snapshot gives %v, want ErrLimit", err)
		}
	})
}

func TestManyAmendmentsStayCheap(t *testing.T) {
	const agents = 10_000
	text := `{"agents":{` + numbered(`"a%d":{}`, agents) + `}}`
	p := must(opencode.Load(checkout(config(text))))
	amendments := make([]opencode.Amendment, 50_000)
	for i := range amendments {
		rule := rulespool.Rule{Action: "shell", Resource: fmt.Sprint(i), Effect: rulespool.Deny}
		amendments[i] = opencode.Amendment{Op: opencode.Append, Agent: fmt.Sprint("a", i%agents), Rules: []rulespool.Rule{rule}}
	}
	testkit.CheckMemory(t, len(text), func() {
		if edits, err := p.Amend(amendments...); len(edits) < agents {
			t.Errorf("Amend gives %d edits and %v, want one for each agent", len(edits), err)
		}
	})
}

func TestRespellingOneLongValueEnds(t *testing.T) {
	p := must(opencode.Load(checkout(config(`{"permission":"` + strings.Repeat("{env", 400_000) + `"}`))))
	respell := opencode.Amendment{Op: opencode.Respell, At: opencode.Origin{File: "opencode.json", Line: 1, Column: 15}, Text: "ask"}
	if edits, err := p.Amend(slices.Repeat([]opencode.Amendment{respell}, 200)...); len(edits) != 1 {
		t.Errorf("Amend gives %d edits and %v, want one", len(edits), err)
	}
}

func TestScriptsStayCheap(t *testing.T) {
	for name, text := range map[string]string{
		"Makefile":      strings.Repeat("a b: b a\n\tmake a\n", 50_000),
		"s.sh":          strings.Repeat("$(cd ${a}/", 100_000),
		"package.json":  `{"a": [` + strings.Repeat("1,", 2_000_000) + `1]}`,
		"tsconfig.json": `{"compilerOptions": {"paths": {"*": [` + strings.Repeat(`"*",`, 200_000) + `"*"]}}}`,
		"i.js":          strings.Repeat("import type {A} from 'a'; $`'", 200_000),
	} {
		files := map[string]string{".opencode/command/c.md": strings.Repeat("!`make a; sh s.sh; npm start; node i.js`", 1000)}
		files["i.js"] = "import 'a'"
		files[name] = text
		t.Run(name, func(t *testing.T) {
			testkit.CheckMemory(t, len(text), func() {
				if _, err := codeIn(t, files); err != nil && !errors.Is(err, rulespool.ErrLimit) {
					t.Error(err)
				}
			})
		})
	}
}
