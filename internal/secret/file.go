package secret

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/edit"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/tree"
)

// publicSettings are the settings, at the top of a file or of an agent, whose values are names or prose for people.
var publicSettings = []string{
	"$schema", "description", "mode", "model", "small_model", "variant", "color", "name", "default_agent",
	"shell", "theme", "share", "steps", "maxSteps", "temperature", "top_p", "subagent_depth",
}

// publicValues are no secret under any key: the effects, and the types of MCP server.
var publicValues = []string{"allow", "ask", "deny", "local", "remote"}

// ruleSettings are the settings that hold rules or policies.
var ruleSettings = []string{"permission", "permissions", "policies", "tools"}

// A File is a configuration or agent file, with the parts of it that may hold a secret:
// any value or comment that is not part of a rule, or of a setting such as "model".
// The body of a markdown file holds none. All of a file that does not parse may.
type File struct {
	chars  []char // without the ends of lines
	ends   []int  // of each line in chars, after a 0 for the start
	parsed bool
	// private has the lines that are not all public, counted from 1 by line feeds alone, as git does.
	private map[int]bool
}

type char struct {
	r       rune
	private bool
}

// ReadFile returns the file with a name and a text.
func ReadFile(name, text string) *File {
	d := edit.Open(name, text)
	f := &File{parsed: d != nil && d.Root.Kind == edit.Map, private: map[int]bool{}}
	m := marker{d, slices.Repeat([]bool{!f.parsed}, len(text))}
	if f.parsed {
		m.markComments(0, len(text))
		m.markValues(d.Root, false, true)
	}
	f.chars, f.ends = make([]char, 0, len(text)), []int{0}
	number := 1
	for i, r := range text {
		if m.private[i] {
			f.private[number] = true
		}
		switch {
		case r == '\n':
			f.ends, number = append(f.ends, len(f.chars)), number+1
		case r == '\uFEFF' && i == 0, strings.HasPrefix(text[i:], "\r\n"):
		case r == '\r':
			f.ends = append(f.ends, len(f.chars))
		default:
			f.chars = append(f.chars, char{r, m.private[i]})
		}
	}
	f.ends = append(f.ends, len(f.chars))
	return f
}

// PrivateLines returns the lines that may hold a secret, counted from 1 by their line feeds.
func (f *File) PrivateLines() map[int]bool { return maps.Clone(f.private) }

// A marker notes which bytes of a document may be part of a secret.
type marker struct {
	*edit.Document
	private []bool
}

func (m marker) mark(from, to int, private bool) {
	for i := from; i < to; i++ {
		m.private[i] = private
	}
}

func (m marker) markComments(from, to int) {
	for start, end := range m.Comments(from, to) {
		m.mark(start, end, true)
	}
}

// markValues marks what lies in n, whose keys are those of settings if ofSettings.
func (m marker) markValues(n *edit.Node, inRules, ofSettings bool) {
	holdsAgents := n.Owner != nil && n.Owner.Parent == m.Root && slices.Contains(schema.AgentFields, n.Owner.Key)
	for _, it := range n.Indexed() {
		from, to := it.Extent()
		opensRules := ofSettings && slices.Contains(ruleSettings, it.Key)
		if opensRules {
			m.mark(from, to, false) // its comments are about rules
		}
		switch v := cmp.Or(it.Value.Anchored, it.Value); {
		case v.Kind == edit.Map || v.Kind == edit.List:
			m.markValues(v, inRules || opensRules, holdsAgents || n == m.Root && it.Key == "experimental")
		case v.Kind == edit.Scalar && v.Text == "" && !endsInDigit(m.Source(it)): // true, false, null or empty
		case ofSettings && slices.Contains(publicSettings, it.Key):
		case slices.Contains(publicValues, strings.ToLower(strings.TrimSpace(v.Text))):
		case inRules && (it.Key == "action" || it.Key == "resource"): // one misplaced brace can put an API key beside these
		default:
			m.markComments(from, to)
			start, end := v.Extent()
			m.mark(start, end, true)
		}
	}
}

func endsInDigit(item string) bool { return strings.TrimRight(item, "0123456789") != item }

const elided = '…'

// Excerpt returns the line at a place without its secrets and its far parts, and the
// column of the place within that. It is "" if there is none, or if the file does not parse.
func (f *File) Excerpt(at tree.Pos) (line string, column int) {
	const before, after = 60, 140 // how much is shown on each side
	if !f.parsed || at.Line < 1 || at.Line >= len(f.ends) {
		return "", 0
	}
	chars := f.chars[f.ends[at.Line-1]:f.ends[at.Line]]
	target := min(max(at.Column-1, 0), len(chars))
	from, to := max(target-before, 0), min(target+after, len(chars))
	var shown []rune
	if from > 0 {
		shown = elide(shown)
	}
	caret := 0
	for i := from; i < to; i++ {
		c := chars[i]
		if c.private && c.r != ' ' {
			shown = elide(shown)
		} else {
			shown = append(shown, c.r)
		}
		if i == target {
			caret = len(shown) - 1
		}
	}
	if to < len(chars) {
		shown = elide(shown)
	}
	return strings.TrimRight(string(shown), " \t"), caret + 1
}

// elide notes that something is left out after shown. One mark serves all that only spaces part.
func elide(shown []rune) []rune {
	end := len(shown)
	for end > 0 && shown[end-1] == ' ' {
		end--
	}
	if end > 0 && shown[end-1] == elided {
		return shown[:end]
	}
	return append(shown, elided)
}
