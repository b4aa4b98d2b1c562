package opencode

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/opencode/internal/edit"
)

// publicKeys are the settings, at the top of a file or of an agent, whose values are names or prose for people.
var publicKeys = []string{
	"$schema", "description", "mode", "model", "small_model", "variant", "color", "name", "default_agent",
	"shell", "theme", "share", "steps", "maxSteps", "temperature", "top_p", "subagent_depth",
}

// listFields are the fields whose values are rules or policies, written out.
var listFields = []string{"permission", "permissions", "policies"}

// One misplaced brace can put an API key among the rules. So even there, only
// a value that one of these two functions vouches for may be shown.

func isRulePattern(key string) bool { return key == "action" || key == "resource" }

func isEffectWord(value string) bool { return effects[strings.ToLower(strings.TrimSpace(value))] != 0 }

// PrivateLines returns the lines of a source, counted from 1 by their line feeds, that may hold
// a secret: any value or comment that is not part of a rule, or of a setting such as "model".
// The body of a markdown file is not private. All of a file that cannot be amended is.
func (p *Project) PrivateLines(file string) map[int]bool {
	text, _ := p.Text(file)
	private := slices.Repeat([]bool{true}, len(text))
	s, err := readSheet(file, text)
	if err == nil && s.Root.Kind == edit.Map {
		private = s.privateBytes()
	}
	lines, line := map[int]bool{}, 1
	for i := range len(text) {
		if private[i] {
			lines[line] = true
		}
		if text[i] == '\n' {
			line++
		}
	}
	return lines
}

// privateBytes says for each byte of the text whether it may be part of a secret.
func (s *sheet) privateBytes() []bool {
	private := make([]bool, len(s.text))
	mark := func(from, to int, as bool) {
		for i := from; i < to; i++ {
			private[i] = as
		}
	}
	for from, to := range s.Comments() {
		mark(from, to, true)
	}
	var visit func(n *edit.Node, inRules, isSettings bool)
	visit = func(n *edit.Node, inRules, isSettings bool) {
		for _, it := range n.Indexed() {
			from, to := it.Extent()
			opensRules := isSettings && (slices.Contains(listFields, it.Key) || it.Key == "tools")
			if opensRules {
				mark(from, to, false)
			}
			v, ofRules := it.Value, inRules || opensRules
			switch {
			case v.Kind == edit.Map || v.Kind == edit.List:
				isAgent := n.Owner != nil && n.Owner.Parent == s.Root && slices.Contains(agentKeys, n.Owner.Key)
				visit(v, ofRules, isAgent || n == s.Root && it.Key == "experimental")
			case v.Kind == edit.Scalar && v.Text == "" && !isNumber(s.Source(it)):
			case isSettings && slices.Contains(publicKeys, it.Key):
			case ofRules && (isRulePattern(it.Key) || isEffectWord(v.Text)):
			default:
				mark(from, to, true)
			}
		}
	}
	visit(s.Root, false, true)
	return private
}

// isNumber reports whether an item's value ends in a digit.
func isNumber(item string) bool { return strings.TrimRight(item, "0123456789") != item }
