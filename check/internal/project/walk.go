package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// A place is a directory in which OpenCode may work, after a change and before it.
type place struct {
	after  opencode.Host
	before *opencode.Host // nil if there is no base
	// movedFrom holds, for a folder that is new, the configured ones that are gone.
	movedFrom []string
}

// directories returns the host's own directory, and then each below it that has
// a configuration of its own on either side, parents first.
func directories(ctx context.Context, host opencode.Host, base *opencode.Host) ([]place, error) {
	if !host.Checkout || host.FS == nil || base != nil && (!base.Checkout || base.FS == nil) {
		return []place{{after: host, before: base}}, nil
	}
	top := path.Clean(hostfs.Slashes(host.Directory))
	others := map[string]bool{}
	dirs, err := configured(ctx, host.FS, top, others)
	if err != nil {
		return nil, err
	}
	var gone []string
	if base != nil {
		earlier, err := configured(ctx, base.FS, top, others)
		if err != nil {
			return nil, InBase(err)
		}
		for _, dir := range earlier {
			if holdsFiles(host.FS, dir) {
				dirs = append(dirs, dir)
			} else {
				gone = append(gone, dir)
			}
		}
	}
	slices.Sort(dirs)
	host.FS = withSharedListings(host.FS)
	if base != nil {
		base = new(*base)
		base.FS = withSharedListings(base.FS)
	}
	var places []place
	for _, dir := range slices.Concat([]string{top}, slices.Compact(dirs)) {
		p := place{after: host}
		p.after.Directory = dir
		if base != nil {
			p.before = new(*base)
			p.before.Directory = dir
			// In a folder that was not there, OpenCode would have had the rules of the one above.
			for p.before.Directory != "." && !exists(base.FS, p.before.Directory) {
				p.before.Directory, p.movedFrom = path.Dir(p.before.Directory), gone
			}
		}
		places = append(places, p)
	}
	return places, nil
}

// withSharedListings is shareListings for a checkout that may have a focus, which it keeps.
func withSharedListings(files fs.FS) fs.FS {
	focus := hostfs.FocusOf(files)
	focus.FS = shareListings(focus.FS)
	return focus
}

// exists reports whether name may be a folder. What is wrong with it otherwise is for Load to say.
func exists(files fs.FS, name string) bool {
	info, err := fs.Lstat(files, name)
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.Mode().IsRegular())
}

func isFolder(files fs.FS, name string) bool {
	info, err := fs.Lstat(files, name)
	return err == nil && info.IsDir()
}

// holdsFiles reports whether name is a folder with more than a move can leave behind: empty folders and installed packages.
func holdsFiles(files fs.FS, name string) bool {
	if !isFolder(files, name) {
		return false
	}
	entries, err := fs.ReadDir(files, name)
	return err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != "node_modules" && (!e.IsDir() || holdsFiles(files, path.Join(name, e.Name())))
	})
}

// configured returns the folders below top that have a configuration of their own.
// It follows no link, and leaves out installed packages and other repositories,
// which are those in others and those that it adds there.
func configured(ctx context.Context, files fs.FS, top string, others map[string]bool) ([]string, error) {
	if !isFolder(files, top) { // Load says what is wrong with it
		return nil, nil
	}
	var found []string
	seen := 0
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if others[dir] {
			continue
		}
		entries, err := fs.ReadDir(files, dir)
		if errors.Is(err, fs.ErrPermission) && dir != top { // nobody who runs this check can work there
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("check: looking for configuration in %s: %w", text.Quote(dir), err)
		}
		seen += len(entries)
		if err := checkSearch(ctx, dir, seen); err != nil {
			return nil, err
		}
		if dir != top && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
			others[dir] = true
			continue
		}
		if dir != top && slices.ContainsFunc(entries, isConfiguration) {
			found = append(found, dir)
		}
		for _, e := range entries {
			if e.IsDir() && !isConfiguration(e) && e.Name() != ".git" && e.Name() != "node_modules" {
				queue = append(queue, path.Join(dir, e.Name()))
			}
		}
	}
	return found, nil
}

func checkSearch(ctx context.Context, dir string, entries int) error {
	switch {
	case entries > limit.Entries:
		return fmt.Errorf("check: the number of files in the checkout is %w of %d", rulespool.ErrLimit, limit.Entries)
	case strings.Count(dir, "/") > limit.Depth:
		return fmt.Errorf("check: the nesting of folders in %s is %w of %d", text.Start(dir, 80), rulespool.ErrLimit, limit.Depth)
	}
	return ctx.Err()
}

func isConfiguration(e fs.DirEntry) bool { return isConfigurationName(e.Name()) }

// isConfigurationName ignores case, as some file systems do.
func isConfigurationName(base string) bool {
	isNamed := func(name string) bool { return strings.EqualFold(base, name) }
	return isNamed("opencode.json") || isNamed("opencode.jsonc") || isNamed(".opencode")
}
