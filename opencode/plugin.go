package opencode

import (
	"slices"

	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

func (s sourceReader) readPlugins(field tree.Member) {
	entries := s.members(field, tree.Array)
	s.Switches = slices.Grow(s.Switches, len(entries))
	for _, m := range entries {
		name, _ := config.PluginEntry(field.Key, m)
		if name == nil {
			s.drop("this plugin", flaw{m.At, "the entry has the wrong form", "write the plugin's name as text"})
			continue
		}
		s.checkGaps(name.Start, name.End)
		if w, ok := config.AsSwitch(m, name.Text); ok {
			w.At = s.At(m.At)
			s.Switches = append(s.Switches, w)
		} else {
			s.reportPlugin(s.at(m.At))
		}
	}
}

func (l *loader) findPlugins(dir string) {
	for _, name := range l.PluginsIn(dir) {
		l.reportPlugin(Origin{File: l.Show(name)})
	}
}

func (l *loader) reportPlugin(at Origin) {
	l.hasPlugins = true
	l.reportAs("plugin", Unseen, at, "a plugin is code that can add rules and agents", "the rules may be incomplete",
		`compare them with "opencode debug agents"`)
}
