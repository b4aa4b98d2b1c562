package opencode

import (
	"slices"

	"github.com/rulespool/rulespool/internal/tree"
)

// A source is one file's contribution to a project.
type source struct {
	*loader
	file   string
	folder folder // that holds it, for a JSON file
	system bool
	tokens substituted

	rules        []Rule // at the top level
	entries      []entry
	policies     []Rule
	switches     []pluginSwitch
	defaultAgent *entry      // its id and origin alone
	settings     *tree.Value // the top-level fields of a JSON file, less its rules and agents
	servers      []MCPServer
}

func (l *loader) newSource(file string) *source {
	s := &source{loader: l, file: file}
	l.sources = append(l.sources, s)
	return s
}

func (s *source) at(p tree.Pos) Origin { return Origin{File: s.file, Line: p.Line, Column: p.Column} }

// written returns all the rules and policies of the source.
func (s *source) written() []Rule {
	rules := slices.Concat(s.rules, s.policies)
	for _, e := range s.entries {
		rules = append(rules, e.rules...)
	}
	return rules
}
