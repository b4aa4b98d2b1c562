package opencode

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/tree"
)

// readAgents reads the markdown agents in the folder called top. A folder of modes has no subfolders.
func (l *loader) readAgents(top string, ofModes bool) {
	f, err := l.find(top)
	if !l.exists(top, err) {
		return
	}
	names := l.markdownFiles(nil, top, f, !ofModes, nil)
	l.sortAsPaths(names)
	for _, name := range names {
		content, err := l.read(name)
		if !l.exists(name, err) || content == "" {
			continue
		}
		id, before := strings.TrimSuffix(name[len(top)+1:], ".md"), len(l.diagnostics)
		s := l.newSource(l.show(name))
		s.readMarkdown(content, id, ofModes)
		if l.lenient.unknowableAgents && errors.Is(l.err, ErrUnknowable) {
			l.err, s.entries = nil, []entry{{id: id, origin: Origin{File: s.file}}}
		}
		l.noteLoss(id, before)
	}
}

// markdownFiles appends the markdown files in the folder f, which is called dir
// and lies below the folders in above.
func (l *loader) markdownFiles(names []string, dir string, f *hostfs.File, recursive bool, above []*hostfs.File) []string {
	entries, err := l.finder().List(f)
	switch {
	case slices.Contains(above, f):
		err = hostfs.ErrLinkLoop
	case len(above) > hostfs.MaxDepth:
		err = hostfs.ErrTooDeep
	}
	if !l.exists(dir, err) {
		return names
	}
	above = append(above, f)
	for _, e := range entries {
		if !tree.IsMarkdown(e.Name()) && !recursive {
			continue
		}
		name := dir + "/" + e.Name()
		entry, err := l.finder().Enter(f, e.Name())
		exists := l.exists(name, cmp.Or(l.spendOnName(name), err))
		switch {
		case l.err != nil:
			return names
		case exists && entry.Mode.IsDir() && recursive:
			names = l.markdownFiles(names, name, entry, true, above)
		case exists && !entry.Mode.IsDir() && tree.IsMarkdown(name) && l.readsExtension(name):
			names = append(names, name)
		}
	}
	return names
}

// sortAsPaths sorts names as JavaScript sorts their paths: by UTF-16 units, with the system's separator.
func (l *loader) sortAsPaths(names []string) {
	keys := make(map[string][]uint16, len(names))
	for _, name := range names {
		keys[name] = utf16.Encode([]rune(l.syntax().Native(name)))
	}
	slices.SortFunc(names, func(a, b string) int { return slices.Compare(keys[a], keys[b]) })
}
