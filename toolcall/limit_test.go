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
	"github.com/rulespool/rulespool/internal/cheap"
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

// countingFS counts the times that it is asked for a file.
type countingFS struct {
	files fs.FS
	opens int
}

func (c *countingFS) Open(name string) (fs.File, error) {
	c.opens++
	return c.files.Open(name)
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
		{"outside folders with wildcards", strings.ReplaceAll(outside, "/out/", "/out/?"), 0, rulespool.ErrLimit},
		{"deep outside folders", eachNumber("*** Add File: /out/%d"+strings.Repeat("/a", 1900)+"\n+\n", 50), 0, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			disk := &countingFS{files: files}
			w := toolcall.Workspace{FS: disk, Directory: "/p", Root: "/p"}
			input, _ := json.Marshal(map[string]string{"patchText": "*** Begin Patch\n" + tt.patch + "*** End Patch"})
			cheap.Check(t, len(input), func() {
				v, err := toolcall.Trace(allowAll("*", tt.rules), w, "patch", input)
				if !errors.Is(err, tt.err) || err == nil && v.Decision.Effect != rulespool.Ask {
					t.Errorf("got %v, %.200v, want ask or the error %v", v.Decision, err, tt.err)
				}
			})
			if most := 40 * strings.Count(tt.patch, "***"); disk.opens > most {
				t.Errorf("the disk was asked %d times, want at most %d", disk.opens, most)
			}
		})
	}
}

func TestLargestTracesStayCheap(t *testing.T) {
	for _, tt := range []struct {
		name, command string
		rules         rulespool.Snapshot
	}{
		{"short rules", eachNumber("a%d;", 625), allowAll("*", 801)},
		{"long rules", eachNumber("a%d;", 625), allowAll(strings.Repeat("*", 1000), 801)},
		{"one long rule", eachNumber("a%d;", 300), allowAll(strings.Repeat("*", 50_000), 1)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			cheap.Check(t, len(tt.command), func() {
				v, err := toolcall.TraceShell(tt.rules, toolcall.Workspace{}, tt.command)
				if s := v.String(); err != nil || !strings.Contains(s, "Not shown: ") || !strings.Contains(s, "Configured rules: allow") {
					t.Errorf("got %v and %d bytes, want an allow that says what it leaves out", err, len(s))
				}
				if _, err := json.Marshal(v); !errors.Is(err, rulespool.ErrLimit) {
					t.Errorf("json.Marshal gives %v, want ErrLimit", err)
				}
			})
		})
	}
}

func TestOneLongRuleForManyCommands(t *testing.T) {
	_, err := toolcall.TraceShell(allowAll(strings.Repeat("*", 50_000), 1), toolcall.Workspace{}, eachNumber("a%d;", 400))
	if !errors.Is(err, rulespool.ErrLimit) {
		t.Errorf("TraceShell gives %v, want ErrLimit", err)
	}
}

func TestLongInputsStayCheap(t *testing.T) {
	for tool, input := range map[string]string{
		"todowrite": `{"todos":[` + strings.Repeat("0,", 5_000_000) + `0]}`,
		"execute":   `{"code":"` + strings.Repeat("fetch('http://example.com');", 10_001) + `"}`,
	} {
		cheap.Check(t, len(input), func() {
			if _, err := toolcall.Requests(toolcall.Workspace{}, tool, []byte(input)); !errors.Is(err, rulespool.ErrLimit) {
				t.Errorf("%s gives %.200v, want ErrLimit", tool, err)
			}
		})
	}
}
