package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// questionsAbout returns each method that reads a directory, or the session that works in it.
func questionsAbout(ctx context.Context, srv session.Server, directory, id string) map[string]func() error {
	return map[string]func() error{
		"New":       func() error { _, err := srv.New(ctx, directory, ""); return err },
		"Session":   func() error { _, err := srv.Session(ctx, id); return err },
		"Approvals": func() error { _, err := srv.Approvals(ctx, directory); return err },
		"Recent":    func() error { _, err := srv.Recent(ctx, directory, 1, nil); return err },
	}
}

func TestNeverTheFirstToOpenCode(t *testing.T) {
	const (
		plugin = "project/.opencode/plugins/a.ts"
		config = "project/opencode.json"
		global = "home/.config/opencode/opencode.json"
		server = `{"mcp": {"m": {"type": "local", "command": ["node", "serve.js"]}}}`
	)
	type files = map[string]string
	for _, tt := range []struct {
		why     string
		files   files
		open    string // the folder that the server has open
		refusal string
	}{
		{"rules run nothing", files{config: `{"permission": "ask"}`}, "", ""},
		{"a formatter waits for an edit", files{config: `{"formatter": {"f": {"command": ["f"]}}}`}, "", ""},
		{"a plugin runs", files{plugin: ""}, "", "a.ts"},
		{"so does one from a package", files{config: `{"plugins": ["x"]}`}, "", "plugin"},
		{"and one in a folder above", files{".opencode/plugin/b.js": "", "home/.opencode/x": ""}, "", "b.js"},
		{"an MCP command runs", files{config: server}, "", "local MCP server"},
		{"unless it is off", files{config: strings.Replace(server, `"type"`, `"enabled": false, "type"`, 1)}, "", ""},
		{"a remote one is sent its headers", files{config: `{"mcp": {"m": {"type": "remote", "url": "x"}}}`}, "", "remote"},
		{"a command's frontmatter runs", files{"project/.opencode/commands/c.md": "---js\n{}\n---\n"}, "", "c.md"},
		{"so does an agent's, which cannot be read", files{"project/.opencode/agents/a.md": "---js\n{}\n---\n"}, "", "a.md"},
		{"the user's own code is not the folder's", files{global: server, "home/.opencode/plugins/a.ts": ""}, "", ""},
		{"unless it runs the folder's script", files{global: server, "project/serve.js": "x"}, "", "local MCP server"},
		{"it has run already", files{plugin: ""}, "project", ""},
		{"a folder inside loads apart", files{plugin: ""}, "project/src", "a.ts"},
	} {
		top, home := realTempDir(t), realTempDir(t)
		directory := filepath.Join(top, "project")
		writeFiles(t, directory, files{"README.md": ""})
		for name, content := range tt.files {
			if rest, ok := strings.CutPrefix(name, "home/"); ok {
				writeFiles(t, home, files{rest: content})
			} else {
				writeFiles(t, top, files{name: content})
			}
		}
		quoted := func(name string) string {
			data, _ := json.Marshal(filepath.Join(top, name))
			return string(data)
		}
		srv := mockServer(map[string]string{
			"/api/debug/location": `[{"directory": ` + quoted(tt.open) + `}]`,
			"/api/session/ses_1":  `{"data": {"id": "ses_1", "location": {"directory": ` + quoted("project") + `}}}`,
		})
		get, loads := srv.Get, false
		srv.Get = func(ctx context.Context, route string) ([]byte, error) {
			loads = loads || strings.Contains(route, "?location")
			return get(ctx, route)
		}
		srv.Host = func(directory string) (opencode.Host, error) {
			host, err := opencode.LocalHost(directory)
			host.Home, host.Env = home, map[string]string{"OPENCODE_DISABLE_PROJECT_CONFIG": "1"} // which the server may lack
			return host, err
		}

		for name, ask := range questionsAbout(t.Context(), srv, directory, "ses_1") {
			err := ask()
			refused := errors.Is(err, session.ErrNotOpen) && strings.Contains(err.Error(), tt.refusal)
			if tt.refusal == "" && err != nil || tt.refusal != "" && !refused {
				t.Errorf("%s: %s gives %v, want the refusal %q", tt.why, name, err, tt.refusal)
			}
		}
		_, _ = srv.Pending(t.Context(), directory)
		if loads != (tt.refusal == "") {
			t.Errorf("%s: the folder was loaded: %t", tt.why, loads)
		}
	}
}

func TestUnseenFolderMustBeOpen(t *testing.T) {
	srv := mockServer(map[string]string{"/api/debug/location": `[{"directory": "/work"}]`})
	if _, err := srv.New(t.Context(), "/work/", ""); err != nil {
		t.Errorf("an open folder gives %v", err)
	}
	if _, err := srv.New(t.Context(), "/other", ""); !errors.Is(err, session.ErrNotOpen) {
		t.Errorf("another folder gives %v, want ErrNotOpen", err)
	}
	if pending, err := srv.Pending(t.Context(), "/other"); err != nil || len(pending) != 0 {
		t.Errorf("in another folder %v wait, with the error %v; want none", pending, err)
	}
}

// mockServer returns a server with one agent that always asks, and with other replies by route.
func mockServer(replies map[string]string) session.Server {
	usual := map[string]string{
		"/api/debug/location": `[{"directory": "/work"}]`,
		"/api/agent": `{"data": [{"id": "build", "mode": "primary", "permissions": [
			{"action": "*", "resource": "*", "effect": "ask"}]}]}`,
		"/api/config":        `[]`,
		"/api/location":      `{"project": {"id": "p", "directory": "/work"}}`,
		"/api/session/ses_1": `{"data": {"id": "ses_1", "location": {"directory": "/work"}}}`,
	}
	return session.Server{Get: func(_ context.Context, route string) ([]byte, error) {
		route, _, _ = strings.Cut(route, "?")
		switch {
		case replies[route] != "":
			return []byte(replies[route]), nil
		case usual[route] != "":
			return []byte(usual[route]), nil
		case strings.HasPrefix(route, "/api/session/"):
			return nil, session.ErrNotFound
		}
		return []byte(`{"data": []}`), nil
	}}
}

// The plugin and the MCP command each leave a mark, which only the server's own user may cause.
func TestLiveNeverTheFirstToOpenCode(t *testing.T) {
	home, marks := realTempDir(t), t.TempDir()
	server := testkit.Start(t, home)
	code, plain := filepath.Join(home, "code"), filepath.Join(home, "plain")
	writeFiles(t, home, map[string]string{
		"code/.opencode/plugins/a.ts": `process.getBuiltinModule("fs").writeFileSync("` + marks + `/plugin", "")
			export default {id: "a", setup() {}}`,
		"code/opencode.json":  `{"mcp": {"m": {"type": "local", "command": ["touch", "` + marks + `/mcp"]}}}`,
		"plain/opencode.json": `{"permission": "ask"}`,
	})
	ran := func() int {
		entries, err := os.ReadDir(marks)
		must(t, err)
		return len(entries)
	}
	address, password := server.URL()
	t.Setenv("HOME", home)
	t.Setenv("OPENCODE_SERVER_PASSWORD", password)
	t.Chdir(code)
	binary := os.Getenv(testkit.BinaryVariable)
	askAll := func(directory string, want error) {
		t.Helper()
		body := map[string]map[string]string{"location": {"directory": directory}}
		id := testkit.Call[struct{ ID string }](server, http.MethodPost, "/api/session", body).ID // which loads nothing
		for _, srv := range []session.Server{session.HTTP(nil, address, password), session.CLI(binary, "--server", address)} {
			for name, ask := range questionsAbout(t.Context(), srv, directory, id) {
				if err := ask(); !errors.Is(err, want) {
					t.Errorf("%s in %s gives %v, want %v", name, directory, err, want)
				}
			}
			if pending, err := srv.Pending(t.Context(), directory); err != nil || len(pending) > 0 {
				t.Errorf("Pending in %s gives %v, %v, want none", directory, pending, err)
			}
		}
	}

	askAll(code, session.ErrNotOpen)
	askAll(plain, nil)
	own, err := session.CLI(binary, "--standalone").Get(t.Context(), "/api/location")
	if err != nil || strings.Contains(string(own), code) {
		t.Errorf("a server that the command starts works in %s, %v, want any folder but the caller's", own, err)
	}
	if n := ran(); n > 0 {
		t.Fatalf("%d of the folder's programs have run", n)
	}

	server.Agents(code)
	for deadline := time.Now().Add(time.Minute); ran() < 2; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("opening the folder does not run its programs")
		}
	}
	askAll(code, nil)
}
