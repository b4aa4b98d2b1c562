package opencode

import (
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// Excerpt returns the line of a file that origin points at, for people, and the
// column of origin within it. Configuration holds secrets, so a value that is not
// part of a rule is left out, as is the far part of a long line. The line is ""
// if there is none, or if its file does not parse or is JSON with too many values
// for [Project.Amend]. It may hold control characters.
func (p *Project) Excerpt(origin Origin) (line string, column int) {
	raw, known := p.Text(origin.File)
	if !known || origin.Line < 1 {
		return "", 0
	}
	read := sync.OnceValue(func() *excerpter { return newExcerpter(origin.File, raw) })
	cached, _ := p.excerpts.LoadOrStore(origin.File, read)
	return cached.(func() *excerpter)().excerpt(origin.Line, origin.Column)
}

// An excerpter knows where each key and scalar of a file starts, and whether it may be shown.
type excerpter struct {
	chars  []rune
	starts []int32 // of each line in chars, and of the one after the last
	tokens []token // in order
}

type token struct {
	at     tree.Pos
	secret bool
}

func newExcerpter(file, raw string) *excerpter {
	content, _ := decodeUTF8(raw) // it replaces what it cannot decode
	var root *tree.Value
	var err *tree.Error
	switch {
	case isMarkdown(file):
		front := parseFrontmatter(content)
		root, err = front.value, front.err
	case jsonc.Count(content) <= maxSheetValues:
		root, err = tree.JSONC(content, tree.Locate(content))
	}
	x := new(excerpter)
	if err != nil || root == nil {
		return x
	}
	x.collect(root, "", false, map[*tree.Value]bool{})
	slices.SortFunc(x.tokens, func(a, b token) int { return a.at.Compare(b.at) })
	if len(x.tokens) == 0 {
		return x
	}
	lines := x.tokens[len(x.tokens)-1].at.Line
	x.chars = []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content) + "\n")
	x.starts = make([]int32, 1, lines+1)
	for i, c := range x.chars {
		if c == '\n' && len(x.starts) <= lines {
			x.starts = append(x.starts, int32(i+1))
		}
	}
	return x
}

// plainKeys are the keys, outside rules, whose values hold no secret.
var plainKeys = []string{"mode", "default_agent", "type", "shell"}

// collect adds the tokens of v, the value of key, which lies in a field of rules if inRules.
func (x *excerpter) collect(v *tree.Value, key string, inRules bool, seen map[*tree.Value]bool) {
	if seen[v] { // an alias
		return
	}
	seen[v] = true
	if v.Kind != tree.Object && v.Kind != tree.Array {
		ofRule := inRules && isRulePattern(key) || isEffectWord(v.Text)
		plain := v.Kind == tree.Bool || v.Kind == tree.Null || key == "subagent_depth" || slices.Contains(plainKeys, key)
		x.tokens = append(x.tokens, token{v.At, !ofRule && !plain})
		return
	}
	for _, m := range v.Members {
		if v.Kind == tree.Object {
			x.tokens = append(x.tokens, token{at: m.KeyAt})
		}
		if m.Replaces != (tree.Pos{}) { // the tree has lost the earlier value, and what it held
			x.tokens = append(x.tokens, token{m.Replaces, true})
		}
		x.collect(m.Value, m.Key, inRules || slices.Contains(listFields, m.Key), seen)
	}
}

// How much of a long line is shown, on each side of the column.
const (
	excerptBefore = 60
	excerptAfter  = 140
)

const elided = '…'

func (x *excerpter) excerpt(line, column int) (string, int) {
	if line >= len(x.starts) {
		return "", 0
	}
	chars := x.chars[x.starts[line-1] : x.starts[line]-1]
	target := min(max(column-1, 0), len(chars))
	from, to := max(target-excerptBefore, 0), min(target+excerptAfter, len(chars))

	// next is the first token that starts after from. The one before it reaches into the excerpt.
	start := tree.Pos{Line: line, Column: from + 1}
	next, _ := slices.BinarySearchFunc(x.tokens, start, func(t token, at tree.Pos) int { return t.at.Compare(at) })
	secret := next == 0 || x.tokens[next-1].at.Line < line || x.tokens[next-1].secret
	var shown []rune
	if from > 0 {
		shown = append(shown, elided)
	}
	caret := 0
	for i := from; i < to; i++ {
		for ; next < len(x.tokens) && x.tokens[next].at.Compare(tree.Pos{Line: line, Column: i + 1}) <= 0; next++ {
			secret = x.tokens[next].secret
		}
		if i == target {
			caret = len(shown)
		}
		switch {
		case !secret || strings.ContainsRune(" \t{}[],-", chars[i]) && !inWord(shown, chars[i:]):
			shown = append(shown, chars[i])
		case len(shown) == 0 || shown[len(shown)-1] != elided:
			shown = append(shown, elided)
		}
	}
	if to < len(chars) && shown[len(shown)-1] != elided {
		shown = append(shown, elided)
	}
	return strings.TrimRight(string(shown), " \t"), caret + 1
}

// inWord reports whether the punctuation at the start of rest lies within text that is being left out.
func inWord(shown, rest []rune) bool {
	if len(shown) == 0 || shown[len(shown)-1] != elided {
		return false
	}
	return rest[0] == '-' || rest[0] == ' ' && len(rest) > 1 && !strings.ContainsRune("}]", rest[1])
}
