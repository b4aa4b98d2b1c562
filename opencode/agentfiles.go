package opencode

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf16"
)

// readAgents reads the markdown agents in the folder called top. A folder of modes has no subfolders.
func (l *loader) readAgents(top string, ofModes bool) {
	names := slices.DeleteFunc(l.MarkdownFiles(top, !ofModes), func(name string) bool { return !l.readsExtension(name) })
	l.sortAsPaths(names)
	for _, name := range names {
		content, err := l.ReadText(name)
		if !l.Exists(name, err) || content == "" {
			continue
		}
		id, before := strings.TrimSuffix(name[len(top)+1:], ".md"), len(l.diagnostics)
		s := l.newSource(l.Show(name))
		s.readMarkdown(content, id, ofModes)
		if l.lenient.unknowableAgents && l.Err != nil && errors.Is(l.Err.Err, ErrUnknowable) {
			l.Err, s.entries = nil, []entry{{id: id, origin: Origin{File: s.Name}}}
		}
		l.noteLoss(id, before)
	}
}

// sortAsPaths sorts names as JavaScript sorts their paths: by UTF-16 units, with the system's separator.
func (l *loader) sortAsPaths(names []string) {
	keys := make(map[string][]uint16, len(names))
	for _, name := range names {
		keys[name] = utf16.Encode([]rune(l.host.syntax().Native(name)))
	}
	slices.SortFunc(names, func(a, b string) int { return slices.Compare(keys[a], keys[b]) })
}
