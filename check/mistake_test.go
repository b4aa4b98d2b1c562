package check_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

// A mistakeSample is a model-labelled project, with the places of its mistake and the effects that its fix must give.
type mistakeSample struct {
	Name   string
	Files  tree
	Expect []struct {
		File    string
		Line    int
		AtLeast check.Severity
	}
	AfterFix []check.Witness
}

func mistakeSamples(t testing.TB) []mistakeSample {
	data, err := os.ReadFile("testdata/mistakes.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var samples []mistakeSample
	for line := range bytes.Lines(data) {
		var s mistakeSample
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		samples = append(samples, s)
	}
	return samples
}

func TestMistakeSamples(t *testing.T) {
	t.Parallel()
	for _, sample := range mistakeSamples(t) {
		found := mistakesIn(t, sample.Files)
		if len(found) != min(len(sample.Expect), 1) {
			t.Errorf("%s: got %v, want one finding for one cause", sample.Name, found)
			continue
		}
		for _, want := range sample.Expect {
			if found[0].Severity < want.AtLeast || !namesLine(found[0], want.File, want.Line) {
				t.Errorf("%s: got %v, want %+v", sample.Name, found[0], want)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	v1 := func(action, rules string) tree { return permission(`"` + action + `": {` + rules + `}`) }
	over := func(top, agent string) tree {
		return settings(`"permission": {`+top+`}`, `"agent": {"build": {"permission": {`+agent+`}}}`)
	}
	// own keeps allows from the built-in agents that would gain by them.
	own := func(action, rules string) tree { return over("", `"`+action+`": {`+rules+`}`) }
	switched := func(top, tools string) tree {
		return settings(`"permission": {`+top+`}`, `"agent": {"build": {"tools": {`+tools+`}}}`)
	}
	lead := func(mode, more string) tree {
		return settings(`"agent": {"lead": {"mode": "` + mode + `", "permission": {"task": "allow"}}}` + more)
	}
	policy := func(resource string) tree { return settings(policies("deny tool.use " + resource)) }
	const server = `"mcp": {"my.hub": {"type": "remote", "url": "https://example.com"}}`
	hub := func(action string) tree { return settings(server, `"permission": {"`+action+`": "deny"}`) }

	for _, tt := range []struct {
		why   string
		files tree
		code  check.Code // of the one error or warning, if any
		fixed string     // calls as they are after its fix, joined by "; ", or "" if it has no fix
	}{
		{"a value that a checkout lacks is no slip", v1("bash", `"http -a {env:TOKEN} *": "deny"`), "unseen", ""},
		{"a submodule of agents has a .git file", tree{".opencode/agents/.git": "gitdir: ../../.git/modules/a\n", "opencode.json": "{}"}, "", ""},
		{"a last catch-all takes all", v1("bash", `"a *": "deny", "b *": "deny", "c *": "allow", "*": "ask"`),
			"dead-deny", "deny shell a x; deny shell b x; ask shell c x"},
		{"an ask can be dead too", v1("bash", `"a *": "ask", "*": "allow"`), "dead-rule", "ask shell a x"},
		{"one allow takes two denies", v1("bash", `"git push": "deny", "git push ?*": "deny", "git *": "allow"`),
			"dead-deny", "deny shell git push; deny shell git push x; allow shell git log"},
		{"another deny does its work", v1("bash", `"rm -rf *": "deny", "rm *": "deny", "rm *.tmp": "allow"`), "", ""},
		{"the bare command is still denied", v1("bash", `"rm *": "deny", "rm ?*": "allow"`), "", ""},
		{"write and edit are one action", over(``, `"write": "deny", "edit": "allow"`), "dead-deny", "deny edit a"},
		{"write and edit agree",
			over(``, `"edit": {"*": "deny", "docs/*": "allow"}, "write": {"*": "deny", "docs/*": "allow"}`), "", ""},
		{"a catch-all for every action", over(``, `"bash": {"rm *": "deny"}, "*": "ask"`), "dead-deny", "deny shell rm x"},
		{"a policy is cancelled", settings(policies("deny tool.use shell:rm *", "allow tool.use shell:*")),
			"dead-deny", "deny shell rm x"},
		{"a policy has an exception", settings(policies("deny tool.use shell:git *", "allow tool.use shell:git log *")), "", ""},
		{"title cannot act",
			settings(`"agent": {"title": {"permission": {"bash": {"a": "deny", "*": "allow"}, "Read": "deny"}}}`), "", ""},

		{"an agent's catch-all overrides a deny", over(`"bash": {"git push *": "deny"}`, `"bash": "allow"`),
			"overridden-deny", "deny shell git push x; allow shell ls"},
		{"the agent names the command", over(`"bash": {"git push *": "deny"}`, `"bash": {"git push*": "allow"}`), "", ""},
		{"the agent repeats the deny", over(`"bash": {"git push *": "deny"}`, `"bash": {"*": "allow", "git push *": "deny"}`), "", ""},
		{"the agent names the tools", over(`"hub_*": "deny"`, `"hub*": "allow"`), "", ""},
		{"an agent may read all", over(`"read": {"*.env": "deny"}`, `"read": "allow"`), "overridden-deny", "deny read a.env"},

		{"an agent's catch-all cancels an ask", over(`"bash": {"git *": "ask", "git log *": "allow"}`, `"bash": "allow"`),
			"overridden-ask", "ask shell git push; allow shell git log; allow shell ls"},
		{"so does one for every action", over(`"bash": "ask"`, `"*": "allow", "read": {"*.env": "ask", "*.env.*": "ask"}`),
			"overridden-ask", "ask shell ls"},
		{"it cancels a deny too", over(`"bash": {"git *": "ask", "git push *": "deny"}`, `"bash": "allow"`),
			"overridden-deny", "ask shell git log; deny shell git push; allow shell ls"},
		{"the agent lifts that very ask", over(`"bash": "ask"`, `"bash": "allow"`), "", ""},
		{"a tool that is switched on no longer asks", switched(`"bash": "ask"`, `"bash": true`), "overridden-ask", "ask shell ls"},
		{"two switches for one action", switched(`"edit": {"docs/*": "ask"}`, `"write": true, "edit": true`).with(
			".opencode/agents/plan.md", "---\ndisable: true\n---\n"), "overridden-ask", "ask edit docs/a"},
		{"a switch in markdown", v1("bash", `"*": "ask"`).with(".opencode/agents/a.md", "---\ntools:\n  read: false\n  bash: true\n---\n"),
			"overridden-ask", "a: ask shell ls"},
		{"the switch lifts a deny on purpose", switched(`"bash": "deny"`, `"bash": true`), "", ""},
		{"nothing asks for that tool", switched(`"webfetch": "ask"`, `"bash": true`), "", ""},

		{"allows with no catch-all", v1("bash", `"ls *": "allow", "make": "allow", "rm *": "deny"`),
			"open-list", "ask shell whoami; allow shell ls; deny shell rm a"},
		{"an agent's list of files", own("edit", `"docs/*": "allow"`), "open-list", "ask edit a.go; allow edit docs/a"},
		{"a list of sites", v1("webfetch", `"https://go.dev/*": "allow"`),
			"open-list", "ask webfetch https://example.com/; allow webfetch https://go.dev/a"},
		{"a list of outside folders", v1("external_directory", `"/tmp/*": "allow"`), "open-list", "ask read /etc/a; allow read /tmp/a"},
		{"an agent's list keeps the shared denies", over(`"bash": {"rm *": "deny", "dd *": "deny"}`, `"bash": {"ls *": "allow", "make": "allow"}`),
			"open-list", "ask shell whoami; deny shell rm a"},
		{"the list is open on purpose", v1("bash", `"*": "allow", "ls *": "allow"`), "", ""},
		{"the catch-all is at the top level", over(`"bash": "ask"`, `"bash": {"ls *": "allow"}`), "", ""},
		{"the allows are exceptions", v1("bash", `"git *": "ask", "git log *": "allow", "git diff *": "allow"`), "", ""},
		{"it is a list of what to stop", v1("bash", `"git push *": "allow", "sudo *": "deny", "rm *": "deny"`), "", ""},
		{"a policy denies the rest", settings(permit("allow shell ls *"), policies("deny tool.use shell:*", "allow tool.use shell:ls *")), "", ""},

		{"a star after an allowed host", own("webfetch", `"*": "deny", "https://go.dev*": "allow"`),
			"open-host", "deny webfetch https://go.dev.other.test/; allow webfetch https://go.dev/a; allow webfetch https://go.dev"},
		{"a star for the scheme", own("webfetch", `"*": "ask", "*://go.dev/*": "allow"`),
			"open-host", "ask webfetch https://other.test/?://go.dev/; allow webfetch http://go.dev/a"},
		{"a star after this machine's name", own("webfetch", `"*": "deny", "http://localhost*": "allow"`),
			"open-host", "deny webfetch http://localhost.other.test/; allow webfetch http://localhost:3000/a"},
		{"a star for subdomains", own("webfetch", `"*": "deny", "https://*.go.dev/*": "allow"`), "open-host", ""},
		{"such a star in a policy", settings(policies("deny tool.use webfetch:*", "allow tool.use webfetch:https://go.dev*")),
			"open-host", "deny webfetch https://go.dev.other.test/; allow webfetch https://go.dev/a"},
		{"a slash ends the host", own("webfetch", `"*": "deny", "https://go.dev/*": "allow", "http://localhost:*": "allow"`), "", ""},
		{"other hosts are allowed anyway", own("webfetch", `"*": "allow", "https://go.dev*": "allow"`), "", ""},

		{"a subagent may start none", lead("subagent", ""), "too-deep", ""},
		{"the depth lets it", lead("subagent", `, "experimental": {"subagent_depth": 2}`), "", ""},
		{"it can be a primary agent too", lead("all", ""), "", ""},
		{"a depth in the wrong place", settings(`"subagent_depth": 2`), "ignored-setting", ""},
		{"it is in both places", settings(`"subagent_depth": 2`, `"experimental": {"subagent_depth": 2}`), "", ""},

		{"a shared ask lets plan edit", v1("edit", `"*": "ask"`),
			"undone-deny", "plan: deny edit a; explore: deny edit a; plan: ask edit /home/user/.opencode/plan/a.md"},
		{"so does a shared allow", v1("edit", `"*.lock": "deny", "docs/*": "allow"`),
			"undone-deny", "plan: deny edit docs/a; explore: deny edit docs/a; plan: allow edit /home/user/.opencode/plan/a.md"},
		{"it is an exception to a shared deny", v1("edit", `"*": "deny", "docs/*": "allow"`), "", ""},
		{"an exception lets plan edit source files", v1("edit", `"*": "deny", "src/*": "allow"`),
			"undone-deny", "plan: deny edit src/a.go; allow edit src/a.go"},
		{"it is plan's own rule", settings(`"agent": {"plan": {"permission": {"edit": "allow"}}}`), "", ""},
		{"a subagent has no depth left", permission(`"task": "allow"`), "", ""},
		{"now it has", settings(`"permission": {"task": "allow"}`, `"experimental": {"subagent_depth": 2}`),
			"undone-deny", "explore: deny subagent general; general: deny subagent explore"},
		{"denies replace the prompt for .env", v1("read", `"*": "allow", "*.env": "deny", "*.env.*": "deny"`), "", ""},
		{"the allow names .env", v1("read", `"*.env": "allow"`), "", ""},
		{"an allowed folder holds a .env", v1("read", `"src/*": "allow"`).with("src/api/.env", "x"),
			"env-prompt", "ask read src/api/.env"},
		{"it holds only the example", v1("read", `"src/*": "allow"`).with("src/.env.example", "x", "api/.env", "x"), "", ""},
		{"the allow names that file", v1("read", `"src/.env": "allow"`).with("src/.env", "x"), "", ""},

		{"a space that does not break", v1("bash", `"git\u00a0push *": "deny"`), "invisible-character", "deny shell git push x"},
		{"a dash for two hyphens", v1("bash", `"git push \u2014force *": "deny"`),
			"invisible-character", "deny shell git push --force x"},
		{"a space at the end", v1("bash", `"git push ": "deny"`), "invisible-character", "deny shell git push x"},
		{"two spaces", v1("bash", `"git  push *": "deny"`), "invisible-character", "deny shell git push origin"},
		{"two spaces in quotes are meant", v1("bash", `"echo 'a  b'": "deny"`), "", ""},
		{"a list in braces", v1("bash", `"git {push,reset} *": "deny"`),
			"glob-syntax", "deny shell git push x; deny shell git reset x; allow shell git log"},
		{"braces that the shell uses", v1("bash", `"awk '{print $1,$2}' *": "deny", ":(){ :|:& };:": "deny", "echo ${a,b} *": "deny"`), "", ""},
		{"a regular expression", v1("bash", `"^git push.*": "deny"`), "glob-syntax", ""},
		{"one between slashes", v1("bash", `"/git (push|reset)/": "deny"`), "glob-syntax", ""},
		{"such a one for files", v1("read", `"/\\.pem$/": "deny"`), "glob-syntax", ""},
		{"slashes of paths", v1("bash", `"/bin/rm -rf /": "deny"`), "", ""},
		{"a class of endings", v1("read", `"*.[ch]": "deny"`), "glob-syntax", ""},
		{"a class within a name", v1("read", `"id_[rd]sa": "deny"`), "glob-syntax", ""},
		{"brackets that are a folder's name", v1("read", `"app/[id]/*": "deny"`), "", ""},
		{"a negation", v1("read", `"!src/*": "deny"`), "glob-syntax", ""},
		{"three slips in one pattern", v1("read", `"./**/*.{pem,key}": "deny"`), "glob-syntax", "deny read a.pem; deny read b/a.key"},
		{"a colon before the star", v1("bash", `"git push:*": "deny"`), "colon-star", "deny shell git push x"},
		{"a script's name has a colon", v1("bash", `"npm run deploy:*": "deny"`), "", ""},
		{"so does a remote path", v1("bash", `"scp host:*": "deny"`), "", ""},
		{"a slash for the project's top", v1("edit", `"/docs/*": "deny"`), "dot-slash", "deny edit docs/a.md"},
		{"a folder of the machine", v1("edit", `"/etc/*": "deny"`), "", ""},
		{"an allow with a dot", own("edit", `"*": "deny", "./src/*": "allow"`), "dot-slash", "allow edit src/a; deny edit a"},
		{"without the dot, it would cover outside paths too", own("edit", `"*": "ask", "./**": "allow"`), "dot-slash", ""},
		{"an ask with a dot", own("edit", `"./*.md": "ask"`), "dot-slash", "ask edit a.md"},
		{"a folder with a dot", v1("edit", `"./docs": "deny"`), "dot-slash", "deny edit docs/a.md"},
		{"another machine's path to the project", v1("edit", `"/Users/a/code/app/vendor/*": "deny"`).with("vendor/a.go", "x"),
			"absolute-path", ""},
		{"other folders of that name",
			v1("edit", `"~/.config/app/vendor/*": "deny", "/usr/lib/vendor/*": "deny"`).with("vendor/a.go", "x"), "", ""},
		{"a folder with a slash", v1("edit", `"build/": "deny"`), "bare-folder", "deny edit build/a"},
		{"a folder at home", v1("read", `"~/.ssh": "deny"`), "bare-folder", "deny read /home/user/.ssh/id; deny read /home/user/.ssh"},
		{"its files have a rule too", v1("read", `"docs": "deny", "docs/*": "deny"`), "", ""},
		{"an outside folder needs a star", v1("external_directory", `"/srv/data": "deny"`), "bare-folder", "deny read /srv/data/a"},
		{"two stars need a folder between", v1("edit", `"src/**/*.go": "deny"`), "root-file", "deny edit src/a.go; deny edit src/b/a.go"},
		{"two such patterns", v1("read", `"**/*.pem": "deny", "**/*.key": "deny"`), "root-file", "deny read a.pem; deny read a.key"},
		{"one for every action", v1("*", `"**/.env": "deny"`), "root-file", "deny read .env; deny edit .env"},
		{"a name that a folder has too", v1("read", `".npmrc": "deny"`), "bare-name", "deny read web/.npmrc; deny read .npmrc"},
		{"no folder has it", v1("read", `".netrc": "deny"`), "", ""},
		{"a key in a subfolder", v1("read", `"id_rsa": "deny"`).with("deploy/id_rsa", ""), "bare-name", "deny read deploy/id_rsa"},
		{"a key in a hidden folder", v1("read", `"id_rsa": "deny"`).with("ci/.ssh/id_rsa", ""), "bare-name", "deny read ci/.ssh/id_rsa"},
		{"a key in another's package", v1("read", `"id_rsa": "deny"`).with("node_modules/a/id_rsa", ""), "", ""},
		{"a deny on editing a secret", v1("edit", `".env*": "deny"`).with("api/.env.local", ""), "bare-name", "deny edit api/.env.local"},
		{"another file may be meant at the top alone", v1("edit", `".npmrc": "deny", "a.md": "deny"`), "", ""},
		{"a variable in a folder", v1("external_directory", `"*": "ask", "$TMPDIR/*": "allow"`), "path-variable", ""},
		{"an added star would not mend that", v1("external_directory", `"$TMPDIR": "deny"`), "bare-folder", ""},
		{"another spelling of home", v1("read", `"${HOME}/.aws/*": "deny"`), "path-variable", "deny read /home/user/.aws/a"},
		{"dollars that are no variables", v1("read", `"$HOME/.aws/*": "deny", "routes/$id/*": "deny"`), "", ""},
		{"tools where folders belong", v1("external_directory", `"read": "allow", "write": "deny"`), "bare-folder", ""},
		{"glob's resource is no folder", v1("glob", `"**/private/**": "deny"`), "glob-path", ""},
		{"it is the pattern that is searched for", v1("glob", `"**/*": "ask", "*.pem": "deny"`), "", ""},
		{"grep's resource is no path", v1("grep", `"*.pem": "deny"`), "grep-path", ""},
		{"it is what is searched for", v1("grep", `"*password*": "deny"`), "", ""},
		{"a host without its scheme", own("webfetch", `"*": "deny", "go.dev": "allow"`),
			"bare-host", "allow webfetch https://go.dev/doc; allow webfetch https://go.dev; deny webfetch https://go.dev.example/"},
		{"a star in an allowed host would match a path", own("webfetch", `"*": "deny", "*.go.dev": "allow"`), "bare-host", ""},
		{"a site without its pages", v1("webfetch", `"https://example.com": "deny"`), "bare-host", "deny webfetch https://example.com/a"},
		{"patterns that match URLs", v1("webfetch", `"*example.com*": "deny", "https://a.test/*": "deny"`), "", ""},
		{"a pipe is split", v1("bash", `"curl * | sh*": "deny", "wget * | sh*": "deny"`), "split-command", "deny shell curl x | sh"},
		{"so is a list", v1("bash", `"*&&*": "ask"`), "split-command", ""},
		{"the pipe's end has a rule", v1("bash", `"* | sh": "deny", "sh": "deny"`), "", ""},
		{"quotes and redirections do not split", v1("bash", `"grep 'a|b' *": "deny", "* 2>&1": "deny"`), "", ""},
		{"cd raises no request", v1("bash", `"cd *": "deny"`), "silent-command", ""},
		{"an ask without arguments", v1("bash", `"git reset --hard": "ask"`), "bare-program", "ask shell git reset --hard x"},
		{"a script without arguments", v1("bash", `"./deploy.sh": "deny"`), "bare-program", "deny shell ./deploy.sh x"},
		{"two stars need an argument", v1("bash", `"git push **": "deny"`), "bare-program", "deny shell git push"},
		{"commands that are whole",
			v1("bash", `"rm -rf /": "deny", "git add .": "deny", "env": "deny", "git stash *": "allow", "git stash": "deny"`), "", ""},
		{"the slip shows in other agents", over(`"bash": {"git push": "deny"}`, `"bash": {"git push *": "allow"}`),
			"bare-program", "plan: deny shell git push x; allow shell git push x"},
		{"a misspelt subagent", v1("task", `"genral": "deny"`), "unknown-subagent", "deny subagent general"},
		{"a subagent from elsewhere", v1("task", `"releaser": "deny"`), "", ""},

		{"another product's name for a tool", hub("mcp__my.hub__delete"), "mcp-name", "deny my_hub_delete *; allow my_hub_get *"},
		{"a dot in the server's name", hub("my.hub_*"), "mcp-name", "deny my_hub_get *"},
		{"the server's name alone", hub("my_hub"), "mcp-name", "deny my_hub_get *"},
		{"two underscores", hub("my_hub__delete"), "mcp-name", "deny my_hub_delete *; allow my_hub_get *"},
		{"a prefix for all servers", hub("mcp_*"), "mcp-name", "deny my_hub_get *"},
		{"a pattern that matches the tools", hub("my_hub*"), "", ""},
		{"a tool of a server from elsewhere", hub("other_tool"), "", ""},
		{"a misspelt action", hub("web_fetch"), "unknown-action", "deny webfetch https://example.com/"},
		{"two actions in one", hub("edit|bash"), "unknown-action", "deny edit a; deny shell ls"},
		{"a wrong action beside the right one", withRules("deny edit *.lock", "deny write *.lock"), "", ""},

		{"two stars in a policy", policy("read:**/.env"), "root-file", "deny read .env"},
		{"a dot in a policy", policy("edit:./docs/*"), "dot-slash", "deny edit docs/a.md"},
		{"a bare program in a policy", policy("shell:pnpm"), "bare-program", "deny shell pnpm x"},
		{"a pipe in a policy", policy("shell:* | sh"), "split-command", "deny shell curl x | sh"},
		{"bash in a policy", policy("bash:rm *"), "unknown-action", "deny shell rm x"},
		{"a policy without an action", policy("git push *"), "policy-form", "deny shell git push x"},
		{"a policy's tilde is not expanded", policy("read:~/.ssh/*"), "policy-home", "deny read /home/user/.ssh/id"},
		{"another product's name in a policy", settings(server, policies("deny tool.use mcp__my.hub__drop:*")),
			"mcp-name", "deny my_hub_drop *"},
		{"another name for tool.use", settings(policies("deny permission shell:sudo *")), "dropped", "deny shell sudo ls; allow shell ls"},
		{"a policy of a later release", settings(policies("deny websearch.use *", "ask experimental.tool.auto *")), "", ""},
		{"a sound policy", policy("shell:git push *"), "", ""},

		{"effects in capitals", v1("bash", `"a *": "Deny", "b *": "Deny"`), "dropped", "deny shell a x; deny shell b x"},
		{"an ask in capitals", permission(`"edit": "Ask"`), "dropped", "ask edit a.txt; plan: deny edit a.txt"},
		{"a misspelt key", settings(`"permision": {"bash": "deny"}`), "dropped", "deny shell ls"},
		{"the other version's key", settings(`"permissions": {"bash": "deny"}`), "dropped", "deny shell ls"},
		{"a key from a file outside", settings(`"{file:../repo/k.txt}": "allow"`), "unseen", ""},
		{"a key from a variable", settings(`"{env:K}": "allow", "": 1`), "unseen", ""},
		{"a part of an agent's key", settings(`"agent": {"build": {"per{env:K}": "allow"}}`), "unseen", ""},
		{"an experiment's key", settings(`"experimental": {"{env:K}": 5}`), "unseen", ""},
		{"a server's key", settings(`"mcp": {"servers": {"a": {"{env:K}": true}}}`), "unseen", ""},
		{"variables that no rule depends on", settings(
			`"mcp": {"a": {"type": "remote", "url": "{env:U}", "headers": {"{env:K}": "{env:V}"}}}`, `"provider": {"{env:K}": {}}`), "", ""},
	} {
		t.Run(tt.why, func(t *testing.T) {
			files := tt.files.with("docs/a.md", "", "web/.npmrc", "")
			found := mistakesIn(t, files)
			if len(found) != min(len(tt.code), 1) || len(found) == 1 && found[0].Code != tt.code {
				t.Fatalf("want %q, got:%s", tt.code, listFindings(found))
			}
			if len(found) == 0 {
				return
			}
			after := mended(t, files, check.MendOptions{Only: idsOf(found)})
			if tt.fixed == "" {
				if !maps.Equal(after, files) {
					t.Errorf("no edit is sure to be what was meant, but got %q", after)
				}
				return
			}
			wantEffects(t, after, strings.Split(tt.fixed, "; ")...)
			if left := withCode(mistakesIn(t, after), tt.code); len(left) > 0 {
				t.Errorf("after the fix there is still:%s", listFindings(left))
			}
		})
	}
}

// These fixes cannot be shown by a call, since the server is absent once they are made, or was never there.
func TestFixesAboutAbsentServers(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		why   string
		files tree
		code  check.Code
		want  string // a part of the mended file
	}{
		{"a server's policy is cancelled", settings(policies("deny mcp.use hub", "allow mcp.use *")),
			"dead-deny", `"allow"},` + "\n" + `{"action": "mcp.use", "resource": "hub"`},
		{"another product's name for a server from elsewhere", permission(`"mcp__other__*": "deny"`), "mcp-name", `"other_*": "deny"`},
	} {
		found := mistakesIn(t, tt.files)
		after := mended(t, tt.files, check.MendOptions{})["opencode.json"]
		if len(found) != 1 || found[0].Code != tt.code || !strings.Contains(after, tt.want) {
			t.Errorf("%s: got %v and the fix %s, want %s and %s", tt.why, found, after, tt.code, tt.want)
		}
	}
}

func TestOneRunMendsSeveralMistakes(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ why, rules, fixed string }{
		{"a slip in an ask that also lets plan edit", `"edit": {"**/go.mod": "ask"}`, "ask edit go.mod"},
		{"slips in two actions", `"webfetch": {"example.com": "ask"}, "skill": {"a\u00a0b": "ask"}`, "ask webfetch https://example.com/a"},
		{"a dropped ask that will let plan edit", `"edit": "Ask"`, "ask edit a.txt"},
	} {
		t.Run(tt.why, func(t *testing.T) { wantEffects(t, mended(t, permission(tt.rules), check.MendOptions{}), tt.fixed) })
	}
}

func TestDeadRuleNamesItsSlipToo(t *testing.T) {
	t.Parallel()
	files := settings(`"agent": {"build": {"permission": {"edit": {"./src/*": "deny", "*": "ask"}}}}`)
	found := mistakesIn(t, files)
	if len(found) != 1 || found[0].Code != "dead-deny" || !strings.HasSuffix(found[0].Message, `starts with "./"; write "src/*"`) {
		t.Fatalf("want both causes in one finding, got:%s", listFindings(found))
	}
	wantEffects(t, mended(t, files, check.MendOptions{}), "deny edit src/a", "ask edit a")
}

func TestRemedyKeepsTheTilde(t *testing.T) {
	t.Parallel()
	found := mistakesIn(t, configured(`{"permission": {"read": {"~/.ssh": "deny"}}}`))
	if len(found) != 1 || !strings.HasSuffix(found[0].Message, `add "~/.ssh/*"`) {
		t.Errorf("got %v, want a remedy that suits any home folder", found)
	}
}

func TestRemedyForTheWholeProjectKeepsOutsidePathsDenied(t *testing.T) {
	t.Parallel()
	const rules = `"edit": {"*": "deny", "./**": "allow"}`
	for _, files := range []tree{permission(rules), settings(`"agent": {"build": {"permission": {` + rules + `}}}`)} {
		found := mistakesIn(t, files)
		if len(found) != 1 || found[0].Code != "dot-slash" || !strings.Contains(found[0].Message, `"/*" and "?:/*"`) {
			t.Fatalf("want a remedy that denies outside paths, got:%s", listFindings(found))
		}
		after := mended(t, files, check.MendOptions{Only: idsOf(found)})
		wantEffects(t, after, "allow edit src/a", "deny edit /etc/a", "plan: deny edit src/a")
		if left := mistakesIn(t, after); len(left) > 0 {
			t.Errorf("after the fix there is:%s", listFindings(left))
		}
	}
}

func TestNestedFolderSweepsADenyAway(t *testing.T) {
	t.Parallel()
	top := permission(`"bash": {"*": "ask", "git push *": "deny"}`)
	for _, tt := range []struct {
		why, nested string
		warnings    int
	}{
		{"a broader allow takes the deny by accident", `"git *": "allow"`, 1},
		{"an allow that names the command is meant", `"git push *": "allow"`, 0},
		{"an allow of another command leaves it", `"git log *": "allow"`, 0},
	} {
		files := top.with("api/opencode.json", `{"permission": {"bash": {`+tt.nested+`}}}`)
		r := runOf(t, files.host(), check.Options{})
		if len(r.Findings) != tt.warnings || r.Failed() {
			t.Fatalf("%s: want %d warnings, got:%s", tt.why, tt.warnings, listFindings(r.Findings))
		}
		for _, f := range r.Findings {
			after := mended(t, files, check.MendOptions{})
			if w := *f.Witness; w.Directory != "api" || replay(t, after.host(), w) != rulespool.Deny {
				t.Errorf("%s: the fix does not deny %v", tt.why, w)
			}
		}
	}
}

func TestMendsKeepWhatWasMeant(t *testing.T) {
	t.Parallel()
	const config = `{"permission": {"read": {".env.*": "deny", ".env.example": "allow"},
		"external_directory": {"~/.aws/credentials": "deny"}, "bash": {"^git (push|reset).*": "deny"}}}`
	files := tree{"opencode.json": config, "web/.env.example": "", "web/.env.local": ""}
	after := mended(t, files, check.MendOptions{})
	wantEffects(t, after, "allow read web/.env.example", "deny read web/.env.local")

	// No edit of these two would work, so they must not seem mended.
	left := withCode(mistakesIn(t, after), "bare-folder", "glob-syntax")
	if len(left) != 2 || len(planOf(t, after.host(), check.MendOptions{Only: idsOf(left)}).Edits) > 0 {
		t.Errorf("after the fix, %s has:%s", after["opencode.json"], listFindings(left))
	}
}

func TestLaterFileMayTighten(t *testing.T) {
	t.Parallel()
	files := tree{
		"opencode.json":             `{"agent": {"build": {"permission": {"bash": {"git log *": "allow", "rm *": "deny"}}}}}`,
		".opencode/agents/build.md": "---\npermission:\n  bash:\n    git *: deny\n    r*: allow\n---\n",
	}
	if found := mistakesIn(t, files); len(found) != 1 || found[0].Code != "dead-deny" {
		t.Errorf("want only the deny, got:%s", listFindings(found))
	}
	after := mended(t, files, check.MendOptions{})
	wantEffects(t, after, "deny shell rm x", "deny shell git log", "allow shell rg x")
	if after["opencode.json"] != files["opencode.json"] {
		t.Errorf("want the deny repeated in the later file, got %q", after)
	}
}

func TestIDsStayWhileLinesMove(t *testing.T) {
	t.Parallel()
	const rules = `"bash": {"a *": "deny", "b": "Deny", "c": "ask", "c": "deny", "*": "ask"}, "read": {"**/.env": "deny"}`
	ids := idsOf(mistakesIn(t, permission(rules)))
	moved := idsOf(mistakesIn(t, permission("\n\n"+strings.ReplaceAll(rules, ", ", ",\r\n"))))
	slices.Sort(ids)
	slices.Sort(moved)
	if len(ids) != 4 || !slices.Equal(ids, moved) {
		t.Errorf("got %v and then %v, want the same four", ids, moved)
	}
}

func TestOneMoreSlipOfAKindIsNew(t *testing.T) {
	t.Parallel()
	one := withRules("deny read **/.env")
	two := withRules("deny read **/.env", "deny read **/id_rsa")
	if mistakesIn(t, one)[0].ID == mistakesIn(t, two)[0].ID {
		t.Error("a waiver of the first slip would accept the second")
	}
	if found := changeOf(t, one, two).Findings; len(found) != 1 || found[0].Position.Line != 3 {
		t.Errorf("want one finding, at the new slip, got:%s", listFindings(found))
	}
	if found := withCode(changeOf(t, two, one).Findings, "root-file"); len(found) > 0 {
		t.Errorf("the slip that is left is old, but got:%s", listFindings(found))
	}
}

func TestManyAgentsShareOneFinding(t *testing.T) {
	t.Parallel()
	const n = 200
	found := mistakesIn(t, crowd(repeated(n, `"c#": "deny"`), n, "{}"))
	if len(found) != 1 || len(found[0].Agents) < n || len(found[0].Related) != n-1 {
		t.Errorf("got %d findings, want one with all the agents and all the places", len(found))
	}
}

func BenchmarkMistakes(b *testing.B) {
	for _, tt := range []struct{ name, agent, rule string }{
		{"clean", "{}", `"c# *": "deny"`},
		{"slips", "{}", `"c#": "deny"`},
		{"own rules", `{"permission": {"bash": {"x# *": "ask"}}}`, `"c# *": "deny"`},
		{"refused", `{"permission": {"bash": {"*": "ask", "x#": "allow"}}}`, `"c#": "deny"`},
		{"dead", "{}", `"c# *": "deny", "*": "ask", "c*": "allow", "c#*": "ask"`},
		{"own rules and slips", `{"permission": {"bash": "ask"}}`, `"c#": "deny"`},
	} {
		b.Run(tt.name, func(b *testing.B) {
			host := crowd(repeated(2000, tt.rule), 2000, tt.agent).host()
			for b.Loop() {
				_, err := check.Run(b.Context(), host, check.Options{})
				if err != nil && !errors.Is(err, rulespool.ErrLimit) {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzMistakes(f *testing.F) {
	for _, seed := range []string{"./**/*.{a,b}", "* | sh", "git push:*", "\u00a0", "*", "", "!", "(a|b)/[a-z]", "a.b"} {
		f.Add("shell", seed, seed)
		f.Add("read", seed, "*")
	}
	f.Fuzz(func(t *testing.T, action, first, second string) {
		rule := func(action, resource, effect string) map[string]string {
			return map[string]string{"action": action, "resource": resource, "effect": effect}
		}
		config, _ := json.Marshal(map[string][]map[string]string{
			"permissions": {rule(action, first, "deny"), rule(action, second, "allow"), rule(first, second, "ask"), rule("webfetch", first, "deny")},
			"policies":    {rule("tool.use", action+":"+first, "deny"), rule("tool.use", second, "allow")},
		})
		if _, err := opencode.Load(configured(string(config)).host()); err != nil || len(config) > 1000 {
			return
		}
		ids := map[string]bool{}
		for _, found := range mistakesIn(t, configured(string(config))) {
			if ids[found.ID] || found.Position.File == "" || found.Message == "" {
				t.Errorf("%v is repeated or incomplete", found)
			}
			ids[found.ID] = true
		}
	})
}
