//go:build !race

package toolcall_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/toolcall"
)

// eachNumber returns n copies of format, each with its own number.
func eachNumber(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func allowAll(pattern string, n int) rulespool.Snapshot {
	rule := rulespool.Rule{Action: "*", Resource: pattern, Effect: rulespool.Allow}
	return rulespool.Snapshot{Agent: rulespool.NewLayer(slices.Repeat([]rulespool.Rule{rule}, n)...)}
}

func TestPatchesStayCheap(t *testing.T) {
	files := fstest.MapFS{
		"p/huge":   {Data: make([]byte, 300<<20)},
		"p/lines":  {Data: []byte(eachNumber("line %d\n", 20_000))},
		"p/padded": {Data: []byte(eachNumber("  line %d\n", 100_000))},
		"p/same":   {Data: []byte(strings.Repeat("a\n", 200_000))},
		"p/blank":  {Data: []byte(strings.Repeat("\n", 20_000_000))},
	}
	outside := eachNumber("*** Add File: /out/%d/f\n+\n", 20_000)
	for _, tt := range []struct {
		name, patch string
		rules       int
		err         error
	}{
		{"delete a huge file", "*** Delete File: huge\n", 0, nil},
		{"update a huge file", "*** Update File: huge\n+a\n", 0, rulespool.ErrLimit},
		{"update many lines", "*** Update File: blank\n+a\n", 0, rulespool.ErrLimit},
		{"update one file often", eachNumber("*** Update File: lines\n-line 1%d\n+new\n", 1000), 0, nil},
		{"hunks that match once trimmed", "*** Update File: padded\n" + eachNumber("@@\n-line %d\n+new\n", 100_000), 0, nil},
		{"a hunk that nearly matches everywhere", "*** Update File: same\n" + strings.Repeat("-a\n", 100_000) + "-b\n", 0, rulespool.ErrLimit},
		{"outside folders", outside, 0, nil},
		{"outside folders under many rules", outside, 800, rulespool.ErrLimit},
		{"outside folders with wildcards", eachNumber("*** Add File: /out/?%d/f\n+\n", 2000), 0, nil},
		{"deep outside folders", eachNumber("*** Add File: /out/%d"+strings.Repeat("/a", 1900)+"\n+\n", 50), 0, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			disk := &testkit.CountingFS{Files: files}
			w := toolcall.Workspace{FS: disk, Directory: "/p", Root: "/p"}
			input, _ := json.Marshal(map[string]string{"patchText": "*** Begin Patch\n" + tt.patch + "*** End Patch"})
			testkit.CheckMemory(t, len(input), func() {
				v, err := toolcall.Trace(allowAll("*", tt.rules), w, "patch", input)
				if !errors.Is(err, tt.err) || err == nil && v.Decision.Effect != rulespool.Ask {
					t.Errorf("got %v, %.200v, want ask or the error %v", v.Decision, err, tt.err)
				}
			})
			if most := 40 * strings.Count(tt.patch, "***"); disk.Opens > most {
				t.Errorf("the disk was asked %d times, want at most %d", disk.Opens, most)
			}
		})
	}
}

func TestAPatchReadsOnlySoMuch(t *testing.T) {
	const most = 63 // files of just over 1 MiB
	data := []byte("a\n" + strings.Repeat("b", 1<<20))
	files := fstest.MapFS{"p": {Mode: fs.ModeDir}}
	for i := range most + 1 {
		files[fmt.Sprint("p/", i)] = &fstest.MapFile{Data: data}
	}
	w := toolcall.Workspace{FS: files, Directory: "/p", Root: "/p"}
	for n, want := range map[int]error{most: nil, most + 1: rulespool.ErrLimit} {
		input, _ := json.Marshal(map[string]string{
			"patchText": "*** Begin Patch\n" + eachNumber("*** Update File: %d\n-a\n+b\n", n) + "*** End Patch",
		})
		if _, err := toolcall.Requests(w, "patch", input); !errors.Is(err, want) {
			t.Errorf("a patch that updates %d files gives %v, want %v", n, err, want)
		}
	}
}

func TestLargestTracesStayCheap(t *testing.T) {
	for _, tt := range []struct {
		name, command string
		rules         rulespool.Snapshot
		err           error
	}{
		{"the most short rules", eachNumber("a%d;", 625), allowAll("*", 800), nil},
		{"the most text of one long rule", eachNumber("a%d;", 300), allowAll(strings.Repeat("*", 50_000), 1), nil},
		{"more commands", strings.Repeat("a;", 10_000), allowAll("*", 800), rulespool.ErrLimit},
		{"long rules", eachNumber("a%d;", 625), allowAll(strings.Repeat("*", 1000), 800), rulespool.ErrLimit},
		{"one long rule for more commands", eachNumber("a%d;", 400), allowAll(strings.Repeat("*", 50_000), 1), rulespool.ErrLimit},
	} {
		t.Run(tt.name, func(t *testing.T) {
			testkit.CheckMemory(t, len(tt.command), func() {
				v, err := toolcall.TraceShell(tt.rules, toolcall.Workspace{}, tt.command)
				if !errors.Is(err, tt.err) {
					t.Fatalf("got %v, want %v", err, tt.err)
				}
				if err != nil {
					return
				}
				if s := v.String(); !strings.Contains(s, "Not shown: ") || !strings.Contains(s, "Configured rules: allow") {
					t.Errorf("got %d bytes, want an allow that says what it leaves out", len(s))
				}
				if _, err := json.Marshal(v); err != nil {
					t.Errorf("json.Marshal gives %v", err)
				}
			})
		})
	}
}

func TestLongInputsStayCheap(t *testing.T) {
	const size = 10 << 20
	long := strings.Repeat("\x7f", size)
	for _, tt := range []struct {
		why, tool, input string
		err              error
	}{
		{"a list takes more memory than its text", "todowrite", `{"todos":[` + strings.Repeat("0,", size) + `0]}`, rulespool.ErrLimit},
		{"each call could save an approval", "execute", `{"code":"` + strings.Repeat("fetch('http://a');", limit.LayerRules+1) + `"}`, rulespool.ErrLimit},
		{"the input is too large", "grep", `{"pattern":"` + strings.Repeat("a", limit.CallBytes) + `"}`, rulespool.ErrLimit},
		{"long code", "execute", `{"code":"` + long + `"}`, nil},
		{"a long URL", "webfetch", `{"url":"http://example.com/` + long + `"}`, nil},
		{"a long query", "websearch", `{"query":"` + long + `"}`, nil},
		{"a long path", "read", `{"path":"` + long + `"}`, nil},
	} {
		testkit.CheckMemory(t, len(tt.input), func() {
			if _, err := toolcall.Requests(toolcall.Workspace{}, tt.tool, []byte(tt.input)); !errors.Is(err, tt.err) {
				t.Errorf("%s: got %.200v, want %v", tt.why, err, tt.err)
			}
		})
	}
}

func TestLongRequestsAreRefused(t *testing.T) {
	w := toolcall.Workspace{Catalog: &toolcall.Catalog{Policies: layer(t, "tool.use|x*|deny")}}
	for why, r := range map[string]rulespool.Request{
		"policies see the action before each resource": {Action: strings.Repeat("a", 1<<20), Resources: make([]string, 1000)},
		"a long resource":                {Action: "read", Resources: []string{strings.Repeat("a", limit.CallBytes)}},
		"each resource lists its winner": {Action: "read", Resources: make([]string, limit.TraceRules+1)},
	} {
		if _, err := toolcall.TraceRequest(allowAll("*", 1), w, toolcall.Request{Request: r}); !errors.Is(err, rulespool.ErrLimit) {
			t.Errorf("%s: TraceRequest gives %.200v, want ErrLimit", why, err)
		}
	}
}

func TestManyKeysStayCheap(t *testing.T) {
	c := toolcall.Call{Tool: "read", Input: []byte(`{` + eachNumber(`"%x":0,`, 1_000_000) + `"path":"a"}`)}
	if allocs := testing.AllocsPerRun(1, func() { _ = c.Subject() }); allocs > 100 || c.Subject() != "a" {
		t.Errorf("Subject gives %q in %v allocations, want a in a few", c.Subject(), allocs)
	}
}

// A short command can stand for far more text than it has.
func TestCommandsThatGrowStayCheap(t *testing.T) {
	for _, tt := range []struct{ name, shell, command, workdir string }{
		{"a long workdir", "bash", "cd " + strings.Repeat("a ", 30_000), strings.Repeat("a/", 50_000)},
		{"an outside workdir", "zsh", "cd " + eachNumber("%d ", 12_000), "/out" + strings.Repeat("/a", 3000)},
		{"a long variable in one operand", "pwsh", "cd " + strings.Repeat("$env:A", 10_000), "."},
		{"a long variable in many", "pwsh", "cd " + strings.Repeat("$env:A ", 9000), "."},
		{"a chain of methods", "pwsh", "$a" + strings.Repeat(".b()", 16_000), "."},
	} {
		w := project
		w.Shell, w.Env = tt.shell, map[string]string{"A": strings.Repeat("a", 30_000)}
		input, _ := json.Marshal(map[string]string{"command": tt.command, "workdir": tt.workdir})
		testkit.CheckMemory(t, len(input), func() {
			if _, err := toolcall.Trace(allowAll("*", 1), w, "shell", input); !errors.Is(err, rulespool.ErrLimit) {
				t.Errorf("%s gives %.200v, want ErrLimit", tt.name, err)
			}
		})
	}
}

func TestEachPathIsLookedAtOnce(t *testing.T) {
	const depth, files = 100, 1000
	deep := "out" + strings.Repeat("/a", depth)
	disk := &testkit.CountingFS{Files: fstest.MapFS{"p/a": {}, deep + "/f": {}, "etc/passwd": {Data: []byte("ann:x:1:1::/out:sh\n")}}}
	w := toolcall.Workspace{FS: disk, Directory: "/p"} // whose root is to be found
	patch, _ := json.Marshal(map[string]string{
		"patchText": "*** Begin Patch\n" + eachNumber("*** Add File: /"+deep+"/%d/f\n", files) + "*** End Patch",
	})
	for _, tt := range []struct {
		call toolcall.Call
		most int
	}{
		{toolcall.Call{Tool: "patch", Input: patch}, files + 4*depth},
		{toolcall.Command("cd" + strings.Repeat(" ~ann", files)), 20},
	} {
		disk.Opens = 0
		if _, err := toolcall.Requests(w, tt.call.Tool, tt.call.Input); err != nil || disk.Opens > tt.most {
			t.Errorf("%s gives %v and asks the disk %d times, want at most %d", tt.call.Tool, err, disk.Opens, tt.most)
		}
	}
}

func TestJSONOfManyRequestsStaysCheap(t *testing.T) {
	input, _ := json.Marshal(map[string]string{
		"patchText": "*** Begin Patch\n" + eachNumber("*** Add File: /out/%d/f\n", 30_000) + "*** End Patch",
	})
	v, err := toolcall.Trace(allowAll("*", 0), project, "patch", input)
	must(t, err)
	testkit.CheckMemory(t, len(input), func() {
		_, err := json.Marshal(v)
		must(t, err)
	})
}

func TestPatchOfManyFilesStaysCheap(t *testing.T) {
	const n = 10_000
	files := fstest.MapFS{}
	for i := range n {
		files[fmt.Sprint("p/", i)] = &fstest.MapFile{Data: []byte("a\n")}
	}
	input, _ := json.Marshal(map[string]string{
		"patchText": "*** Begin Patch\n" + eachNumber("*** Update File: %d\n-a\n+b\n", n) + "*** End Patch",
	})
	testkit.CheckMemory(t, len(input), func() {
		_, err := toolcall.Requests(toolcall.Workspace{FS: files, Directory: "/p", Root: "/p"}, "patch", input)
		must(t, err)
	})
}
