package edit

import (
	"slices"
	"strings"
)

// An Edit replaces the bytes from Start to End.
type Edit struct {
	Start, End int
	Text       string
}

// Edits returns what the changes so far do to the text, in order.
func (d *Document) Edits() []Edit {
	w := &writer{Document: d, newline: "\n"}
	if i := strings.IndexAny(d.text, "\r\n"); i >= 0 && strings.HasPrefix(d.text[i:], "\r\n") {
		w.newline = "\r\n"
	}
	w.keep(0, d.Root.start)
	w.node(d.Root, style{lined: true, block: d.Root.block, colon: ": ", comma: " "})
	w.keep(d.Root.end, len(d.text))
	w.flush(len(d.text))
	return w.edits
}

// A writer goes through a changed document, and notes where it departs from the text.
type writer struct {
	*Document
	newline string
	edits   []Edit
	done    int             // the text before this has been kept or replaced
	pending strings.Builder // what comes instead of the text from done on
	copying int             // above 0 within an item that has moved
	// unended is the indentation for what follows, if the last thing written was a comment that ends its line.
	unended *string
}

// A style is how a map or a list is laid out.
type style struct {
	block, lined, padded bool // YAML without brackets; an item to a line; spaces within the brackets
	indent               string
	colon, comma         string // the first with its spaces, and the space after the second
	keyQuote, valueQuote byte   // in YAML, or 0 for none
}

// keep writes a part of the text.
func (w *writer) keep(start, end int) {
	if start >= end {
		return
	}
	if w.copying > 0 || start < w.done {
		w.write(w.text[start:end])
		return
	}
	w.endComment(w.text[start:end])
	w.flush(start)
	w.done = end
}

// flush replaces the text up to an offset with what is pending.
func (w *writer) flush(offset int) {
	if pending := w.pending.String(); pending != w.text[w.done:offset] {
		w.edits = append(w.edits, Edit{w.done, offset, pending})
	}
	w.pending.Reset()
}

func (w *writer) write(s string) {
	if s != "" {
		w.endComment(s)
		w.pending.WriteString(s)
	}
}

// endComment breaks the line if next would otherwise become part of a comment.
func (w *writer) endComment(next string) {
	if rest := strings.TrimLeft(next, " \t"); w.unended != nil && (rest == "" || !isBreak(rest[0])) {
		w.pending.WriteString(w.newline + *w.unended)
	}
	w.unended = nil
}

// noteComment sets unended if a comment that takes the rest of its line ends at an offset.
func (w *writer) noteComment(start, end int, s style) {
	spans := w.spansIn(start, end)
	if last := len(spans) - 1; last >= 0 && spans[last].end == end && !strings.HasPrefix(w.text[spans[last].start:], "/*") {
		w.unended = &s.indent
	}
}

func (w *writer) comment(comment string, s style) {
	comment = inLanguage(comment, w.yaml)
	w.write(comment)
	if !strings.HasPrefix(comment, "/*") {
		w.unended = &s.indent
	}
}

// node writes a value that lies in a collection of the style outer.
func (w *writer) node(n *Node, outer style) {
	switch {
	case n.Kind == Map || n.Kind == List:
		w.collection(n, outer)
	case n.end == 0:
		w.write(w.quote(n.Text, outer.valueQuote))
	case n.respelled:
		w.write(w.quote(n.Text, w.quoteAt(n.start)))
	default:
		w.keep(n.start, n.end)
	}
}

func (w *writer) collection(n *Node, outer style) {
	s, brackets := w.styleOf(n, outer), "{}"
	if n.Kind == List {
		brackets = "[]"
	}
	live := n.Items()
	s.lined = s.lined || n.hasManyNew()
	if s.block && len(live) == 0 && n.Owner != nil {
		w.write(" " + brackets)
	} else if !s.block && n.end == 0 {
		w.write(brackets[:1])
	}
	w.keep(n.start, n.open)
	w.noteComment(n.start, n.open, s)
	wrote := w.items(n, live, s)

	tail := span{n.open, n.end}
	if n.last != nil {
		tail.start = n.last.to
	}
	switch closing := w.text[tail.start:tail.end]; {
	case s.block:
	case !wrote && n.last != nil && strings.TrimSpace(closing) == brackets[1:]:
		w.keep(n.end-1, n.end)
	case wrote && n.last == nil && breaks(closing) == 0:
		w.write(w.edge(s, outer.indent))
		if n.end == 0 {
			w.write(brackets[1:])
		}
		w.keep(tail.end-len(strings.TrimLeft(closing, " \t")), tail.end)
	case n.end == 0:
		w.write(brackets[1:])
	default:
		w.keep(tail.start, tail.end)
	}
}

// hasManyNew reports whether n has gained more items than one line can bear.
func (n *Node) hasManyNew() bool {
	const most = 8
	count := 0
	for _, it := range n.Indexed() {
		if it.end == 0 {
			count++
		}
	}
	return count > most
}

// edge returns the space between a bracket and an item, where none was written.
func (w *writer) edge(s style, indent string) string {
	switch {
	case s.lined:
		return w.newline + indent
	case s.padded:
		return " "
	}
	return ""
}

// items writes the items of n, and reports whether there was anything to write.
func (w *writer) items(n *Node, live []*Item, s style) (wrote bool) {
	var blank span // the blank lines above items that are gone, which serve the next
	for _, it := range n.items {
		if it.gone && len(it.above)+len(it.beside) == 0 {
			heading := w.heading(it)
			if len(w.spansIn(heading.start, heading.end)) > 0 {
				w.keep(heading.start, heading.end)
				w.noteComment(heading.start, heading.end, s)
				blank, wrote = span{}, true
			} else if heading.end > heading.start && wrote {
				blank = heading
			}
			continue
		}
		if own := w.heading(it); own.start == own.end {
			w.keep(blank.start, blank.end)
		}
		w.gap(n, it, s, !wrote)
		blank, wrote = span{}, true
		if it.gone {
			w.leftComments(it, s)
		} else {
			isLast, trailingComma := it == live[len(live)-1], n.last != nil && n.last.comma > 0
			w.item(it, s, !s.block && (!isLast || trailingComma))
		}
	}
	return wrote
}

// heading returns the lines that stand between an item and the one before it, and belong to neither.
func (w *writer) heading(it *Item) span {
	if !it.placed {
		return span{}
	}
	gap := strings.TrimRight(w.text[it.gap:it.from], " \t")
	gap = strings.TrimSuffix(strings.TrimSuffix(gap, "\n"), "\r")
	if strings.Trim(gap, " \t") == "" {
		return span{}
	}
	return span{it.gap, it.gap + len(gap)}
}

// gap writes the space before an item.
func (w *writer) gap(n *Node, it *Item, s style, first bool) {
	written := w.text[it.gap:it.from]
	switch {
	case it.placed && (breaks(written) > 0 || first == (it.gap == n.open) || strings.TrimSpace(written) != ""):
		w.keep(it.gap, it.from)
	case first && s.block && n.end == 0 && n.Owner.Parent.Kind == List:
		w.write(" ")
	case first || s.lined:
		w.write(w.edge(s, s.indent))
	case w.unended == nil:
		w.write(s.comma)
	}
}

// leftComments writes what remains of an item that is gone.
func (w *writer) leftComments(it *Item, s style) {
	comments := slices.Concat(it.above, it.beside)
	if own := w.spansIn(it.from, it.start); it.placed && len(own) > 0 && len(it.above) > 0 {
		end := own[len(own)-1].end
		w.keep(it.from, end)
		w.noteComment(it.from, end, s)
		comments = it.beside
	} else {
		w.comment(comments[0], s)
		comments = comments[1:]
	}
	for _, c := range comments {
		w.write(w.edge(s, s.indent))
		w.comment(c, s)
	}
}

func (w *writer) item(it *Item, s style, comma bool) {
	if it.placed {
		w.keep(it.from, it.start)
		w.body(it, s)
		if !it.rewritten {
			w.ending(it, s, comma)
			return
		}
	} else {
		for _, c := range it.above {
			w.comment(c, s)
			w.write(w.edge(s, s.indent))
		}
		w.copying++
		w.body(it, s)
		w.copying--
	}
	if comma {
		w.write(",")
	}
	for _, c := range it.beside {
		if w.unended == nil {
			w.write(" ")
		}
		w.comment(c, s)
	}
}

// body writes an item's key or dash, and its value.
func (w *writer) body(it *Item, s style) {
	isMap, isNew := it.Parent.Kind == Map, it.end == 0
	switch {
	case isNew && isMap:
		w.write(w.quote(it.Key, s.keyQuote))
	case it.renamed:
		w.write(w.quote(it.Key, w.quoteAt(it.start)))
	default:
		w.keep(it.start, it.keyEnd)
	}
	if !isNew && !it.rewritten {
		w.keep(it.keyEnd, it.value)
		w.node(it.Value, s)
		return
	}
	opensBlock := it.Value.Kind != Scalar && w.styleOf(it.Value, s).block
	switch {
	case isMap && opensBlock:
		w.write(":")
	case isMap:
		w.write(s.colon)
	case opensBlock:
		w.write("-")
	case s.block:
		w.write("- ")
	}
	w.node(it.Value, s)
}

// ending writes what follows the value of an item that stands where it was written.
func (w *writer) ending(it *Item, s style, comma bool) {
	from := it.end
	switch {
	case comma && it.comma == 0:
		w.write(",")
	case !comma && it.comma > 0:
		w.keep(from, it.comma)
		from = it.comma + 1
	}
	w.keep(from, it.to)
	w.noteComment(it.end, it.to, s)
}

// styleOf returns the style of n: its own if it had items, and otherwise that of the things around it.
func (w *writer) styleOf(n *Node, outer style) style {
	s, model := outer, n
	s.indent += w.step
	inList := n.Owner != nil && n.Owner.Parent.Kind == List
	switch {
	case n.last != nil:
	case inList && n.Owner.Parent.last != nil && n.Owner.Parent.last.Value.last != nil:
		model = n.Owner.Parent.last.Value
	case inList && s.block:
		s.indent = outer.indent + "  "
	case inList:
		s.lined = false
	case n.end > 0 && w.yaml:
		s.block, s.lined = false, false
	}
	if model.last == nil {
		return s
	}

	last := model.last
	s.block, s.padded = model.block, w.text[model.first.gap] == ' '
	s.indent, s.lined = w.indentAt(last.start) // a comment above the item may stand at any column
	if !s.lined {
		s.indent, s.lined = w.indentAt(last.from)
	}
	switch {
	case s.block && !s.lined: // the map starts beside a dash
		s.indent, s.lined = outer.indent+strings.Repeat(" ", 1+len(s.indent)), true
	case !s.lined:
		s.indent = outer.indent + w.step
	}
	if model.Kind == Map {
		s.keyQuote = w.quoteAt(last.start)
		if !w.yaml && w.text[last.keyEnd:last.value] == ":" {
			s.colon, s.comma = ":", ""
		} else {
			s.colon, s.comma = ": ", " "
		}
		if last.Value.Kind == Scalar {
			s.valueQuote = w.quoteAt(last.value)
		}
	}
	return s
}

// quoteAt returns the quote that opens at an offset, or 0.
func (w *writer) quoteAt(offset int) byte {
	if c := w.text[offset]; c == '"' || c == '\'' {
		return c
	}
	return 0
}
