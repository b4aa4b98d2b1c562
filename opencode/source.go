package opencode

import (
	"slices"

	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// A source is one file's contribution to a project.
type source struct {
	config.File
	system bool

	rules        []Rule // at the top level
	entries      []entry
	policies     []Rule
	defaultAgent *entry // its id and origin alone
	servers      []MCPServer
}

// A sourceReader fills in one source.
type sourceReader struct {
	*loader
	*source
}

func (l *loader) newSource(file string) sourceReader {
	s := &source{File: config.File{Name: file}}
	l.sources, l.files.Files = append(l.sources, s), append(l.files.Files, &s.File)
	return sourceReader{l, s}
}

func (s *source) at(p tree.Pos) Origin { return originOf(s.At(p)) }

// written returns all the rules and policies of the source.
func (s *source) written() []Rule {
	rules := slices.Concat(s.rules, s.policies)
	for _, e := range s.entries {
		rules = append(rules, e.rules...)
	}
	return rules
}
