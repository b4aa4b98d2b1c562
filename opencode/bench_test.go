package opencode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// shapes are projects of n rules.
var shapes = []struct {
	name  string
	files func(n int) files
}{
	{"V1", func(n int) files {
		return config(`{"permission": {"bash": {` + repeat(n, "\n    \"tool%d run *\": \"allow\",") + "}}}")
	}},
	{"V2", func(n int) files {
		return config(`{"permissions": [` + repeat(n, "\n  {\"action\": \"read\", \"resource\": \"~/d%d/*\", \"effect\": \"deny\"}, // why") + "\n]}")
	}},
	{"YAML", func(n int) files {
		return markdown("permission:\n  bash:" + repeat(n, "\n    \"tool%d run *\": allow"))
	}},
	{"MarkdownFiles", func(n int) files {
		f := files{}
		for i := range n / 20 {
			f[fmt.Sprintf(".opencode/agents/a%d.md", i)] = "---\ndescription: Use when: asked\npermission:\n  bash:" + repeat(20, "\n    \"tool%d *\": ask") + "\n---\n" + repeat(50, "Step %d of the prompt.\n")
		}
		return f
	}},
	{"AgentsTimesRules", func(n int) files {
		return config(`{"permission": {` + repeat(n/2, `"t_%d": "ask",`) + `}, "agent": {` + repeat(n/2, `"a%d": {"permission": "ask"},`) + "}}")
	}},
	{"Diagnostics", func(n int) files { return config(`{"permission": {` + repeat(n, `"{env:U}t%d": "Deny",`) + "}}") }},
}

// BenchmarkLoad reads from the real disk, and builds the default agent's layer.
func BenchmarkLoad(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{800, 8000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				host := must(opencode.CheckoutHost(shape.files(n).write(b, b.TempDir())))
				b.ReportAllocs()
				for b.Loop() {
					must(must(opencode.Load(host)).Snapshot(""))
				}
			})
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	p := must(opencode.Load(checkout(shapes[0].files(800))))
	s, r := must(p.Snapshot("")), rulespool.Request{Action: "shell", Resources: []string{"tool400 run fast"}}
	b.ReportAllocs()
	for b.Loop() {
		must(p.Decide(s, r))
	}
}
