package opencode

import (
	"path"
	"strings"
)

// Shell returns the name or path of the shell that runs the project's commands:
// the "shell" setting, or else $SHELL, or else the system's usual one. OpenCode
// passes over fish, nu and a file that does not exist.
func (p *Project) Shell() (string, error) { return p.shell() }

func (p *Project) findShell() (string, error) {
	l := p.loaded.folderAt(p.loaded.directory).open()
	wanted := l.setting("SHELL")
	setting, _ := p.loaded.lastSetting("shell", someText.fits)
	switch {
	case setting.Value != nil && setting.Text != "" && p.loaded.switchedOff("opencode.config.shell") == nil:
		wanted = setting.Text
	case l.Shell != "":
		return l.Shell, nil
	}
	if name := strings.ToLower(path.Base(wanted)); wanted != "" && name != "fish" && name != "nu" && l.isProgram(wanted) {
		return wanted, nil
	}
	return "bash", nil
}

// isProgram reports whether a path, or a name on PATH, leads to a file.
func (l *loader) isProgram(name string) bool {
	if l.Checkout {
		return true
	}
	isFile := func(p string) bool {
		f, err := l.find(l.join(l.directory, p))
		return err == nil && !f.mode.IsDir()
	}
	if strings.Contains(name, "/") {
		return isFile(name)
	}
	for dir := range strings.SplitSeq(l.setting("PATH"), ":") {
		if isFile(dir + "/" + name) {
			return true
		}
	}
	return false
}
