package edit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/tree"
)

// read returns the document whose value, root, is the first thing in text after the
// offset start. The places in root do not count a byte order mark.
func read(text string, start int, root *tree.Value, yaml bool) *Document {
	d := &Document{text: text, yaml: yaml, keys: map[tree.Pos]*Item{}, values: map[tree.Pos]*Node{}}
	content := strings.TrimPrefix(text, "\uFEFF")
	r := &reader{Document: d, at: start, mark: len(text) - len(content), locate: jsonc.Locate(content)}
	d.Root = r.node(root, false)
	if d.Root == nil {
		d.Root = &Node{Kind: Opaque}
	}
	if !yaml {
		r.skip(true) // for the comments after the end
	}
	if first := d.Root.first; first != nil && !yaml {
		if indent, startsLine := d.indentAt(first.start); startsLine {
			d.step = cmp.Or(indent, d.step)
		}
	}
	d.step = cmp.Or(d.step, "  ")
	return d
}

// A reader walks through a text beside its value.
type reader struct {
	*Document
	at     int
	mark   int // the length of the byte order mark
	locate tree.Locator
}

func (r *reader) peek() byte {
	if r.at < len(r.text) {
		return r.text[r.at]
	}
	return 0
}

// isAt reports whether the reader is at a place.
func (r *reader) isAt(at tree.Pos) bool { return r.locate(r.at-r.mark) == at }

// take passes the next token if it is c.
func (r *reader) take(c byte) bool {
	start := r.at
	r.skip(true)
	if r.peek() != c {
		r.at = start
		return false
	}
	r.at++
	return true
}

func (r *reader) lineEnd(offset int) int {
	if n := strings.IndexAny(r.text[offset:], "\r\n"); n >= 0 {
		return offset + n
	}
	return len(r.text)
}

// skip passes space and comments, and line breaks too if asked. It returns the end of the last comment, or 0.
func (r *reader) skip(lines bool) (commentEnd int) {
	for r.at < len(r.text) {
		end := r.at
		switch c := r.text[r.at]; {
		case c == ' ' || c == '\t' || lines && isBreak(c):
			r.at++
			continue
		case !r.yaml:
			end = jsonc.CommentEnd(r.text, r.at)
		case c == '#':
			end = r.lineEnd(r.at)
		}
		if end <= r.at {
			break
		}
		if len(r.comments) == 0 || r.comments[len(r.comments)-1].start < r.at {
			r.comments = append(r.comments, span{r.at, end})
		}
		r.at, commentEnd = end, end
	}
	return commentEnd
}

// passBeside passes the comments that end the line, if nothing else does.
func (r *reader) passBeside() {
	start := r.at
	end := r.skip(false)
	next := r.peek()
	r.at = start
	if end > 0 && (isBreak(next) || next == 0 || next == '}' || next == ']') {
		r.at = end
	}
}

// node reads the next value, or returns nil if it is not v, plainly written.
func (r *reader) node(v *tree.Value, inFlow bool) *Node {
	n := &Node{Kind: Scalar, Text: v.Text, Bool: v.Bool, span: span{start: r.at}}
	r.passBeside()
	n.open = r.at
	r.skip(true)
	if !r.isAt(v.At) || r.yaml && strings.IndexByte("&*!|>?", r.peek()) >= 0 {
		return nil
	}
	ok := false
	if v.Kind == tree.Object || v.Kind == tree.Array {
		ok = r.collection(n, v, inFlow)
	} else {
		n.start = r.at
		ok = r.scalar(v, inFlow)
	}
	if !ok {
		return nil
	}
	n.end, r.values[v.At] = r.at, n
	return n
}

func (r *reader) scalar(v *tree.Value, inFlow bool) bool {
	token := r.token(inFlow)
	quoted := strings.HasPrefix(token, `"`) || strings.HasPrefix(token, "'")
	return token != "" && (quoted || v.Kind != tree.String || token == v.Text)
}

// token passes a key or a scalar. Of one that is not quoted, it passes only the first line.
func (r *reader) token(inFlow bool) string {
	start := r.at
	if quote := r.peek(); quote == '"' || quote == '\'' {
		r.at = jsonc.StringEnd(r.text, start)
		return r.text[start:r.at]
	}
	if !r.yaml && r.peek() == '{' { // an {env:} or {file:} that stands for a scalar
		r.at += strings.IndexByte(r.text[start:], '}') + 1
	}
	for r.at < len(r.text) && !r.endsPlain(inFlow) {
		r.at++
	}
	token := strings.TrimRight(r.text[start:r.at], " \t")
	r.at = start + len(token)
	return token
}

func (r *reader) endsPlain(inFlow bool) bool {
	c, next := r.text[r.at], byte('\n')
	if r.at+1 < len(r.text) {
		next = r.text[r.at+1]
	}
	switch {
	case isBreak(c) || inFlow && strings.IndexByte(",[]{}", c) >= 0:
		return true
	case !r.yaml:
		return c == ' ' || c == '\t' || c == '/'
	case c == ':':
		return next == ' ' || next == '\t' || isBreak(next) || inFlow && (next == '{' || next == '[')
	}
	return (c == ' ' || c == '\t') && next == '#'
}

func (r *reader) collection(n *Node, v *tree.Value, inFlow bool) bool {
	opening, closing := byte('{'), byte('}')
	n.Kind = Map
	if v.Kind == tree.Array {
		n.Kind, opening, closing = List, '[', ']'
	}
	n.block = r.peek() != opening
	if n.block && (inFlow || len(v.Members) == 0) {
		return false
	}
	if !n.block {
		n.start = r.at
		r.at++
		r.passBeside()
		n.open = r.at
	}
	r.at = n.open
	for _, m := range asWritten(v) {
		it := r.item(n, m)
		if it == nil {
			return false
		}
		n.items, n.first, n.last = append(n.items, it), cmp.Or(n.first, it), it
	}
	return n.block || r.take(closing)
}

// asWritten returns the members of v in the order of the text, with those that a repeated key hides.
func asWritten(v *tree.Value) []tree.Member {
	members := make([]tree.Member, 0, len(v.Members))
	for i := range v.Members {
		for m := &v.Members[i]; m != nil; m = m.Earlier {
			members = append(members, *m)
		}
	}
	if v.Kind == tree.Object {
		slices.SortFunc(members, func(a, b tree.Member) int { return a.KeyAt.Compare(b.KeyAt) })
	}
	return members
}

// item reads the next item of n, or returns nil if it is not m.
func (r *reader) item(n *Node, m tree.Member) *Item {
	it := &Item{Key: m.Key, Parent: n, placed: true, layout: layout{gap: r.at}}
	r.skip(true)
	it.start, it.keyEnd = r.at, r.at
	it.from = r.ownComments(it)
	if n.Kind == Map {
		if !r.isAt(m.KeyAt) || strings.IndexByte("&*!?[{", r.peek()) >= 0 {
			return nil
		}
		r.token(!n.block)
		it.keyEnd = r.at
		if !r.take(':') {
			return nil
		}
	} else if n.block && !r.take('-') {
		return nil
	}

	afterColon := r.at
	it.Value = r.node(m.Value, !n.block)
	if it.Value == nil && !n.block {
		return nil
	}
	if it.Value == nil {
		r.at = afterColon
		anchored := r.anchored(m.Value)
		r.at = r.indentedEnd(it.start, afterColon, n.Kind == Map)
		it.Value = &Node{Kind: Opaque, Anchored: anchored, span: span{afterColon, r.at}}
	}
	it.Value.Owner, it.value, it.end = it, it.Value.start, r.at
	if !n.block && r.take(',') {
		it.comma = r.at - 1
	}
	r.passBeside()
	it.to = r.at
	if n.Kind == Map {
		r.keys[m.KeyAt] = it
		r.learnStep(it)
	}
	return it
}

// anchored reads the next value if it is v, plainly written after a YAML anchor, and otherwise returns nil.
func (r *reader) anchored(v *tree.Value) *Node {
	r.skip(true)
	if r.peek() != '&' || !r.isAt(v.At) {
		return nil
	}
	r.at += max(strings.IndexAny(r.text[r.at:], " \t\r\n"), 0)
	afterAnchor, inner := r.at, *v
	r.skip(true)
	inner.At, r.at = r.locate(r.at-r.mark), afterAnchor
	return r.node(&inner, false)
}

// ownComments returns the start of the comments just above an item. A blank line, or a ruled one, sets others apart.
func (r *reader) ownComments(it *Item) int {
	from := it.start
	for _, c := range slices.Backward(r.spansIn(it.gap, it.start)) {
		comment := r.text[c.start:c.end]
		if breaks(r.text[c.end:from]) > 1 || strings.Contains(comment, "===") || strings.Contains(comment, "---") {
			break
		}
		from = c.start
	}
	return from
}

// indentedEnd returns the end of a YAML value that follows a colon or a dash, by the indentation of its lines.
func (r *reader) indentedEnd(itemStart, from int, underKey bool) int {
	column := itemStart - strings.LastIndexAny(r.text[:itemStart], "\r\n") - 1
	end := r.lineEnd(from)
	for at := end; at < len(r.text); {
		next := r.lineEnd(at + 1)
		line := r.text[at+1 : next]
		rest := strings.TrimLeft(line, " ")
		indent := len(line) - len(rest)
		switch {
		case strings.TrimSpace(rest) == "" || indent <= column && rest[0] == '#':
		case indent > column || indent == column && underKey && strings.HasPrefix(rest+" ", "- "):
			end = next
		default:
			return end
		}
		at = next
	}
	return end
}

// learnStep takes the unit of indentation from the first map that is nested on lines of its own.
func (r *reader) learnStep(it *Item) {
	if r.step != "" {
		return
	}
	indent, startsLine := r.indentAt(it.start)
	if inner := it.Value.first; startsLine && inner != nil && it.Value.Kind == Map && it.Value.block == r.yaml {
		deeper, startsLine := r.indentAt(inner.start)
		if step, ok := strings.CutPrefix(deeper, indent); ok && startsLine {
			r.step = step
		}
	}
}
