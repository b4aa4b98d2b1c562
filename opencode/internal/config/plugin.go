package config

import (
	"strings"

	"github.com/rulespool/rulespool/internal/tree"
)

// A Switch turns the built-in plugins that it matches on or off.
type Switch struct {
	Pattern string
	On      bool
	At      tree.Place
}

// PluginEntry returns the name and the options of an entry in the list called
// key. The name is nil if the entry has the wrong form.
func PluginEntry(key string, m tree.Member) (name, options *tree.Value) {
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

// AsSwitch returns the switch that an entry with this name is, unless it names a package.
func AsSwitch(m tree.Member, name string) (Switch, bool) {
	if id, off := strings.CutPrefix(name, "-"); off && m.Kind == tree.String {
		return Switch{Pattern: id}, true
	}
	on := name == "*" || strings.HasSuffix(name, ".*") || strings.HasPrefix(name, "opencode.")
	return Switch{Pattern: name, On: true}, on
}

// SwitchedOff returns where the built-in plugin id was switched off, or nil if it is on.
func (s *Set) SwitchedOff(id string) (at *tree.Place) {
	for _, f := range s.Files {
		for i := range f.Switches {
			switch w := &f.Switches[i]; {
			case w.Pattern == "": // a bare "-" stops every plugin from loading
				return &w.At
			case !w.Covers(id):
			case w.On:
				at = nil
			default:
				at = &w.At
			}
		}
	}
	return at
}

// Covers reports whether the switch is for the plugin called id.
func (w Switch) Covers(id string) bool {
	prefix, wild := strings.CutSuffix(w.Pattern, "*")
	if !wild {
		return w.Pattern == id
	}
	return prefix == "" || strings.HasSuffix(prefix, ".") && strings.HasPrefix(id, prefix)
}
