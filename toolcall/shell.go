package toolcall

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/powershell"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

type shellInput struct {
	Command    string  `json:"command"`
	Workdir    *string `json:"workdir,omitempty"`
	Timeout    *count  `json:"timeout,omitempty"`
	Background *flag   `json:"background,omitempty"`
}

func (in shellInput) requests(w Workspace) ([]Request, error) {
	workdir, err := w.workdir(in)
	if err != nil {
		return nil, err
	}
	commands, err := w.split(make([]shell.Command, 0, 8), in.Command, workdir)
	if err != nil {
		return nil, err
	}
	dirs := []target{workdir}
	n := len(commands)
	room := make([]string, 2*n) // one allocation, half for each list
	resources, save := room[:0:n], room[n:n]
	for _, c := range commands {
		asks := !c.OnlyMoves
		for _, d := range c.Directories {
			dir, known, err := w.destination(workdir, d)
			if err != nil {
				return nil, err
			}
			dirs, asks = append(dirs, dir), asks || !known
		}
		if asks {
			resources, save = append(resources, c.Text), append(save, c.Save)
		}
	}
	requests, err := w.external(dirs...)
	if len(resources) > 0 {
		requests = append(requests, newRequest("shell", resources, save...))
	}
	return requests, err
}

func (w Workspace) workdir(in shellInput) (target, error) {
	if in.Workdir == nil && w.Directory != "" {
		return target{path: w.Directory, resource: "."}, nil
	}
	return w.locate(w.Directory, orEmpty(in.Workdir))
}

// split appends to dst the commands of src. The name of the shell's file picks the scanner.
func (w Workspace) split(dst []shell.Command, src string, workdir target) ([]shell.Command, error) {
	program := cmp.Or(w.Shell, "bash")
	if w.Shell == "" && w.windows() {
		program = "pwsh"
	}
	switch w.syntax().Program(program) {
	case "bash":
		return shell.Split(dst, src, shell.Bash, !w.decisionOnly)
	case "zsh":
		return shell.Split(dst, src, shell.Zsh, !w.decisionOnly)
	case "pwsh", "powershell":
		return powershell.Split(dst, src, w.variables(workdir))
	}
	return shell.Split(dst, src, shell.POSIX, !w.decisionOnly)
}

// variables returns the values that OpenCode gives to the variables of PowerShell.
func (w Workspace) variables(workdir target) powershell.Lookup {
	return func(name string) (string, error) {
		key, inEnv := strings.CutPrefix(name, "env:")
		switch {
		case inEnv && w.Env != nil:
			value, _ := w.env(key)
			return value, nil
		case name == "HOME" && w.userHome() != "":
			return w.userHome(), nil
		case name == "PWD" && w.Directory != "":
			return workdir.path, nil
		case name == "PSHOME" && w.syntax().IsAbs(w.Shell):
			return w.syntax().Dir(w.syntax().Resolve("", w.Shell)), nil
		}
		return "", cause.Workspace("the value of $%.80s is needed", text.Line(name))
	}
}

var (
	stackEntry = regexp.MustCompile(`^~(?:[-+]|[-+]?\d+)$`)
	userHome   = regexp.MustCompile(`^~[A-Za-z_][\w.-]*$`)
)

// destination returns where an operand of cd leads, if OpenCode can tell.
func (w Workspace) destination(workdir target, d shell.Directory) (dir target, known bool, err error) {
	name := d.Path
	first, _, _ := strings.Cut(name, "/")
	rest := name[len(first):]
	switch {
	case first == "~" && w.userHome() != "":
		name = w.userHome() + rest
	case !d.Tilde || w.windows():
	case first == "~+":
		name = "." + rest
	case stackEntry.MatchString(first):
		return dir, false, nil
	case userHome.MatchString(first):
		home, err := w.homeOf(first[1:])
		if home == "" {
			return dir, false, err
		}
		name = home + rest
	}
	dir, err = w.locate(workdir.path, name)
	return dir, true, err
}

// homeOf returns the home of a user, or "" if there is no such user.
func (w Workspace) homeOf(user string) (home string, err error) {
	const accounts = "/etc/passwd"
	var lines string
	k, err := w.kind(accounts)
	if k == file {
		lines, err = w.contents(accounts)
	}
	for line := range strings.SplitSeq(lines, "\n") {
		if fields := strings.Split(line, ":"); len(fields) > 5 && fields[0] == user {
			home = cmp.Or(fields[5], home)
		}
	}
	if err == nil && home != w.Home && user == path.Base(w.Home) {
		return "", cause.Workspace("~%s depends on who runs OpenCode", user)
	}
	return home, err
}
