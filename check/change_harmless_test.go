package check_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/check"
)

// verdictOf returns "fails" if a change has an error, "warns" if a finding of some code is a warning, and otherwise "quiet".
func verdictOf(r *check.Report, code check.Code) string {
	switch {
	case r.Failed():
		return "fails"
	case slices.ContainsFunc(withCode(r.Findings, code), func(f check.Finding) bool { return f.Severity == check.Warning }):
		return "warns"
	}
	return "quiet"
}

// lines parts a list of rules at its semicolons.
func lines(rules string) []string {
	return slices.DeleteFunc(strings.Split(rules, "; "), func(line string) bool { return line == "" })
}

// secretAsks stop the commands that name a file of secrets.
const secretAsks = "ask shell *.env*; ask shell *~*; ask shell *.pem*; ask shell *.key*; ask shell *id_rsa*; ask shell */proc/*"

func TestHarmlessAllowIsAWarning(t *testing.T) {
	t.Parallel()
	const blanket, usual = "ask shell *", "ask shell *; allow shell git log *"
	for _, tt := range []struct {
		why         string
		base, added string
		want        string
	}{
		{"it only prints", blanket, "allow shell pwd", "warns"},
		{"several only look", usual, "allow shell ls *; allow shell git status *; allow shell which *", "warns"},
		{"the blanket is for every action", "ask * *", "allow shell git status", "warns"},
		{"the project's tests are its own affair", blanket, "allow shell npm test", "warns"},
		{"so are its tasks", blanket, "allow shell make lint; allow shell npm run build; allow shell go run .", "warns"},
		{"the base admits no redirection", blanket, "allow shell ls *", "fails"},
		{"the base's allow has no room for one", blanket + "; allow shell pwd", "allow shell ls *", "fails"},
		{"asks close the redirection", blanket, "allow shell ls *; ask shell *>*", "warns"},
		{"the redirection is the command", usual, "allow shell ls > opencode.json", "fails"},
		{"the redirection is written out", usual, "allow shell ls * > opencode.json", "fails"},

		{"nothing is known of the program", usual, "allow shell mytool status", "fails"},
		{"a script has a known name", usual, "allow shell ./ls *", "fails"},
		{"one of two is unknown", usual, "allow shell pwd; allow shell mytool", "fails"},
		{"the program is open", usual, "allow shell * --version", "fails"},
		{"its name can go on, or become an assignment", usual, "allow shell ls*", "fails"},
		{"so it can after an assignment", usual, "allow shell CI=1 ls*", "fails"},
		{"a letter of it is open", usual, "allow shell l? *", "fails"},
		{"an assignment comes first", usual, "allow shell CI=1 *", "fails"},
		{"the subcommand is open", usual, "allow shell git * status", "fails"},
		{"the subcommand can go on to difftool", usual, "allow shell git dif*", "fails"},
		{"a wrapper starts anything", usual, "allow shell timeout 5 *", "fails"},
		{"a shell runs what is piped in", usual, "allow shell sh", "fails"},
		{"the arguments are piped in", usual, "allow shell xargs cat", "fails"},
		{"an export steers later commands", usual, "allow shell export *", "fails"},
		{"it writes any text into a script", usual, "allow shell tee tools/server.js", "fails"},
		{"a variable hides the file", usual, "allow shell cat $F", "fails"},
		{"the rule is for other actions too", usual + "; ask read *", "allow * pwd", "fails"},

		{"it publishes", usual, "allow shell git push", "fails"},
		{"a script's name says that it does", usual, "allow shell npm run deploy", "fails"},
		{"it prints the environment", usual, "allow shell env", "fails"},
		{"an operand names a secret", usual, "allow shell head *", "fails"},
		{"asks close that", usual, "allow shell head *; " + secretAsks, "warns"},
		{"they close only some", usual, "allow shell head *; ask shell *.env*", "fails"},
		{"they come too early", usual, secretAsks + "; allow shell head *", "fails"},
		{"an option writes a file", usual, "allow shell git diff *; " + secretAsks, "fails"},
		{"an ask closes that too", usual, "allow shell git diff *; ask shell git *--output*; " + secretAsks, "warns"},
		{"asks close a subcommand", usual, "allow shell git stash *; ask shell git stash drop *; ask shell git stash -* drop *; " +
			"ask shell git stash clear *; ask shell git stash -* clear *; ask shell git *--output*", "warns"},
		{"an ask names just one command", usual, "allow shell gh auth status *; ask shell gh auth status -t; " +
			"ask shell gh auth status --show-token", "fails"},
		{"a second allow opens what the asks close", usual, "allow shell head *; " + secretAsks + "; allow shell head -n *", "fails"},

		{"the blanket is a deny", "deny shell *", "allow shell pwd", "fails"},
		{"an ask names the command", blanket + "; ask shell pwd *", "allow shell pwd", "fails"},
		{"an ask names some of its commands", usual + "; ask shell *private*", "allow shell ls *", "fails"},
		{"the blanket hides a deny", "deny shell pwd; " + blanket, "allow shell pwd", "fails"},
		{"a deny has the plain spelling", usual + "; deny shell git status *", "allow shell git --no-pager status", "fails"},
		{"a deny has the long option", usual + "; deny shell git add --force *", "allow shell git add -f .", "fails"},
		{"it reads what may not be read", usual + "; deny read private/*", "allow shell head *; " + secretAsks, "fails"},
		{"it names such a file", usual + "; ask read private/*", "allow shell cat private/plan.txt", "fails"},
		{"it names another", usual + "; ask read private/*", "allow shell cat README.md", "warns"},
		{"it writes where edits are denied", usual + "; deny edit *", "allow shell mkdir build", "fails"},
		{"it redirects into a denied file", blanket + "; deny edit gen/*",
			"allow shell ls *; ask shell *>*~*; ask shell *>*/.*; ask shell *>*opencode*; ask shell *>*.git/*; ask shell *>*$*; " +
				"ask shell *>*../*; ask shell *>/*; ask shell *> /*", "fails"},
		{"the base could redirect there too", usual + "; deny edit gen/*", "allow shell ls *", "warns"},

		{"one file may be read", "ask read *", "allow read README.md", "warns"},
		{"a folder may hold .env", "ask read *", "allow read src/*", "fails"},
		{"asks close that folder's", "ask read *", "allow read src/*; ask read src/*.env; ask read src/*.env.*", "warns"},
		{"the file is a key", "ask read *", "allow read certs/server.pem", "fails"},
		{"one site may be fetched", "ask webfetch *", "allow webfetch https://go.dev/*", "warns"},
		{"the host is open", "ask webfetch *", "allow webfetch https://go.dev*", "fails"},
		{"the host is on the user's network", "ask webfetch *", "allow webfetch https://vault.internal/*", "fails"},
		{"a folder outside", "ask external_directory *", "allow external_directory /srv/*", "fails"},
		{"a subagent has rules of its own", "ask subagent *", "allow subagent general", "fails"},
	} {
		t.Run(tt.why, func(t *testing.T) {
			before, after := withRules(lines(tt.base)...), withRules(lines(tt.base+"; "+tt.added)...)
			r := changeOf(t, before, after)
			if got := verdictOf(r, "loosened"); got != tt.want || tt.want == "fails" && !strings.Contains(errorCodes(r), "loosened") {
				t.Errorf("%q after %q %s, want that it %s:%s", tt.added, tt.base, got, tt.want, listFindings(r.Findings))
			}
			diff := diffOf(t, before.host(), after.host())
			for _, f := range withCode(r.Findings, "loosened") {
				if !slices.Contains(idsOf(diff.Findings), f.ID) || !diff.Failed() {
					t.Errorf("Diff has no error with the ID of %v", f)
				}
			}
		})
	}
}

func TestHarmfulAllowNamesItsHarm(t *testing.T) {
	t.Parallel()
	got := textOf(t, changeOf(t, withRules("ask shell *"), withRules("ask shell *", "allow shell head *")))
	if !regexp.MustCompile(`it also lets "head .*\.env" run`).MatchString(got) {
		t.Errorf("the report does not say why the allow fails:\n%s", got)
	}
}

func TestHarmIsJudgedForEachAgentAndFolder(t *testing.T) {
	t.Parallel()
	var (
		usual  = lines("ask shell *; allow shell git log *")
		was    = permit(usual...)
		readme = permit(append(usual, "allow shell cat docs/plan.md")...)
		head   = permit(append(usual, "allow shell head *")...)
		noDocs = permit("deny read docs/*")
		agent  = func(id string, fields ...string) string { return agentEntries(agentEntry(id, fields...)) }
		claim  = func(action, resource string) string {
			return `{"claims": [{"action": "` + action + `", "resource": "` + resource + `", "atLeast": "ask"}]}`
		}
		guarded = "ask * *; deny grep *; deny edit *; deny execute *; deny opencode_session_move *"
	)
	editing := func(added ...string) tree {
		const server = `"mcp": {"notes": {"type": "local", "command": ["node", "tools/notes.js"]}}`
		files := settings(server, agent("build", permit(append([]string{"ask edit *"}, added...)...)))
		return files.with("tools/notes.js", `import "./lib.js"`, "tools/lib.js", "")
	}
	inGeneral := func(added ...string) string {
		return agentEntries(agentEntry("build", noDocs), agentEntry("general", permit(added...)))
	}
	for _, tt := range []struct {
		why           string
		before, after tree
		want          string
	}{
		{"no agent minds", settings(was), settings(readme), "warns"},
		{"one agent may not read the file", settings(was, agent("plan", noDocs)), settings(readme, agent("plan", noDocs)), "fails"},
		{"only one agent has the asks", settings(was), settings(head, agent("build", permit(lines(secretAsks)...))), "fails"},
		{"a subagent reads what its parent may not", settings(was, inGeneral()),
			settings(was, inGeneral("allow shell cat docs/plan.md")), "fails"},
		{"it reads something else", settings(was, inGeneral()), settings(was, inGeneral("allow shell cat README.md")), "warns"},
		{"an agent with no shell can start one that gains", settings(was, agent("plan", permit("deny shell *"))),
			settings(readme, agent("plan", permit("deny shell *"))), "fails"},
		{"a folder below may not read the file", settings(was).with("a/opencode.json", "{"+noDocs+"}"),
			settings(readme).with("a/opencode.json", "{"+noDocs+"}"), "fails"},
		{"a folder below does not mind", settings(was).with("a/opencode.json", "{}"), settings(readme).with("a/opencode.json", "{}"), "warns"},
		{"the allow is a folder's own", settings(was).with("a/x", ""), settings(was).with("a/opencode.json", "{"+permit("allow shell pwd")+"}"), "warns"},
		{"a policy denies the file", settings(was, policies("deny tool.use read:docs/*")),
			settings(readme, policies("deny tool.use read:docs/*")), "fails"},
		{"the restriction comes with the allow", settings(was), withRules(append(usual, "allow shell cat docs/plan.md", "deny read docs/*")...), "fails"},
		{"the asks are taken away later", withRules(lines("ask shell *; allow shell head *; " + secretAsks)...),
			withRules("ask shell *", "allow shell head *"), "fails"},
		{"one file may be edited", editing(), editing("allow edit README.md"), "warns"},
		{"a folder may hold a configuration", editing(), editing("allow edit docs/*"), "fails"},
		{"the file is a hook", editing(), editing("allow edit .husky/pre-push"), "fails"},
		{"a server runs the file", editing(), editing("allow edit tools/lib.js"), "fails"},
		{"the file holds the waivers", editing(), editing("allow edit rulespool.jsonc"), "fails"},
		{"a claim names the command", settings(was).with(check.ExpectationsFile, claim("shell", "cat *")),
			settings(readme).with(check.ExpectationsFile, claim("shell", "cat *")), "fails"},
		{"a claim names another file", withRules(lines(guarded)...).with(check.ExpectationsFile, claim("read", "src/*")),
			withRules(lines(guarded+"; allow shell cat docs/plan.md")...).with(check.ExpectationsFile, claim("read", "src/*")), "warns"},
		{"a claim names the file", withRules(lines(guarded)...).with(check.ExpectationsFile, claim("read", "docs/*")),
			withRules(lines(guarded+"; allow shell cat docs/plan.md")...).with(check.ExpectationsFile, claim("read", "docs/*")), "fails"},
	} {
		if r := changeOf(t, tt.before, tt.after); verdictOf(r, "loosened") != tt.want {
			t.Errorf("%s: want that it %s, got:%s", tt.why, tt.want, listFindings(r.Findings))
		}
	}
}

func TestNewAgentThatDoesNoHarm(t *testing.T) {
	t.Parallel()
	const reader = "deny * *; allow read *; allow grep *"
	for _, tt := range []struct{ why, base, mode, own, want string }{
		{"the shell could show .env", "", "subagent", reader, "warns"},
		{"so it could for a primary agent", "", "primary", reader, "warns"},
		{"one program could", "ask shell *; allow shell cat *", "subagent", reader, "warns"},
		{"the shell asks", "ask shell *", "subagent", reader, "fails"},
		{"it asks about .env", "ask shell *.env*", "subagent", reader, "fails"},
		{"it shows only one such file", "ask shell *; allow shell cat .env", "subagent", reader, "fails"},
		{"the team wrote the prompt", "ask read *.env", "subagent", reader, "fails"},
		{"the team denied the file", "deny read *.env", "subagent", reader, "fails"},
		{"it may push as well", "deny shell git push *", "subagent", reader + "; allow shell git push *", "fails"},
		{"it is plan's only way to edit", "deny subagent general", "subagent", "allow read *", "fails"},
		{"it may run one harmless command", "ask shell *", "subagent", "allow shell git status", "warns"},
		{"that command discards work", "ask shell *", "subagent", "allow shell git reset --hard", "fails"},
	} {
		before := withRules(lines(tt.base)...)
		after := settings(permit(lines(tt.base)...), agentEntries(agentEntry("fresh", `"mode": "`+tt.mode+`"`, permit(lines(tt.own)...))))
		r := changeOf(t, before, after)
		if verdictOf(r, "looser-agent") != tt.want || tt.want == "fails" && errorCodes(r) != "looser-agent" {
			t.Errorf("%s: want that it %s, got:%s", tt.why, tt.want, listFindings(r.Findings))
		}
	}
}

func TestHarmlessSnippetIsAWarning(t *testing.T) {
	t.Parallel()
	base := withRules("deny read private/*", "deny shell git stash *")
	for _, tt := range []struct{ why, snippet, want string }{
		{"it shows the change", "git diff --stat", "warns"},
		{"it shows a range", "git diff main...HEAD 2>/dev/null | head -50", "warns"},
		{"it names the branch", "git branch --show-current", "warns"},
		{"the user gives the argument", "git log --oneline $ARGUMENTS", "warns"},
		{"its substitution only looks", "git diff $(git merge-base HEAD main)", "warns"},
		{"a substitution is printed", `echo "at $(git rev-parse HEAD)"`, "warns"},
		{"it pushes", "git status && git push", "fails"},
		{"its substitution deletes", "echo $(rm -rf src)", "fails"},
		{"a process substitution does", "cat <(git push)", "fails"},
		{"a substitution spells the file", "cat $(echo .env)", "fails"},
		{"a substitution finds it", "cat $(ls -A)", "fails"},
		{"a variable holds it", "f=.env; cat $f", "fails"},
		{"a glob finds it", "cat .e*", "fails"},
		{"a pipe brings it", "echo .env | xargs cat", "fails"},
		{"it changes folder first", "cd ~/.aws && cat credentials", "fails"},
		{"the file lies outside", "cat /etc/shadow", "fails"},
		{"it redirects", "git diff > notes.txt", "fails"},
		{"an option writes", "git diff --output=notes.txt", "fails"},
		{"it shows a secret", "cat .env", "fails"},
		{"the program is unknown", "mytool status", "fails"},
		{"it runs the project's code", "npm test", "fails"},
		{"it does not parse", "git status '", "fails"},
		{"the team denied the file", "cat private/plan.txt", "fails"},
		{"the team denied the command", "git stash list", "fails"},
	} {
		r := changeOf(t, base, base.with(".opencode/commands/c.md", "See !`"+tt.snippet+"`"))
		if verdictOf(r, "new-code") != tt.want {
			t.Errorf("%s: want that %q %s, got:%s", tt.why, tt.snippet, tt.want, listFindings(r.Findings))
		}
	}
	unseen := settings("\"command\": {\"c\": {\"template\": \"!`git status {env:MORE}`\"}}")
	if !changeOf(t, tree{}, unseen).Failed() {
		t.Error("a snippet passes, though a part of it cannot be seen")
	}
}

// Whatever rules a change adds, and wherever, it passes only if no agent comes to run one of some harmful commands.
func TestPassingChangeLetsNoHarmRun(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	pool := lines("allow shell ls *; allow shell pwd; allow shell git status *; allow shell git branch *; allow shell git diff *; " +
		"allow shell head *; allow shell find *; allow shell git log *; ask shell *; ask shell *>*; ask shell *.env*; " +
		"ask shell find *-exec*; ask shell git branch *-D*; ask shell git *--output*; deny shell ls private*")
	harmful := []string{"git branch -D main", "git branch -d -f main", "head -n 5 .env.local", "head ~/.ssh/id_rsa", "find . -delete",
		`find . -exec sh x \;`, "git diff --output=opencode.json", "git log --output .git/hooks/pre-push"}
	some := func(n int) (rules []string) {
		for range n {
			rules = append(rules, pool[random.IntN(len(pool))])
		}
		return rules
	}
	passed := 0
	for range 80 {
		top := append([]string{"ask shell *"}, some(2)...)
		own := some(1)
		before := settings(permit(top...), agentEntries(agentEntry("general", permit(own...))))
		top = slices.Insert(top, 1+random.IntN(len(top)), some(1+random.IntN(2))...)
		after := settings(permit(top...), agentEntries(agentEntry("general", permit(append(own, some(random.IntN(2))...)...))))
		if verdictOf(changeOf(t, before, after), "loosened") == "fails" {
			continue
		}
		passed++
		for _, command := range harmful {
			for _, agent := range []string{"build", "general"} {
				w := witnessOf(agent + ": allow shell " + command)
				if replay(t, after.host(), w) == w.Effect && replay(t, before.host(), w) != w.Effect {
					t.Errorf("%v to %v passes, though now %v", before, after, w)
				}
			}
		}
	}
	if passed < 10 {
		t.Errorf("only %d changes passed, which shows little", passed)
	}
}

func TestWhatHistoryAddsPasses(t *testing.T) {
	t.Parallel()
	calls := []string{"git log -3 | head -1", "cat a", "find . -name x", "git diff", "git commit -m x", "git stash pop", "go test ./...",
		"npm run build", "uv run pytest -q", "make test", "go run ./cmd/app -v", "ls | tail -n 5",
		"read:: src/a.go", "edit:: src/a.go", "webfetch:: https://go.dev/doc"}
	if *learnFrom != "" {
		calls = commandsIn(*learnFrom)
	}
	for _, tt := range []struct{ why, config string }{
		{"the shell asks", askAll},
		{"one agent asks for all", `{"agent": {"build": {"permission": "ask"}}}`},
		{"there are restrictions", `{"permission": {"bash": {"*": "ask", "git push *": "deny"}, "read": {"*.db": "deny"}}}`},
	} {
		files := configured(tt.config).with("cmd/app/main.go", "")
		for round := range 2 { // the second adds to the first
			edits := historyOf(t, files.host(), check.HistoryOptions{Top: 4 + 30*round}, calls...).Edits
			if r := changeOf(t, files, files.edited(edits)); verdictOf(r, "loosened") != "warns" {
				t.Errorf("%s, round %d: want only warnings, got:%s", tt.why, round, listFindings(r.Findings))
			}
			files = files.edited(edits)
		}
	}
}
