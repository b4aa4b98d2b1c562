package opencode

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/rulespool/rulespool/internal/amend"
	"github.com/rulespool/rulespool/internal/hostfs"
)

var (
	errVariable = errors.New("it comes from the environment, so change it there")
	errLink     = errors.New("the file is reached through a link, so change it where it really lies")
)

// Editable returns nil if a file, named as in origins, may be changed or created,
// and otherwise the reason. It must belong to the checkout, to the host's own
// Directory or to the host's Global, and no link may lead to it from there.
func (p *Project) Editable(file string) error {
	host := p.host
	switch {
	case file == contentVariable:
		return errVariable
	case host.FS == nil:
		return hostfs.ErrNoFS
	}
	disk, top, name := host.FS, p.directory(), p.files.Here.Disk.Join(".", file)
	syntax, global := hostfs.SyntaxOf(host.Global.Path), host.Global.Path
	_, isGlobal := syntax.Below(syntax.Resolve("", global), syntax.Resolve("", file))
	switch {
	case global != "" && isGlobal && syntax.IsAbs(file):
		disk, top, name = host.Global.FS, syntax.Name(syntax.Resolve("", global)), syntax.Name(syntax.Resolve("", file))
	case host.Checkout && hostfs.IsName(name):
		top = "."
	case host.Checkout || path.Dir(name) != top && !strings.HasPrefix(name, path.Join(top, ".opencode")+"/"):
		return amend.ErrNotOurs
	}
	for ; len(name) > len(top); name = path.Dir(name) {
		if info, err := fs.Lstat(disk, name); err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			return errLink
		}
	}
	return nil
}
