package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/tree"
)

// An expansion is text after one pass of substitution.
type expansion struct {
	text    string
	splices []splice
}

// A splice is one token that was replaced.
type splice struct {
	token         string
	from, fromEnd int   // the token, in the text before
	to, toEnd     int   // its value, in the text after
	lack          error // why it has no value, if it has none
}

// replaceTokens replaces each token that starts with prefix and ends in "}".
// value is given the token's offset and argument.
func replaceTokens(text, prefix string, value func(at int, argument string) (string, error)) (expansion, error) {
	var x expansion
	var b strings.Builder
	done := 0
	for next := 0; ; {
		before, after, _ := strings.Cut(text[next:], prefix)
		argument, _, closed := strings.Cut(after, "}")
		if !closed {
			break
		}
		from := next + len(before)
		next = from + len(prefix) + len(argument) + 1
		if argument == "" {
			continue
		}
		v, lack := value(from, argument)
		if errors.Is(lack, rulespool.ErrLimit) {
			return x, lack
		}
		if b.Len()+from-done+len(v) > limit.FileBytes {
			return x, tree.ErrTooLarge
		}
		b.WriteString(text[done:from])
		x.splices = append(x.splices, splice{text[from:next], from, next, b.Len(), b.Len() + len(v), lack})
		b.WriteString(v)
		done = next
	}
	x.text = text
	if done > 0 {
		x.text = b.String() + text[done:]
	}
	if len(x.text) > limit.FileBytes {
		return x, tree.ErrTooLarge
	}
	return x, nil
}

// before returns the offset that offset had before the pass.
func (x expansion) before(offset int) int {
	i, _ := slices.BinarySearchFunc(x.splices, offset+1, func(s splice, target int) int { return cmp.Compare(s.to, target) })
	if i == 0 {
		return offset
	}
	s := x.splices[i-1]
	if offset < s.toEnd {
		return s.from
	}
	return s.fromEnd + offset - s.toEnd
}

// Tokens are what became of the {env:} and then the {file:} tokens of a text.
type Tokens struct {
	env, file expansion
	Gaps      []Gap // in order
}

// A Gap is a token that had no value.
type Gap struct {
	Offset int // in the text as written
	At     tree.Pos
	IsFile bool
	Lack   error // why; hostfs.ErrOutside for what a checkout does not hold
}

// Text returns the text with its tokens replaced.
func (x *Tokens) Text() string { return x.file.text }

// HasVariables reports whether there was any {env:}.
func (x *Tokens) HasVariables() bool { return len(x.env.splices) > 0 }

// Count returns the number of tokens that were replaced.
func (x *Tokens) Count() int { return len(x.env.splices) + len(x.file.splices) }

// Fillings returns each token, and its value as a string of JSON would hold it.
func (x *Tokens) Fillings() (all []secret.Filling) {
	for _, pass := range []expansion{x.env, x.file} {
		for _, s := range pass.splices {
			value := pass.text[s.to:s.toEnd]
			_ = json.Unmarshal([]byte(`"`+value+`"`), &value) // a variable may hold more JSON than one string
			all = append(all, secret.Filling{Token: s.token, Value: value})
		}
	}
	return all
}

// Written returns the offset in the text as written of one in the result.
func (x *Tokens) Written(offset int) int { return x.env.before(x.file.before(offset)) }

// A Filling says what goes in for a token.
type Filling struct {
	Env      func(name string) (value string, set bool)
	Home     string
	Checkout bool // a variable that Env lacks is unseen, rather than unset
	Escaped  bool // variables are escaped for JSON, as files always are
	StandIn  bool // an unseen token outside any string becomes null
}

// Substitute replaces the tokens of text, whose relative paths start at the folder called dir.
func (r *Reader) Substitute(text, dir string, how Filling) (x Tokens, err error) {
	unseen := unseenValue(text, how)
	x.env, err = replaceTokens(text, "{env:", func(at int, name string) (string, error) {
		value, set := how.Env(name)
		switch {
		case !set && how.Checkout:
			return unseen(at), hostfs.ErrOutside
		case !set:
			return "", fs.ErrNotExist
		case how.Escaped:
			return escape(value), nil
		default:
			return strings.ToValidUTF8(value, "\uFFFD"), nil
		}
	})
	if err != nil {
		return x, err
	}

	unseen, commented := unseenValue(x.env.text, how), commentedLines(x.env.text)
	x.file, err = replaceTokens(x.env.text, "{file:", func(at int, p string) (string, error) {
		if commented(at) {
			return "{file:" + p + "}", nil
		}
		if rest, ok := strings.CutPrefix(p, "~/"); ok {
			p = how.Home + "/" + rest
		}
		content, err := r.ReadText(r.Join(dir, p))
		if errors.Is(err, hostfs.ErrOutside) {
			return unseen(at), err
		}
		return escape(jsspace.Trim(content)), err
	})
	x.findGaps(text)
	return x, err
}

func (x *Tokens) findGaps(text string) {
	for _, s := range x.env.splices {
		if s.lack != nil {
			x.Gaps = append(x.Gaps, Gap{Offset: s.from, Lack: s.lack})
		}
	}
	for _, s := range x.file.splices {
		if s.lack != nil {
			x.Gaps = append(x.Gaps, Gap{Offset: x.env.before(s.from), IsFile: true, Lack: s.lack})
		}
	}
	slices.SortStableFunc(x.Gaps, func(a, b Gap) int { return cmp.Compare(a.Offset, b.Offset) })
	locate, within := jsonc.Locate(text), jsonc.Enclosures(text)
	x.Gaps = slices.DeleteFunc(x.Gaps, func(g Gap) bool { return within(g.Offset) == '/' })
	for i := range x.Gaps {
		x.Gaps[i].At = locate(x.Gaps[i].Offset)
	}
}

// GapsIn returns the gaps between two offsets of the result.
func (x *Tokens) GapsIn(start, end int) []Gap {
	if len(x.Gaps) == 0 {
		return nil
	}
	index := func(offset int) int {
		i, _ := slices.BinarySearchFunc(x.Gaps, offset, func(g Gap, target int) int { return cmp.Compare(g.Offset, target) })
		return i
	}
	return x.Gaps[index(x.Written(start)):index(x.Written(end-1)+1)]
}

// Unseen reports whether some of v comes from outside the checkout.
func (x *Tokens) Unseen(v *tree.Value) bool {
	return slices.ContainsFunc(x.GapsIn(v.Start, v.End), func(g Gap) bool { return errors.Is(g.Lack, hostfs.ErrOutside) })
}

// unseenValue returns what stands in for the unseen token at each ascending offset of text.
func unseenValue(text string, how Filling) func(offset int) string {
	within := jsonc.Enclosures(text)
	return func(offset int) string {
		if how.StandIn && within(offset) == 0 {
			return "null"
		}
		return ""
	}
}

// commentedLines reports, for ascending offsets of text, whether the line starts with "//".
func commentedLines(text string) func(offset int) bool {
	done, commented := 0, false
	return func(offset int) bool {
		if i := strings.LastIndexByte(text[done:offset], '\n'); i >= 0 || done == 0 {
			commented = strings.HasPrefix(strings.TrimLeftFunc(text[done+i+1:offset], jsspace.Is), "//")
		}
		done = offset
		return commented
	}
}

// escape returns s as it would stand between the quotes of a JSON string.
func escape(s string) string {
	quoted, _ := strictjson.Marshal(s, "") // a string always can be
	return string(quoted[1 : len(quoted)-len("\"\n")])
}
