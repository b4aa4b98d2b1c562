package opencode

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/tree"
)

// This file finds the Code in plugins, MCP servers, formatters and providers.

// plainName matches the name of a package or a path, and no URL, which may hold a password.
var plainName = regexp.MustCompile(`^[\w@./~^-]{1,200}$`)

func (v *inventory) addPlugins() {
	l := v.project.loaded
	var off []string // a plugin's ID is known only by running it
	for _, s := range l.sources {
		for _, w := range s.switches {
			if w.on {
				off = slices.DeleteFunc(off, w.covers)
			} else if !strings.HasPrefix(w.pattern, "opencode.") && len(off) < 100 {
				off = append(off, w.pattern)
			}
		}
	}
	for _, f := range l.folders {
		r := v.reader(f)
		for _, name := range append(r.pluginsIn(path.Join(f.name, "plugin")), r.pluginsIn(path.Join(f.name, "plugins"))...) {
			c := Code{Kind: Plugin, Name: path.Base(name), Origin: Origin{File: r.show(name)}, Except: off}
			scripts, setting := r.ofModule(name), "" // a script is the same under another name
			if len(scripts) == 0 {
				setting = c.Name
			}
			v.add(c, setting, scripts)
		}
	}
	for _, s := range v.documents {
		v.addListedPlugins(s, s.settings.Get("plugin"), off)
		v.addListedPlugins(s, s.settings.Get("plugins"), off)
	}
}

func (v *inventory) addListedPlugins(s document, list tree.Member, off []string) {
	if !list.Is(tree.Array) {
		return
	}
	for _, m := range list.Members {
		name, options := pluginEntry(list.Key, m)
		if name == nil {
			continue
		}
		if _, ok := asSwitch(m, name.Text); ok {
			continue
		}
		c := Code{Kind: Plugin, Name: plainName.FindString(name.Text), Origin: s.at(m.At), Except: off}
		scripts, setting := v.reader(s.folder).ofPackage(s.folder.name, name.Text), s.spellMap(options)
		if len(scripts) == 0 || s.tokens.unseen(name) {
			setting += s.spell(name)
		}
		v.add(c, setting, scripts)
	}
}

func (v *inventory) addServers() {
	running := map[Origin]bool{}
	for _, server := range v.project.servers {
		running[server.Origin] = server.Absent == ""
	}
	for _, s := range v.documents {
		field := s.settings.Get("mcp")
		for _, m := range slices.Concat(field.Entries(), field.Get("servers").Entries()) {
			at := s.at(m.KeyAt)
			if !running[at] || !m.Get("type").Is(tree.String) {
				continue
			}
			running[at] = false // a file can load twice
			if m.Get("type").Text != "local" || !m.Get("command").Is(tree.Array) {
				url := s.spell(m.Get("url").Value)
				v.add(Code{Kind: RemoteServer, Name: m.Key, Origin: at, Server: url}, digest(m.Key, url), nil)
				continue
			}
			dir := v.here.directory
			if cwd := m.Get("cwd"); cwd.Value != nil {
				dir = v.here.join(dir, cwd.Text)
			}
			// The name counts, as rules know the server's tools by it.
			command := m.Get("command").Value
			words, cwd := s.spell(without(command, isSecretArgument)), s.spell(m.Get("cwd").Value)
			env := s.spellMap(without(m.Get("environment").Value, isSecretVariable))
			c := Code{Kind: LocalServer, Name: m.Key, Origin: at, Server: digest(words, cwd, env)}
			v.add(c, digest(m.Key, words, cwd, env), v.here.ofProgram(dir, wordsOf(command)))
		}
	}
}

// A key or a password says who a server acts for, and not what runs.
func isSecretVariable(_, m tree.Member) bool { return secret.IsName(m.Key) }

func isSecretArgument(previous, m tree.Member) bool {
	option := previous.AsText()
	return secret.IsAssignment(m.Text) || strings.HasPrefix(option, "--") && secret.IsAssignment(option+"="+m.Text)
}

// A formatter is what the sources say of one, field by field.
type formatter struct {
	origin               Origin
	words                []string
	command, environment string
	hasExtensions        bool // on which files it runs changes no code
	disabled             bool
}

func isFormatter(v *tree.Value) bool {
	texts := func(key string, kind tree.Kind) bool {
		m := v.Get(key)
		return m.Value == nil || m.Kind == kind && m.All(tree.IsText)
	}
	disabled := v.Get("disabled")
	return v.Is(tree.Object) && (disabled.Value == nil || disabled.Kind == tree.Bool) &&
		texts("command", tree.Array) && texts("extensions", tree.Array) && texts("environment", tree.Object)
}

// addFormatters adds what runs after an edit. Any setting but false switches the built-in ones on.
func (v *inventory) addFormatters() {
	var on Origin
	byName := map[string]formatter{}
	for _, s := range v.documents {
		field := s.settings.Get("formatter")
		if field.Is(tree.Bool) {
			clear(byName)
			on = Origin{}
		}
		entries := slices.DeleteFunc(slices.Clone(field.Entries()), func(m tree.Member) bool { return !isFormatter(m.Value) })
		if len(entries) > 0 || field.Is(tree.Bool) && field.Bool || field.Is(tree.Object) && len(field.Members) == 0 {
			on = s.at(field.KeyAt)
		}
		for _, m := range entries {
			f := byName[m.Key]
			f.origin = s.at(m.KeyAt)
			if extensions := m.Get("extensions").Value; extensions != nil {
				f.hasExtensions = len(extensions.Members) > 0
			}
			f.environment += s.spellMap(m.Get("environment").Value)
			if command := m.Get("command").Value; command != nil {
				f.command, f.words = s.spell(command), wordsOf(command)
			}
			if disabled := m.Get("disabled").Value; disabled != nil {
				f.disabled = disabled.Bool
			}
			byName[m.Key] = f
		}
	}
	builtIn := Code{Kind: BuiltInFormatters, Origin: on}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		switch f := byName[name]; {
		case f.disabled:
			builtIn.Except = append(builtIn.Except, name)
		case f.command != "" || f.environment != "":
			c := Code{Kind: Formatter, Name: name, Origin: f.origin}
			v.add(c, digest(f.command, strconv.FormatBool(f.hasExtensions), f.environment), v.here.ofProgram(v.here.directory, f.words))
		}
	}
	if on != (Origin{}) {
		v.add(builtIn, "", nil)
	}
}

// ownPackage matches the providers' packages that come with OpenCode, or from the makers of its SDK.
var ownPackage = regexp.MustCompile(`^(aisdk:)?(@ai-sdk(/[\w-]+)+|@opencode(-ai)?/ai(/[\w-]+)+|@openrouter/ai-sdk-provider)$`)

// addProviders adds the packages that OpenCode installs and imports to talk to a model.
func (v *inventory) addProviders() {
	for _, s := range v.documents {
		for _, p := range slices.Concat(s.settings.Get("provider").Entries(), s.settings.Get("providers").Entries()) {
			packages := []tree.Member{p.Get("npm"), p.Get("package")}
			for _, model := range p.Get("models").Entries() {
				packages = append(packages, model.Get("package"), model.Get("provider").Get("npm"))
			}
			seen := map[string]bool{}
			for _, m := range packages {
				setting := s.spell(m.Value)
				if !m.Is(tree.String) || seen[setting] || ownPackage.MatchString(m.Text) && !s.tokens.unseen(m.Value) {
					continue
				}
				seen[setting] = true
				scripts := v.here.ofPackage(v.here.directory, strings.TrimPrefix(m.Text, "aisdk:"))
				v.add(Code{Kind: ProviderPackage, Name: p.Key, Origin: s.at(m.KeyAt)}, setting, scripts)
			}
		}
	}
}
