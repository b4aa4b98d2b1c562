package toolcall_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

var (
	windowsSeed  = flag.Uint64("windows.seed", 1, "the seed of the generated calls")
	windowsCalls = flag.Int("windows.calls", 60, "how many reads to generate in each directory; other tools get a share of that")
)

// The test binary is also the stub that stands in for each shell.
func init() {
	if slices.Contains([]string{"pwsh.exe", "bash.exe", "cmd.exe"}, filepath.Base(os.Args[0])) {
		fmt.Println("stub")
		os.Exit(0)
	}
}

// windowsFiles lie on each volume. A Mercurial repository needs no program to be found.
var windowsFiles = []string{
	"Shop/.hg/requires", "Shop/.env", "Shop/README.md", "Shop/src/Main.go", "Shop/src/util/a.go", "Shop/Été/User Guide.md",
	"Shop/docs/it\u2019s.md", "Shop-old/a.txt", "Other/.git/HEAD", "Other/lib/x.go", "Été/sub/b.txt", "home/.ssh/config", "top.txt",
}

// TestLiveWindows compares generated calls with the Windows build of OpenCode.
// RULESPOOL_VOLUMES may list further drives and shares to put files on.
func TestLiveWindows(t *testing.T) {
	if os.Getenv(testkit.BinaryVariable) == "" {
		t.Skipf("set %s to run this test", testkit.BinaryVariable)
	}
	tops := []string{layOut(t, os.TempDir())}
	for _, volume := range filepath.SplitList(os.Getenv("RULESPOOL_VOLUMES")) {
		tops = append(tops, layOut(t, volume))
	}
	top, home := tops[0], tops[0]+`\home`
	places := []toolcall.Workspace{
		{Directory: top + `\Shop`, Shell: top + `\pwsh.exe`},
		{Directory: strings.ToLower(top) + `\shop\SRC`, Shell: top + `\bash.exe`},
		{Directory: top + `\Été\sub`, Shell: top + `\cmd.exe`},
		{Directory: tops[len(tops)-1] + `\Shop-old`, Shell: top + `\pwsh.exe`},
	}
	stub, err := os.ReadFile(os.Args[0])
	must(t, err)
	for _, w := range places {
		setting, _ := json.Marshal(map[string]string{"shell": w.Shell})
		must(t, os.WriteFile(w.Directory+`\opencode.json`, setting, 0o600))
		must(t, os.WriteFile(w.Shell, stub, 0o700))
	}

	r := &rig{t: t}
	model := httptest.NewServer(r)
	t.Cleanup(model.Close)
	r.server = testkit.Start(t, home, "Elsewhere="+top+`\Other`, testkit.ModelSetting(model.URL))

	host, err := opencode.LocalHost(top)
	must(t, err)
	g := windowsGenerator{rand.New(rand.NewPCG(*windowsSeed, 0)), tops}
	made, unanswered := 0, 0
	for _, w := range places {
		w.Platform, w.FS, w.Home, w.Env = rulespool.Windows, host.FS, home, map[string]string{"Elsewhere": top + `\Other`}
		reads, others := g.calls(w.Directory, *windowsCalls)
		for batch := range slices.Chunk(reads, 100) {
			r.record(batch, askAll, "once")
		}
		for _, c := range append(reads, r.replay(others)...) {
			made++
			if err := agreesOnWindows(t, w, c); err != nil {
				unanswered++
				t.Log(err)
			}
		}
	}
	t.Logf("%d of %d calls have no answer", unanswered, made)
	if unanswered > made*5/100 {
		t.Error("that is more than 5%")
	}
}

// layOut puts windowsFiles in a new folder below parent, and returns it.
func layOut(t *testing.T, parent string) string {
	top, err := os.MkdirTemp(parent, "Dev")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(top)) })
	files := fstest.MapFS{}
	for _, name := range windowsFiles {
		files[name] = &fstest.MapFile{Data: []byte("old\n")}
	}
	must(t, os.CopyFS(top, files))
	return top
}

// A windowsGenerator spells the paths of windowsFiles in the ways that a model might, and some that it hardly would.
type windowsGenerator struct {
	*rand.Rand
	tops []string
}

func (g windowsGenerator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g windowsGenerator) calls(directory string, n int) (reads, others []call) {
	newCall := func(tool string, input map[string]string) call {
		data, _ := json.Marshal(input)
		return call{Tool: tool, Input: data, Directory: directory}
	}
	for range n {
		reads = append(reads, newCall("read", map[string]string{"path": g.path(directory)}))
	}
	for range n / 4 {
		input := map[string]string{"command": g.command(directory)}
		if g.IntN(4) == 0 {
			input["workdir"] = g.path(directory)
		}
		others = append(others, newCall("shell", input))
	}
	for range n / 30 {
		p := func() string { return g.path(directory) }
		others = append(others,
			newCall("write", map[string]string{"path": p(), "content": "new"}),
			newCall("edit", map[string]string{"path": p(), "oldString": "old", "newString": "new"}),
			newCall(g.oneOf("glob", "grep"), map[string]string{"path": p(), "pattern": `a\b`}),
			newCall("patch", map[string]string{"patchText": "*** Begin Patch\n*** Add File: " + p() + "\n+a\n*** End Patch"}))
	}
	return reads, others
}

func (g windowsGenerator) command(directory string) string {
	operand := g.path(directory)
	if g.IntN(6) == 0 {
		operand = g.oneOf("$HOME", "$PWD", "$env:ELSEWHERE", "${env:Elsewhere}", "~+", "~user", "%USERPROFILE%")
		operand += g.oneOf("", `\..`, "/lib")
	}
	quote := g.oneOf("", "", `"`, "'")
	change := g.oneOf("cd ", "cd ", "cd /d ", "pushd ", "Set-Location -Path ")
	return change + quote + operand + quote + g.oneOf("; ls", " && git.exe pull")
}

func (g windowsGenerator) path(directory string) string {
	steps := strings.Split(g.oneOf(windowsFiles...), "/")
	steps = steps[:g.IntN(len(steps)+1)]
	if g.IntN(4) == 0 {
		odd := g.oneOf("..", "..", ".", "", "new", "a:", "~", "x.", "a b", "it's.md", "ß", "*")
		steps = slices.Insert(steps, g.IntN(len(steps)+1), odd)
	}
	top := g.oneOf(g.tops[0], g.oneOf(g.tops...))
	volume := filepath.VolumeName(top)
	p := top + `\` + strings.Join(steps, `\`)
	rest, isDrive := p[len(volume):], len(volume) == 2
	switch g.IntN(12) {
	case 0, 1, 2:
		if way, err := filepath.Rel(directory, p); err == nil {
			p = g.oneOf("", "", `.\`, g.oneOf("C:", "d:", "")) + way
		}
	case 3:
		p = g.oneOf(`~\..\`, `~/../`, `~\`, `..\`, `.\`) + strings.Join(steps, `\`)
	case 4:
		p = rest
	case 5, 6:
		if isDrive {
			drive := fmt.Sprintf(g.oneOf("/%s", "/%s:", "/mnt/%s", "/cygdrive/%s"), g.inAnyCase(volume[:1]))
			return drive + g.inAnyCase(filepath.ToSlash(rest))
		}
	case 7:
		if isDrive {
			p = g.oneOf(`\\?\`+p, `\\.\`+p, volume+rest[1:], volume, volume+`\`)
		}
	}
	return g.inAnyCase(g.oneOf(p, p, filepath.ToSlash(p), p+`\`))
}

func (g windowsGenerator) inAnyCase(s string) string {
	return g.oneOf(s, s, strings.ToUpper(s), strings.ToLower(s))
}
