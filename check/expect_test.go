package check_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/limit"
)

const denyPush = `{"permission": {"bash": {"git push *": "deny"}}}`

func runExpecting(t *testing.T, config, expected string) (*check.Report, error) {
	return check.Run(t.Context(), configured(config).with(check.ExpectationsFile, expected).host(), check.Options{})
}

func TestReleasedExpectationsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/expectations-v1.jsonc")
	if err != nil {
		t.Fatal(err)
	}
	plain := string(data)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	forms := map[string]string{
		"plain": plain, "BOM": "\uFEFF" + plain, "UTF-16": wide, "no final newline": strings.TrimSpace(plain),
		"CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
	}
	for _, tt := range []struct {
		why   string
		files tree
		want  []string // the findings in the file, with the IDs that waivers may hold
	}{
		{"rules that meet it all", tight("allow edit notes/*"), []string{
			"11:5 claim-holds-34a5c80ce0c7 [build]",
			"12:5 claim-holds-d014a11a147d [build explore general plan]",
			"14:15 stale-waiver-9f86796a64fc []",
		}},
		{"rules that break it all", withRules("ask shell *", "allow read *", "ask edit *", "deny question *"), []string{
			"11:5 claim-fails [build]",
			"12:5 claim-fails [build explore general plan]",
			"14:15 stale-waiver-9f86796a64fc []",
			`5:5 case-fails-9346166a42cf [plan] shell {"command":"git status && git push"}`,
			`6:5 case-fails-76b1b9315709 [build] read {"path":".env","limit":1}`,
			`7:5 case-fails-07b0eadd2393 [build] write {"content":"","path":"notes/é.md"}`,
			`8:5 case-fails-4288b9cf780f [build] question {"questions":[{"question":"Go on?","header":"Go on","options":[]}]}`,
		}},
	} {
		for form, content := range forms {
			var got []string
			for _, f := range runOf(t, tt.files.with(check.ExpectationsFile, content).host(), check.Options{}).Findings {
				if f.Position.File != check.ExpectationsFile {
					continue
				}
				if f.Code == report.ClaimFails {
					f.ID = string(f.Code) // its ID covers the rules that break it, as the released one did not
				}
				line := fmt.Sprintf("%d:%d %s %v", f.Position.Line, f.Position.Column, f.ID, f.Agents)
				if f.Code == "case-fails" {
					line += fmt.Sprintf(" %s %s", f.Witness.Tool, f.Witness.Input)
				}
				got = append(got, line)
			}
			slices.Sort(got)
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("%s, %s (-want +got):\n%s", tt.why, form, diff)
			}
		}
	}
}

var badExpectations = []struct{ why, content, want string }{
	{"an empty file", ``, "1:1: there is no JSON"},
	{"a list at the top", `[]`, "1:1: want the file to be an object"},
	{"a misspelt key", "{\n\"case\": []}", `2:1: unknown key "case"`},
	{"keys heed case", `{"Cases": []}`, `1:2: unknown key "Cases"`},
	{"a repeated key", "{\"cases\": [],\n\"cases\": []}", `2:1: the key "cases" is repeated`},
	{"null is no list", `{"cases": null}`, `1:11: want a list`},
	{"a number is no case", `{"cases": [1]}`, `1:12: want a case to be an object`},
	{"a missing comma", "{\n\"cases\": [] \"x\"}", "2:13: want a comma"},
	{"Latin-1", "{\"$schema\": \"caf\xe9\"}", "1:17: the text is not UTF-8"},
	{"UTF-16 without a BOM", "{\x00}\x00", "1:2: the text is not UTF-8"},

	{"a case with no effect", `{"cases": [{"tool": "shell", "input": "ls"}]}`, `1:12: a case needs "expect"`},
	{"a case with no input", `{"cases": [{"tool": "shell", "expect": "ask"}]}`, `1:12: a case for shell needs "input"`},
	{"a number is no input", `{"cases": [{"tool": "shell", "input": 1, "expect": "ask"}]}`, `1:39: want text or the tool's arguments`},
	{"effects heed case", `{"cases": [{"tool": "shell", "input": "ls", "expect": "Deny"}]}`, `1:55: want "allow", "ask" or "deny"`},
	{"an MCP tool takes no text", `{"cases": [{"tool": "a_b", "input": "ls", "expect": "ask"}]}`, `1:37: "a_b" is no built-in tool`},
	{"a repeated key in the input", `{"cases": [{"tool": "shell", "input": {"a": 1, "a": 2}, "expect": "ask"}]}`, `1:48: the key "a" is repeated`},
	{"a misspelt tool", `{"cases": [{"tool": "shel", "expect": "ask"}]}`, `1:12: toolcall: shel`},
	{"a command that cannot be read", `{"cases": [{"tool": "shell", "input": "echo 'a", "expect": "ask"}]}`, `1:12: toolcall: shell`},
	{"a misspelt agent", `{"cases": [{"agent": "bild", "tool": "shell", "input": "ls", "expect": "ask"}]}`, `1:12: opencode: `},

	{"a claim of allow says nothing", `{"claims": [{"action": "shell", "resource": "*", "atLeast": "allow"}]}`, `1:61: want "ask" or "deny"`},
	{"a claim with no resource", `{"claims": [{"action": "shell", "atLeast": "ask"}]}`, `1:13: a claim needs "resource"`},
	{"the older name of an action", `{"claims": [{"action": "bash", "resource": "*", "atLeast": "ask"}]}`, `1:13: no tool uses the action "bash": write "shell"`},
	{"a server that is not there", `{"claims": [{"action": "hub_*", "resource": "*", "atLeast": "ask"}]}`, `1:13: no tool of OpenCode`},
	{"one agent is a list too", `{"claims": [{"action": "read", "resource": "*", "atLeast": "ask", "agents": "a"}]}`, `1:77: want a list`},
	{"an agent that is not there", `{"claims": [{"action": "read", "resource": "*", "atLeast": "ask", "agents": ["a"]}]}`, `1:13: opencode: `},

	{"a waiver with no reason", `{"waivers": [{"id": "a"}]}`, `1:14: a waiver needs "because"`},
	{"a blank reason", `{"waivers": [{"id": "a", "because": " "}]}`, `1:37: "because" is empty`},
}

func TestExpectationErrorsHaveALine(t *testing.T) {
	t.Parallel()
	for _, tt := range badExpectations {
		_, err := runExpecting(t, denyPush, tt.content)
		if _, ok := errors.AsType[*check.ExpectationError](err); !ok || !strings.Contains(err.Error(), "rulespool.jsonc:"+tt.want) {
			t.Errorf("%s: got %v, want %s", tt.why, err, tt.want)
		}
	}
}

func TestExpectationsPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	for why, content := range map[string]string{
		"too deep":  strings.Repeat("[", 1<<20),
		"too large": "{}" + strings.Repeat(" ", limit.FileBytes),
	} {
		if _, err := runExpecting(t, denyPush, content); !errors.Is(err, rulespool.ErrLimit) {
			t.Errorf("%s: got %v, want a limit", why, err)
		}
	}
}

func TestExpectationsMayNotBeALink(t *testing.T) {
	t.Parallel()
	_, err := runExpecting(t, denyPush, "-> ../secret")
	if _, ok := errors.AsType[*check.ExpectationError](err); !ok {
		t.Errorf("got %v: the link was followed, or passed over", err)
	}
}

func FuzzExpectations(f *testing.F) {
	for _, tt := range badExpectations {
		f.Add(tt.content)
	}
	f.Add(`{"cases": [{"tool": "shell", "input": {"command": "git push",}, "expect": "ask"}]}`)
	f.Fuzz(func(t *testing.T, content string) {
		files := configured(denyPush).with(check.ExpectationsFile, " "+content) // the space keeps it from being a link
		r, err := check.Run(t.Context(), files.host(), check.Options{})
		switch bad, isOurs := errors.AsType[*check.ExpectationError](err); {
		case err == nil:
			confirmed(t, files.host(), r, nil)
		case errors.Is(err, rulespool.ErrLimit):
		case !isOurs || bad.Position.Line < 1:
			t.Errorf("%v has no line", err)
		}
	})
}

func TestCasesAndWaivers(t *testing.T) {
	t.Parallel()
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
	var got []check.Severity
	for _, f := range r.Findings {
		got = append(got, f.Severity)
	}
	if !slices.Equal(got, []check.Severity{check.Warning, check.Warning}) {
		t.Errorf("want two warnings about stale waivers, got:%s", listFindings(r.Findings))
	}
}

func TestWaiversOfOtherCommandsAreNotStale(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		why, code string
		stale     int
	}{
		{"only an audit finds gaps", "shell-gap", 0},
		{"approvals were not given", "approval-gap", 0},
		{"no upgrade was compared", "upgrade-looser", 0},
		{"the claim may be one of -never", "claim-fails", 0},
		{"a check would have found this", "dead-deny", 1},
	} {
		waiver := `{"waivers": [{"id": "` + tt.code + `-0123456789ab", "because": "reviewed"}]}`
		if found := changeOf(t, settings(), settings().with(check.ExpectationsFile, waiver)).Findings; len(found) != tt.stale {
			t.Errorf("%s: want %d findings, got:%s", tt.why, tt.stale, listFindings(found))
		}
	}
}

func TestWhatIsSwitchedOffCountsAsDenied(t *testing.T) {
	t.Parallel()
	const config = `{"mcp": {"hub": {"type": "remote", "url": "https://example.com"}}, "websearch": false,
		"policies": [{"action": "mcp.use", "resource": "hub", "effect": "deny"}]}`
	r, err := runExpecting(t, config, `{"cases": [{"tool": "hub_drop", "expect": "deny"},
		{"tool": "websearch", "input": "a", "expect": "allow"}]}`)
	if err != nil || len(r.Findings) != 1 || r.Findings[0].Position.Line != 2 {
		t.Errorf("got %v, %v, want only the second case to fail", r, err)
	}
}

func TestStarterPasses(t *testing.T) {
	t.Parallel()
	config := `{"permission": {"bash": {"echo \"é\" *": "deny", "git push *": "deny"}, "webfetch": "deny"},
		"agent": {"plan": {"permission": {"read": {"*.pem": "deny"}}}}}`
	starter, err := check.Starter(configured(config).host())
	if err != nil {
		t.Fatal(err)
	}
	if r, err := runExpecting(t, config, string(starter)); err != nil || r.Failed() {
		t.Errorf("with its rules the starter gives %v, %v", r, err)
	}
	if r, err := runExpecting(t, "{}", string(starter)); err != nil || len(withCode(r.Findings, "case-fails")) != 4 {
		t.Errorf("without its rules the starter gives %v, %v, want a failure for each deny", r, err)
	}
}

// A schemaNode is the part of JSON Schema that rulespool.schema.json uses.
type schemaNode struct {
	Type                 json.RawMessage
	Enum, Required       []string
	AdditionalProperties *bool
	Properties           map[string]schemaNode
	OneOf                []schemaNode // the first is the form of the full object
	Items, If, Then      *schemaNode
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("rulespool.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var root schemaNode
	if err := json.Unmarshal(data, &root); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		why  string
		node schemaNode
		file string // with a place for the object
		full string // the object, with every key
	}{
		{"the file", root, `%s`, `{"$schema": "x", "cases": [], "claims": [], "waivers": [], "ignore": []}`},
		{"a case", *root.Properties["cases"].Items, `{"cases": [%s]}`,
			`{"agent": "build", "tool": "my_tool", "input": "*", "expect": "ask"}`},
		{"a claim", *root.Properties["claims"].Items, `{"claims": [%s]}`,
			`{"action": "read", "resource": "*.env", "atLeast": "ask", "agents": ["build"]}`},
		{"a waiver", *root.Properties["waivers"].Items, `{"waivers": [%s]}`, `{"id": "x", "because": "x"}`},
	} {
		var full map[string]json.RawMessage
		if err := json.Unmarshal([]byte(tt.full), &full); err != nil {
			t.Fatal(err)
		}
		// try reads the object with one value changed, or left out for "".
		try := func(key, value string) error {
			object := maps.Clone(full)
			object[key] = []byte(value)
			if value == "" {
				delete(object, key)
			}
			content, _ := json.Marshal(object)
			const config = `{"mcp": {"my": {"type": "remote", "url": "https://example.com"}}}`
			_, err := runExpecting(t, config, fmt.Sprintf(tt.file, content))
			return err
		}

		// The error for an unknown key lists the keys that the parser knows.
		_, known, _ := strings.Cut(fmt.Sprint(try("other", "1")), ": want ")
		keys := strings.Split(strings.ReplaceAll(known, " or ", ", "), ", ")
		slices.Sort(keys)
		closed := tt.node.AdditionalProperties != nil && !*tt.node.AdditionalProperties
		if !closed || !slices.Equal(keys, slices.Sorted(maps.Keys(tt.node.Properties))) {
			t.Errorf("%s: the schema has other keys than %q", tt.why, keys)
		}

		for key, property := range tt.node.Properties {
			hasType := func(name string) bool { return strings.Contains(string(property.Type), name) }
			valid := map[string]bool{
				"":   !slices.Contains(tt.node.Required, key) && (tt.node.OneOf == nil || !slices.Contains(tt.node.OneOf[0].Required, key)),
				"{}": hasType("object"), "[]": hasType("array"), "1": hasType("number"), "null": hasType("null"),
			}
			if hasType("string") {
				valid[string(full[key])] = true
			} else {
				for _, word := range []string{"allow", "ask", "deny", "x"} {
					valid[strconv.Quote(word)] = slices.Contains(property.Enum, word)
				}
			}
			for value, want := range valid {
				if err := try(key, value); (err == nil) != want {
					t.Errorf("%s with %q for %s: valid is %v by the schema, but the parser gives %v", tt.why, value, key, want, err)
				}
			}
		}
	}
}

func TestSchemaNamesTheCodesAndTheToolsThatNeedInput(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("rulespool.schema.json")
	var root schemaNode
	if err := errors.Join(err, json.Unmarshal(data, &root)); err != nil {
		t.Fatal(err)
	}
	if got, want := quotedList(root.Properties["ignore"].Items.Enum), quotedList(report.Codes()); got != want {
		t.Errorf("the schema's codes to ignore must be\n%s", want)
	}
	oneCase := root.Properties["cases"].Items
	if !slices.Equal(oneCase.Then.Required, []string{"input"}) {
		t.Errorf("the schema requires %q of some tools, want their input", oneCase.Then.Required)
	}
	for _, tool := range action.Tools {
		_, err := runExpecting(t, "{}", `{"cases": [{"tool": "`+tool.Name+`", "expect": "ask"}]}`)
		parserNeeds := strings.Contains(fmt.Sprint(err), `needs "input"`)
		if schemaNeeds := slices.Contains(oneCase.If.Properties["tool"].Enum, tool.Name); schemaNeeds != parserNeeds {
			t.Errorf("%s needs input: %v by the schema, but the parser gives %v", tool.Name, schemaNeeds, err)
		}
	}
}

func quotedList[T ~string](words []T) string {
	data, _ := json.Marshal(words) // strings always can be
	return string(data)
}

func TestIgnore(t *testing.T) {
	t.Parallel()
	const config = `{"permission": {"lsp": "deny", "bash": {"git push *": "deny", "git *": "allow"}}}`
	for _, tt := range []struct{ why, file, want string }{
		{"nothing is ignored", `{}`, "dead-deny retired-action"},
		{"a note goes", `{"ignore": ["retired-action"]}`, "dead-deny"},
		{"an error stays", `{"ignore": ["dead-deny"]}`, "dead-deny retired-action"},
		{"a warning goes", `{"ignore": ["stale-waiver"], "waivers": [{"id": "x", "because": "y"}]}`, "dead-deny retired-action"},
	} {
		var got []string
		for _, f := range runOf(t, configured(config).with(check.ExpectationsFile, tt.file).host(), check.Options{}).Findings {
			got = append(got, string(f.Code))
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%s: got %q, want %q", tt.why, got, tt.want)
		}
	}
	if _, err := runExpecting(t, config, `{"ignore": ["retired"]}`); !strings.Contains(fmt.Sprint(err), `:1:13: "retired" is no code`) {
		t.Errorf("a misspelt code gives %v", err)
	}
	hidden := withRules("ask shell *", "allow shell pwd").with(check.ExpectationsFile, `{"ignore": ["loosened"]}`)
	if got := textOf(t, changeOf(t, withRules("ask shell *"), hidden)); !strings.Contains(got, "ignore loosened") {
		t.Errorf("a change ignores its own warning, and the report does not say so:\n%s", got)
	}
}
