package opencode

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/opencode/internal/edit"
)

// publicKeys are the settings, at the top of a file or of an agent, whose values are names or prose for people.
var publicKeys = []string{
	"$schema", "description", "mode", "model", "small_model", "variant", "color", "name", "default_agent", "shell", "theme", "share",
	"steps", "maxSteps", "temperature", "top_p", "subagent_depth",
}

// PrivateLines returns the lines of a source, counted from 1 by their line feeds, that may hold
// a secret: any value or comment that is not part of a rule, or of a setting such as "model".
// The body of a markdown file is not private.
func (p *Project) PrivateLines(file string) map[int]bool {
	text, _ := p.Text(file)
	private := []byte(strings.Repeat("?", len(text)))
	if s := readSheet(file, text); s != nil && s.Root.Kind == edit.Map {
		private = s.privateBytes()
	}
	lines, line := map[int]bool{}, 1
	for i := range len(text) {
		if private[i] != 0 {
			lines[line] = true
		}
		if text[i] == '\n' {
			line++
		}
	}
	return lines
}

// privateBytes returns a byte for each of the text, which is not 0 if it may be part of a secret.
func (s *sheet) privateBytes() []byte {
	private := make([]byte, len(s.text))
	mark := func(from, to int, as byte) {
		for i := from; i < to; i++ {
			private[i] = as
		}
	}
	for from, to := range s.Comments() {
		mark(from, to, '?')
	}
	var visit func(n *edit.Node, inRules, isSettings bool)
	visit = func(n *edit.Node, inRules, isSettings bool) {
		for _, it := range n.Indexed() {
			from, to := it.Extent()
			v, ofRules := it.Value, isSettings && slices.Contains([]string{"permission", "permissions", "policies", "tools"}, it.Key)
			if ofRules {
				mark(from, to, 0)
			}
			switch {
			case v.Kind == edit.Map || v.Kind == edit.List:
				isAgent := n.Owner != nil && n.Owner.Parent == s.Root && slices.Contains(agentKeys, n.Owner.Key)
				visit(v, inRules || ofRules, isAgent || n == s.Root && it.Key == "experimental")
			case v.Kind == edit.Scalar && v.Text == "" && !isNumber(s.Source(it)):
			case isSettings && slices.Contains(publicKeys, it.Key):
			case (inRules || ofRules) && (it.Key == "action" || it.Key == "resource"):
			case (inRules || ofRules) && effects[strings.ToLower(strings.TrimSpace(v.Text))] != 0:
			default: // even among the rules, as one misplaced brace can put an API key there
				mark(from, to, '?')
			}
		}
	}
	visit(s.Root, false, true)
	return private
}

// isNumber reports whether an item's value ends in a digit.
func isNumber(item string) bool { return strings.TrimRight(item, "0123456789") != item }
