package amend

import (
	"cmp"
	"slices"

	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/edit"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/tree"
)

// A spot is a rule in a sheet.
type spot struct {
	holder
	item *edit.Item
	form ruleForm
}

// A ruleForm is one of the ways to write a rule.
type ruleForm uint8

const (
	asElement ruleForm = iota // {"action": "shell", "resource": "ls *", "effect": "ask"}, a policy too
	asTool                    // "bash": false, under "tools"
	asField                   // "permission": "ask"
	asEntry                   // "bash": "ask"
	asPattern                 // "ls *": "ask"
)

// find returns the rule at a place.
func (a *Amender) find(place tree.Place) (spot, error) {
	s, err := a.open(place.File)
	if err != nil {
		return spot{}, err
	}
	return s.find(place)
}

func (s *sheet) find(place tree.Place) (spot, error) {
	item := s.Key(place.Pos)
	v := s.Value(place.Pos)
	if v != nil && v.Kind == edit.Map && v.Owner != nil && v.Owner.Parent.Kind == edit.List {
		item = v.Owner
	}
	for s.standIns[item] != nil {
		item = s.standIns[item]
	}
	if item.IsGone() {
		return spot{}, &Error{place, errGone}
	}
	at, ok := s.spotOf(item)
	if !ok {
		return spot{}, &Error{place, s.whyMissing()}
	}
	return at, nil
}

// findPlain is find for a rule that holds no {env:} or {file:}.
func (s *sheet) findPlain(place tree.Place) (spot, error) {
	at, err := s.find(place)
	if err == nil && at.hasToken() {
		return spot{}, errToken
	}
	return at, err
}

// spotOf tells from the keys that lead to an item whether it is a rule, and in what form.
func (s *sheet) spotOf(item *edit.Item) (spot, bool) {
	var way []*edit.Item
	for it := item; it != nil; it = it.Parent.Owner {
		way = append(way, it)
	}
	slices.Reverse(way)
	at := spot{holder: holder{s, s.Root, s.markdown}, item: item}
	if len(way) > 2 && !s.markdown && slices.Contains(schema.AgentFields, way[0].Key) {
		at.node, at.inAgent, way = way[1].Value, true, way[2:]
	}
	switch {
	case item == nil:
		return at, false
	case item.Parent.Kind == edit.List:
		return at, !slices.ContainsFunc(schema.RuleFields, func(key string) bool { return !isScalar(item.Value.Get(key)) })
	case way[0].Key == "tools" && len(way) == 2:
		at.form = asTool
	case way[0].Key == "permission" && len(way) == 1:
		at.form = asField
	case way[0].Key == "permission" && len(way) == 2:
		at.form = asEntry
	case way[0].Key == "permission" && len(way) == 3:
		at.form = asPattern
	default:
		return at, false
	}
	return at, isScalar(item)
}

func isScalar(it *edit.Item) bool { return it != nil && it.Value.Kind == edit.Scalar }

func (at spot) rule() ruleText {
	v := at.item.Value
	switch at.form {
	case asElement:
		return ruleText{v.Get("action").Value.Text, v.Get("resource").Value.Text, v.Get("effect").Value.Text, ""}
	case asTool:
		return ruleText{action.FromV1(at.item.Key), "*", toolEffect(at.item), ""}
	case asField:
		return ruleText{"*", "*", v.Text, ""}
	case asEntry:
		return ruleText{action.FromV1(at.item.Key), "*", v.Text, ""}
	}
	return ruleText{action.FromV1(at.item.Parent.Owner.Key), at.item.Key, v.Text, ""}
}

func toolEffect(tool *edit.Item) string {
	if tool.Value.Bool {
		return "allow"
	}
	return "deny"
}

func (at spot) hasToken() bool {
	return at.holdsToken(at.Source(at.item)) || at.form == asPattern && at.holdsToken(at.item.Parent.Owner.Key)
}

// remove takes the rule out, with the values that its key hides and the entry that it leaves empty.
func (at spot) remove() {
	in := at.item.Parent
	for _, hidden := range in.All(at.item.Key) {
		if hidden.WasBefore(at.item) {
			at.Remove(hidden)
		}
	}
	at.Remove(at.item)
	key := at.item.Key
	switch {
	case at.form == asPattern && in.IsEmpty() && len(in.Owner.Parent.All(in.Owner.Key)) == 1:
		key = in.Owner.Key
		at.Remove(in.Owner)
	case at.form == asTool && slices.Contains(v1Names("edit"), key):
		key = "edit"
	case at.form != asEntry:
		return
	}
	for hidden := at.tool(key); hidden != nil; hidden = at.tool(key) {
		at.Remove(hidden)
	}
}

// replace puts rules in the place of one. The one that is most like it takes over its text.
func (at spot) replace(rules []ruleText) error {
	if len(rules) == 0 {
		at.remove()
		return nil
	}
	old := at.rule()
	coversSame := func(r ruleText) bool { return r.action == old.action && r.resource == old.resource }
	k := max(slices.IndexFunc(rules, coversSame), 0)
	at, err := at.rewrite(rules[k])
	if err != nil {
		return err
	}
	if err := at.insertAll(rules[k+1:], true); err != nil {
		return err
	}
	return at.current().insertAll(rules[:k], false)
}

// rewrite makes the rule another, in its place if the form allows that.
func (at spot) rewrite(r ruleText) (spot, error) {
	old, item := at.rule(), at.item
	if at.form == asElement {
		item.Value.Get("action").Value.Set(r.action)
		item.Value.Get("resource").Value.Set(r.resource)
		item.Value.Get("effect").Value.Set(r.effect)
		return at, nil
	}
	entry := at.entry()
	alone := at.form == asEntry || at.form == asPattern && item.Parent.Count() == 1
	name := v1Names(r.action)[0]
	if r.action != old.action && action.FromV1(name) == r.action && alone && isFree(entry, name) && at.tool(name) == nil {
		entry.Rename(name)
		old.action = r.action
	}
	switch {
	case r == old:
		return at, nil
	case r.action != old.action || at.form == asTool:
	case r.resource == old.resource:
		item.Value.Set(r.effect)
		return at, nil
	case at.form == asPattern && isFree(item, r.resource):
		item.Rename(r.resource)
		item.Value.Set(r.effect)
		return at, nil
	}
	// Before the old entry, several rules that leave it keep their order in a new one.
	return at.rewriteAt(at, r, r.action == old.action || at.form == asTool)
}

// rewriteAt writes r beside anchor, and then removes the rule, whose comments r takes.
func (at spot) rewriteAt(anchor spot, r ruleText, after bool) (spot, error) {
	added, err := anchor.insert(r, after)
	at = at.current()
	if err != nil || added.item == at.item {
		return added, err
	}
	at.Remove(at.item)
	added.item.TakeComments(at.item)
	at.remove()
	if added.sheet == at.sheet {
		at.standIns[at.item] = added.item
	}
	return added, nil
}

// current returns the rule as it is written now.
func (at spot) current() spot {
	for at.standIns[at.item] != nil {
		at, _ = at.spotOf(at.standIns[at.item]) // a stand-in is a rule
	}
	return at
}

// insertAll adds rules, in order, just after or just before the rule.
func (at spot) insertAll(rules []ruleText, after bool) error {
	if !after {
		rules = slices.Clone(rules)
		slices.Reverse(rules)
	}
	anchors := []spot{at}
	for _, r := range rules {
		anchor := anchors[0]
		for _, other := range anchors[1:] {
			if other.form == asElement || overlap(other.current().rule().action, r.action) {
				anchor = other
			}
		}
		added, err := anchor.current().insert(r, after)
		if err != nil {
			return err
		}
		anchors = append(anchors, added)
	}
	return nil
}

// insert adds a rule just after or just before this one.
func (at spot) insert(r ruleText, after bool) (spot, error) {
	if at.form != asElement {
		return at.insertV1(r, after)
	}
	item := at.newElement(r)
	at.item.Parent.Insert(indexBeside(at.item, after), item)
	return spot{at.holder, item, asElement}, nil
}

func (s *sheet) newElement(r ruleText) *edit.Item {
	item := edit.NewItem("", edit.NewNode(edit.Map,
		edit.NewItem("action", edit.NewScalar(r.action)),
		edit.NewItem("resource", edit.NewScalar(r.resource)),
		edit.NewItem("effect", edit.NewScalar(r.effect))))
	s.Comment(item, r.comment)
	return item
}

// indexBeside returns the index just after or just before an item. A repeated key stands where it is first written.
func indexBeside(it *edit.Item, after bool) int {
	it = cmp.Or(it.Parent.First(it.Key), it)
	if after {
		return it.Index() + 1
	}
	return it.Index()
}

// move puts the rule just after or just before another, and returns it.
func (at spot) move(anchor spot, after bool) (spot, error) {
	r, sameParent := at.rule(), at.item.Parent == anchor.item.Parent
	amongEntries := anchor.entry() != nil && at.item.Parent == anchor.entry().Parent
	switch {
	case at.item == anchor.item:
		return at, nil
	case at.form == asElement && sameParent:
		at.Move(at.item, indexBeside(anchor.item, after))
		return at, nil
	case at.form == asPattern && sameParent:
		return at, at.moveKey(at.item, anchor.item, after)
	case at.form == asEntry && amongEntries && r.action != anchor.rule().action:
		return at, at.moveKey(at.item, anchor.entry(), after)
	}
	return at.rewriteAt(anchor, r, after)
}
