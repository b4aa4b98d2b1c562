package opencode

import (
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/tree"
)

// A Command is a prompt that the user starts by its name, as in "/review".
type Command struct {
	Agent  string // that it runs in; "" for the session's own
	Origin Origin
}

// Commands returns the commands by name. Where a name is in both, markdown is taken to hide JSON.
// It reads their files, within the limits of [Load], and its errors are those of Load.
func (p *Project) Commands() (map[string]Command, error) {
	commands := map[string]Command{}
	if p.loaded.switchedOff("opencode.config.command") != nil {
		return commands, nil
	}
	for _, s := range p.loaded.sources {
		for _, m := range slices.Concat(s.settings.Get("command").Entries(), s.settings.Get("commands").Entries()) {
			if m.Get("template").Is(tree.String) {
				commands[m.Key] = Command{m.Get("agent").AsText(), s.at(m.KeyAt)}
			}
		}
	}
	for _, f := range p.loaded.folders {
		l := f.open()
		for _, top := range []string{path.Join(f.name, "command"), path.Join(f.name, "commands")} {
			for name, content := range l.commandFiles(top) {
				at, front := Origin{File: l.show(name)}, tree.ReadFrontmatter(content)
				l.countFrontmatter(at, front)
				if front.Err == nil {
					commands[strings.TrimSuffix(name[len(top)+1:], ".md")] = Command{front.Value.Get("agent").AsText(), at}
				}
			}
		}
		if l.err != nil {
			return nil, l.err
		}
	}
	return commands, nil
}
