//go:build !race

package opencode_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/cheap"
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
	for _, tt := range []struct {
		name  string
		files map[string]string
		err   error
		slow  bool // its garbage is over the bound, though what it holds at once is not
	}{
		{name: "80,000 patterns", files: map[string]string{config: `{"permission":{"bash":{` + patterns + `}}}`}},
		{"a long action", map[string]string{config: `{"permission":{"` + long + `":{` + patterns + `}}}`}, rulespool.ErrLimit, false},
		{"a longer action", map[string]string{config: `{"permission":{"` + strings.Repeat(long, 7) + `":{` + patterns + `}}}`}, rulespool.ErrLimit, false},
		{"a long agent", map[string]string{config: `{"agent":{"` + long + `":{"permission":{"bash":{` + patterns + `}}}}}`}, rulespool.ErrLimit, false},
		{"a long agent's flaws", map[string]string{config: `{"agents":{"` + long + `":{"permissions":` + listOf("2", 40_000) + `}}}`}, rulespool.ErrLimit, false},
		{"many flaws", map[string]string{config: `{"permissions":` + listOf("2", 120_000) + `}`}, rulespool.ErrLimit, false},
		{"JSON numbers", map[string]string{config: `{"x":` + listOf("2", 1_000_000) + `}`}, rulespool.ErrLimit, false},
		{name: "JSON numbers within the limit", files: map[string]string{config: `{"x":` + listOf("2", 199_000) + `}`}},
		{"YAML numbers", map[string]string{agent: front("x: " + listOf("2", 1_000_000))}, rulespool.ErrLimit, false},
		{"YAML lines", map[string]string{agent: front("x:\n" + strings.Repeat("- 2\n", 500_000))}, rulespool.ErrLimit, false},
		{name: "YAML numbers within the limit", files: map[string]string{agent: front("x: " + listOf("2", 119_000))}},
		{"numbers in many files", many, rulespool.ErrLimit, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			files, size := fstest.MapFS{}, 0
			for name, content := range tt.files {
				files["p/"+name] = &fstest.MapFile{Data: []byte(content)}
				size += len(content)
			}
			load := func() {
				_, err := opencode.Load(opencode.Host{FS: files, Home: "/h", Directory: "/p"})
				if !errors.Is(err, tt.err) {
					t.Errorf("Load gives %.200v, want %v", err, tt.err)
				}
			}
			if tt.slow {
				load()
			} else {
				cheap.Check(t, size, load)
			}
		})
	}
}

func TestSmallExportsStayCheap(t *testing.T) {
	empties := []byte(listOf("{}", 3_000_000))
	wrapped := []byte(`{"data":` + string(empties) + `}`)
	longRules := []byte(listOf(`{"action":"a","resource":"`+strings.Repeat("a", 100_000)+`","effect":"allow"}`, 340))
	agents := []byte(`{"data":[` + numbered(`{"id":"agent %10d","permissions":[]}`, 100_001) + `]}`)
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
		{"long rules", longRules, func(b []byte) error { _, err := opencode.SavedLayer(b); return err }},
		{"Agents", empties, func(b []byte) error { return from(opencode.Exports{Agents: b}) }},
		{"many agents", agents, func(b []byte) error { return from(opencode.Exports{Agents: b}) }},
		{"Config", empties, func(b []byte) error { return from(opencode.Exports{Config: b}) }},
		{"Skills", wrapped, func(b []byte) error { return from(opencode.Exports{Skills: b}) }},
		{"Servers", agents, func(b []byte) error { return from(opencode.Exports{Servers: b}) }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			cheap.Check(t, len(tt.export), func() {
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
	cheap.Check(t, len(content), func() {
		if line, _ := p.Excerpt(opencode.Origin{File: "/p/opencode.json", Line: blanks + 1, Column: 1}); line != `"permission":"ask"}` {
			t.Errorf("the excerpt is %q, want the last line", line)
		}
	})
}
