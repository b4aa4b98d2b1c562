package opencode

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// Shell returns the name or path of the shell that runs the project's commands.
//
// That is the "shell" setting, or if there is none [Host].Shell or else $SHELL.
// OpenCode passes over fish, nu and a program that it does not find, and then uses
// the system's fallback: on Linux bash from PATH, or else /bin/sh; on a Mac /bin/zsh;
// on Windows the first of pwsh, powershell, Git's bash and %ComSpec%.
//
// The programs of a checkout's machine are unknown, as are those of a POSIX disk that
// is judged for Windows. There any name counts as found, $SHELL is not read, and the
// fallback is bash, or on Windows pwsh. A host with no FS has no fallback.
func (p *Project) Shell() (string, error) {
	setting, _ := p.files.Shell()
	switch {
	case p.cache == nil:
		return "", errZeroProject
	case p.host.FS == nil && setting.AsText() == "" && p.host.Shell == "":
		return "", errors.New("opencode: a server does not say which shell it uses: name it in Host.Shell")
	}
	return p.cache.shell(), nil
}

func (p *Project) findShell() string {
	setting, _ := p.files.Shell()
	machine := programs{p.files.Here.Disk.Finder(), p.host, p.directory()}
	wanted := ""
	switch {
	case setting.AsText() != "":
		wanted = machine.shell(setting.Text)
	case p.host.Shell != "":
		wanted = p.host.Shell
	case machine.known():
		wanted = machine.shell(machine.host.setting("SHELL"))
	}
	name := machine.host.syntax().Program(wanted)
	if wanted == "" || name == "fish" || name == "nu" {
		wanted = machine.fallback()
	}
	return wanted
}

// programs finds programs on a host as OpenCode does. Its methods return "" for one that is not found.
type programs struct {
	*hostfs.Finder
	host      Host
	directory string // the name of host.Directory
}

// known reports whether the host's disk is that of the machine which runs the commands.
func (m programs) known() bool { return m.FS != nil && !m.host.Checkout && m.Syntax == m.host.syntax() }

// shell returns the shell that a setting or $SHELL names.
func (m programs) shell(name string) string {
	if !m.known() || name == "" {
		return name
	}
	syntax := m.host.syntax()
	name = syntax.WithDrive(name)
	isBare := !strings.ContainsAny(name, `/\`)
	if m.Syntax == hostfs.Windows && syntax.Program(name) == "bash" && (isBare || name[0] == '/') {
		name = cmp.Or(m.gitBash(), name)
	}
	if !syntax.IsAbs(name) {
		return m.onPath(name)
	}
	if m.stat(name) == nil { // it need not be executable
		return ""
	}
	return syntax.Native(name)
}

func (m programs) fallback() string {
	_, hasPath := m.host.env("PATH") // without it, the host hardly describes a machine
	switch {
	case m.host.Platform == rulespool.Windows && !m.known():
		return "pwsh"
	case m.host.Platform == rulespool.Windows:
		found := cmp.Or(m.onPath("pwsh"), m.onPath("powershell"), m.gitBash(), m.host.setting("ComSpec"))
		if hasPath {
			return cmp.Or(found, "cmd.exe")
		}
		return cmp.Or(found, "pwsh")
	case m.host.SystemDirectory == macSystemDirectory:
		return "/bin/zsh"
	case m.known() && hasPath && m.onPath("bash") == "" && m.stat("/bin/sh") != nil:
		return "/bin/sh"
	}
	return "bash"
}

// gitBash returns the bash that comes with Git for Windows.
func (m programs) gitBash() string {
	if named := m.host.setting("OPENCODE_GIT_BASH_PATH"); named != "" {
		return named
	}
	git := m.onPath("git")
	if git == "" {
		return ""
	}
	bash := hostfs.Windows.Native(hostfs.Windows.Join(git, "../../bin/bash.exe"))
	if m.stat(bash) == nil {
		return ""
	}
	return bash
}

// onPath returns the executable file that a name on PATH, or a relative path, leads to.
func (m programs) onPath(name string) string {
	syntax := m.host.syntax()
	folders, extensions := strings.Split(m.host.setting("PATH"), ":"), []string{""}
	if m.Syntax == hostfs.Windows {
		folders, extensions = strings.Split(".;"+m.host.setting("PATH"), ";"), m.extensions(name)
	}
	cache := cmp.Or(m.host.setting("XDG_CACHE_HOME"), m.host.userHome()+"/.cache")
	folders = append(folders, cache+"/opencode/bin")
	if strings.Contains(syntax.Native(name), syntax.Native("/")) {
		folders = []string{"."}
	}
	for _, dir := range folders {
		for _, extension := range extensions {
			p := m.Show(m.Join(m.Join(m.directory, strings.Trim(dir, `"`)), name+extension))
			if info := m.stat(p); info != nil && (m.Syntax == hostfs.Windows || isExecutable(info)) {
				return p
			}
		}
	}
	return ""
}

// extensions returns what Windows adds to a name in looking for a program.
func (m programs) extensions(name string) []string {
	extensions := strings.Split(strings.ToLower(cmp.Or(m.host.setting("PATHEXT"), ".EXE;.CMD;.BAT;.COM")), ";")
	for _, extension := range extensions {
		if strings.HasSuffix(strings.ToLower(name), extension) {
			return append([]string{""}, extensions...)
		}
	}
	return extensions
}

// isExecutable reports whether anyone may run a file. A made-up disk may give no permissions at all.
func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 || info.Mode().Perm() == 0 }

// stat describes the file at the path p, or returns nil if there is none that can be seen.
func (m programs) stat(p string) fs.FileInfo {
	f, err := m.Find(m.Join(m.directory, p))
	if err != nil || f.Mode.IsDir() {
		return nil
	}
	info, err := fs.Stat(m.FS, f.Name)
	if err != nil {
		return nil
	}
	return info
}
