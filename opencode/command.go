package opencode

// A Command is a prompt that the user starts by its name, as in "/review".
type Command struct {
	Agent  string // that it runs in; "" for the session's own
	Origin Origin
}

// Commands returns the commands by name. Where a name is in both, markdown is taken to hide JSON.
// It reads their files, within the limits of [Load], and its errors are those of Load.
func (p *Project) Commands() (map[string]Command, error) {
	if p.cache == nil {
		return nil, errZeroProject
	}
	commands := map[string]Command{}
	if p.files.SwitchedOff("opencode.config.command") != nil {
		return commands, nil
	}
	for _, s := range p.sources {
		for _, m := range s.Commands() {
			commands[m.Key] = Command{m.Get("agent").AsText(), s.at(m.KeyAt)}
		}
	}
	for _, f := range p.files.Folders {
		r := f.Reader()
		for c := range r.CommandFiles(f.Name) {
			if front := r.Frontmatter(c.File, c.Content); front.Err == nil {
				commands[c.Command] = Command{front.Value.Get("agent").AsText(), Origin{File: c.File}}
			}
		}
		if r.Err != nil {
			return nil, loadError(r.Err)
		}
	}
	return commands, nil
}
