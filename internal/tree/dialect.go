package tree

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/limit"
)

// OpenCode's YAML reader departs from the standard, which our library follows.
// This file bridges the differences that real files meet, and refuses the rest.

func unknowable(at Pos, what string) *Error {
	return refused(at, fmt.Errorf("OpenCode has its own reading of %s, so %w", what, ErrUnknowable))
}

var (
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

	// special matches what the library would reject or take for a line break.
	// An escaped backslash is matched only to be passed over.
	special = regexp.MustCompile(`\\\\|` +
		`\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|` + // an escaped surrogate pair
		`[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x{9f}\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)

	// runOn matches a line on which another key follows a quoted or bracketed value.
	runOn = regexp.MustCompile(`^[\s-]*(` + quotedForm + `|[^"'\s]([^:]|:\S)*)\s*:\s+` + // a key
		`(` + quotedForm + `|\[.*\]|\{.*\})\s*` + // its value
		`([^\s:,#'\]}].*:|'.*'\s*:|\?)(\s|$)`) // the next key

	oddAnchor = regexp.MustCompile(`^[\s-]*([^:]*:\s+)?&\S*(:(\s|$)|[^\x00-~])`)
	oddItem   = regexp.MustCompile(`(^|[\[{,])\s*,`)
	earlyEnd  = regexp.MustCompile(`^(\s*(#.*)?\n)*\.\.\.\s`)
)

const quotedForm = `"([^"\\]|\\.)*"|'([^']|'')*'`

const quotedStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle

// firstMask is the first of the private characters that stand in for special ones.
const firstMask = 0x100000

// mayBeSpecial holds for each character that special matches. It spares most texts that slow search.
func mayBeSpecial(c rune) bool {
	return c < ' ' && c != '\n' || '~' < c && c <= 0x9f || c == 0x2028 || c == 0x2029 || 0xfeff <= c && c <= 0xffff
}

// mask replaces each special character, or escaped surrogate pair, until unmask.
func (r *yamlReader) mask(text string) (string, *Error) {
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", malformed(r.at(1+strings.Count(text[:i], "\n"), 1), "there is a control character")
	}
	if !strings.Contains(text, `\u`) && !strings.ContainsFunc(text, mayBeSpecial) {
		return text, nil
	}
	index := map[string]int{}
	masked := special.ReplaceAllStringFunc(text, func(s string) string {
		if s == `\\` {
			return s
		}
		if _, ok := index[s]; !ok {
			index[s], r.masked = len(r.masked), append(r.masked, s)
		}
		return string(rune(firstMask + index[s]))
	})
	isMask := func(c rune) bool { return c >= firstMask }
	if r.masked != nil && (len(r.masked) > 0xFFFD || strings.Contains(text, `\U0010`) || strings.ContainsFunc(text, isMask)) {
		return "", unknowable(r.at(1, 1), "unusual characters")
	}
	return masked, nil
}

// unmask returns the text of a scalar.
func (r *yamlReader) unmask(n *yaml.Node) (string, *Error) {
	if r.masked == nil {
		return n.Value, nil
	}
	quoted := n.Style&quotedStyles != 0
	var b strings.Builder
	for _, c := range n.Value {
		if c < firstMask {
			b.WriteRune(c)
			continue
		}
		switch s := r.masked[c-firstMask]; {
		case s[0] == '\\' && n.Style&yaml.DoubleQuotedStyle != 0:
			high, _ := strconv.ParseUint(s[2:6], 16, 16) // special matched only hex digits
			low, _ := strconv.ParseUint(s[8:], 16, 16)
			b.WriteRune(utf16.DecodeRune(rune(high), rune(low)))
		case s[0] < ' ' || !quoted && s[0] != '\\' && !strings.ContainsAny(s, "\u0085\u2028\u2029\uFEFF"):
			return "", malformed(r.pos(n), "there is a control character")
		default:
			b.WriteString(s)
		}
	}
	return b.String(), nil
}

// parse returns the root of the one document in text, or nil if there is none.
func (r *yamlReader) parse(text string) (*yaml.Node, *Error) {
	text, err := r.mask(lineBreaks.Replace(strings.TrimPrefix(text, "\uFEFF")))
	if err != nil {
		return nil, err
	}
	if cost(text) > limit.LoadBytes {
		return nil, refused(r.at(1, 1), jsonc.ErrTooMany)
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	r.lines, r.hasTabs = strings.Split(text, "\n"), strings.Contains(text, "\t")
	if earlyEnd.MatchString(text) {
		return nil, unknowable(r.at(1, 1), `a leading "..."`)
	}
	for r.Cost <= limit.LoadBytes {
		root, failure, err := r.load(text)
		if failure == nil {
			return root, err
		}
		if err := r.mend(failure); err != nil {
			return nil, err
		}
		text = strings.Join(r.lines, "\n")
	}
	return nil, unknowable(r.at(1, 1), "so much irregular YAML")
}

// mend rewrites the lines where OpenCode would not have failed, or else says what is wrong.
func (r *yamlReader) mend(failure *yaml.LoadError) *Error {
	n := &yaml.Node{Line: min(max(failure.Mark.Line, 1), len(r.lines)), Column: max(failure.Mark.Column, 1)}
	line := &r.lines[n.Line-1]
	switch {
	case strings.Contains(failure.Message, "comment without preceding"):
		*line = strings.TrimSuffix(*line, from(*line, n.Column))
		return nil
	case strings.Contains(failure.ContextMsg, "flow") && tightColon(*line, n.Column):
		rest := from(*line, n.Column)
		*line = strings.TrimSuffix(*line, rest) + " " + rest
		r.spaces[n.Line] = append(r.spaces[n.Line], n.Column+r.shift[n.Line])
		return nil
	case r.hasTabs:
		r.hasTabs = false
		return r.dropTabs()
	case strings.Contains(failure.Message, "mapping values") && r.shift[n.Line] >= 0:
		// The lines above show whether this one is inside brackets or quotes.
		_, open, _ := r.load(strings.Join(r.lines[:n.Line-1], "\n"))
		if open != nil && strings.Contains(open.ContextMsg, "flow") { // where OpenCode ignores indentation
			*line, r.shift[n.Line] = strings.Repeat(" ", limit.Depth)+*line, r.shift[n.Line]-limit.Depth
			return nil
		}
		if open != nil && strings.Contains(open.ContextMsg, "quoted") {
			return unknowable(r.pos(n), "a quote that opens on an earlier line")
		}
	}
	if slices.ContainsFunc(r.lines[:n.Line], oddAnchor.MatchString) {
		return unknowable(r.pos(n), "an anchor here or above")
	}
	return explainYAML(r.pos(n), failure.ContextMsg+" "+failure.Message, *line)
}

// tightColon reports whether a bracket opens at column, right after a colon.
func tightColon(line string, column int) bool {
	rest := from(line, column-1)
	return column > 1 && (strings.HasPrefix(rest, ":{") || strings.HasPrefix(rest, ":["))
}

// pos returns where n was before any mending.
func (r *yamlReader) pos(n *yaml.Node) Pos {
	column := n.Column + r.shift[n.Line]
	added, _ := slices.BinarySearch(r.spaces[n.Line], column)
	return r.at(n.Line, column-added)
}

// at returns the place of a column in a line of the text.
func (r *yamlReader) at(line, column int) Pos { return Pos{Line: r.line(line), Column: column} }

// dropTabs removes the tabs that start lines: to OpenCode they are no indentation at all.
func (r *yamlReader) dropTabs() *Error {
	first := true
	for i, line := range r.lines {
		rest := strings.TrimLeft(line, " \t")
		indent := line[:len(line)-len(rest)]
		blank := rest == "" || rest[0] == '#'
		if spaces := strings.IndexByte(indent, '\t'); spaces >= 0 {
			at := r.at(i+1, spaces+1)
			switch {
			case blank:
			case first || spaces > 0 || strings.HasPrefix(rest, "-"):
				return unknowable(at, "a tab in this indentation")
			case r.Tab == (Pos{}):
				r.Tab = at
			}
			r.lines[i], r.shift[i+1] = indent[:spaces]+rest, r.shift[i+1]+len(indent)-spaces
		}
		first = first && blank
	}
	return nil
}

// load runs the library, which either fails or gives an answer.
func (r *yamlReader) load(text string) (*yaml.Node, *yaml.LoadError, *Error) {
	r.Cost += cost(text)
	tooDeep := false
	limits := loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		tooDeep = depth > limit.Depth
		if tooDeep {
			return jsonc.ErrTooDeep
		}
		return nil
	}))
	var document, second yaml.Node
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(limits))
	if err == nil {
		err = loader.Load(&document)
	}
	if err == nil {
		err = loader.Load(&second)
		if err == nil {
			return nil, nil, malformed(r.pos(&second), "there is a second YAML document")
		}
	}
	failure, ok := errors.AsType[*yaml.LoadError](err)
	switch {
	case errors.Is(err, io.EOF) && len(document.Content) > 0:
		return document.Content[0], nil, nil
	case errors.Is(err, io.EOF):
		return nil, nil, nil
	case !ok:
		return nil, nil, unknowable(r.at(1, 1), "this YAML")
	case tooDeep:
		return nil, nil, refused(r.at(failure.Mark.Line, failure.Mark.Column), jsonc.ErrTooDeep)
	}
	return nil, failure, nil
}

// explainYAML puts the library's message about a line into words that do not quote it.
func explainYAML(at Pos, message, line string) *Error {
	const longestKey = 1024 // the library's limit
	switch flow := strings.Contains(message, "flow"); {
	case strings.Contains(message, "Unicode character escape"):
		return unknowable(at, "this escape")
	case strings.Index(line+" ", ": ") > longestKey:
		return unknowable(at, "a very long key")
	case strings.Contains(message, "mapping keys"),
		strings.HasPrefix(strings.TrimSpace(line), "? "),
		!flow && runOn.MatchString(line):
		return unknowable(at, "a key that follows a value on its line")
	case flow && oddItem.MatchString(line):
		return unknowable(at, "a comma with nothing before it")
	}
	for _, known := range []struct{ sign, cause string }{
		{"alias", "text that starts with * needs quotes"},
		{"unknown anchor", "text that starts with * needs quotes"},
		{"tab character", "a tab is used to indent"},
		{"cannot start any token", "text that starts with @, % or ` needs quotes"},
		{"mapping values are not allowed", `text that holds ": " needs quotes, or a line is indented too far`},
		{"escape", `a backslash in double quotes starts no escape: write \\`},
		{"quoted scalar", "a quote is never closed"},
		{"flow", "a bracket is not closed, or a comma is missing"},
	} {
		if strings.Contains(message, known.sign) {
			return malformed(at, known.cause)
		}
	}
	return malformed(at, "the indentation or the quoting is wrong")
}

// checkKey looks for the keys that the library reads and OpenCode does not.
func (r *yamlReader) checkKey(mapping, key, value *yaml.Node) *Error {
	line := r.lines[min(key.Line, len(r.lines))-1]
	switch flow := mapping.Style&yaml.FlowStyle != 0; {
	case key.Anchor != "" || key.Style&yaml.TaggedStyle != 0 || key.Tag == "!":
		return unknowable(r.pos(key), "an anchor or a tag on a key")
	case !flow && key.Kind == yaml.ScalarNode && key.Style == 0 && key.Value == "" && !strings.Contains(line, "?"):
		return malformed(r.pos(key), "a key is missing before its colon")
	case value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && value.Column <= key.Column:
		return malformed(r.pos(value), "a block of text is not indented")
	case flow && value.Line > key.Line && (value.Value != "" || value.Kind != yaml.ScalarNode) &&
		!strings.Contains(from(line, key.Column), ":"):
		return unknowable(r.pos(key), "a key that spans lines")
	}
	return nil
}

// padded reports whether the quoted scalar n has a space or a tab before a line
// break. The standard drops those, and OpenCode keeps them.
func (r *yamlReader) padded(n *yaml.Node) bool {
	s := &r.scanned
	if s.Line != n.Line || s.Column > n.Column {
		s.Pos, s.rest = Pos{Line: n.Line, Column: 1}, r.lines[min(n.Line, len(r.lines))-1]
	}
	s.Column, s.rest = n.Column, from(s.rest, n.Column-s.Column+1)

	quote, rest, open := byte('"'), s.rest, false
	if n.Style&yaml.SingleQuotedStyle != 0 {
		quote = '\''
	}
	for line := n.Line; line < len(r.lines); line++ {
		for i := 0; i < len(rest); i++ {
			switch {
			case !open: // an anchor or a tag may come first
				open = rest[i] == quote
			case rest[i] == '\\' && quote == '"', strings.HasPrefix(rest[i:], "''") && quote == '\'':
				i++
			case rest[i] == quote:
				return false
			}
		}
		if open && strings.TrimRight(rest, " \t") != rest {
			return true
		}
		rest = r.lines[line]
	}
	return false
}

// Inexact returns a refusal if v.Text may not be what OpenCode reads. That is
// harmless in a description, but not in a pattern.
func (v *Value) Inexact() *Error {
	if v.Padded {
		return unknowable(v.At, "space before a line break in quotes")
	}
	return nil
}

// from returns line from the given column on.
func from(line string, column int) string {
	for i := range line {
		column--
		if column <= 0 {
			return line[i:]
		}
	}
	return ""
}
