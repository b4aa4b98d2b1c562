package amend

import (
	"errors"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/edit"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/tree"
)

// A V1 map has an entry for each action, and in it a key for each pattern. No key can
// be there twice, so a rule cannot always go just where a list would have it.

var (
	errIndexKey    = errors.New("JavaScript puts a key that is a number first, wherever it is written")
	errBeforeTools = errors.New(`no rule can come before those of "tools"`)
)

// v1Names returns the keys that stand for an action, the usual one first.
func v1Names(name string) []string {
	switch name {
	case "shell":
		return []string{"bash", name}
	case "subagent":
		return []string{"task", name}
	case "edit":
		return []string{name, "write", "patch"}
	}
	return []string{name}
}

// overlap reports whether two patterns may match the same action.
func overlap(a, b string) bool {
	aWild, bWild := isWild(a), isWild(b)
	switch {
	case aWild && bWild:
		return true
	case aWild:
		return rulespool.Match(a, b, rulespool.POSIX)
	case bWild:
		return rulespool.Match(b, a, rulespool.POSIX)
	}
	return hostfs.Slashes(a) == hostfs.Slashes(b)
}

func isWild(pattern string) bool {
	return strings.Contains(pattern, "*") || strings.Contains(pattern, "?")
}

// isFree reports whether an item can take another key, and stay where it is.
func isFree(it *edit.Item, key string) bool {
	return it.Parent.Get(key) == nil && len(it.Parent.All(it.Key)) == 1 && checkKey(key) == nil && !tree.IsIndex(it.Key)
}

func checkKey(key string) error {
	switch {
	case tree.IsIndex(key):
		return errIndexKey
	case key == "__proto__":
		return errors.New("JavaScript drops the key __proto__")
	}
	return nil
}

// entry returns the entry of "permission" that holds the rule, or nil if none does.
func (at spot) entry() *edit.Item {
	switch at.form {
	case asEntry:
		return at.item
	case asPattern:
		return at.item.Parent.Owner
	}
	return nil
}

// tool returns the setting under "tools" that an entry with this key replaces, as only an agent's does.
func (h holder) tool(key string) (found *edit.Item) {
	tools := h.node.Get("tools")
	if tools == nil || !h.inAgent {
		return nil
	}
	for _, it := range tools.Value.Items() {
		if it.Key == key && key != "write" && key != "patch" || key == "edit" && slices.Contains(v1Names(key), it.Key) {
			found = it
		}
	}
	return found
}

// expand writes an effect that stands alone as a map of "*" to it.
func (s *sheet) expand(it *edit.Item) error {
	switch {
	case it.Value.Kind == edit.Map:
		return nil
	case it.Value.Kind != edit.Scalar:
		return errOpaque
	case s.holdsToken(s.Source(it)):
		return errToken
	case it.Value.Text == "":
		return wrongForm(it.Key)
	}
	s.standIns[it] = s.Expand(it, "*")
	return nil
}

// permission returns the holder's "permission" as a map.
func (h holder) permission() (*edit.Node, error) {
	if field := h.node.Get("permission"); isScalar(field) {
		if err := h.expand(field); err != nil {
			return nil, err
		}
	}
	return h.field(h.node, "permission", edit.Map)
}

func (h holder) appendV1(r ruleText) error {
	entries, err := h.permission()
	if err == nil {
		_, err = h.insertAmong(entries, entries.Len(), r, true)
	}
	return err
}

func (at spot) insertV1(r ruleText, after bool) (spot, error) {
	if at.form == asTool && !after {
		return at, errBeforeTools
	}
	entries, err := at.permission()
	if err != nil {
		return at, err
	}
	at = at.current()
	if at.form == asTool {
		return at.insertAmong(entries, 0, r, true)
	}
	entry := at.entry()
	switch {
	case action.FromV1(entry.Key) != r.action:
		return at.insertAmong(entry.Parent, indexBeside(entry, after), r, after)
	case at.form == asEntry:
		return at.insertInto(entry, r, after)
	case tree.IsIndex(at.item.Key) && !after:
		return at, errIndexKey
	case tree.IsIndex(at.item.Key):
		return at.insertPattern(entry, 0, r)
	}
	return at.insertPattern(entry, indexBeside(at.item, after), r)
}

// insertAmong adds a rule at an index of the entries. It must follow the entries
// before that if after is set, and otherwise precede those from there on.
func (h holder) insertAmong(entries *edit.Node, index int, r ruleText, after bool) (spot, error) {
	if action.FromV1(r.action) != r.action {
		return spot{}, errors.New("in a V1 map, " + text.Brief(r.action) + " stands for another action")
	}
	earlier, later, clearBefore, clearAfter := neighbours(entries, index, r.action)
	switch {
	case earlier != nil && clearBefore:
		return h.insertInto(earlier, r, true)
	case later != nil && clearAfter:
		return h.insertInto(later, r, false)
	}

	free := slices.DeleteFunc(v1Names(r.action), func(name string) bool { return entries.Get(name) != nil })
	own := earlier
	if own == nil || !after && later != nil {
		own = later
	}
	switch {
	case own == nil || len(free) > 0 && !holdsOnly(own, r.effect):
		return h.insertEntry(entries, index, free[0], r)
	case own == later && after || own == earlier && !after: // it is on the right side, though not the nearest
		return h.insertInto(own, r, !after)
	}
	if err := h.moveKeyTo(own, index); err != nil {
		return spot{}, err
	}
	return h.insertInto(own, r, after)
}

// neighbours returns the entries for an action that are nearest to an index, on each
// side. Each is clear if no entry that may match the action comes between.
func neighbours(entries *edit.Node, index int, name string) (earlier, later *edit.Item, clearBefore, clearAfter bool) {
	clearAfter = true
	for i, it := range entries.Indexed() {
		its := action.FromV1(it.Key)
		if its != name && !overlap(its, name) || it != entries.First(it.Key) {
			continue
		}
		switch {
		case its == name && i < index:
			earlier, clearBefore = entries.Get(it.Key), true
		case its == name:
			return earlier, entries.Get(it.Key), clearBefore, clearAfter
		case i < index:
			clearBefore = false
		default:
			clearAfter = false
		}
	}
	return earlier, nil, clearBefore, false
}

// holdsOnly reports whether all the rules of an entry have one effect, so that they may move together.
func holdsOnly(entry *edit.Item, effect string) bool {
	if isScalar(entry) {
		return entry.Value.Text == effect
	}
	return !slices.ContainsFunc(entry.Value.Items(), func(it *edit.Item) bool { return it.Value.Text != effect })
}

func (h holder) insertEntry(entries *edit.Node, index int, key string, r ruleText) (spot, error) {
	if err := checkKey(key); err != nil {
		return spot{}, err
	}
	entry := edit.NewItem(key, edit.NewScalar(r.effect))
	entries.Insert(index, entry)
	if r.resource == "*" {
		h.Comment(entry, r.comment)
		return spot{h, entry, asEntry}, nil
	}
	if tool := h.tool(key); tool != nil { // the entry replaces it, so it must repeat it
		entry.Value.Set(toolEffect(tool))
		return h.insertInto(entry, r, true)
	}
	pattern := h.Expand(entry, r.resource)
	h.Comment(pattern, r.comment)
	return spot{h, pattern, asPattern}, h.checkPattern(entry, r)
}

// insertInto adds a rule at the end of an entry, or at its start.
func (h holder) insertInto(entry *edit.Item, r ruleText, atEnd bool) (spot, error) {
	if isScalar(entry) && r.resource == "*" && !h.holdsToken(h.Source(entry)) {
		if atEnd {
			entry.Value.Set(r.effect)
		}
		return spot{h, entry, asEntry}, nil
	}
	if err := h.expand(entry); err != nil {
		return spot{}, err
	}
	if atEnd {
		return h.insertPattern(entry, entry.Value.Len(), r)
	}
	return h.insertPattern(entry, 0, r)
}

func (h holder) checkPattern(entry *edit.Item, r ruleText) error {
	if h.inAgent && slices.Contains(schema.WithoutPatterns, entry.Key) {
		return errors.New(entry.Key + " takes no patterns in a V1 agent")
	}
	return checkKey(r.resource)
}

// insertPattern adds a rule at an index of an entry's map. If its pattern is there already, the later of the two counts.
func (h holder) insertPattern(entry *edit.Item, index int, r ruleText) (spot, error) {
	if err := h.checkPattern(entry, r); err != nil {
		return spot{}, err
	}
	item := entry.Value.Get(r.resource)
	switch {
	case item == nil:
		item = edit.NewItem(r.resource, edit.NewScalar(r.effect))
		h.Comment(item, r.comment)
		entry.Value.Insert(index, item)
	case !isScalar(item):
		return spot{}, errOpaque
	case h.holdsToken(h.Source(item)):
		return spot{}, errToken
	case indexBeside(item, false) < index:
		item.Value.Set(r.effect)
		return spot{h, item, asPattern}, h.moveKeyTo(item, index)
	}
	return spot{h, item, asPattern}, nil
}

// moveKey puts an item of a map just after or just before another.
func (s *sheet) moveKey(it, anchor *edit.Item, after bool) error {
	switch {
	case !tree.IsIndex(anchor.Key):
		return s.moveKeyTo(it, indexBeside(anchor, after))
	case after:
		return s.moveKeyTo(it, 0)
	}
	return errIndexKey
}

// moveKeyTo puts an item of a map at an index. Its key would keep the place of any value that it hides, so those go.
func (s *sheet) moveKeyTo(it *edit.Item, index int) error {
	all := it.Parent.All(it.Key)
	for _, hidden := range all[:len(all)-1] {
		if !isScalar(hidden) {
			return errors.New("the key " + text.Brief(it.Key) + " is repeated, so merge the two first")
		}
		s.Remove(hidden)
	}
	s.Move(all[len(all)-1], index)
	return checkKey(it.Key)
}
