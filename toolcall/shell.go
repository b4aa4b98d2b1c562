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
	name := w.shellName()
	commands, err := split(in.Command, name)
	if err != nil {
		return nil, err
	}
	workdir, err := w.locate(w.Directory, orEmpty(in.Workdir))
	if err != nil {
		return nil, err
	}
	dirs := []target{workdir}
	resources, save := make([]string, 0, len(commands)), make([]string, 0, len(commands))
	for _, c := range commands {
		paths, whole, err := w.destinations(c, name, workdir)
		if err != nil {
			return nil, err
		}
		for _, p := range paths {
			if home := w.userHome(); home != "" && (p == "~" || strings.HasPrefix(p, "~/")) {
				p = home + p[1:]
			}
			dir, err := w.locate(workdir.path, p)
			if err != nil {
				return nil, err
			}
			dirs = append(dirs, dir)
		}
		if !whole {
			resources, save = append(resources, c.Text), append(save, c.Save)
		}
	}
	requests, err := w.external(dirs...)
	if len(resources) > 0 {
		requests = append(requests, newRequest("shell", resources, save...))
	}
	return requests, err
}

func isPowerShell(name string) bool { return name == "pwsh" || name == "powershell" }

// split returns the commands of src, as OpenCode finds them for the shell of a name.
func split(src, name string) ([]shell.Command, error) {
	switch {
	case name == "bash":
		return shell.Split(src, shell.Bash)
	case name == "zsh":
		return shell.Split(src, shell.Zsh)
	case isPowerShell(name):
		return powershell.Split(src)
	}
	return shell.Split(src, shell.POSIX)
}

// destinations returns the paths that c changes directory to, as far as OpenCode
// can tell. It also reports whether they are all that there is to c.
func (w Workspace) destinations(c shell.Command, name string, workdir target) (paths []string, whole bool, err error) {
	if isPowerShell(name) {
		return powershell.Directories(c, func(variable string) (string, error) { return w.variable(variable, workdir) })
	}
	operands, whole := c.Directories()
	for _, operand := range operands {
		p, known, err := w.expandTilde(operand)
		if err != nil {
			return nil, false, err
		}
		if known {
			paths = append(paths, p)
		}
		whole = whole && known
	}
	return paths, whole, nil
}

// variable returns the value that OpenCode gives to a variable of PowerShell.
func (w Workspace) variable(name string, workdir target) (string, error) {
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

// shellName returns the name by which OpenCode picks a scanner.
func (w Workspace) shellName() string {
	switch {
	case w.Shell != "":
		return w.syntax().Program(w.Shell)
	case w.windows():
		return "pwsh"
	}
	return "bash"
}

var (
	stackEntry = regexp.MustCompile(`^~(?:[-+]|[-+]?\d+)$`)
	userHome   = regexp.MustCompile(`^~[A-Za-z_][\w.-]*$`)
)

// expandTilde returns the path that an operand of cd stands for, if OpenCode can tell.
// A plain "~" stays, since that is the same in every shell.
func (w Workspace) expandTilde(operand shell.Word) (p string, known bool, err error) {
	if operand.Raw[0] != '~' || w.windows() {
		return operand.Text, true, nil
	}
	first, _, _ := strings.Cut(operand.Text, "/")
	rest := operand.Text[len(first):]
	switch {
	case first == "~+":
		return "." + rest, true, nil
	case stackEntry.MatchString(first):
		return "", false, nil
	case userHome.MatchString(first):
		home, err := w.homeOf(first[1:])
		return home + rest, home != "", err
	}
	return operand.Text, true, nil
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
