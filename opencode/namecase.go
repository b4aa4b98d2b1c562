package opencode

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// This file deals with names such as "OpenCode.JSON", which only some systems find.

// entryCalled returns the name of what OpenCode gets when it looks for base in the
// folder called dir. It reports each entry that is base in another case.
func (l *loader) entryCalled(dir, base string) string {
	f, err := l.Find(dir)
	if err != nil {
		return path.Join(dir, base)
	}
	alike := l.Alike(f, base)
	chosen := base
	if len(alike) > 0 && !slices.ContainsFunc(alike, func(e fs.DirEntry) bool { return e.Name() == base }) {
		if _, err := l.Enter(f, base); err == nil { // the system ignores case
			chosen = alike[0].Name()
		}
	}
	for _, e := range alike {
		if e.Name() != base {
			l.reportCase(path.Join(dir, e.Name()), base, e.Name() == chosen)
		}
	}
	return path.Join(dir, chosen)
}

// readsExtension reports whether OpenCode reads a file whose name ends in ".md" in
// some case. It reports one in another case, which Windows alone takes for an agent.
func (l *loader) readsExtension(name string) bool {
	isRead := l.TakesExtension(name)
	if extension := path.Ext(name); extension != ".md" {
		l.reportCase(name, strings.TrimSuffix(path.Base(name), extension)+".md", isRead)
	}
	return isRead
}

// reportCase reports a file whose name differs from the usual one in case alone.
func (l *loader) reportCase(name, usual string, isRead bool) {
	at, remedy := Origin{File: l.Show(name)}, "rename it to "+quote(usual)
	const cause = "this name works only on systems that ignore case"
	if isRead {
		l.reportAs("name-case", Surprising, at, cause, "OpenCode on Linux does not read it", remedy)
	} else {
		l.report(Dropped, at, cause, "OpenCode does not read it here", remedy)
	}
}
