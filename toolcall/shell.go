package toolcall

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

type shellInput struct {
	Command    string  `json:"command"`
	Workdir    *string `json:"workdir,omitempty"`
	Timeout    *count  `json:"timeout,omitempty"`
	Background *flag   `json:"background,omitempty"`
}

func (in shellInput) requests(w Workspace) ([]Request, error) {
	dialect := shell.POSIX
	switch w.shellName() {
	case "bash":
		dialect = shell.Bash
	case "zsh":
		dialect = shell.Zsh
	case "pwsh", "powershell":
		return nil, cause.Unsupported("the shell is %.200q", w.Shell)
	}
	commands, err := shell.Split(in.Command, dialect)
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
		operands, whole := c.Directories()
		for _, operand := range operands {
			dir, known, err := w.destination(workdir, operand)
			if err != nil {
				return nil, err
			}
			dirs, whole = append(dirs, dir), whole && known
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

// shellName returns the name by which OpenCode picks a scanner.
func (w Workspace) shellName() string {
	name := cmp.Or(w.Shell, "bash")
	if w.Platform == rulespool.Windows {
		name = strings.TrimSuffix(slashes(name), path.Ext(slashes(name)))
	}
	return strings.ToLower(path.Base(name))
}

var (
	stackEntry = regexp.MustCompile(`^~(?:[-+]|[-+]?\d+)$`)
	userHome   = regexp.MustCompile(`^~[A-Za-z_][\w.-]*$`)
)

// destination returns where an operand of cd leads, if OpenCode can tell.
func (w Workspace) destination(workdir target, operand shell.Word) (dir target, known bool, err error) {
	name := operand.Text
	if first, _, _ := strings.Cut(name, "/"); operand.Raw[0] == '~' {
		switch rest := name[len(first):]; {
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
