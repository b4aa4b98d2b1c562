package opencode

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/tree"
)

// An entry is what one source says about one agent.
type entry struct {
	id       string
	origin   Origin
	mode     string // or "" to leave it
	hidden   *bool  // or nil to leave it
	disabled bool
	rules    []Rule
	purpose  purpose
}

// A purpose is what an agent is for, in the user's words. Either part may be "".
type purpose struct{ description, prompt string }

// readEntries reads the agents of a JSON source. A later valid entry replaces an earlier one.
func (s sourceReader) readEntries(root *tree.Value) {
	var order []tree.Member
	byID := map[string]entry{}
	for _, key := range schema.AgentFields {
		field := root.Get(key)
		s.reading = ""
		s.checkRepeat(field)
		agents := s.members(field, tree.Object)
		order = slices.Grow(order, len(agents))
		for _, m := range agents {
			s.reading = m.Key
			s.checkRepeat(m)
			before := len(s.diagnostics)
			e, ok := s.readEntry(m, key != "agents", "this entry for agent "+quote(m.Key)+", with all its rules")
			if !ok {
				s.noteLoss(m.Key, before)
				continue
			}
			if key == "mode" {
				e.mode = "primary"
			}
			earlier, replaces := byID[e.id]
			if !replaces {
				order = append(order, m)
			} else if len(earlier.rules) > 0 || earlier.disabled {
				s.report(Dropped, earlier.origin, "agent "+quote(e.id)+" is also under "+quote(key),
					"OpenCode drops this entry, with all its rules", "merge the two")
			}
			byID[e.id] = e
		}
		if _, ok := byID["title"]; !ok && key == "agent" && isV1Model(root.Get("small_model").Value) {
			order = append(order, tree.Member{Key: "title"})
			byID["title"] = entry{id: "title", origin: s.at(root.Get("small_model").KeyAt)}
		}
	}
	s.entries = slices.Grow(s.entries, len(order))
	for _, m := range tree.Order(order) {
		s.reading = m.Key
		s.addEntry(byID[m.Key])
	}
	s.reading = ""
}

// noteLoss keeps the first drop among the diagnostics from an index on, as the
// reason to give if the named agent turns out not to exist.
func (l *loader) noteLoss(id string, from int) {
	for _, d := range l.diagnostics[from:] {
		if d.Severity == Dropped {
			l.lostAgents[id] = d.String()
			return
		}
	}
}

func (s sourceReader) addEntry(e entry) {
	s.keep(e.origin, 0)
	s.accept(ownedBy(e.id, e.rules))
	s.entries = append(s.entries, e)
}

// readEntry reads the agent m. If it has a flaw, OpenCode drops what lost names.
func (s sourceReader) readEntry(m tree.Member, v1 bool, lost string) (e entry, ok bool) {
	ok = true
	bad := func(f flaw) {
		ok = false
		s.drop(lost, f)
	}
	if m.Kind != tree.Object {
		bad(wrongKind("the agent", m.Value, "a map"))
		return e, false
	}
	e = entry{id: m.Key, origin: s.at(m.KeyAt)}
	disable := "disabled"
	if v1 {
		s.checkForms(m.Value, v1Fields, bad)
		disable, e.rules = "disable", s.v1AgentRules(m.Value, bad)
	} else {
		s.checkForms(m.Value, v2Fields, bad)
		if list := s.ruleField(m.Value, "permissions"); list.Is(tree.Array) {
			for _, item := range list.Members {
				e.rules = s.appendV2(e.rules, item.Value, bad)
			}
		}
	}
	// With a map under "permissions", the name of that key is the one mistake.
	if v1 || !m.Get("permissions").Is(tree.Object) {
		s.checkGeneration(m.Value, v1)
	}
	s.checkStrayKeys(m.Value)
	if field := m.Get("mode"); isMode(field.Value) {
		e.mode = field.Text
	}
	e.purpose = purpose{m.Get("description").AsText(), cmp.Or(m.Get("system").AsText(), m.Get("prompt").AsText())}
	if field := m.Get("hidden"); field.Is(tree.Bool) {
		e.hidden = new(field.Bool)
	}
	if field := s.ruleField(m.Value, disable); field.Value != nil {
		e.disabled = field.Bool
	}
	return e, ok
}

func (s sourceReader) checkForms(agent *tree.Value, forms map[string]form, bad func(flaw)) {
	for _, field := range agent.Members {
		form, known := forms[field.Key]
		if !known || form.fits(field.Value) {
			continue
		}
		switch {
		case s.Tokens.Unseen(field.Value):
			s.report(Unseen, s.at(field.At), field.Key+" comes from outside the checkout",
				"OpenCode drops this agent's entry wherever it is missing", "write the value itself")
		case len(s.Tokens.GapsIn(field.Start, field.End)) > 0:
			bad(flaw{field.At, field.Key + " holds an {env:} or {file:} without a value", "write " + form.want})
		case field.Kind == tree.String && field.Key != "permissions" || field.Kind == tree.Number && field.Key == "steps":
			bad(flaw{field.At, field.Key + " has an invalid value", "write " + form.want})
			lower := strings.ToLower(field.Text)
			if field.Key == "mode" && slices.Contains(schema.Modes, lower) {
				s.respell(field.At, lower)
			}
		default:
			s.refuseField(field, form.want, bad)
		}
	}
}

// v1AgentRules reads "tools" and "permission" into one map, as only an agent's are.
func (s sourceReader) v1AgentRules(agent *tree.Value, bad func(flaw)) (rules []Rule) {
	var merged []tree.Member
	if tools := s.ruleField(agent, "tools"); tools.Is(tree.Object) {
		merged = slices.Grow(merged, len(tools.Members))
		for _, m := range tools.Members {
			if m.Key == "write" || m.Key == "patch" {
				m.Key = "edit"
			}
			merged = append(merged, s.toolAsPermission(m, bad))
		}
	}
	for _, m := range s.permissionMap(s.ruleField(agent, "permission"), bad) {
		if isMap(m.Value) && slices.Contains(schema.WithoutPatterns, m.Key) {
			bad(flaw{m.At, m.Key + " takes no patterns in an agent", "write " + anEffect})
			star := m.Get("*")
			if len(m.Members) == 1 && star.Value != nil && effects[star.Text] != 0 {
				s.respell(m.At, star.Text)
			}
		}
		merged = append(merged, m)
	}
	rules = slices.Grow(rules, len(merged))
	for _, m := range tree.Merge(merged) {
		if m.Value == toolOn {
			s.switches[s.at(m.KeyAt).String()] = true
		}
		s.checkEditTools(m)
		rules = s.appendV1(rules, m, bad)
	}
	return rules
}

// checkEditTools reports a tool for editing that is switched off in vain, since a later entry allows their one action.
func (s sourceReader) checkEditTools(m tree.Member) {
	for earlier := m.Earlier; earlier != nil && m.Key == "edit" && m.Text == "allow"; earlier = earlier.Earlier {
		if earlier.Value == toolOff {
			s.reportAs("merged-tool", Ineffective, s.at(earlier.KeyAt), "edit, write and patch are one action, which a later entry allows",
				"this tool stays on", "keep the entry that you mean")
			return
		}
	}
}

// checkGeneration reports the fields that would bear on rules in the other generation.
func (s sourceReader) checkGeneration(agent *tree.Value, v1 bool) {
	type rename struct{ foreign, own string }
	kind, renames := "V2", []rename{{"permission", "permissions"}, {"tools", "permissions"}, {"disable", "disabled"}}
	if v1 {
		kind, renames = "V1", []rename{{"permissions", "permission"}, {"disabled", "disable"}}
	}
	for _, field := range renames {
		if m := agent.Get(field.foreign); m.Value != nil {
			cause := quote(m.Key) + " has no meaning in a " + kind + " agent"
			s.drop("this field", flaw{m.KeyAt, cause, "rewrite it as " + quote(field.own)})
			onlyMisnamed := m.Kind == tree.Bool || v1 && m.Kind == tree.Object || !v1 && m.Kind == tree.Array
			if onlyMisnamed {
				s.respell(m.KeyAt, field.own)
			}
		}
	}
}
