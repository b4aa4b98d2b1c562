package opencode_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool/opencode"
)

func excerptOfLastRule(file, content string) (line string, column int) {
	p, err := opencode.Load(opencode.Host{FS: fstest.MapFS{file: {Data: []byte(content)}}, Home: "/home/user", Checkout: true})
	if err != nil || len(p.Written()) == 0 {
		return "", 0
	}
	rules := p.Written()
	return p.Excerpt(rules[len(rules)-1].Origin)
}

var excerpts = []struct {
	why, file, content string
	line               string
	column             int
}{
	{"a line is shown whole", "opencode.json", "{\"permission\": {\n  \"bash\": \"ask\", // mind\n}}", `  "bash": "ask", // mind`, 3},
	{"so with a BOM and CRLF", "opencode.json", "\uFEFF{\"permission\": {\r\n\t\"bash\": \"ask\"\r\n}}", "\t\"bash\": \"ask\"", 2},
	{
		"other values are left out", "opencode.json", `{"key": "SECRET-1 a", "permission": {"bash": "ask"}, "n": ["SECRET"]}`,
		`{"key": …, "permission": {"bash": "ask"}, "n": […]}`, 27,
	},
	{
		"also among the rules", "opencode.json", `{"permission": {"apiKey": "SECRET", "bash": "ask"}}`,
		`{"permission": {"apiKey": …, "bash": "ask"}}`, 30,
	},
	{
		"also an earlier value of a repeated key", "opencode.json", `{"permission": {"a": "SECRET", "a": "ask"}}`,
		`{"permission": {"a": …, "a": "ask"}}`, 25,
	},
	{
		"and a comment beside a secret", "opencode.json", `{"permission": "ask", "key": "a" /* SECRET */}`,
		`{"permission": "ask", "key": …}`, 2,
	},
	{
		"and in frontmatter", ".opencode/agents/a.md", "---\n{options: {key: SECRET}, permission: {edit: deny}}\n---\n",
		"{options: {key: …}, permission: {edit: deny}}", 34,
	},
	{"a name of a model is no secret, here as in a patch", "opencode.json", `{"model": "a/b", "permission": "ask"}`, `{"model": "a/b", "permission": "ask"}`, 18},
	{"a comment outside the rules may be", "opencode.json", `{"x": true /* SECRET */, "permission": "ask"}`, `{"x": true …, "permission": "ask"}`, 15},
	{"a rule under an anchor", ".opencode/agents/a.md", "---\nx: &x\n  a: deny\npermission:\n  read: *x\n---\n", "  a: deny", 3},
	{"a secret under one", ".opencode/agents/a.md", "---\nx: &x {k: SECRET, r: &r {a: deny}}\npermission:\n  read: *r\n---\n", "x: …", 4},
	{"a list in frontmatter", ".opencode/agents/a.md", "---\npermissions:\n  - action: edit\n    resource: a\n    effect: deny\n---\n", "  - action: edit", 5},
}

func TestExcerpt(t *testing.T) {
	for _, tt := range excerpts {
		if line, column := excerptOfLastRule(tt.file, tt.content); line != tt.line || column != tt.column {
			t.Errorf("%s: got %q at %d, want %q at %d", tt.why, line, column, tt.line, tt.column)
		}
	}
	line, _ := excerptOfLastRule("opencode.json", `{"permission": {`+strings.Repeat(`"a": "ask", `, 1000)+`"z": "deny"}}`)
	if len(line) > 300 || !strings.Contains(line, `"z": "deny"`) {
		t.Errorf("a long line gives %q", line)
	}
}

func FuzzExcerpt(f *testing.F) {
	for _, tt := range excerpts {
		f.Add(tt.file == "opencode.json", tt.content)
	}
	f.Fuzz(func(t *testing.T, isJSON bool, content string) {
		file := ".opencode/agents/a.md"
		if isJSON {
			file = "opencode.json"
		}
		if line, column := excerptOfLastRule(file, content); line != "" && (column < 1 || strings.ContainsAny(line, "\r\n")) {
			t.Errorf("got %q at %d", line, column)
		}
	})
}
