package check_test

import (
	"strings"
	"testing"

	"github.com/rulespool/rulespool/check"
)

func TestExplainNamesTheMistake(t *testing.T) {
	t.Parallel()
	in := func(files tree) tree { return files.moved("", "work/app/") }
	repository := func(rules string) tree {
		return in(permission(rules).with(".git/HEAD", "ref: refs/heads/main\n", ".git/objects/a", "", ".git/refs/a", "", "packages/api/a.go", ""))
	}
	worktree := func(folder, gitDir string) tree {
		return tree{"work/app/.opencode/opencode.json": "{}", folder + "/.git": "gitdir: " + gitDir + "\r\n"}
	}
	const fromTop, linked = "but OpenCode works in", "linked worktree"

	for _, tt := range []struct {
		why                      string
		files                    tree
		directory, tool, subject string
		want, wantNot            string
	}{
		{"a colon before the star", in(permission(`"bash": {"git push:*": "deny"}`)), "app", "shell", "git push origin",
			`write "git push *"`, ""},
		{"a command that raises no request", in(permission(`"bash": {"cd *": "deny"}`)), "app", "shell", "cd src",
			`shell "cd *" deny (opencode.json:1:26) matches the command's text`, ""},
		{"no rule names it", in(permission(`"bash": "ask"`)), "app", "shell", "cd src", "", "never asked"},
		{"a folder in a rule for glob", in(permission(`"glob": {"private/*": "deny"}`)), "app", "glob", "*", "never the folder", ""},

		{"a rule from the top of a monorepo", repository(`"edit": {"packages/api/gen/*": "deny"}`), "app/packages/api", "edit", "gen/a.go",
			`would match "packages/api/gen/a.go", but OpenCode works in "packages/api"`, ""},
		{"one for a file above the package", repository(`"edit": {"vendor/*": "deny"}`), "app/packages/api", "edit", "../../vendor/a",
			`would match "vendor/a"`, ""},
		{"one in a folder .opencode with no repository",
			in(tree{".opencode/opencode.json": `{"permission": {"read": {"api/a": "deny"}}}`, "api/a": ""}), "app/api", "read", "a",
			`would match "api/a"`, ""},
		{"the rule is for another package", repository(`"edit": {"packages/web/*": "deny"}`), "app/packages/api", "edit", "a.go", "", fromTop},
		{"another rule does its work", repository(`"edit": {"gen/*": "deny", "packages/api/gen/*": "deny"}`),
			"app/packages/api", "edit", "gen/a.go", "", fromTop},

		{"a worktree lacks the configuration", worktree("work/side", "/work/app/.git/worktrees/side"), "side", "shell", "ls",
			"It lacks .opencode/opencode.json, which OpenCode reads in the main checkout /work/app", ""},
		{"its link is relative", worktree("work/side", "../app/.git/worktrees/side"), "side", "shell", "ls", linked, ""},
		{"it has its own copy", worktree("work/side", "/work/app/.git/worktrees/side").with("work/side/.opencode/opencode.json", "{}"),
			"side", "shell", "ls", "", linked},
		{"it lies in the main checkout", worktree("work/app/side", "/work/app/.git/worktrees/side"), "app/side", "shell", "ls", "", linked},
		{"it is a submodule", worktree("work/side", "/work/app/.git/modules/side"), "side", "shell", "ls", "", linked},

		{"plugins have names", in(settings(`"plugin": ["opencode-guard"]`).with(".opencode/plugins/hook.ts", "")), "app", "shell", "ls",
			"hook.ts (.opencode/plugins/hook.ts) and opencode-guard (opencode.json:1:13)", ""},
		{"a plugin's address may hold a secret", in(settings(`"plugin": ["https://me:hunter2@example.com/p.tgz"]`)), "app", "shell", "ls",
			"(opencode.json:1:13)", "hunter2"},
		{"a dropped policy would have stopped it", in(settings(policies("deny permission shell:sudo *"))), "app", "shell", "sudo ls",
			"no policy has this action", ""},
	} {
		s := sessionOf(t, projectOf(t, tt.files.machine("/home/user", "/work/"+tt.directory)), "")
		x, err := check.Explain(t.Context(), s, callOf(tt.tool, tt.subject))
		if err != nil {
			t.Fatalf("%s: %v", tt.why, err)
		}
		if got := x.String(); !strings.Contains(got, tt.want) || tt.wantNot != "" && strings.Contains(got, tt.wantNot) {
			t.Errorf("%s: want %q and not %q, got:\n%s", tt.why, tt.want, tt.wantNot, got)
		}
	}
}
