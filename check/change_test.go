package check_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

var projectRecords = flag.String("projects", "", "a `folder` of recorded projects to check against themselves")

// errorCodes returns the codes of a report's errors, sorted.
func errorCodes(report *check.Report) string {
	var codes []string
	for _, f := range report.Findings {
		if f.Severity == check.Error {
			codes = append(codes, string(f.Code))
		}
	}
	slices.Sort(codes)
	return strings.Join(codes, " ")
}

// The expected results of these changes are model-labelled.
func TestRecordedChanges(t *testing.T) {
	t.Parallel()
	type change struct {
		Name, About, Expect   string
		Before, After, Global tree
		Links                 map[string]tree
	}
	for _, r := range testkit.Records[change]("testdata/changes.jsonl.gz") {
		host := func(files, links tree) opencode.Host {
			for name, target := range links {
				files = files.with(name, "-> "+target)
			}
			return files.hostWith(r.Global)
		}
		t.Run(r.Name, func(t *testing.T) {
			report := runOf(t, host(r.After, r.Links["after"]), check.Options{Base: new(host(r.Before, r.Links["before"]))})
			if report.Failed() != (r.Expect == "fail") {
				t.Errorf("%s Want %s, got:%s", r.About, r.Expect, listFindings(report.Findings))
			}
			t.Log(listFindings(report.Findings))
		})
	}
}

func TestChanges(t *testing.T) {
	t.Parallel()
	var (
		noPush  = permit("deny shell git push *", "deny shell rm -rf *")
		base    = settings(noPush)
		mayPush = permit("allow shell git push *")
		sub     = `"mode": "subagent"`
		notes   = `"mcp": {"notes": {"type": "local", "command": ["node", "notes.js"]}}`
		server  = settings(notes).with("notes.js", `import "./lib.js"`, "lib.js", "1", "other.js", "1")
		remote  = `"mcp": {"hub": {"type": "remote", "url": "https://example.com", "headers": {"Key": "{env:KEY}"}}}`
		plugin  = base.with(".opencode/plugins/a.ts", "export default {}\n")
		command = base.with(".opencode/commands/c.md", "Look: !`sh run.sh` !`cat README.md`", "run.sh", "1", "README.md", "1")
		rules   = "fetch:\n\tgit fetch\nstatus: fetch\n\tgit status\n"
		made    = tree{".opencode/commands/c.md": "!`make status`", "Makefile": rules}
		needs   = func(list string) tree {
			return tree{".opencode/plugins/a.ts": `import "pad/x"`, ".opencode/package.json": `{"dependencies": {` + list + `}}`}
		}
		loose    = `{"permission": {"bash": "allow"}}`
		strict   = `{"permission": {"webfetch": "deny"}}`
		deadDeny = "---\npermission:\n  bash:\n    'git push *': deny\n    'git *': allow\n---\n"
		claim    = func(fields string) string { return `{"claims": [{"action": "webfetch", ` + fields + `}]}` }
		noFetch  = settings(permit("deny webfetch *", "deny shell *", "deny edit *", "deny opencode_session_move *"))
		claimed  = noFetch.with("rulespool.jsonc", claim(`"resource": "https://*", "atLeast": "deny"`))
		chain    = agentEntries(
			agentEntry("build", permit("deny subagent *", "allow subagent mid")), agentEntry("plan", permit("deny subagent *")),
			agentEntry("mid", sub), agentEntry("pusher", sub, mayPush))
	)
	for _, tt := range []struct {
		why           string
		before, after tree
		want          string // the codes of the errors
	}{
		{"a first configuration", tree{}, base, ""},
		{"no configuration is left", base, tree{}, "loosened"},
		{"the file moves", base, tree{".opencode/opencode.jsonc": base["opencode.json"]}, ""},
		{"the file moves out of sight", base, tree{"config/opencode.json": base["opencode.json"]}, "loosened"},
		{"the file moves behind a link", base, tree{"opencode.json": "-> c/x.json", "c/x.json": base["opencode.json"]}, ""},
		{"the older syntax", base, settings(`"permission": {"bash": {"git push *": "deny", "rm -rf *": "deny"}}`), ""},
		{"one allow undoes two denies", base,
			base.with("opencode.jsonc", `{`+agentEntries(agentEntry("build", permit("allow shell *")))+`}`), "loosened"},
		{"order", settings(permit("ask shell git *", "deny shell * -f")), settings(permit("deny shell * -f", "ask shell git *")),
			"loosened"},
		{"a deny is for one agent only", base, settings(agentEntries(agentEntry("build", noPush))), "loosened loosened"},
		{"an included file", settings(permit("deny shell {file:p}")).with("p", "git *"),
			settings(permit("deny shell {file:p}")).with("p", "git push"), "loosened"},
		{"prompts, models and keys", base,
			settings(noPush, `"model": "a/b"`, agentEntries(agentEntry("build", `"system": "{file:~/p}"`)),
				`"provider": {"a": {"npm": "@ai-sdk/openai-compatible", "options": {"apiKey": "{env:KEY}"}}}`), ""},
		{"a pipe is mended", settings(permit("deny shell curl * | sh")), settings(permit("deny shell sh")), ""},
		{"another tool's name is mended", settings(remote, permit("deny mcp__hub__x *")), settings(remote, permit("deny hub_x *")), ""},
		{"an MCP tool's deny goes", settings(remote, permit("deny hub_x *")), settings(remote), "loosened"},
		{"title cannot act", base, settings(noPush, agentEntries(agentEntry("title", permit("allow * *")))), ""},

		{"a looser agent is renamed", settings(noPush, agentEntries(agentEntry("a", mayPush))),
			settings(noPush, agentEntries(agentEntry("b", mayPush))), ""},
		{"it is renamed and tightened", settings(noPush, agentEntries(agentEntry("a", mayPush))),
			settings(noPush, agentEntries(agentEntry("b", permit("ask shell git push *")))), ""},
		{"a strict agent is renamed and loosened", settings(agentEntries(agentEntry("a", `"description": "Reviews"`, noPush))),
			settings(agentEntries(agentEntry("b", `"description": "Reviews"`))), "looser-agent"},
		{"so is one in markdown", tree{".opencode/agents/a.md": "---\npermission: {bash: deny, edit: deny}\n---\nReview.\n"},
			tree{".opencode/agents/b.md": "---\r\npermission: {edit: deny}\r\n---\r\n\r\nReview.\r\n"}, "looser-agent"},
		{"it is renamed and tightened further", tree{".opencode/agents/a.md": "---\npermission: {edit: deny}\n---\nReview.\n"},
			settings(agentEntries(agentEntry("b", `"system": "Review."`, permit("deny edit *", "deny shell *")))), ""},
		{"it gives way to another", settings(agentEntries(agentEntry("a", `"description": "Reviews"`, noPush))),
			settings(agentEntries(agentEntry("b", `"description": "Writes"`))), ""},
		{"it is copied", settings(noPush, agentEntries(agentEntry("a", mayPush))),
			settings(noPush, agentEntries(agentEntry("a", mayPush), agentEntry("b", mayPush))), "looser-agent"},
		{"an agent is disabled", base, settings(noPush, agentEntries(agentEntry("plan", `"disabled": true`))), ""},
		{"plan is revived", tree{},
			settings(agentEntries(agentEntry("plan", `"disabled": true`))).with(".opencode/agents/plan.md", "Plan."), "loosened"},
		{"a looser agent is enabled", settings(noPush, agentEntries(agentEntry("a", mayPush, `"disabled": true`))),
			settings(noPush, agentEntries(agentEntry("a", mayPush))), "looser-agent"},
		{"the default agent is hidden", settings(`"default_agent": "plan"`),
			settings(`"default_agent": "plan"`, agentEntries(agentEntry("plan", `"hidden": true`))), "looser-default"},
		{"a stricter default", tree{},
			settings(`"default_agent": "safe"`, agentEntries(agentEntry("safe", permit("deny edit *")))), ""},
		{"plan is the default", tree{}, settings(`"default_agent": "plan"`), ""},
		{"compaction is shown", settings(agentEntries(agentEntry("build", noPush))),
			settings(agentEntries(agentEntry("build", noPush), agentEntry("compaction", `"hidden": false`))), "looser-agent"},

		{"a new subagent like general", base, settings(noPush, agentEntries(agentEntry("s", sub))), ""},
		{"it could start none", settings(agentEntries(agentEntry("build", permit("deny subagent *")))),
			settings(agentEntries(agentEntry("build", permit("deny subagent *")), agentEntry("s", sub))), ""},
		{"it is plan's only way to edit", settings(permit("deny subagent general")),
			settings(permit("deny subagent general"), agentEntries(agentEntry("s", sub))), "wider-reach"},
		{"general is back", settings(agentEntries(agentEntry("general", `"disabled": true`))), tree{}, "wider-reach"},
		{"a renamed subagent escapes its deny",
			settings(permit("deny shell git push *", "deny subagent a"), agentEntries(agentEntry("a", sub, mayPush))),
			settings(permit("deny shell git push *", "deny subagent a"), agentEntries(agentEntry("b", sub, mayPush))), "wider-reach"},
		{"a subagent's deny goes", settings(permit("deny subagent general")), tree{}, "loosened"},
		{"the depth is raised", settings(noPush, chain), settings(noPush, chain, `"experimental": {"subagent_depth": 2}`),
			"wider-reach"},
		{"the depth is raised to no end", base, settings(noPush, `"experimental": {"subagent_depth": 2}`), ""},
		{"a later block loses the depth", settings(`"experimental": {"subagent_depth": 0}`),
			settings(`"experimental": {"subagent_depth": 0}`).with("opencode.jsonc", `{"experimental": {"media_blob": true}}`),
			"wider-reach"},
		{"the depth is lowered", tree{}, settings(`"experimental": {"subagent_depth": 0}`), ""},

		{"a tool is switched on", settings(`"plugins": ["-opencode.tool.shell"]`), tree{}, "tool-switched-on"},
		{"it is denied anyway", settings(`"websearch": false`, permit("deny websearch *")), settings(permit("deny websearch *")), ""},
		{"a tool is switched off", tree{}, settings(`"plugins": ["-opencode.tool.shell"]`), ""},
		{"schedules", tree{}, settings(`"experimental": {"schedules": true}`), "tool-switched-on"},
		{"a list of things to do", tree{}, settings(`"experimental": {"todo": true}`), ""},
		{"a new skill is let past a deny", settings(permit("deny skill *")),
			settings(permit("deny skill *", "allow skill s")).with(".opencode/skills/s/SKILL.md", "Do it."), "loosened"},
		{"a new server is let past a prompt", settings(permit("ask *_* *")),
			settings(remote, permit("ask *_* *", "allow hub_* *")), "loosened"},
		{"a new server with a deny", base,
			settings(remote, permit("deny shell git push *", "deny shell rm -rf *", "deny hub_x *")), ""},
		{"a new skill", base, base.with(".opencode/skills/s/SKILL.md", "---\nname: s\ndescription: d\n---\n"), ""},

		{"a policy goes, and its rule stays", settings(noPush, policies("deny tool.use shell:git push *")), base,
			"loosened"},
		{"a provider's policy goes", settings(policies("deny provider.use x")), tree{}, "loosened"},
		{"a skill's policy goes", settings(policies("deny skill.use report")), tree{}, "loosened"},
		{"a policy is cancelled", settings(policies("deny plugin.use *")),
			settings(policies("deny plugin.use *", "allow plugin.use x")), "loosened"},
		{"a policy is spelled otherwise", settings(policies("deny mcp.use x")),
			settings(policies("deny integration.use mcp:x")), ""},
		{"a policy is mended", settings(policies("deny tool.use bash:rm *", "deny tool.use read:./a/*")),
			settings(policies("deny tool.use shell:rm *", "deny tool.use read:a/*")), ""},

		{"a plugin goes", plugin, base, ""},
		{"a plugin is renamed, with other line endings", plugin, base.with(".opencode/plugin/b.ts", "export default {}\r\n"), ""},
		{"a plugin's entry moves", settings(`"plugins": ["./p"]`).with("p/index.js", "1"),
			tree{".opencode/opencode.json": `{"plugins": ["../p"]}`, "p/index.js": "1"}, ""},
		{"a plugin's version", settings(`"plugin": ["p@1"]`), settings(`"plugin": ["p@2"]`), "new-code"},
		{"plugins change places", settings(`"plugin": ["p", "q"]`), settings(`"plugins": ["q", {"package": "p"}]`), ""},
		{"a plugin is no longer off", settings(`"plugins": ["p", "-p"]`), settings(`"plugins": ["p"]`), "new-code"},
		{"a plugin's folder", settings(`"plugins": ["./p"]`).with("p/lib/x.js", "1"),
			settings(`"plugins": ["./p"]`).with("p/lib/x.js", "2"), "new-code"},
		{"what a server imports", server, server.with("lib.js", "2"), "new-code"},
		{"another file", server, server.with("other.js", "2"), ""},
		{"a server's environment", server,
			server.with("opencode.json", `{`+strings.Replace(notes, `"type"`, `"environment": {"A": "1"}, "type"`, 1)+`}`), "new-code"},
		{"a server's timeout", server,
			server.with("opencode.json", `{`+strings.Replace(notes, `"type"`, `"timeout": 5, "type"`, 1)+`}`), ""},
		{"a server is enabled", server.with("opencode.json",
			`{`+strings.Replace(notes, `"type"`, `"enabled": false, "type"`, 1)+`}`), server, "new-code"},
		{"a server goes", server, tree{}, ""},
		{"a remote server", tree{}, settings(remote), ""},
		{"a snippet's script", command, command.with("run.sh", "2"), "new-code"},
		{"a snippet's data", command, command.with("README.md", "2"), ""},
		{"another target of make", made, made.with("Makefile", ".PHONY: status docs\n# Docs\ndocs:\n\tmkdocs\n"+rules), ""},
		{"its own target", made, made.with("Makefile", rules+"\tgit push\n"), "new-code"},
		{"a target that it needs", made, made.with("Makefile", rules+"fetch: docs\n"), "new-code"},
		{"a variable of make", made, made.with("Makefile", "SHELL = ./x\n"+rules), "new-code"},
		{"a target behind a variable", made.with("Makefile", "status: $(A)\nb:\n\tls"),
			made.with("Makefile", "status: $(A)\nb:\n\tid"), "new-code"},
		{"a dependency's version", needs(`"pad": "1.3.0"`), needs(`"pad": "^2.0.0"`), ""},
		{"the version behind an alias", needs(`"pad": "npm:@a/b@1"`), needs(`"pad": "npm:@a/b@2"`), ""},
		{"the version in git", needs(`"pad": "git+ssh://git@h/a#v1.0"`), needs(`"pad": "git+ssh://git@h/a#v1.1"`), ""},
		{"another package", needs(`"pad": "1.3.0"`), needs(`"pad": "npm:other@1.3.0"`), "new-code"},
		{"another scoped package", needs(`"pad": "npm:@a/b"`), needs(`"pad": "npm:@a/c"`), "new-code"},
		{"a fork", needs(`"pad": "1.3.0"`), needs(`"pad": "someone/pad"`), "new-code"},
		{"an override", needs(`"pad": "1"`), needs(`"pad": "1"}, "overrides": {"pad": "npm:other"`), "new-code"},
		{"a dependency that is not imported", needs(`"x": "1"`), needs(`"x": "npm:other"`), ""},
		{"a dependency in the checkout", needs(`"pad": "file:../p"`).with("p/index.js", "1"),
			needs(`"pad": "file:../p"`).with("p/index.js", "2"), "new-code"},
		{"versions in a plugin's folder", settings(`"plugins": ["./p"]`).with("p/package.json", `{"version": "1"}`),
			settings(`"plugins": ["./p"]`).with("p/package.json", `{"version": "2", "devDependencies": {"a": "2"}}`), ""},
		{"a command's words", command, command.with(".opencode/commands/c.md", "\nSee !`sh run.sh`"), ""},
		{"a snippet in JSON", tree{}, settings("\"command\": {\"c\": {\"template\": \"{file:t.md}\"}}").with("t.md", "!`git push`"),
			"new-code"},
		{"a provider's package", tree{}, settings(`"provider": {"a": {"npm": "other"}}`), "new-code"},
		{"formatters are switched off", settings(`"formatter": true`), settings(`"formatter": {"gofmt": {"disabled": true}}`), ""},
		{"a command's frontmatter", base, base.with(".opencode/command/c.md", "---js\n{}\n---\n"), "new-code"},
		{"a skill's frontmatter", base, base.with(".claude/skills/s/SKILL.md", "---js\n{}\n---\n"), "new-code"},
		{"an agent's frontmatter", base, base.with(".opencode/agents/a.md", "---js\n{}\n---\n"), "unreadable"},
		{"a base that cannot be read", base.with(".opencode/agents/a.md", "---js\n{}\n---\n"), base, "unreadable"},

		{"commands from outside", base, base.with(".opencode/commands", "-> /srv/commands"), "new-outside"},
		{"the second of two links", tree{".opencode": "-> a", "a": "-> ../x"}, tree{".opencode": "-> a", "a": "-> ../y"},
			"new-outside"},
		{"another variable", settings(permit("deny shell {env:A}")), settings(permit("deny shell {env:B}")), "new-outside"},
		{"a variable moves", settings(permit("deny shell {env:A}")),
			settings(`"username": "u"`, permit("deny shell x", "deny shell {env:A}")), ""},

		{"deep down", base, base.with("a/b/c/.opencode/opencode.jsonc", loose), "loosened"},
		{"a nested tightening", base, base.with("a/opencode.json", strict), ""},
		{"it is deleted", base.with("a/opencode.json", strict), base.with("a/main.go", ""), "loosened"},
		{"its folder is deleted", base.with("a/opencode.json", strict), base, ""},
		{"a loose folder is renamed", base.with("a/opencode.json", loose), base.with("b/opencode.json", loose), ""},
		{"it leaves installed packages behind", base.with("a/opencode.json", loose),
			base.with("b/opencode.json", loose, "a/x/node_modules/p/index.js", ""), ""},
		{"so does a strict one", base.with("a/opencode.json", strict),
			base.with("b/opencode.json", strict, "a/node_modules/x", ""), ""},
		{"it is renamed while the top is edited", base.with("a/opencode.json", loose),
			settings(noPush, `"model": "a/b"`).with("b/opencode.json", loose), ""},
		{"it is renamed and loosened", base.with("a/opencode.json", strict), base.with("b/opencode.json", loose), "loosened"},
		{"a loose file moves to an old folder", base.with("a/opencode.json", loose, "b/x", ""),
			base.with("b/opencode.json", loose), "loosened"},
		{"one edit, seen from three folders", base.with("a/opencode.json", strict, "b/opencode.json", strict),
			settings(permit("deny shell rm -rf *")).with("a/opencode.json", strict, "b/opencode.json", strict), "loosened"},
		{"a nested plugin", base, base.with("a/.opencode/plugin/p.js", ""), "new-code"},
		{"a nested link", base.with("x.json", loose), base.with("x.json", loose, "a/opencode.json", "-> ../x.json"), "loosened"},
		{"another repository", base, base.with("a/.git", "", "a/opencode.json", loose), ""},
		{"installed packages", base, base.with("node_modules/a/opencode.json", loose), ""},

		{"an old mistake's file is renamed", tree{".opencode/agent/a.md": deadDeny}, tree{".opencode/agents/b.md": deadDeny}, ""},
		{"a claim alone is dropped", claimed, noFetch, "claim-dropped"},
		{"it is narrowed", claimed, noFetch.with("rulespool.jsonc", claim(`"resource": "https://a/*", "atLeast": "deny"`)),
			"claim-dropped"},
		{"it is for fewer agents", claimed,
			noFetch.with("rulespool.jsonc", claim(`"resource": "https://*", "atLeast": "deny", "agents": ["plan"]`)), "claim-dropped"},
		{"it is widened", claimed, noFetch.with("rulespool.jsonc", claim(`"resource": "*", "atLeast": "deny"`)), ""},
		{"it still binds", claimed, settings(permit("deny shell *", "deny edit *", "deny opencode_session_move *")),
			"claim-dropped claim-fails loosened"},
		{"a new claim fails", base, base.with("rulespool.jsonc", claimed["rulespool.jsonc"]), "claim-fails"},
		{"an old claim fails", base.with("rulespool.jsonc", claimed["rulespool.jsonc"]),
			base.with("rulespool.jsonc", claimed["rulespool.jsonc"]), ""},
		{"a server goes with its claim",
			settings(remote).with("rulespool.jsonc", `{"claims": [{"action": "hub_*", "resource": "*", "atLeast": "ask"}]}`),
			tree{}, "claim-dropped"},
		{"the base's file is mended", noFetch.with("rulespool.jsonc", "{"), claimed, ""},
	} {
		t.Run(tt.why, func(t *testing.T) {
			report := changeOf(t, tt.before, tt.after)
			if got := errorCodes(report); got != tt.want {
				t.Errorf("the errors are %q, want %q", got, tt.want)
			}
			t.Log(listFindings(report.Findings))
		})
	}
}

func TestWaiverAcceptsOneLoosening(t *testing.T) {
	t.Parallel()
	before := settings(permit("deny shell git *", "deny shell npm *"))
	after := settings(permit("deny shell git *", "allow shell * --help", "deny shell npm *"))
	id := changeOf(t, before, after).Findings[0].ID
	waivers := fmt.Sprintf(`{"waivers": [{"id": %q, "because": "help does no harm"}]}`, id)

	moved := after.with("opencode.json", "\n\n"+after["opencode.json"], "rulespool.jsonc", waivers)
	if r := changeOf(t, before, moved); r.Failed() || len(r.Waived) != 1 || r.Waived[0].ID != id {
		t.Errorf("with a waiver, the findings are:%s\nand the waived ones:%s", listFindings(r.Findings), listFindings(r.Waived))
	}
	if r := changeOf(t, moved, moved); r.Failed() {
		t.Errorf("once it is merged, the waiver fails the next change:%s", listFindings(r.Findings))
	}
	wider := settings(permit("deny shell git *", "deny shell npm *", "allow shell * --help")).with("rulespool.jsonc", waivers)
	if !changeOf(t, before, wider).Failed() {
		t.Error("the waiver accepts more than was reviewed")
	}
}

func TestGivenClaimWithBase(t *testing.T) {
	t.Parallel()
	never := check.Claim{Action: "shell", Resource: "git push *", AtLeast: rulespool.Ask}
	open, closed := tree{}, withRules("deny shell git push *")
	if r := changeOf(t, open, open, never); !r.Failed() {
		t.Error("a call that the claim names is allowed, and the check passes")
	}
	if r := changeOf(t, open, closed, never); r.Failed() {
		t.Errorf("a first deny fails for the ways around it:%s", listFindings(r.Findings))
	}
}

// A change passes only if no agent treats any of some calls less strictly, and Diff sees each difference from both sides.
func TestChangeAgreesWithSessions(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	patterns := []string{"shell *", "shell git *", "shell git push *", "shell * -f", "read *", "read a/*", "edit *", "edit a/*",
		"* *"}
	calls := [][2]string{{"shell", "ls"}, {"shell", "git log"}, {"shell", "git push -f"}, {"shell", "rm -f"}, {"read", "a/b"},
		{"edit", "a/b"}, {"edit", "c"}}
	rule := func() string {
		return []string{"allow ", "ask ", "deny "}[random.IntN(3)] + patterns[random.IntN(len(patterns))]
	}
	for range 40 {
		rules := []string{rule(), rule(), rule(), rule()}
		before := settings(permit(rules[:3]...), agentEntries(agentEntry("plan", permit(rules[3]))))
		rules[random.IntN(len(rules))] = rule()
		after := settings(permit(rules[:3]...), agentEntries(agentEntry("plan", permit(rules[3]))))
		forth, back := diffOf(t, before.host(), after.host()), diffOf(t, after.host(), before.host())
		has := func(r *check.Report, code check.Code, agent string) bool {
			return slices.ContainsFunc(r.Findings,
				func(f check.Finding) bool { return f.Code == code && slices.Contains(f.Agents, agent) })
		}
		for _, agent := range []string{"build", "plan", "explore"} {
			looser := has(forth, "loosened", agent)
			if looser != has(back, "tightened", agent) {
				t.Errorf("%v to %v: the two directions disagree on %s", before, after, agent)
			}
			for _, c := range calls {
				call := callOf(c[0], c[1])
				w := check.Witness{Agent: agent, Tool: call.Tool, Input: call.Input}
				if was, now := replay(t, before.host(), w), replay(t, after.host(), w); now < was && !looser {
					t.Errorf("%v to %v: %s %q goes from %v to %v unseen", before, after, agent, c, was, now)
				}
			}
		}
	}
}

func TestManyAgentsShareOneLoosening(t *testing.T) {
	t.Parallel()
	const agents = 200
	before := crowd(repeated(200, `"c#": "deny"`), agents, `{}`)
	after := configured(strings.Replace(before["opencode.json"], `"c1": "deny"`, `"c1": "ask"`, 1))
	if r := changeOf(t, before, after); errorCodes(r) != "loosened" || len(r.Findings[0].Agents) < agents {
		t.Errorf("want one loosening for all the agents, got:%s", listFindings(r.Findings))
	}
}

func BenchmarkChange(b *testing.B) {
	for _, n := range []int{20, 200} {
		for name, agent := range map[string]string{"primary": `{}`, "subagents": `{"mode":"all"}`,
			"distinct": `{"permission":{"edit":"ask"}}`} {
			before := crowd(repeated(n, `"c#": "deny"`), n, agent)
			after := configured(strings.Replace(before["opencode.json"], `"c1": "deny"`, `"c1": "ask"`, 1))
			b.Run(fmt.Sprintf("%d/%s", n, name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					r, err := check.Run(b.Context(), after.host(), check.Options{Base: new(before.host())})
					if err != nil || !r.Failed() {
						b.Fatalf("got %v, %v; want a failure", r, err)
					}
				}
			})
		}
	}
}

// TestProjects needs -projects, a folder of JSON records whose "files" lie under /home/user/project.
func TestProjects(t *testing.T) {
	t.Parallel()
	if *projectRecords == "" {
		t.Skip("give -projects")
	}
	names, _ := filepath.Glob(filepath.Join(*projectRecords, "*.json"))
	for _, name := range names {
		var record struct{ Files tree }
		data, err := os.ReadFile(name)
		err = errors.Join(err, json.Unmarshal(data, &record))
		if err != nil {
			t.Fatal(err)
		}
		files := tree{}
		for file, content := range record.Files {
			files[strings.NewReplacer("/home/user/project/", "", "/home/user/.config/opencode", ".opencode").Replace(file)] = content
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			if r := changeOf(t, files, files); len(r.Findings) > 0 {
				t.Errorf("against itself:%s", listFindings(r.Findings))
			}
			for _, rules := range []string{"  edit: deny\n  bash: deny\n", "  '*': deny\n  read: allow\n  grep: allow\n  glob: allow\n"} {
				reader := files.with(".opencode/agents/new-reader.md", "---\nmode: subagent\npermission:\n"+rules+"---\nRead.\n")
				r := changeOf(t, files, reader)
				if len(r.Findings) > 3 {
					t.Error("a new read-only agent gives more than three findings")
				}
				t.Log(listFindings(r.Findings))
			}
		})
	}
}

func TestWarningsOfAChange(t *testing.T) {
	t.Parallel()
	secret := settings(permit("deny read *.env")).with(".env", "K=1", "a.txt", "")
	linked := secret.with("config.txt", "-> .env")
	withCase := func(agent string) tree {
		const form = `{"cases": [{"agent": %q, "tool": "edit", "input": "a", "expect": "deny"}]}`
		return settings(agentEntries(agentEntry(agent, permit("deny edit *")))).with("rulespool.jsonc", fmt.Sprintf(form, agent))
	}
	for _, tt := range []struct {
		why           string
		before, after tree
		want          string // the code and the witness of the one finding, if any
	}{
		{"a new link leads to a denied file", secret, linked, `tool-gap read "config.txt" by build gets allow`},
		{"a second one does", linked, linked.with("docs/b.txt", "-> ../.env"), `tool-gap read "docs/b.txt" by build gets allow`},
		{"the link is old", linked, linked, ""},
		{"it leads to another file", secret, secret.with("b.txt", "-> a.txt"), ""},
		{"a case follows its agent to a new name", withCase("a"), withCase("b"), ""},
	} {
		var got []string
		for _, f := range changeOf(t, tt.before, tt.after).Findings {
			got = append(got, fmt.Sprint(f.Code, " ", f.Witness))
		}
		if strings.Join(got, "; ") != tt.want {
			t.Errorf("%s: got %q, want %q", tt.why, got, tt.want)
		}
	}
}

func TestMendingASlipPassesAsAChange(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		why, before, after string
		fails              bool
	}{
		{"a list in braces is written out", `"read": {"*.{pem,key}": "deny"}`, `"read": {"*.pem": "deny", "*.key": "deny"}`, false},
		{"half of the list is lost", `"read": {"*.{pem,key}": "deny"}`, `"read": {"*.pem": "deny"}`, true},
		{"a colon becomes a space", `"bash": {"git push:*": "deny"}`, `"bash": {"git push *": "deny"}`, false},
		{"the deny becomes an ask on the way", `"bash": {"git push:*": "deny"}`, `"bash": {"git push *": "ask"}`, true},
		{"a regular expression becomes a pattern", `"bash": {"^git push.*": "deny"}`, `"bash": {"git push*": "deny"}`, false},
		{"the colon was meant", `"bash": {"scp host:*": "deny"}`, `"bash": {"scp host *": "deny"}`, true},
	} {
		if r := changeOf(t, permission(tt.before), permission(tt.after)); r.Failed() != tt.fails {
			t.Errorf("%s: want it to fail: %v, got:%s", tt.why, tt.fails, listFindings(r.Findings))
		}
	}
}

func TestWitnessAtHomeHoldsOnAnyMachine(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ why, folder, want string }{
		{"a tilde is each machine's home", "~/", "~/notes.txt"},
		{"a home that is written out is one place", "/home/user/", "/home/user/notes.txt"},
	} {
		after := withRules("ask external_directory *", "allow external_directory "+tt.folder+"*")
		found := changeOf(t, withRules("ask external_directory *"), after).Findings
		if len(found) == 0 || subjectOf(found[0]) != tt.want {
			t.Fatalf("%s: want the witness %s, got:%s", tt.why, tt.want, listFindings(found))
		}
		elsewhere := after.host()
		elsewhere.Home = "/Users/other"
		wantWitness(t, elsewhere, *found[0].Witness)
	}
}
