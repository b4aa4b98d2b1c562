package opencode_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A generator writes configuration: mostly valid, often odd and sometimes broken.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 5))} }

// generatedEnv holds the variables that generated files refer to.
var generatedEnv = map[string]string{"WORD": "deny", "QUOTE": `a"b\c`, "MEMBER": `"glob": "ask"`}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// A node is a scalar as it is written, a list or a map.
type node struct {
	text   string
	quoted bool // text is a string, to be quoted as the language needs
	kind   byte // '[' or '{'
	keys   []string
	items  []node
}

func str(s string) node { return node{text: s, quoted: true} }

func (n *node) set(key string, v node) { n.keys, n.items = append(n.keys, key), append(n.items, v) }

// or returns usual, or now and then a value of any kind.
func (g generator) or(usual node) node {
	if g.IntN(30) > 0 {
		return usual
	}
	odd := []node{{kind: '['}, {kind: '{'}, {kind: '[', items: []node{str("deny")}}, str(""), str("Deny"), str("2020-01-02"), str(".nan"),
		{text: g.pick("null", "true", "0", "-1", "1.5", "1e3", "1e999", "9007199254740991", "9007199254740992")}}
	return odd[g.IntN(len(odd))]
}

func (g generator) object(most int, key func() string, value func() node) node {
	n := node{kind: '{'}
	for range g.IntN(most + 1) {
		n.set(key(), value())
	}
	return g.or(n)
}

func (g generator) list(most int, item func() node) node {
	n := node{kind: '['}
	for range g.IntN(most + 1) {
		n.items = append(n.items, item())
	}
	return g.or(n)
}

func (g generator) action() string {
	return g.pick("bash", "shell", "read", "edit", "write", "patch", "apply_patch", "task", "*", "external_directory", "question", "webfetch", "mcp_*", "7", "Grep", "constructor")
}

func (g generator) pattern() string {
	if g.IntN(3) > 0 {
		return g.pick("*", "git *", "git push *", "*.env", "rm -rf /*", "src/**", "ls ?", "https://x.test/*", "a: b", "a #b", "it's", `say "x"`, `C:\dir\*`, "é😀", "a,b", "[ab]", "{a}", "- x", "a\tb")
	}
	return g.pick("~", "~/", "~/a/../b/", "~//x/.", "~/../../../../../../..", "$HOME", `$HOME\x`, "$HOME/*", "~x", "", "2", "10", "010", "08", "0x1F", "0b11", "0o7", "1_000", "1:30", "1.50", "-0", "+1", "1e21", "1e-7", ".5", "._", "-.inf",
		"4294967294", "4294967295", "true", "Null", "~", "<<", "=", "yes", "{env:WORD}", "{env:QUOTE}", "{env:UNSET}*", "{env:}", "{file:note.txt}", "{file:none}", "{file:.}", "toString")
}

func (g generator) effect() node  { return g.or(str(g.pick("allow", "ask", "deny"))) }
func (g generator) boolean() node { return g.or(node{text: g.pick("true", "false")}) }

func (g generator) rule(action, resource string) node {
	return g.or(node{kind: '{', keys: []string{"action", "resource", "effect"}, items: []node{g.or(str(action)), g.or(str(resource)), g.effect()}})
}

func (g generator) field(key string) node {
	switch key {
	case "permission":
		if g.IntN(8) == 0 {
			return g.effect()
		}
		return g.object(4, g.action, func() node {
			if g.IntN(2) == 0 {
				return g.effect()
			}
			return g.object(4, g.pattern, g.effect)
		})
	case "permissions":
		return g.list(3, func() node { return g.rule(g.action(), g.pattern()) })
	case "policies":
		return g.list(3, func() node {
			return g.rule(g.pick("tool.use", "tool.use", "mcp.use", "shell"), g.pick("shell:git *", "shell:git push *", "read:*", "*:a"))
		})
	case "experimental":
		return g.object(1, func() string { return "policies" }, func() node { return g.field("policies") })
	case "tools":
		return g.object(3, g.action, g.boolean)
	case "hidden", "disable", "disabled":
		return g.boolean()
	case "steps", "maxSteps", "temperature", "top_p":
		return g.or(node{text: g.pick("1", "20", "3.0")})
	case "mode":
		return g.or(str(g.pick("primary", "subagent", "all")))
	case "color":
		return g.or(str(g.pick("#00ff00", "#00ff00", "info", "accent", "red")))
	case "model", "small_model":
		if g.IntN(5) == 0 {
			return node{kind: '{', keys: []string{"providerID", "model", "variant"}, items: []node{g.or(str("a")), g.or(str("b/c")), g.or(str("v"))}}
		}
		return g.or(str(g.pick("a/b", "a/b", "a/b/c:d", "a/b#v", "b")))
	case "request", "options":
		return g.object(2, func() string { return g.pick("headers", "body") }, func() node { return g.object(2, g.action, g.effect) })
	case "default_agent":
		return g.or(str(g.agentID()))
	}
	return g.or(str(g.pick("Reviews code", "Use when: asked", "two\nlines", "v")))
}

func (g generator) agentID() string {
	return g.pick("build", "plan", "explore", "general", "title", "a", "b", "team/c", "3", "12", "Plan")
}

// agent returns an entry whose rules are under the key rules.
func (g generator) agent(rules string) node {
	keys := strings.Fields("description description description mode mode tools model hidden steps maxSteps temperature top_p color variant prompt system options request name disable disabled permission permissions")
	n := node{kind: '{'}
	for _, i := range g.Perm(len(keys))[:g.IntN(4)] {
		n.set(keys[i], g.field(keys[i]))
	}
	n.set(rules, g.field(rules))
	return n
}

func (g generator) config() node {
	n := node{kind: '{'}
	for range 1 + g.IntN(5) {
		switch key := g.pick("tools", "permission", "permissions", "policies", "experimental", "agent", "mode", "agents", "agents", "default_agent", "small_model"); key {
		case "agent", "mode":
			n.set(key, g.object(3, g.agentID, func() node { return g.or(g.agent("permission")) }))
		case "agents":
			n.set(key, g.object(3, g.agentID, func() node { return g.or(g.agent("permissions")) }))
		default:
			n.set(key, g.field(key))
		}
	}
	return n
}

// flow writes n with brackets.
func flow(n node, scalar func(string) string, gap func() string) string {
	if n.quoted {
		return scalar(n.text)
	}
	if n.kind == 0 {
		return n.text
	}
	parts := make([]string, len(n.items))
	for i, item := range n.items {
		if parts[i] = flow(item, scalar, gap); n.kind == '{' {
			parts[i] = scalar(n.keys[i]) + ": " + parts[i]
		}
		parts[i] = gap() + parts[i]
	}
	return string(n.kind) + strings.Join(parts, ",") + string(n.kind+2)
}

func doubleQuoted(s string) string { return fmt.Sprintf("%q", s) }

func (g generator) json() string {
	text := flow(g.config(), doubleQuoted, func() string {
		return g.pick("", "", " ", " ", "\n", "\n  ", "\r\n\t", "/* \" */", "// it's {env:WORD}\n", "\n// {file:note.txt}\r")
	})
	return g.damage(text, ",", ",", "//", "/*", "/**/", "\uFEFF", "\u00a0", "\u2028", "\v", "\f", "\r", "\n", "\t", `\`, `\u00e9`, `"`, "'", "}", "]", "0", "-", ".", "e", "\x00", "\x7f", "\xe2\x82", "{env:MEMBER},", "{env:UNSET}", `"__proto__": 1,`)
}

func (g generator) yamlScalar(s string) string {
	switch n := g.IntN(20); {
	case n < 10 && !strings.ContainsAny(s, "*#\n") || n == 0:
		return s
	case n < 13 && !strings.Contains(s, "\n"):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return doubleQuoted(s)
}

// block writes n as it follows a key or a dash.
func (g generator) block(n node, indent string) string {
	if len(n.items) == 0 || indent != "" && g.IntN(8) == 0 {
		if n.quoted && g.IntN(25) == 0 {
			return " " + g.pick("|", "|-", ">-", ">+") + "\n" + indent + n.text + "\n"
		}
		return " " + flow(n, g.yamlScalar, func() string { return g.pick("", " ", " ", "\n"+indent) }) + g.pick("\n", "\n", "\n", " \n", " # note\n", "\n\n")
	}
	text, step := "\n", g.pick("  ", "  ", " ", "    ")
	if indent != "" && g.IntN(12) == 0 {
		text = " &x\n"
	}
	for i, item := range n.items {
		switch {
		case n.kind == '[':
			text += indent + "- " + strings.TrimLeft(g.block(item, indent+"  "), "\n ")
		case len(indent) > 3 && g.IntN(30) == 0:
			text += indent + g.pick("<<: {ls: ask, 5: deny}\n", "<<: [{a: ask}, {a: deny}]\n", "<<: *x\n", "copy: *x\n")
		default:
			text += indent + g.yamlScalar(n.keys[i]) + ":" + g.block(item, indent+step)
		}
	}
	return text
}

func (g generator) markdown() string {
	agent := g.agent(g.pick("permission", "permission", "permissions"))
	text := g.pick("---", "---", "---", "---", "--- ", "---yaml") + g.block(agent, "") + "---\nDo the task.\n"
	if g.IntN(20) == 0 {
		text = "---json\n" + flow(agent, doubleQuoted, func() string { return "" }) + "\n---\n"
	}
	text = g.damage(text, " ", " ", "  ", "\t", "\t", "\n", "\n", "\n\t", "\r", ":", ": ", "#", " #", "- ", "? ", "?", ",", "'", `"`, `\`, `\'`, `\/`, `\ud83d\ude00`, "*", "&", "&a ", "!", "! ", "|", ">", "%", "@", "`", "[", "]", "{", "}",
		"\n...\n", "\uFEFF", "\u00a0", "\u0085", "\u2028", "\x1b", "\x7f", "\x00", "\xff")
	if g.IntN(8) == 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

// damage often inserts one of bits into text, or deletes a byte.
func (g generator) damage(text string, bits ...string) string {
	for g.IntN(3) == 0 {
		at := g.IntN(len(text))
		if edge := strings.IndexAny(text[at:], "\n:,{"); edge >= 0 && g.IntN(2) == 0 {
			at = min(at+edge+g.IntN(2), len(text)-1)
		}
		if g.IntN(5) == 0 {
			text = text[:at] + text[at+1:] + " "
		} else {
			text = text[:at] + g.pick(bits...) + text[at:]
		}
	}
	return text
}

// project returns the files of a project that works in the folder "sub".
func (g generator) project(markdownFiles int) files {
	f := files{"note.txt": " a \"b\"\n\n", "sub/.keep": ""}
	for _, dir := range []string{"", "sub/", ".opencode/", "sub/.opencode/"} {
		f[dir+g.pick("opencode.json", "opencode.jsonc")] = g.json()
		f[dir+g.pick("opencode.json", "opencode.jsonc")] = g.json()
	}
	if g.IntN(10) == 0 {
		f["opencode.json"] = fmt.Sprintf(`{"plugins": [%q, %q]}`, g.pick("-opencode.plan", "-opencode.agent", "-opencode.browser", "-opencode.config.*"), g.pick("opencode.plan", "-opencode.browser", "opencode.*"))
	}
	for i := range markdownFiles {
		id := fmt.Sprint("m", i)
		if i < 3 {
			id = g.agentID()
		}
		f[g.pick("", "sub/")+".opencode/"+g.pick("agent/", "agents/", "agents/", "mode/", "modes/")+id+".md"] = g.markdown()
	}
	return f
}
