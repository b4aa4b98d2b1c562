package opencode

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/tree"
)

// A pluginSwitch turns the built-in plugins that it matches on or off.
type pluginSwitch struct {
	pattern string
	on      bool
	origin  Origin
}

// pluginEntry returns the name and the options of an entry in the list called
// key. The name is nil if the entry has the wrong form.
func pluginEntry(key string, m tree.Member) (name, options *tree.Value) {
	name = m.Value
	if key == "plugins" && m.Kind == tree.Object {
		name, options = m.Get("package").Value, m.Get("options").Value
	} else if key == "plugin" && m.Kind == tree.Array && len(m.Members) == 2 {
		name, options = m.Members[0].Value, m.Members[1].Value
	}
	if !name.Is(tree.String) || options != nil && options.Kind != tree.Object {
		return nil, nil
	}
	return name, options
}

func (s *source) readPlugins(field tree.Member) {
	entries := s.members(field, tree.Array)
	s.switches = slices.Grow(s.switches, len(entries))
	for _, m := range entries {
		name, _ := pluginEntry(field.Key, m)
		if name == nil {
			s.drop("this plugin", flaw{m.At, "the entry has the wrong form", "write the plugin's name as text"})
			continue
		}
		s.checkGaps(name.Start, name.End)
		if w, ok := asSwitch(m, name.Text); ok {
			w.origin = s.at(m.At)
			s.switches = append(s.switches, w)
		} else {
			s.reportPlugin(s.at(m.At))
		}
	}
}

// asSwitch returns the switch that an entry with this name is, unless it names a package.
func asSwitch(m tree.Member, name string) (pluginSwitch, bool) {
	if id, off := strings.CutPrefix(name, "-"); off && m.Kind == tree.String {
		return pluginSwitch{pattern: id}, true
	}
	on := name == "*" || strings.HasSuffix(name, ".*") || strings.HasPrefix(name, "opencode.")
	return pluginSwitch{pattern: name, on: true}, on
}

// switchedOff returns where the built-in plugin id was switched off, or nil if it is on.
func (l *loader) switchedOff(id string) (at *Origin) {
	for _, s := range l.sources {
		for i := range s.switches {
			switch w := &s.switches[i]; {
			case w.pattern == "": // a bare "-" stops every plugin from loading
				return &w.origin
			case !w.covers(id):
			case w.on:
				at = nil
			default:
				at = &w.origin
			}
		}
	}
	return at
}

func (w pluginSwitch) covers(id string) bool {
	prefix, wild := strings.CutSuffix(w.pattern, "*")
	if !wild {
		return w.pattern == id
	}
	return prefix == "" || strings.HasSuffix(prefix, ".") && strings.HasPrefix(id, prefix)
}

func (l *loader) findPlugins(dir string) {
	for _, name := range l.pluginsIn(dir) {
		l.reportPlugin(Origin{File: l.show(name)})
	}
}

// pluginsIn returns the names of the scripts and folders that OpenCode loads from dir.
func (l *loader) pluginsIn(dir string) (names []string) {
	var entries []fs.DirEntry
	f, err := l.find(dir)
	if err == nil {
		entries, err = l.finder().List(f)
	}
	if !l.exists(dir, err) {
		return nil
	}
	for _, e := range entries {
		if ext := path.Ext(e.Name()); ext == ".js" || ext == ".ts" || !e.Type().IsRegular() {
			names = append(names, dir+"/"+e.Name())
		}
	}
	return names
}

func (l *loader) reportPlugin(at Origin) {
	l.hasPlugins = true
	l.reportAs("plugin", Unseen, at, "a plugin is code that can add rules and agents", "the rules may be incomplete",
		`compare them with "opencode debug agents"`)
}
