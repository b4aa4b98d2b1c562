package toolcall

import (
	"cmp"

	"github.com/rulespool/rulespool/toolcall/internal/powershell"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

type shellInput struct {
	Command    string  `json:"command"`
	Workdir    *string `json:"workdir,omitempty"`
	Timeout    *count  `json:"timeout,omitempty"`
	Background *flag   `json:"background,omitempty"`
}

func (in shellInput) addTo(p *plan) error {
	workdir, err := p.workdir(in)
	if err != nil {
		return err
	}
	commands, err := p.split(make([]shell.Command, 0, 8), in.Command, workdir)
	if err != nil {
		return err
	}
	var outside []string
	if workdir.outside {
		outside = append(outside, workdir.path)
	}
	n := len(commands)
	room := make([]string, 2*n) // one allocation, half for each list
	resources, save := room[:0:n], room[n:n]
	for _, c := range commands {
		asks := !c.OnlyMoves
		for _, d := range c.Directories {
			dir, known, err := p.destination(workdir, d)
			if err != nil {
				return err
			}
			if dir.outside {
				outside = append(outside, dir.path)
			}
			asks = asks || !known
		}
		if asks {
			resources, save = append(resources, c.Text), append(save, c.Save)
		}
	}
	if err := p.askOutside(outside...); err != nil {
		return err
	}
	if len(resources) > 0 {
		p.ask("shell", resources, save...)
	}
	if in.Workdir != nil { // OpenCode looks for it only after the requests are granted
		p.fails = p.whyNoFolder(*in.Workdir)
	}
	return nil
}

func (p *plan) workdir(in shellInput) (target, error) {
	if in.Workdir == nil && p.Directory != "" {
		return target{path: p.Directory, resource: "."}, nil
	}
	return p.locate(p.Directory, orEmpty(in.Workdir))
}

// split appends to dst the commands of src. The name of the shell's file picks the scanner.
func (p *plan) split(dst []shell.Command, src string, workdir target) ([]shell.Command, error) {
	program := cmp.Or(p.Shell, "bash")
	if p.Shell == "" && p.windows() {
		program = "pwsh"
	}
	dialect := shell.POSIX
	switch p.syntax().Program(program) {
	case "bash":
		dialect = shell.Bash
	case "zsh":
		dialect = shell.Zsh
	case "pwsh", "powershell":
		return powershell.Split(dst, src, func(name string) (string, error) {
			value, err := p.variable(name, workdir)
			return value, cmp.Or(err, p.countPath(value))
		})
	}
	return shell.Split(dst, src, dialect, p.detail == withReasons)
}
