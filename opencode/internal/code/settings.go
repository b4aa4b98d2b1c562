package code

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// This file finds the items in plugins, MCP servers, formatters and providers.

// plainName matches the name of a package or a path, and no URL, which may hold a password.
var plainName = regexp.MustCompile(`^[\w@./~^-]{1,200}$`)

func (v *inventory) addPlugins() {
	var off []string // a plugin's ID is known only by running it
	for _, s := range v.Files {
		for _, w := range s.Switches {
			if w.On {
				off = slices.DeleteFunc(off, w.Covers)
			} else if !strings.HasPrefix(w.Pattern, "opencode.") && len(off) < 100 {
				off = append(off, w.Pattern)
			}
		}
	}
	for _, f := range v.Folders {
		r := v.reader(f)
		for _, name := range append(r.PluginsIn(path.Join(f.Name, "plugin")), r.PluginsIn(path.Join(f.Name, "plugins"))...) {
			c := Item{Kind: Plugin, Name: path.Base(name), At: tree.Place{File: r.Show(name)}, Except: off}
			scripts, setting := r.ofModule(name), "" // a script is the same under another name
			if len(scripts) == 0 {
				setting = c.Name
			}
			v.add(c, setting, scripts)
		}
	}
	for _, s := range v.documents {
		v.addListedPlugins(s, s.Settings.Get("plugin"), off)
		v.addListedPlugins(s, s.Settings.Get("plugins"), off)
	}
}

func (v *inventory) addListedPlugins(s document, list tree.Member, off []string) {
	if !list.Is(tree.Array) {
		return
	}
	for _, m := range list.Members {
		name, options := config.PluginEntry(list.Key, m)
		if name == nil {
			continue
		}
		if _, ok := config.AsSwitch(m, name.Text); ok {
			continue
		}
		c := Item{Kind: Plugin, Name: plainName.FindString(name.Text), At: s.At(m.At), Except: off}
		scripts, setting := v.reader(s.Folder).ofPackage(s.Folder.Name, name.Text), s.spellMap(options)
		if len(scripts) == 0 || s.Tokens.Unseen(name) {
			setting += s.spell(name)
		}
		v.add(c, setting, scripts)
	}
}

func (v *inventory) addServers() {
	running := map[tree.Place]bool{}
	for _, at := range v.Servers {
		running[at] = true
	}
	for _, s := range v.documents {
		field := s.Settings.Get("mcp")
		for _, m := range slices.Concat(field.Entries(), field.Get("servers").Entries()) {
			at := s.At(m.KeyAt)
			if !running[at] || !m.Get("type").Is(tree.String) {
				continue
			}
			running[at] = false // a file can load twice
			if m.Get("type").Text != "local" || !m.Get("command").Is(tree.Array) {
				url := s.spell(m.Get("url").Value)
				v.add(Item{Kind: RemoteServer, Name: m.Key, At: at, Server: url}, digest(m.Key, url), nil)
				continue
			}
			dir := v.here.directory
			if cwd := m.Get("cwd"); cwd.Value != nil {
				dir = v.here.Join(dir, cwd.Text)
			}
			// The name counts, as rules know the server's tools by it.
			command := m.Get("command").Value
			words, cwd := s.spell(without(command, isSecretArgument)), s.spell(m.Get("cwd").Value)
			env := s.spellMap(without(m.Get("environment").Value, isSecretVariable))
			c := Item{Kind: LocalServer, Name: m.Key, At: at, Server: digest(words, cwd, env)}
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
	origin               tree.Place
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
	var on tree.Place
	byName := map[string]formatter{}
	for _, s := range v.documents {
		field := s.Settings.Get("formatter")
		if field.Is(tree.Bool) {
			clear(byName)
			on = tree.Place{}
		}
		entries := slices.DeleteFunc(slices.Clone(field.Entries()), func(m tree.Member) bool { return !isFormatter(m.Value) })
		if len(entries) > 0 || field.Is(tree.Bool) && field.Bool || field.Is(tree.Object) && len(field.Members) == 0 {
			on = s.At(field.KeyAt)
		}
		for _, m := range entries {
			f := byName[m.Key]
			f.origin = s.At(m.KeyAt)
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
	builtIn := Item{Kind: BuiltInFormatters, At: on}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		switch f := byName[name]; {
		case f.disabled:
			builtIn.Except = append(builtIn.Except, name)
		case f.command != "" || f.environment != "":
			c := Item{Kind: Formatter, Name: name, At: f.origin}
			v.add(c, digest(f.command, strconv.FormatBool(f.hasExtensions), f.environment), v.here.ofProgram(v.here.directory, f.words))
		}
	}
	if on != (tree.Place{}) {
		v.add(builtIn, "", nil)
	}
}

// ownPackage matches the providers' packages that come with OpenCode, or from the makers of its SDK.
var ownPackage = regexp.MustCompile(`^(aisdk:)?(@ai-sdk(/[\w-]+)+|@opencode(-ai)?/ai(/[\w-]+)+|@openrouter/ai-sdk-provider)$`)

// addProviders adds the packages that OpenCode installs and imports to talk to a model.
func (v *inventory) addProviders() {
	for _, s := range v.documents {
		for _, p := range slices.Concat(s.Settings.Get("provider").Entries(), s.Settings.Get("providers").Entries()) {
			packages := []tree.Member{p.Get("npm"), p.Get("package")}
			for _, model := range p.Get("models").Entries() {
				packages = append(packages, model.Get("package"), model.Get("provider").Get("npm"))
			}
			seen := map[string]bool{}
			for _, m := range packages {
				setting := s.spell(m.Value)
				if !m.Is(tree.String) || seen[setting] || ownPackage.MatchString(m.Text) && !s.Tokens.Unseen(m.Value) {
					continue
				}
				seen[setting] = true
				scripts := v.here.ofPackage(v.here.directory, strings.TrimPrefix(m.Text, "aisdk:"))
				v.add(Item{Kind: ProviderPackage, Name: p.Key, At: s.At(m.KeyAt)}, setting, scripts)
			}
		}
	}
}
