package opencode

import (
	"io/fs"
	"path"
	"strings"

	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// A pluginSwitch turns the built-in plugins that it matches on or off.
type pluginSwitch struct {
	pattern string
	on      bool
	origin  Origin
}

func (s *source) readPlugins(field tree.Member) {
	for _, m := range s.members(field, tree.Array) {
		name, options := m.Value, tree.Member{}
		if field.Key == "plugins" && m.Kind == tree.Object {
			name, options = m.Get("package").Value, m.Get("options")
		} else if field.Key == "plugin" && m.Kind == tree.Array && len(m.Members) == 2 {
			name, options = m.Members[0].Value, m.Members[1]
		}
		if !name.Is(tree.String) || options.Value != nil && options.Kind != tree.Object {
			s.drop("this plugin", flaw{m.At, "the entry has the wrong form", "write the plugin's name as text"})
			continue
		}
		s.checkGaps(name.Start, name.End)
		switch id, off := strings.CutPrefix(name.Text, "-"); {
		case off && m.Kind == tree.String:
			s.switches = append(s.switches, pluginSwitch{id, false, s.at(m.At)})
		case name.Text == "*" || strings.HasSuffix(name.Text, ".*") || strings.HasPrefix(name.Text, "opencode."):
			s.switches = append(s.switches, pluginSwitch{name.Text, true, s.at(m.At)})
		default:
			s.reportPlugin(s.at(m.At))
		}
	}
}

// switchedOff returns where the built-in plugin id was switched off, or nil if it is on.
func (l *loader) switchedOff(id string) (at *Origin) {
	for _, s := range l.sources {
		for _, w := range s.switches {
			switch {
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
	var entries []fs.DirEntry
	f, err := l.find(dir)
	if err == nil {
		entries, err = l.list(f)
	}
	if !l.exists(dir, err) {
		return
	}
	for _, e := range entries {
		if ext := path.Ext(e.Name()); ext == ".js" || ext == ".ts" || !e.Type().IsRegular() {
			l.reportPlugin(Origin{File: l.show(dir + "/" + e.Name())})
		}
	}
}

func (l *loader) reportPlugin(at Origin) {
	l.hasPlugins = true
	l.report(Unseen, at, "a plugin is code that can add rules and agents", "the rules may be incomplete", `compare them with "opencode debug agents"`)
}
