package opencode

import (
	"path"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/tree"
)

// clientVariable holds settings that outrank those of cli.json.
const clientVariable = "OPENCODE_CLI_CONFIG_CONTENT"

// AutoAccept reports whether the user's terminal client answers every prompt with yes,
// so that an ask stops nothing there, and where that is set. Denies still hold.
//
// The setting is {"session": {"permissions": "autoaccept"}}, in the global folder's cli.json or in
// $OPENCODE_CLI_CONFIG_CONTENT. A checkout has it only from [Host].Global. The flag --auto does the same, and cannot be seen.
func (p *Project) AutoAccept() (Origin, bool) {
	return p.autoAccept, p.autoAccept != Origin{}
}

// readClientFile reads the cli.json in the folder called dir. OpenCode passes over one that it cannot read.
func (l *loader) readClientFile(dir string) {
	name := path.Join(dir, "cli.json")
	if content, err := l.ReadText(name); err == nil {
		l.readClient(l.Show(name), content)
	}
}

// readClient reads the settings of the terminal client. OpenCode drops them all if any has
// the wrong form. Only one is looked at here, which errs towards a warning.
func (l *loader) readClient(file, content string) {
	root, _ := tree.JSONC(content, jsonc.Locate(content)) // broken text sets nothing
	switch m := root.Get("session").Get("permissions"); m.AsText() {
	case "autoaccept":
		l.autoAccept = Origin{File: file, Line: m.KeyAt.Line, Column: m.KeyAt.Column}
	case "prompt":
		l.autoAccept = Origin{}
	}
}
