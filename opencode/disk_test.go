package opencode_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

// A meteredFS counts the folders that a system would pass through to serve it.
type meteredFS struct {
	disk  fstest.MapFS
	steps *int
}

func (m meteredFS) pay(name string) string {
	*m.steps += strings.Count(name, "/") + 1
	return name
}

func (m meteredFS) Open(name string) (fs.File, error)      { return m.disk.Open(m.pay(name)) }
func (m meteredFS) Lstat(name string) (fs.FileInfo, error) { return m.disk.Lstat(m.pay(name)) }
func (m meteredFS) ReadLink(name string) (string, error)   { return m.disk.ReadLink(m.pay(name)) }

// tokensBehind returns a project whose 2,000 tokens go through a link to a folder at some depth.
func tokensBehind(depth int, token string) files {
	deep := strings.Repeat("d/", depth)
	var tokens strings.Builder
	for i := range 2000 {
		tokens.WriteString(strings.ReplaceAll(token, "#", fmt.Sprint(i)))
	}
	return files{
		"opencode.json": `{"x": "` + tokens.String() + `"}`,
		"link":          "-> " + deep, "broken": "-> " + deep + "gone", deep + "a": "x",
	}
}

// fanBelow returns a project in which 60 links with long names give top a billion ways down.
func fanBelow(top string) files {
	f := files{top: "-> ../0", "30/a.md": "x"}
	for i := range 60 {
		f[fmt.Sprintf("%d/%0250d", i/2, i)] = fmt.Sprint("-> ../", i/2+1)
	}
	return f
}

func TestLinksStayCheap(t *testing.T) {
	skillsInCircles := files{}
	for i := range 60 {
		skillsInCircles[fmt.Sprintf(".opencode/skills/%0250d", i)] = "-> ."
	}
	for _, tt := range []struct {
		why      string
		files    files
		want     error
		maxSteps int
	}{
		{"missing files, deep down", tokensBehind(190, "{file:link/#}"), nil, 450_000},
		{"one file, deep down", tokensBehind(190, "{file:link/a}"), nil, 50_000},
		{"a link that leads nowhere, deep down", tokensBehind(190, "{file:broken/#}"), nil, 50_000},
		{"files too deep down", tokensBehind(1000, "{file:link/#}"), rulespool.ErrLimit, 50_000},
		{"agents that fan out", fanBelow(".opencode/agents"), rulespool.ErrLimit, 1000},
		{"skills that fan out", fanBelow(".opencode/skills"), nil, 1000},
		{"skills in circles", skillsInCircles, rulespool.ErrLimit, 1000},
	} {
		for _, host := range []opencode.Host{{Directory: "/"}, {Directory: ".", Checkout: true}} {
			steps := 0
			host.Home, host.FS = "/home/user", meteredFS{tt.files.disk(), &steps}
			testkit.CheckMemory(t, 0, func() {
				p, err := opencode.Load(host)
				if err == nil {
					_, err = p.Skills()
				}
				if !errors.Is(err, tt.want) || steps > tt.maxSteps {
					t.Errorf("%s: got %.300v after %d steps, want %v after at most %d", tt.why, err, steps, tt.want, tt.maxSteps)
				}
			})
		}
	}
}
