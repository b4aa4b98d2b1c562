package opencode_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

// TestLiveCode gives each setting a program that leaves a mark with its name, and
// wants Code to list just those that the real server runs.
func TestLiveCode(t *testing.T) {
	project, marks := t.TempDir(), t.TempDir()
	script := func(name, rest string) string {
		return `process.getBuiltinModule("fs").writeFileSync("` + filepath.Join(marks, name) + `", "")` + rest
	}
	touch := func(name string) string { return `["touch", "` + filepath.Join(marks, name) + `"]` }
	for name, content := range map[string]string{
		".opencode/plugins/found.ts":    script("found.ts", `; export default {id: "a", setup() {}}`),
		".opencode/plugins/ignored.mjs": script("ignored.mjs", `; export default {id: "b", setup() {}}`),
		".opencode/tools/tool.ts":       script("tool.ts", ""),
		".opencode/commands/file.md":    "!`touch " + filepath.Join(marks, "file") + "`",
		".opencode/commands/matter.md":  "---js\n{description: String(" + script("matter.md", ")}\n---\nHello"),
		".claude/skills/s/SKILL.md":     "---js\n{name: 's', description: String(" + script("SKILL.md", ")}\n---\nHello"),
		"provider.js":                   script("own", "; export function createOwn() { throw Error() }"),
		"opencode.json": `{
			"lsp": {"language": {"command": ` + touch("language") + `, "extensions": [".json"]}},
			"mcp": {
				"on": {"type": "local", "command": ` + touch("on") + `, "disabled": true},
				"off": {"type": "local", "command": ` + touch("off") + `, "enabled": false},
				"untyped": {"command": ` + touch("untyped") + `}},
			"command": {"json": {"template": "!` + "`touch " + filepath.Join(marks, "json") + "`" + `"}},
			"provider": {"own": {"npm": "file://` + project + `/provider.js", "models": {"m": {}}, "options": {"apiKey": "x"}}}}`,
	} {
		name = filepath.Join(project, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	server := testkit.Start(t, t.TempDir())
	server.Agents(project)
	for _, command := range []string{"file", "json"} {
		body := map[string]map[string]string{"location": {"directory": project}, "model": {"providerID": "own", "id": "m"}}
		id := testkit.Call[struct{ ID string }](server, http.MethodPost, "/api/session", body).ID
		testkit.Call[struct{}](server, http.MethodPost, "/api/session/"+id+"/command", map[string]string{"name": command, "text": ""})
	}

	host, err := opencode.CheckoutHost(project)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := opencode.Load(host)
	if err != nil {
		t.Fatal(err)
	}
	code, err := loaded.Code()
	if err != nil {
		t.Fatal(err)
	}
	var listed, ran []string
	for _, c := range code {
		if c.Name == "" {
			c.Name = filepath.Base(c.Origin.File)
		}
		listed = append(listed, c.Name)
	}
	slices.Sort(listed)
	for deadline := time.Now().Add(20 * time.Second); !slices.Equal(listed, ran) && time.Now().Before(deadline); {
		time.Sleep(time.Second)
		ran, _ = filepath.Glob(filepath.Join(marks, "*"))
		for i := range ran {
			ran[i] = strings.TrimPrefix(ran[i], marks+string(filepath.Separator))
		}
	}
	if !slices.Equal(listed, ran) {
		t.Errorf("Code lists %q, and the server ran %q", listed, ran)
	}
}
