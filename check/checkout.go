package check

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rulespool/rulespool/check/internal/gitfs"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
)

// checkouts are the sides of a change as git knows them: whole, and from the top of their repository.
type checkouts struct {
	after  opencode.Host
	before *opencode.Host // nil if there is no base

	now, was *gitfs.Side // what the hosts read; nil for one that is neither on disk nor in git
	folder   string      // from the top of the repository, the one from which findings name files
	above    bool        // rulespool.jsonc lies above the folder that was asked for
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

// openCheckouts returns a host and its base as a check reads them. The caller closes them.
//
// A folder inside a repository is read with all that is around it. Two that lie
// in different places are copies, whose surroundings are no part of the change.
func openCheckouts(ctx context.Context, host opencode.Host, base *opencode.Host) (*checkouts, error) {
	c := &checkouts{after: host}
	here, there := locate(ctx, host), location{}
	if base != nil {
		c.before, there = new(*base), locate(ctx, *base)
	}
	c.folder = here.name
	inside := here.name != "" && here.name != "."
	c.confined = inside && base != nil && there.name != here.name
	widen := inside && !c.confined

	now, err := c.open(ctx, &c.after, here, widen)
	var was gitfs.Tree
	if err == nil && base != nil {
		was, err = c.open(ctx, c.before, there, widen)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		c.close()
		return nil, err
	}
	if w, ok := now.(*gitfs.WorkTree); ok && was != nil {
		c.bumped = w.Since(was)
	}
	if now != nil {
		c.now = &gitfs.Side{Own: now, Other: was}
		c.after.FS = c.now
	}
	if was != nil {
		c.was = &gitfs.Side{Own: was, Other: now}
		c.before.FS = c.was
	}
	if widen {
		c.focus(here.name)
	}
	return c, nil
}

// open returns a host's files, or nil if it has no location. To widen, it moves the host to the top of its repository.
func (c *checkouts) open(ctx context.Context, host *opencode.Host, at location, widen bool) (gitfs.Tree, error) {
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
func (c *checkouts) focus(asked string) {
	now, was := nearestExpectations(c.after.FS, asked), ""
	if c.before != nil {
		was = nearestExpectations(c.before.FS, asked)
	}
	c.folder = cmp.Or(now, was, asked)
	c.above = c.folder != asked
	c.after.FS = hostfs.Focus{FS: c.after.FS, Folder: c.folder, Expectations: cmp.Or(now, asked)}
	if c.before != nil {
		c.before.FS = hostfs.Focus{FS: c.before.FS, Folder: c.folder, Expectations: cmp.Or(was, asked)}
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

func (c *checkouts) close() {
	for _, w := range c.opened {
		w.Close()
	}
}

// finish completes a report with where its files lie, and what was taken for granted about them.
func (c *checkouts) finish(r *Report) *Report {
	r.folder = c.folder
	for _, w := range c.opened {
		if w.IndexErr != nil {
			r.Assumed = appendNew(r.Assumed, "every file is checked out, as git could not be asked ("+w.IndexErr.Error()+")")
		}
	}
	if c.confined {
		r.Assumed = append(r.Assumed, "no rules from above the two folders, which lie in different places")
	}
	if c.above { // cases have paths from their own folder, and waivers may be for another
		r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Code == codeCaseFails || f.Code == codeStaleWaiver })
		r.Assumed = append(r.Assumed, "the cases of rulespool.jsonc hold (check its own folder to try them)")
	}
	return r
}

// folderInRepository returns the name of the folder from which a host's findings name files, from the top of its repository.
func folderInRepository(ctx context.Context, host opencode.Host) string {
	return locate(ctx, asCheckout(host)).name
}

// fromTop returns the report with its files named from the top of the repository, as CI systems want them.
func (r *Report) fromTop() *Report {
	name := hostfs.Focus{Folder: cmp.Or(r.folder, ".")}.Name
	moved := *r
	moved.Findings, moved.Waived = slices.Clone(r.Findings), slices.Clone(r.Waived)
	for _, findings := range [][]Finding{moved.Findings, moved.Waived} {
		for i := range findings {
			f := &findings[i]
			f.Position.File, f.Related = name(f.Position.File), slices.Clone(f.Related)
			for j := range f.Related {
				f.Related[j].Position.File = name(f.Related[j].Position.File)
			}
			if f.Fix == nil {
				continue
			}
			f.Fix = new(*f.Fix)
			f.Fix.Edits = slices.Clone(f.Fix.Edits)
			for j := range f.Fix.Edits {
				f.Fix.Edits[j].File = name(f.Fix.Edits[j].File)
			}
		}
	}
	return &moved
}
