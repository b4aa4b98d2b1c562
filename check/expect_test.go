package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
)

const denyPush = `{"permission": {"bash": {"git push *": "deny"}}}`

func runExpecting(t *testing.T, config, expected string) (*Report, error) {
	return Run(t.Context(), routeHost(map[string]string{"opencode.json": config, ExpectationsFile: expected}), Options{})
}

func TestReleasedExpectationsKeepTheirMeaning(t *testing.T) {
	data, err := os.ReadFile("testdata/expectations-v1.jsonc")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		`5:5 "plan" shell {"command":"git status && git push"} deny`,
		`6:5 "" read {"path":".env","limit":1} ask`,
		`7:5 "" write {"content":"","path":"notes/é.md"} allow`,
		`8:5 "" question {"questions":[{"question":"Go on?","header":"Go on","options":[]}]} allow`,
		`11:5 shell "git push *" deny [build]`,
		`12:5 read "*.env" ask []`,
		`14:15 dead-deny-0123456789ab the release job needs it`,
	}
	plain := string(data)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for form, content := range map[string]string{
		"plain": plain, "BOM": "\uFEFF" + plain, "UTF-16": wide, "no final newline": strings.TrimSpace(plain),
		"CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
	} {
		e, err := readExpectations(routeHost(map[string]string{ExpectationsFile: content}))
		var got []string
		add := func(p Position, format string, args ...any) {
			got = append(got, fmt.Sprintf("%d:%d ", p.Line, p.Column)+fmt.Sprintf(format, args...))
		}
		for _, c := range e.cases {
			add(c.position, "%q %s %s %v", c.agent, c.call.Tool, c.call.Input, c.expect)
		}
		for _, c := range e.claims {
			add(c.Position, "%s %q %v %v", c.Action, c.Resource, c.AtLeast, c.Agents)
		}
		for _, w := range e.waivers {
			add(w.position, "%s %s", w.id, w.because)
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", form, err, diff)
		}
	}
}

var badExpectations = map[string]string{
	``:                                "1:1: there is no JSON",
	`[]`:                              "1:1: want the file to be an object",
	"{\n\"case\": []}":                `2:1: unknown key "case"`,
	`{"Cases": []}`:                   `1:2: unknown key "Cases"`,
	"{\"cases\": [],\n\"cases\": []}": `2:1: the key "cases" is repeated`,
	`{"cases": null}`:                 `1:11: want a list`,
	`{"cases": [1]}`:                  `1:12: want a case to be an object`,
	"{\n\"cases\": [] \"x\"}":         "2:13: want a comma",
	"{\"$schema\": \"caf\xe9\"}":      "1:17: the text is not UTF-8",
	"{\x00}\x00":                      "1:2: the text is not UTF-8",

	`{"cases": [{"tool": "shell", "input": "ls"}]}`:                                   `1:12: a case needs "expect"`,
	`{"cases": [{"tool": "shell", "expect": "ask"}]}`:                                 `1:12: a case for shell needs "input"`,
	`{"cases": [{"tool": "shell", "input": 1, "expect": "ask"}]}`:                     `1:39: want text or the tool's arguments`,
	`{"cases": [{"tool": "shell", "input": "ls", "expect": "Deny"}]}`:                 `1:55: want "allow", "ask" or "deny"`,
	`{"cases": [{"tool": "a_b", "input": "ls", "expect": "ask"}]}`:                    `1:37: "a_b" is no built-in tool`,
	`{"cases": [{"tool": "shell", "input": {"a": 1, "a": 2}, "expect": "ask"}]}`:      `1:48: the key "a" is repeated`,
	`{"cases": [{"tool": "shel", "expect": "ask"}]}`:                                  `1:12: toolcall: shel`,
	`{"cases": [{"tool": "shell", "input": "echo 'a", "expect": "ask"}]}`:             `1:12: toolcall: shell`,
	`{"cases": [{"agent": "bild", "tool": "shell", "input": "ls", "expect": "ask"}]}`: `1:12: opencode: `,

	`{"claims": [{"action": "shell", "resource": "*", "atLeast": "allow"}]}`:               `1:61: want "ask" or "deny"`,
	`{"claims": [{"action": "shell", "atLeast": "ask"}]}`:                                  `1:13: a claim needs "resource"`,
	`{"claims": [{"action": "bash", "resource": "*", "atLeast": "ask"}]}`:                  `1:13: no tool uses the action "bash": write "shell"`,
	`{"claims": [{"action": "hub_*", "resource": "*", "atLeast": "ask"}]}`:                 `1:13: no tool of OpenCode`,
	`{"claims": [{"action": "read", "resource": "*", "atLeast": "ask", "agents": "a"}]}`:   `1:77: want a list`,
	`{"claims": [{"action": "read", "resource": "*", "atLeast": "ask", "agents": ["a"]}]}`: `1:13: opencode: `,

	`{"waivers": [{"id": "a"}]}`:                 `1:14: a waiver needs "because"`,
	`{"waivers": [{"id": "a", "because": " "}]}`: `1:37: "because" is empty`,
}

func TestExpectationErrorsHaveALine(t *testing.T) {
	for content, want := range badExpectations {
		_, err := runExpecting(t, denyPush, content)
		if _, ok := errors.AsType[*ExpectationError](err); !ok || !strings.Contains(err.Error(), "rulespool.jsonc:"+want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
	long := `{"cases": [` + strings.Repeat("{},", maxListed+1) + "]}"
	for _, content := range []string{long, strings.Repeat("[", 1<<20), "{}" + strings.Repeat(" ", maxExpectationsSize)} {
		if _, err := runExpecting(t, denyPush, content); !errors.Is(err, rulespool.ErrLimit) {
			t.Errorf("%.10s...: got %v, want a limit", content, err)
		}
	}
	host := routeHost(nil)
	host.FS = fstest.MapFS{ExpectationsFile: {Data: []byte("../secret"), Mode: fs.ModeSymlink}}
	if _, err := readExpectations(host); err == nil {
		t.Error("a link was followed, or passed over")
	}
}

func FuzzExpectations(f *testing.F) {
	for content := range badExpectations {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		e, err := parseExpectations(content)
		if bad, ok := errors.AsType[*ExpectationError](err); err != nil && (!ok || bad.Position.Line < 1) {
			t.Errorf("%v has no line", err)
		}
		for _, c := range e.cases {
			if !json.Valid(c.call.Input) || c.expect == 0 {
				t.Errorf("the case %+v is not whole", c)
			}
		}
	})
}

func TestCasesAndWaivers(t *testing.T) {
	const cases = `"cases": [{"tool": "shell", "input": "ls && git push", "expect": "deny"},
		{"tool": "shell", "input": "git push", "expect": "allow"}]`
	r, err := runExpecting(t, denyPush, "{"+cases+"}")
	if err != nil || len(r.Findings) != 1 || !r.Failed() {
		t.Fatalf("got %v, %v, want one failure", r, err)
	}
	f := r.Findings[0]
	if f.Position.Line != 2 || f.Witness.Effect != rulespool.Deny || !namesLine(f, "opencode.json", 1) {
		t.Errorf("got %+v, want the second case, with its effect and the rule", f)
	}

	waivers := fmt.Sprintf(`"waivers": [{"id": %q, "because": "soon"}, {"id": "dead-deny-0123456789ab", "because": "a"},
		{"id": "loosened-0123456789ab", "because": "b"}, {"id": "nonsense", "because": "c"},
		{"id": "shell-gap-0123456789ab", "because": "d"}]`, f.ID)
	r, err = runExpecting(t, denyPush, "{\n"+cases+","+waivers+"}")
	if err != nil || r.Failed() || len(r.Waived) != 1 || r.Waived[0].Because != "soon" {
		t.Fatalf("got %v, %v, want the case waived", r, err)
	}
	if got := tally(r.Findings); got != "2 warnings, 1 note" {
		t.Errorf("the stale waivers are %s: %v", got, r.Findings)
	}
}

func TestWhatIsSwitchedOffCountsAsDenied(t *testing.T) {
	const config = `{"mcp": {"hub": {"type": "remote", "url": "https://example.com"}}, "websearch": false,
		"policies": [{"action": "mcp.use", "resource": "hub", "effect": "deny"}]}`
	r, err := runExpecting(t, config, `{"cases": [{"tool": "hub_drop", "expect": "deny"},
		{"tool": "websearch", "input": "a", "expect": "allow"}]}`)
	if err != nil || len(r.Findings) != 1 || r.Findings[0].Position.Line != 2 {
		t.Errorf("got %v, %v, want only the second case to fail", r, err)
	}
}

func TestStarterPasses(t *testing.T) {
	config := `{"permission": {"bash": {"echo \"é\" *": "deny", "git push *": "deny"}, "webfetch": "deny"},
		"agent": {"plan": {"permission": {"read": {"*.pem": "deny"}}}}}`
	starter, err := Starter(routeHost(map[string]string{"opencode.json": config}))
	if err != nil {
		t.Fatal(err)
	}
	if e, err := parseExpectations(string(starter)); err != nil || len(e.cases) != 4 {
		t.Errorf("got %v, want a case for each deny in:\n%s", err, starter)
	}
	if r, err := runExpecting(t, config, string(starter)); err != nil || r.Failed() {
		t.Errorf("with its rules the starter gives %v, %v", r, err)
	}
	if r, err := runExpecting(t, "{}", string(starter)); err != nil || len(r.Findings) != 4 {
		t.Errorf("without its rules the starter gives %v, %v", r, err)
	}
}

// A schemaNode is the part of JSON Schema that rulespool.schema.json uses.
type schemaNode struct {
	Type                 json.RawMessage
	Enum, Required       []string
	AdditionalProperties *bool
	Properties           map[string]schemaNode
	Items                *schemaNode
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	data, err := os.ReadFile("rulespool.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var root schemaNode
	if err := json.Unmarshal(data, &root); err != nil {
		t.Fatal(err)
	}
	checkKeys := func(node schemaNode, want shape) {
		keys := slices.Sorted(slices.Values(slices.Concat(want.required, want.optional)))
		closed := node.AdditionalProperties != nil && !*node.AdditionalProperties
		if !closed || !slices.Equal(node.Required, want.required) || !slices.Equal(slices.Sorted(maps.Keys(node.Properties)), keys) {
			t.Errorf("the schema of %s has other keys than %v", want.name, want)
		}
	}
	checkKeys(root, fileShape)

	values := map[string]string{
		`"allow"`: "string", `"ask"`: "string", `"deny"`: "string", `"x"`: "string",
		`{}`: "object", `["x"]`: "array", `1`: "number", `null`: "null",
	}
	for list, want := range map[string]shape{"cases": caseShape, "claims": claimShape, "waivers": waiverShape} {
		item := *root.Properties[list].Items
		checkKeys(item, want)
		for key, property := range item.Properties {
			for value, kind := range values {
				object := map[string]json.RawMessage{}
				for _, required := range want.required {
					object[required] = []byte(`"ask"`)
				}
				if key == "input" {
					object["tool"] = []byte(`"shell"`)
				}
				object[key] = []byte(value)
				content, _ := json.Marshal(map[string][]map[string]json.RawMessage{list: {object}})
				valid := strings.Contains(string(property.Type), kind) || slices.Contains(property.Enum, strings.Trim(value, `"`))
				if _, err := parseExpectations(string(content)); valid != (err == nil) {
					t.Errorf("%s: valid is %v by the schema, but the parser gives %v", content, valid, err)
				}
			}
		}
	}
}
