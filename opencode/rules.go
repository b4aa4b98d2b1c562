package opencode

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/tree"
)

// The readers in this file pass each flaw to a function called bad, and carry
// on: at the top level a flaw costs one rule, and in an agent the whole entry.

var effects = map[string]rulespool.Effect{"allow": rulespool.Allow, "ask": rulespool.Ask, "deny": rulespool.Deny}

const anEffect = `"allow", "ask" or "deny"`

// effectsMeant gives the effects of the words that people write for them, in lower case.
var effectsMeant = map[string]string{
	"allow": "allow", "allowed": "allow", "ask": "ask", "prompt": "ask", "confirm": "ask",
	"deny": "deny", "denied": "deny", "block": "deny", "blocked": "deny", "reject": "deny", "never": "deny",
}

// effectOf returns the effect that v names for the rule r, or 0.
func (s sourceReader) effectOf(v *tree.Value, r rulespool.Rule, bad func(flaw)) rulespool.Effect {
	effect := effects[v.Text]
	unseen := v.End > 0 && s.Tokens.Unseen(v) // OpenCode may well see a valid effect there
	if effect != 0 || unseen {
		return effect
	}
	first, meant := len(s.diagnostics), effectsMeant[strings.ToLower(jsspace.Trim(v.Text))]
	switch {
	case v.Kind == tree.Bool && !v.Bool:
		meant = "deny"
		bad(wrongKind("the effect", v, quote(meant)))
	case v.Kind != tree.String:
		bad(wrongKind("the effect", v, anEffect))
	case meant != "":
		bad(flaw{v.At, "the effect is " + quote(v.Text), "write " + quote(meant)})
	default: // not quoted: one misplaced brace can put an API key here
		bad(flaw{v.At, "the effect is unknown", "write " + anEffect})
	}
	if meant != "" {
		s.respell(v.At, meant)
	}
	r.Effect = effects[meant]
	s.mean(first, r)
	return 0
}

// v2Rule reads {action, resource, effect}.
func (s sourceReader) v2Rule(v *tree.Value, bad func(flaw)) (r Rule, ok bool) {
	if v.Kind != tree.Object {
		bad(wrongKind("the rule", v, "a map of action, resource and effect"))
		return r, false
	}
	first, misspelt := len(s.diagnostics), false
	fields := make([]tree.Member, len(schema.RuleFields))
	for i, key := range schema.RuleFields {
		field := v.Get(key)
		if field.Value == nil {
			field = misspelling(v, key)
		}
		if field.Value == nil {
			bad(flaw{v.At, "the rule has no " + key, "give it an action, a resource and an effect"})
			return r, false
		}
		if field.Key != key {
			misspelt = true
			bad(flaw{v.At, "the rule has no " + key, "write " + quote(key) + " for " + quote(field.Key)})
			s.respell(field.KeyAt, key)
		}
		s.checkRepeat(field)
		if key != "effect" && field.Kind != tree.String {
			bad(wrongKind("the "+key, field.Value, "text in quotes"))
			return r, false
		}
		if err := field.Inexact(); err != nil && !misspelt {
			s.fail(s.at(err.At), err.Err)
		}
		fields[i] = field
	}
	r.Rule = rulespool.Rule{Action: fields[0].Text, Resource: fields[1].Text}
	r.Effect = s.effectOf(fields[2].Value, r.Rule, bad)
	r.Origin = s.at(v.At)
	if misspelt && r.Effect != 0 {
		s.mean(first, r.Rule)
	}
	return r, r.Effect != 0 && !misspelt
}

// misspelling returns the member of a rule that was meant as the field called key, if one was.
// It must hold text, so that the name is all that is wrong with it.
func misspelling(rule *tree.Value, key string) tree.Member {
	for _, m := range rule.Members {
		written := strings.ToLower(m.Key)
		isNear := action.WithinTypos(written, key, 2) || written == "pattern" && key == "resource"
		if isNear && m.Kind == tree.String {
			return m
		}
	}
	return tree.Member{}
}

func (s sourceReader) appendV2(rules []Rule, v *tree.Value, bad func(flaw)) []Rule {
	if r, ok := s.v2Rule(v, bad); ok {
		return append(rules, r)
	}
	return rules
}

// permissionMap returns the entries of a V1 "permission" field.
func (s sourceReader) permissionMap(field tree.Member, bad func(flaw)) []tree.Member {
	switch {
	case field.Value == nil:
	case field.Kind == tree.String:
		return []tree.Member{{Key: "*", KeyAt: field.KeyAt, Value: field.Value}}
	case field.Kind == tree.Object || field.Kind == tree.Date:
		for _, m := range field.Members {
			s.checkRepeat(m)
		}
		return field.Members
	default:
		s.refuseField(field, "an effect or a map", bad)
	}
	return nil
}

// The effects that true and false stand for under "tools".
var (
	toolOn  = &tree.Value{Kind: tree.String, Text: "allow"}
	toolOff = &tree.Value{Kind: tree.String, Text: "deny"}
)

// toolAsPermission returns an entry of "tools" as the entry of "permission" that it stands for.
func (s sourceReader) toolAsPermission(m tree.Member, bad func(flaw)) tree.Member {
	s.checkRepeat(m)
	switch {
	case m.Kind != tree.Bool:
		bad(wrongKind("a tool's setting", m.Value, "true or false"))
		m.Value = &tree.Value{Kind: tree.Object}
	case m.Bool:
		m.Value = toolOn
	default:
		m.Value = toolOff
	}
	return m
}

// appendV1 appends the rules of one entry of "permission".
func (s sourceReader) appendV1(rules []Rule, m tree.Member, bad func(flaw)) []Rule {
	patterns := m.Members
	if m.Kind != tree.Object && m.Kind != tree.Date {
		patterns = []tree.Member{{Key: "*", KeyAt: m.KeyAt, Value: m.Value}}
	}
	if !s.Charge(s.At(m.KeyAt), len(patterns)*len(m.Key)) { // each rule repeats the action
		return rules
	}
	rules = slices.Grow(rules, len(patterns))
	name := action.FromV1(m.Key)
	for _, p := range patterns {
		r, first := rulespool.Rule{Action: name, Resource: p.Key}, len(s.diagnostics)
		s.checkRepeat(p)
		s.mean(first, r)
		r.Effect = s.effectOf(p.Value, r, bad)
		if r.Effect != 0 {
			rules = append(rules, Rule{Rule: r, Origin: s.at(p.KeyAt)})
		}
	}
	return rules
}

// checkLimits fails the load unless it can keep some rules, and a layer can hold them.
func (l *loader) checkLimits(rules []Rule) {
	l.checkLayer(rules)
	for _, r := range rules {
		if l.keep(r.Origin, len(r.Resource)+len(r.Agent)) && (!utf8.ValidString(r.Action) || !utf8.ValidString(r.Resource)) {
			l.fail(r.Origin, errors.New("a pattern holds half a surrogate pair, which a Go string cannot"))
		}
	}
}

func (l *loader) checkLayer(rules []Rule) {
	tooBig, ok := errors.AsType[*rulespool.RuleError](validate(layerOf(rules), rulespool.Agent))
	if ok {
		l.fail(rules[tooBig.Index].Origin, tooBig.Err)
	}
}

// accept finishes a list of rules that OpenCode keeps.
func (s sourceReader) accept(rules []Rule) {
	for i := range rules {
		if action.TakesPaths(rules[i].Action) {
			rules[i].Resource = hostfs.ExpandHome(rules[i].Resource, s.host.Home)
		}
	}
	s.checkLimits(rules)
	if s.Err == nil {
		s.checkRules(rules)
	}
}
