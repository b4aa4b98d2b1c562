package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/check"
)

// wantChange checks the errors and warnings of a change, less the mistakes in its rules.
func wantChange(t *testing.T, why string, before, after tree, want string) {
	t.Helper()
	findings := changeOf(t, before, after).Findings
	var got []string
	for _, f := range findings {
		if strings.HasPrefix(string(f.Code), "loose") || strings.HasPrefix(string(f.Code), "new-") || f.Severity == check.Error {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Code))
		}
	}
	if strings.Join(got, "; ") != want {
		t.Errorf("%s: want %q, got:%s", why, want, listFindings(findings))
	}
}

func TestRenamedServer(t *testing.T) {
	t.Parallel()
	for _, entry := range []string{`"type": "remote", "url": "https://example.com"`, `"type": "local", "command": ["x"]`} {
		server := func(name, rules string) tree { return settings(agentEntry("mcp", agentEntry(name, entry)), rules) }
		for _, tt := range []struct{ why, before, after, want string }{
			{"no rule names it", permit(), permit(), ""},
			{"its deny stays behind", permit("deny github_* *"), permit("deny github_* *"), "error loosened"},
			{"its deny goes", permit("deny github_drop *"), permit(), "error loosened"},
			{"its rules come along", permit("deny github_* *", "allow github_get_* *"), permit("deny gh_* *", "allow gh_get_* *"), ""},
			{"its allow comes along", permit("ask *_* *", "allow github_* *"), permit("ask *_* *", "allow gh_* *"), ""},
			{"its allow stays behind", permit("ask *_* *", "allow github_* *"), permit("ask *_* *", "allow github_* *"), ""},
			{"an allow grows on the way", permit("deny github_* *", "allow github_get *"), permit("deny gh_* *", "allow gh_get* *"),
				"error loosened"},
			{"a pattern fits both names", permit("deny g*_drop *"), permit("deny g*_drop *"), ""},
			{"it fits only the old one", permit("deny *hub*drop *"), permit("deny *hub*drop *"), "error loosened"},
			{"an agent's deny stays behind", agentEntries(agentEntry("plan", permit("deny github_* *"))),
				agentEntries(agentEntry("plan", permit("deny github_* *"))), "error loosened"},
			{"a policy comes along", policies("deny tool.use github_drop:*"), policies("deny tool.use gh_drop:*"), ""},
			{"a policy stays behind", policies("deny tool.use github_drop:*"), policies("deny tool.use github_drop:*"), "error loosened"},
		} {
			wantChange(t, tt.why, server("github", tt.before), server("gh", tt.after), tt.want)
		}
	}
}

func TestFormatterExtensions(t *testing.T) {
	t.Parallel()
	on := func(extensions string) tree {
		return settings(`"formatter": {"f": {"command": ["x"], "extensions": [` + extensions + `]}}`)
	}
	wantChange(t, "it runs on other files", on(`".a", ".b"`), on(`".c", ".a"`), "")
	wantChange(t, "it comes to run", on(""), on(`".a"`), "error new-code")
}

func TestServerSecrets(t *testing.T) {
	t.Parallel()
	server := func(arguments, environment string) tree {
		return settings(`"mcp": {"s": {"type": "local", "command": ["x"` + arguments + `], "environment": {` + environment + `}}}`)
	}
	for _, tt := range []struct {
		why           string
		before, after tree
		want          string
	}{
		{"a key moves out", server("", `"API_KEY": "abc"`), server("", `"API_KEY": "{env:API_KEY}"`), ""},
		{"a token is added", server("", ""), server("", `"GITHUB_TOKEN": "{file:~/t}"`), ""},
		{"an argument moves out", server(`, "--api-key", "abc"`, ""), server(`, "--api-key", "{env:K}"`, ""), ""},
		{"so does a joined one", server(`, "--token=abc"`, ""), server(`, "--token={env:K}"`, ""), ""},
		{"an option follows", server(`, "--no-key"`, ""), server(`, "--no-key", "--write"`, ""), "error new-code"},
		{"shell text", server(`, "KEY=a"`, ""), server(`, "KEY=a;id"`, ""), "error new-code"},
		{"NODE_OPTIONS", server("", ""), server("", `"NODE_OPTIONS": "-r x"`), "error new-code"},
		{"PATH", server("", `"PATH": "/bin"`), server("", `"PATH": "{env:PATH}"`), "error new-code"},
	} {
		wantChange(t, tt.why, tt.before, tt.after, tt.want)
	}
}

func TestPluginThatIsGone(t *testing.T) {
	t.Parallel()
	file, listed := tree{".opencode/plugins/a.ts": "1", "sub/opencode.json": "{}"}, settings(`"plugins": ["@a/p@1"]`)
	wantChange(t, "a file", file, tree{"sub/opencode.json": "{}"}, "warning loosened")
	wantChange(t, "a package", listed, tree{}, "warning loosened")
	wantChange(t, "it is switched off", listed, settings(`"plugins": ["@a/p@1", "-p"]`), "warning loosened")
	wantChange(t, "it is renamed", file, tree{".opencode/plugins/b.ts": "1"}, "")
	wantChange(t, "it has another version", listed, settings(`"plugins": ["@a/p@2"]`), "error new-code")
}

func TestAgentOfACommand(t *testing.T) {
	t.Parallel()
	const warning = "warning looser-command"
	file := func(matter string) tree { return tree{".opencode/commands/c.md": "---\n" + matter + "\n---\nReview."} }
	entry := func(agent string) tree {
		return settings(`"command": {"c": {"template": "Review.", "agent": "` + agent + `"}}`)
	}
	plan, strict := file("agent: plan"), "---\npermission: {edit: deny}\n---\n"
	wantChange(t, "it is taken out", plan, file(""), warning)
	wantChange(t, "it is looser", entry("plan"), entry("build"), warning)
	wantChange(t, "it is lost in a move", entry("plan"), file(""), warning)
	wantChange(t, "it is stricter", file(""), plan, "")
	wantChange(t, "it is the default one", file(""), file("agent: build"), "")
	wantChange(t, "the command is new", tree{}, file("agent: build"), "")
	wantChange(t, "the agent is renamed", file("agent: a").with(".opencode/agents/a.md", strict),
		file("agent: b").with(".opencode/agents/b.md", strict), "")
}

func TestCodeIsAnAssumption(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		why   string
		files tree
		want  bool
	}{
		{"a snippet may run files that nothing names", tree{"sub/.opencode/commands/c.md": "!`ls`"}, true},
		{"without code there is nothing to assume", settings(), false},
	} {
		assumed := changeOf(t, tt.files, tt.files).Assumed
		if strings.Contains(fmt.Sprint(assumed), "no changed file") != tt.want {
			t.Errorf("%s: the report assumes %q", tt.why, assumed)
		}
	}
}

func TestNewFolderBelowCode(t *testing.T) {
	t.Parallel()
	top := settings(`"mcp": {"s": {"type": "local", "command": ["node", "s.js"]}}`).with("s.js", "1")
	wantChange(t, "the script is not there", top, top.with("a/opencode.json", "{}"), "")
	wantChange(t, "it has its own", top, top.with("a/opencode.json", "{}", "a/s.js", "2"), "error new-code")
}
