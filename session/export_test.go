package session_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

func sampleText(name string) []byte { return testkit.Gunzip("testdata/exports/" + name + ".json.gz") }

func mustRead(t *testing.T, text []byte) *session.Export {
	t.Helper()
	e, err := session.ReadExport(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// startIn returns a session in a directory of a disk with some files.
func startIn(t *testing.T, directory string, files map[string]string) session.Session {
	t.Helper()
	disk := fstest.MapFS{}
	for name, content := range files {
		disk[name[1:]] = &fstest.MapFile{Data: []byte(content)}
	}
	p, err := opencode.Load(opencode.Host{FS: disk, Home: "/home/user", Directory: directory, Shell: "bash"})
	if err != nil {
		t.Fatal(err)
	}
	s, err := session.New(p, "")
	if err != nil {
		t.Fatal(err)
	}
	return s.WithSaved(rulespool.EmptyLayer())
}

// effects returns the effect of each call, with "none" for no answer.
func effects(t *testing.T, s session.Session, exports ...*session.Export) string {
	t.Helper()
	var words []string
	for call := range s.Replay(exports...) {
		v, err := call.Trace()
		if d, other := call.Evaluate(); d != v.Decision || (err == nil) != (other == nil) {
			t.Errorf("%s: Evaluate gives %v, %v, but Trace %v, %v", call.Call.ID, d, other, v.Decision, err)
		}
		if err != nil {
			words = append(words, "none")
		} else {
			words = append(words, v.Decision.Effect.String())
		}
	}
	return strings.Join(words, " ")
}

// None of the files that the calls name is on the disk, wherever the project lies.
func TestReplayAccountsForEveryCall(t *testing.T) {
	for _, tt := range []struct{ export, config, want string }{
		{"build-session", "opencode.json", "allow allow ask deny deny ask allow deny ask allow allow allow none deny allow none ask"},
		{"plan-then-build-session", "opencode.json", "allow deny ask deny allow deny ask allow deny ask ask allow allow allow"},
		{"plan-then-build-session.child", "opencode.json", "allow deny deny"},
		{"api-session", "api-session.opencode.json", "allow allow allow allow ask allow allow allow allow allow " +
			"allow allow allow allow allow allow allow allow deny ask ask allow allow allow allow none none allow ask allow"},
	} {
		config, err := os.ReadFile("testdata/exports/" + tt.config)
		if err != nil {
			t.Fatal(err)
		}
		e := mustRead(t, sampleText(tt.export))
		for _, directory := range []string{"/home/user/project", "/srv/copy"} {
			s := startIn(t, directory, map[string]string{directory + "/opencode.json": string(config)})
			if got := effects(t, s, e, e); got != tt.want {
				t.Errorf("%s in %s:\n got %s\nwant %s", tt.export, directory, got, tt.want)
			}
		}
	}
}

func callText(tool, input string) string {
	const form = `{"content": [{"state": {"input": %s}, "name": %q, "id": "c", "type": "tool"}], "agent": "build", "type": "assistant"}`
	return fmt.Sprintf(form, input, tool)
}

func exportText(info string, messages ...string) []byte {
	return fmt.Appendf(nil, `{"messages": [%s], "info": {"id": "ses_1", %s}}`, strings.Join(messages, ","), info)
}

const atTop = `"location": {"directory": "/old/project"}`

func TestReplayInACopy(t *testing.T) {
	calls := []string{
		callText("read", `{"path": "/old/project/a"}`),
		callText("shell", `{"command": "cd /old/project/web"}`),
		callText("read", `{"path": "/old/other/a"}`),
		callText("shell", `{"command": "make"}`),
	}
	moved := `{"type": "location-switched", "previous": {` + atTop + `}}`
	info := `"location": {"directory": "/old/project/web/gone"}, "subpath": "web/gone"`
	e := mustRead(t, exportText(info, append(append(calls[:4:4], moved), calls...)...))
	files := map[string]string{
		"/srv/copy/opencode.json":     `{"permission": {"external_directory": "ask"}}`,
		"/srv/copy/web/opencode.json": `{"permission": {"bash": {"make": "deny"}}}`,
	}
	const want = "allow allow ask allow allow allow ask deny"
	for _, tt := range []struct{ why, directory, repository string }{
		{"no repository", "/srv/copy", "/elsewhere"},
		{"within another repository", "/srv/copy", "/work"},
		{"asked from a subfolder", "/srv/copy/docs", "/srv/copy"},
	} {
		disk := map[string]string{tt.repository + "/.git/HEAD": "ref: refs/heads/main\n", "/srv/copy/docs/a": ""}
		disk[tt.repository+"/.git/objects/x"], disk[tt.repository+"/.git/refs/x"] = "", ""
		for name, content := range files {
			disk[name] = content
		}
		if got := effects(t, startIn(t, tt.directory, disk), e); got != want {
			t.Errorf("%s: got %s, want %s", tt.why, got, want)
		}
	}
}

// A server on another machine gives a project with no disk.
func TestReplayWithoutADisk(t *testing.T) {
	export := mustRead(t, exportText(atTop, callText("webfetch", `{"url": "https://example.com"}`), callText("read", `{"path": "a"}`)))
	for _, platform := range []rulespool.Platform{rulespool.POSIX, rulespool.Windows} {
		rules := []byte(`[{"action": "*", "resource": "*", "effect": "ask"}]`)
		p, err := opencode.FromExports(opencode.Host{Directory: "/p", Platform: platform}, opencode.Exports{Agents: rules})
		if err != nil {
			t.Fatal(err)
		}
		s, err := session.New(p, "")
		if err != nil {
			t.Fatal(err)
		}
		if got := effects(t, s, export); got != "ask ask" {
			t.Errorf("on %v the effects are %q, want %q", platform, got, "ask ask")
		}
	}
}

func TestReplayHasNoAnswer(t *testing.T) {
	s := startIn(t, "/p", map[string]string{"/p/opencode.json": "{}"})
	ls := callText("shell", `{"command": "ls"}`)
	away := `{"type": "location-switched", "previous": {` + atTop + `}}`
	for why, tt := range map[string]struct {
		export []byte
		want   string
	}{
		"the agent is gone":          {exportText(atTop, strings.Replace(ls, "build", "gone", 1)), "none"},
		"the input was not finished": {exportText(atTop, callText("shell", `"{\"comm"`)), "none"},
		"the tool is unknown":        {exportText(atTop, callText("hub_get", "{}")), "none"},
		"made on Windows":            {exportText(`"location": {"directory": "C:\\p"}`, ls), "none"},
		"moved to another project":   {exportText(`"location": {"directory": "/other"}`, ls, away, ls), "allow none"},
	} {
		if got := effects(t, s, mustRead(t, tt.export)); got != tt.want {
			t.Errorf("%s: got %s, want %s", why, got, tt.want)
		}
	}
}

func TestReadExportAsPeopleSaveIt(t *testing.T) {
	text := sampleText("plan-then-build-session")
	want := mustRead(t, text)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	if err != nil {
		t.Fatal(err)
	}
	for name, r := range map[string]io.Reader{
		"BOM":          bytes.NewReader(append([]byte("\ufeff"), text...)),
		"UTF-16":       bytes.NewReader(wide),
		"byte by byte": iotest.OneByteReader(bytes.NewReader(text)),
		"API":          strings.NewReader(`{"data":` + string(text) + "}\r\n"),
	} {
		got, err := session.ReadExport(r)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, want := fmt.Sprintf("%+v", got.Calls), fmt.Sprintf("%+v", want.Calls); got != want {
			t.Errorf("%s: %s", name, cmp.Diff(want, got))
		}
	}
}

func TestReadExportRefuses(t *testing.T) {
	good := string(exportText(atTop))
	for _, tt := range []struct {
		text, want string
		cause      error
	}{
		{string(sampleText("build-session.sanitized")), "--sanitize", session.ErrSanitized},
		{string(sampleText("build-session")[:9000]), "cut off", nil},
		{"", "opencode session export", nil},
		{"[]", "opencode session export", nil},
		{`{"permission": {}}`, "opencode session export", nil},
		{good + good, "more follows", nil},
		{`{"messages": [], "messages": []}`, "repeated", nil},
		{"{\n\"a\": SECRET}", "a: line 2: it is not valid JSON", nil},
		{string(exportText(atTop, `{"info": {}, "parts": []}`)), "OpenCode 1", nil},
		{string(exportText(`"location": {"directory": "here"}`)), "absolute", nil},
		{string(exportText(atTop + `, "permissions": [{"action": "read", "resource": "*"}]`)), "permissions", nil},
		{`{"a":` + strings.Repeat("[", 2000), "nesting", rulespool.ErrLimit},
	} {
		_, err := session.ReadExport(strings.NewReader(tt.text))
		if err == nil || !strings.Contains(err.Error(), tt.want) || tt.cause != nil && !errors.Is(err, tt.cause) {
			t.Errorf("%.40q: got %v, want %q", tt.text, err, tt.want)
		}
	}
}

// Quotes and backslashes fall at every place in a read.
func TestReadExportKeepsInputs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var value strings.Builder
		for range random.IntN(12) {
			value.WriteByte(`\\""a}`[random.IntN(6)])
		}
		input, _ := json.Marshal(map[string]string{value.String(): value.String()})
		text := exportText(atTop+`, "title": `+string(input), callText("x", string(input)))
		cut := random.IntN(len(text))
		halves := io.MultiReader(bytes.NewReader(text[:cut]), bytes.NewReader(text[cut:]))
		for _, r := range []io.Reader{halves, iotest.OneByteReader(bytes.NewReader(text))} {
			e, err := session.ReadExport(r)
			if err != nil || len(e.Calls) != 1 || !bytes.Equal(e.Calls[0].Input, input) {
				t.Fatalf("%s: got %+v, %v", text, e, err)
			}
		}
	}
}

func FuzzReadExport(f *testing.F) {
	f.Add(exportText(atTop, callText("shell", `{"command": "ls \"a\\"}`)))
	f.Add(sampleText("plan-then-build-session.child"))
	f.Fuzz(func(t *testing.T, text []byte) {
		whole, err := session.ReadExport(bytes.NewReader(text))
		slow, other := session.ReadExport(iotest.OneByteReader(bytes.NewReader(text)))
		if (err == nil) != (other == nil) || err == nil && fmt.Sprint(whole.Calls) != fmt.Sprint(slow.Calls) {
			t.Errorf("read whole: %v, %v; byte by byte: %v, %v", whole, err, slow, other)
		}
	})
}

func TestReadApprovals(t *testing.T) {
	rule := rulespool.Rule{Action: "shell", Resource: "ls *", Effect: rulespool.Allow}
	const row = `{"id": "psv_1", "projectID": "p", "action": "shell", "resource": "ls *"}`
	for text, id := range map[string]string{
		"\ufeff" + `{"data": [` + row + `]}`: "psv_1",
		`[` + row + `]`:                      "psv_1",
		`[{"action": "shell", "resource": "ls *", "effect": "allow"}]`: "",
	} {
		got, err := session.ReadApprovals([]byte(text))
		if err != nil || len(got) != 1 || got[0] != (session.Approval{ID: id, Rule: rule}) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestReadExportLeavesOutFileText(t *testing.T) {
	long := strings.Repeat("text ", 100)
	edit := func(after string) string {
		const form = `{"type": "assistant", "agent": "build", "content": [{"type": "tool", "name": "edit", "state": {
			"input": {"path": "a", "oldString": %q, "newString": %q}}}]}`
		return fmt.Sprintf(form, long, after)
	}
	e := mustRead(t, exportText(atTop, edit(long+"more"), edit(long)))
	got := effects(t, startIn(t, "/p", map[string]string{"/p/opencode.json": "{}"}), e)
	if got != "allow none" || len(e.Calls[0].Input) > len(long)/2 {
		t.Errorf("got %s for %s, want allow, and none for an edit that changes nothing", got, e.Calls[0].Input)
	}
}

func BenchmarkReadExport(b *testing.B) {
	output := strings.Repeat(`a line of output, with \"quotes\"\n`, 100)
	message := `{"type": "assistant", "agent": "build", "content": [{"type": "tool", "id": "c", "name": "shell", "state": {
		"status": "completed", "input": {"command": "git status"}, "content": [{"type": "text", "text": "` + output + `"}]}}]}`
	text := exportText(atTop, slices.Repeat([]string{message}, 1000)...)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := session.ReadExport(bytes.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}

// JavaScript cuts long output by UTF-16 units, so a real export can hold half a character.
func TestReadExportWithHalfACharacter(t *testing.T) {
	output := `{"type": "assistant", "agent": "build", "content": [{"type": "text", "text": "cut \ud83d"}]}`
	if e := mustRead(t, exportText(atTop, output, callText("shell", `{"command": "ls"}`))); len(e.Calls) != 1 {
		t.Errorf("got %d calls, want 1", len(e.Calls))
	}
	rule := `, "permissions": [{"action": "read", "resource": "\ud83d*", "effect": "deny"}]`
	if _, err := session.ReadExport(bytes.NewReader(exportText(atTop + rule))); err == nil {
		t.Error("a rule that a Go string cannot hold was read as another")
	}
}

func TestReadExportPassesOnAReadersError(t *testing.T) {
	text, broken := exportText(atTop), errors.New("the disk is gone")
	for _, at := range []int{0, len(text) / 2, len(text)} {
		_, err := session.ReadExport(io.MultiReader(bytes.NewReader(text[:at]), iotest.ErrReader(broken)))
		if !errors.Is(err, broken) {
			t.Errorf("after %d bytes: got %v, want %v", at, err, broken)
		}
	}
}
