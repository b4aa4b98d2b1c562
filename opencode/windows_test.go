package opencode_test

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

func TestRecordedOnWindows(t *testing.T) {
	for _, r := range testkit.Records[record]("testdata/windows.jsonl.gz") {
		r.Platform = rulespool.Windows
		t.Run(r.Name, r.check)
	}
}

// anyCaseFS finds names in any case, as the disks of Windows and macOS do.
type anyCaseFS fstest.MapFS

func (disk anyCaseFS) Open(name string) (fs.File, error) {
	for file := range disk {
		for ; file != "."; file = path.Dir(file) {
			if strings.EqualFold(file, name) {
				return fstest.MapFS(disk).Open(file)
			}
		}
	}
	return fstest.MapFS(disk).Open(name)
}

func TestCheckoutLoadsAlikeOnEverySystem(t *testing.T) {
	disk := files{
		"OpenCode.JSON":                 `{"permission": {"read": {"~/a": "ask", "{file:SUB\\Name}": "ask", "{env:HOME}/b": "ask"}}}`,
		"sub/name":                      "c",
		".opencode/Agents/team/one.md":  "x",
		".opencode/Agents/teamA.md":     "x",
		".opencode/agent/two.MD":        "x",
		".opencode/agent/not-an-agent.": "x",
	}.disk()
	for _, tt := range []struct {
		platform                   rulespool.Platform
		agents, rules, diagnostics []string
	}{
		{
			platform:    rulespool.POSIX,
			diagnostics: []string{"dropped .opencode/Agents", "dropped .opencode/agent/two.MD", "dropped OpenCode.JSON"},
		},
		{
			platform: rulespool.Windows,
			agents:   []string{"two.MD", "teamA", "team/one"},
			rules: []string{
				`read "C:\\Users\\user\\a" ask OpenCode.JSON:1:26`, `read "c" ask OpenCode.JSON:1:40`,
				`read "/b" ask OpenCode.JSON:1:67`,
			},
			diagnostics: []string{
				"surprising .opencode/Agents", "surprising .opencode/agent/two.MD", "surprising OpenCode.JSON", "unseen OpenCode.JSON",
			},
		},
	} {
		for _, system := range []fs.FS{disk, anyCaseFS(disk)} {
			host := opencode.Host{FS: system, Home: "/home/user", Directory: ".", Checkout: true, Platform: tt.platform}
			p := must(opencode.Load(host))
			var agents, diagnostics []string
			for _, a := range p.Agents() {
				if !a.Origin.BuiltIn {
					agents = append(agents, a.ID)
				}
			}
			for _, d := range p.Diagnostics() {
				diagnostics = append(diagnostics, fmt.Sprint(d.Severity, " ", d.Origin.File))
			}
			slices.Sort(diagnostics)
			want, got := [][]string{tt.agents, tt.rules, tt.diagnostics}, [][]string{agents, configured(p, ""), diagnostics}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%v on a %T (-want +got):\n%s", tt.platform, system, diff)
			}
		}
	}
}

func TestHomes(t *testing.T) {
	const rules = `{"permission": {"read": {"~/a": "ask", "{env:HOME}/b": "ask"}}}`
	disk := files{
		"home/user/.config/opencode/opencode.json": rules, "C:/Users/u/.config/opencode/opencode.json": rules,
		"test/.config/opencode/opencode.json": askFor("moved"), "C:/test/.config/opencode/opencode.json": askFor("moved"),
		"p/a": "", "C:/p/a": "",
	}.disk()
	posix := opencode.Host{FS: disk, Home: "/home/user", Directory: "/p"}
	judged := opencode.Host{FS: disk, Home: "/home/user", Directory: "/p", Platform: rulespool.Windows}
	windows := opencode.Host{FS: disk, Home: `C:\Users\u`, Directory: `C:\p`, Platform: rulespool.Windows}
	for _, tt := range []struct {
		why            string
		host           opencode.Host
		testHome, want string
	}{
		{"HOME is Home", posix, "", "/home/user/a /home/user/b"},
		{"Windows has no HOME", windows, "", `C:\Users\u\a /b`},
		{"a POSIX disk is drive C", judged, "", `C:\home\user\a /b`},
		{"the test home moves only ~", posix, "/test", "/test/a /home/user/b"},
		{"so it does on Windows", windows, `C:\test`, `C:\test\a /b`},
	} {
		tt.host.Env = map[string]string{"OPENCODE_TEST_HOME": tt.testHome}
		first := must(opencode.Load(tt.host))
		for _, p := range []*opencode.Project{first, must(opencode.Load(first.Host()))} {
			var got []string
			for _, r := range p.Written() {
				got = append(got, r.Resource)
			}
			if strings.Join(got, " ") != tt.want {
				t.Errorf("%s: the rules are on %q, want %s", tt.why, got, tt.want)
			}
		}
	}
}
