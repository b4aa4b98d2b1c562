package toolcall

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

// This file works out where the operands of cd lead.

// countPath counts a directory, or a part of one, against the limit on a call. A short
// operand can stand for a long path, by way of workdir, a home or a variable.
func (p *plan) countPath(dir string) error {
	p.pathBytes += len(dir)
	return checkSize("the paths that it changes to", int64(p.pathBytes))
}

var (
	stackEntry = regexp.MustCompile(`^~(?:[-+]|[-+]?\d+)$`)
	namedHome  = regexp.MustCompile(`^~[A-Za-z_][\w.-]*$`)
)

// destination returns where an operand of cd leads, if OpenCode can tell.
func (p *plan) destination(workdir target, d shell.Directory) (dir target, known bool, err error) {
	name := d.Path
	first, _, _ := strings.Cut(name, "/")
	rest := name[len(first):]
	switch {
	case first == "~" && p.userHome() != "":
		name = p.userHome() + rest
	case !d.Tilde || p.windows():
	case first == "~+":
		name = "." + rest
	case stackEntry.MatchString(first):
		return target{}, false, nil
	case namedHome.MatchString(first):
		home, err := p.homeOf(first[1:])
		if err != nil || home == "" {
			return target{}, false, err
		}
		name = home + rest
	}
	dir, err = p.locate(workdir.path, name)
	return dir, true, cmp.Or(err, p.countPath(dir.path))
}

// homeOf returns the home of a user, or "" if there is no such user.
func (p *plan) homeOf(user string) (string, error) {
	if p.homes == nil {
		homes, err := readHomes(&p.disk)
		if err != nil {
			return "", err
		}
		p.homes = homes
	}
	if p.homes[user] != p.Home && user == path.Base(p.Home) {
		return "", cause.Workspace("~%s depends on who runs OpenCode", user)
	}
	return p.homes[user], nil
}

// readHomes returns the home of each user who has one.
func readHomes(d *disk) (map[string]string, error) {
	const accounts, userField, homeField = "/etc/passwd", 0, 5
	var lines string
	k, err := d.kind(accounts)
	if k == file {
		lines, err = d.read(accounts)
	}
	homes := map[string]string{}
	for line := range strings.SplitSeq(lines, "\n") {
		fields := strings.Split(line, ":")
		if len(fields) > homeField && fields[homeField] != "" {
			homes[fields[userField]] = fields[homeField]
		}
	}
	return homes, err
}

// variable returns the value that OpenCode gives to a variable of PowerShell.
func (p *plan) variable(name string, workdir target) (string, error) {
	syntax := p.syntax()
	key, inEnv := strings.CutPrefix(name, "env:")
	switch {
	case inEnv && p.Env != nil:
		value, _ := syntax.GetenvAt(p.Home, p.Env, key)
		return value, nil
	case name == "HOME" && p.userHome() != "":
		return p.userHome(), nil
	case name == "PWD" && p.Directory != "":
		return workdir.path, nil
	case name == "PSHOME" && syntax.IsAbs(p.Shell):
		return syntax.Dir(syntax.Resolve("", p.Shell)), nil
	}
	return "", cause.Workspace("the value of $%.80s is needed", text.Line(name))
}
