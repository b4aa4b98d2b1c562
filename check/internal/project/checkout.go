package project

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/gitfs"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
)

// ExpectationsFile is the file in which a team states its cases, claims and waivers.
const ExpectationsFile = "rulespool.jsonc"

// CheckoutHome stands in for the home folder in a checkout.
const CheckoutHome = "/home/user"

// A Checkout is all the folders that a check looks at. It reads them as git knows
// them: whole, and from the top of their repository.
type Checkout struct {
	*Meter
	// Folders holds the one that was asked for, and then each below it that has
	// a configuration of its own on either side, parents first.
	Folders []Folder
	After   opencode.Host
	Before  *opencode.Host // nil if there is no base
	// ExpectationsAbove means that rulespool.jsonc lies above the folder that was asked for.
	ExpectationsAbove bool
	// ExpectationsUp is the path from the host's top to the folder where that file lies, or belongs. "" means the top.
	ExpectationsUp string

	places   []place
	now, was *gitfs.Side // what the hosts read; nil for one that is neither on disk nor in git
	folder   string      // from the top of the repository, the one from which findings name files
	bumped   []string    // the submodules that the change moves to another commit
	confined bool        // the folder lies inside a repository, but its base lies elsewhere
	opened   []*gitfs.WorkTree
}

// A location says where a checkout's files come from. It is zero unless that is git or this machine's disk.
type location struct {
	revision *gitfs.FS
	disk     string // the folder itself
	top      string // the top of its work tree
	name     string // of the folder, from that top
}

func locate(ctx context.Context, host opencode.Host) location {
	if !host.Checkout || host.FS == nil {
		return location{}
	}
	if revision, ok := host.FS.(*gitfs.FS); ok {
		return location{revision: revision, name: revision.Folder}
	}
	opened, err := host.FS.Open(".")
	if err != nil {
		return location{}
	}
	defer opened.Close()
	file, ok := opened.(*os.File)
	if !ok {
		return location{}
	}
	folder, err := filepath.Abs(file.Name())
	if err != nil {
		return location{}
	}
	top, name := gitfs.Locate(ctx, folder)
	return location{disk: folder, top: top, name: name}
}

// Open loads the folders of a host and of its base, which may be nil. The caller closes the result.
//
// A folder inside a repository is read with all that is around it. Two that lie
// in different places are copies, whose surroundings are no part of the change.
func Open(m *Meter, host opencode.Host, base *opencode.Host) (*Checkout, error) {
	c := &Checkout{Meter: m, After: host}
	err := c.openSides(m.Context(), host, base)
	if err == nil {
		c.places, err = directories(m.Context(), c.After, c.Before)
	}
	if err == nil {
		c.Folders, err = loadAll(m, c.places)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Checkout) openSides(ctx context.Context, host opencode.Host, base *opencode.Host) error {
	here, there := locate(ctx, host), location{}
	if base != nil {
		c.Before, there = new(*base), locate(ctx, *base)
	}
	c.folder = here.name
	inside := here.name != "" && here.name != "."
	c.confined = inside && base != nil && there.name != here.name
	widen := inside && !c.confined

	now, err := c.open(ctx, &c.After, here, widen)
	var was gitfs.Tree
	if err == nil && base != nil {
		was, err = c.open(ctx, c.Before, there, widen)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if w, ok := now.(*gitfs.WorkTree); ok && was != nil {
		c.bumped = w.Since(was)
	}
	if now != nil {
		c.now = &gitfs.Side{Own: now, Other: was}
		c.After.FS = c.now
	}
	if was != nil {
		c.was = &gitfs.Side{Own: was, Other: now}
		c.Before.FS = c.was
	}
	if widen {
		c.focus(here.name)
	}
	return nil
}

// open returns a host's files, or nil if it has no location. To widen, it moves the host to the top of its repository.
func (c *Checkout) open(ctx context.Context, host *opencode.Host, at location, widen bool) (gitfs.Tree, error) {
	if directory := hostfs.Slashes(host.Directory); widen && !path.IsAbs(directory) {
		host.Directory = path.Join(at.name, directory)
	}
	files, folder := host.FS, at.disk
	switch {
	case at.name == "":
		return nil, nil //nolint:nilnil // such a host is read as it is
	case at.revision != nil && widen:
		return at.revision.Whole(), nil
	case at.revision != nil:
		return at.revision, nil
	case widen:
		whole, err := opencode.CheckoutHost(at.top)
		if err != nil {
			return nil, err
		}
		files, folder = whole.FS, at.top
	}
	w := gitfs.OpenWorkTree(ctx, files, folder)
	c.opened = append(c.opened, w)
	return w, nil
}

// focus gives each side the nearest rulespool.jsonc at or above the folder that was asked for. Files
// are named from where that lies, so that the IDs in its waivers hold from any folder below it.
func (c *Checkout) focus(asked string) {
	now, was := nearestExpectations(c.After.FS, asked), ""
	if c.Before != nil {
		was = nearestExpectations(c.Before.FS, asked)
	}
	c.folder = cmp.Or(now, was, asked)
	c.ExpectationsAbove = c.folder != asked
	c.ExpectationsUp, _ = filepath.Rel(asked, c.folder) // both are relative
	c.After.FS = hostfs.Focus{FS: c.After.FS, Folder: c.folder, Expectations: cmp.Or(now, asked)}
	if c.Before != nil {
		c.Before.FS = hostfs.Focus{FS: c.Before.FS, Folder: c.folder, Expectations: cmp.Or(was, asked)}
	}
}

// nearestExpectations returns the folder at or above dir that has a rulespool.jsonc, or "".
func nearestExpectations(files fs.FS, dir string) string {
	for ; ; dir = path.Dir(dir) {
		if _, err := fs.Lstat(files, path.Join(dir, ExpectationsFile)); err == nil {
			return dir
		}
		if dir == "." {
			return ""
		}
	}
}

// Close stops git. The folders cannot be read afterwards.
func (c *Checkout) Close() {
	for _, w := range c.opened {
		w.Close()
	}
}

// HasSources reports whether any folder has a file of configuration, or may have.
func (c *Checkout) HasSources() bool {
	return slices.ContainsFunc(c.Folders, func(f Folder) bool { return f.After == nil || len(f.After.Config.Sources()) > 0 })
}

// NewReport returns a report with what was taken for granted, and a finding for each thing that git does not
// have at hand. It is for the end of a check. The function reads what else that needed of a host.
func (c *Checkout) NewReport(alsoRead func(opencode.Host)) *report.Report {
	r := &report.Report{OpenCode: rulespool.OpenCodeVersion}
	if top := c.Folders[0].After; top != nil {
		r = top.NewReport()
	}
	r.Folder = c.folder
	c.addUnread(r, alsoRead)
	for _, w := range c.opened {
		if w.IndexErr != nil {
			r.Assumed = list.AppendNew(r.Assumed, "every file is checked out, as git could not be asked ("+w.IndexErr.Error()+")")
		}
	}
	if c.confined {
		r.Assumed = append(r.Assumed, "no rules from above the two folders, which lie in different places")
	}
	return r
}

// asCheckout returns the host's directory as check sees it, and as the rest of a team does.
func asCheckout(host opencode.Host) opencode.Host {
	if host.Checkout {
		return host
	}
	syntax := hostfs.SyntaxOf(host.Directory)
	files := hostfs.Sub{FS: host.FS, Dir: syntax.Name(syntax.Resolve("", host.Directory))}
	return opencode.Host{
		FS: files, Home: CheckoutHome, Directory: ".", Checkout: true,
		Platform: host.Platform, Shell: host.Shell, Global: host.Global,
	}
}

// Others returns the other ways in which OpenCode may see the files of p. On a whole machine the bare
// checkout comes first. Then come the folders below that have a configuration of their own, and can be read.
func (p *Project) Others() []*Project {
	places, err := directories(p.Context(), asCheckout(p.Host), nil)
	if p.Fail(err) {
		return nil
	}
	folders, err := loadAll(p.Meter, places)
	p.Fail(err)
	var others []*Project
	for _, f := range folders {
		if f.After != nil && (f.After.Nested || !p.Host.Checkout) {
			others = append(others, f.After)
		}
	}
	return others
}
