package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// A source is one file's contribution to a project.
type source struct {
	*loader
	file   string
	system bool
	tokens substituted

	rules        []rule // at the top level
	entries      []entry
	policies     []rule
	switches     []pluginSwitch
	defaultAgent *entry // its id and origin alone
}

// A rule is a Rule and its origin.
type rule struct {
	rulespool.Rule
	origin Origin
}

func (l *loader) newSource(file string) *source {
	s := &source{loader: l, file: file}
	l.sources = append(l.sources, s)
	return s
}

func (s *source) at(p tree.Pos) Origin { return Origin{File: s.file, Line: p.Line, Column: p.Column} }

// A flaw is a reason for OpenCode to drop something.
type flaw struct {
	at            tree.Pos
	cause, remedy string
}

func (s *source) drop(what string, f flaw) {
	s.report(Dropped, s.at(f.at), f.cause, "OpenCode drops "+what, f.remedy)
}

const wholeFile = "the whole file"

// notUTF8 is the flaw of a file for which [isUTF16] holds.
var notUTF8 = flaw{cause: "the file is UTF-16", remedy: "save it as UTF-8"}

// isUTF16 reports whether content is what UTF-16 looks like when read as UTF-8.
func isUTF16(content string) bool {
	return strings.HasPrefix(content, "\uFFFD\uFFFD") && strings.Contains(content, "\x00")
}

// dropUnparsed deals with the error of a parser for the named language.
func (s *source) dropUnparsed(language string, err *tree.Error) {
	if err.Refused {
		s.fail(s.at(err.At), err.Err)
	} else {
		s.drop(wholeFile, flaw{err.At, fmt.Sprintf("the %s is broken (%v)", language, err.Err), "correct the syntax"})
	}
}

// readJSON reads a configuration file that lies in the folder called dir.
func (s *source) readJSON(content, dir string) {
	if isUTF16(content) {
		s.drop(wholeFile, notUTF8)
		return
	}
	root, err := s.parseJSON(content, dir, filling{})
	if err != nil && !err.Refused && len(s.tokens.env.splices) > 0 {
		root, err = s.parseJSON(content, dir, filling{escaped: true})
	}
	if err != nil && !err.Refused && s.Checkout && len(s.tokens.gaps) > 0 {
		at := err.At
		if root, err = s.parseJSON(content, dir, filling{escaped: true, standIn: true}); err == nil {
			s.report(Unseen, s.at(at), "a value from outside the checkout stands outside any string",
				"OpenCode drops the whole file wherever it is missing", "write the value itself")
		}
	}
	switch {
	case err != nil:
		s.dropUnparsed("JSON", err)
	case root.Kind != tree.Object:
		s.drop(wholeFile, wrongKind("the file", root, "a map"))
	default:
		s.readRoot(root)
	}
}

func (s *source) parseJSON(content, dir string, how filling) (*tree.Value, *tree.Error) {
	var err error
	if s.tokens, err = s.substitute(content, dir, how); err != nil {
		return nil, &tree.Error{Err: fmt.Errorf("with {env:} and {file:} filled in, %w", err), Refused: true}
	}
	locate := tree.Locate(content)
	return tree.JSONC(s.tokens.file.text, func(offset int) tree.Pos { return locate(s.tokens.written(offset)) })
}

func (s *source) readRoot(root *tree.Value) {
	alone := func(f flaw) { s.drop("this rule", f) }
	for _, m := range s.members(s.ruleField(root, "tools"), tree.Object) {
		s.rules = s.appendV1(s.rules, s.toolAsPermission(m, alone), alone)
	}
	for _, m := range s.permissionMap(s.ruleField(root, "permission"), func(f flaw) { s.drop("all of its rules", f) }) {
		s.rules = s.appendV1(s.rules, m, alone)
	}
	for _, m := range s.members(s.ruleField(root, "permissions"), tree.Array) {
		s.rules = s.appendV2(s.rules, m.Value, alone)
	}
	s.accept(s.rules)
	s.readEntries(root)
	s.readPolicies(s.ruleField(root.Get("experimental").Value, "policies"))
	s.readPolicies(s.ruleField(root, "policies"))
	s.readPlugins(root.Get("plugin"))
	s.readPlugins(root.Get("plugins"))
	if m := s.ruleField(root, "default_agent"); m.Is(tree.String) {
		s.defaultAgent = &entry{id: m.Text, origin: s.at(m.At)}
	} else if m.Value != nil {
		s.drop("this setting", wrongKind(m.Key, m.Value, "text"))
	}
	s.checkStrayKeys(root)
}

// members returns the members of field, and drops a field that is not of the given kind.
func (s *source) members(field tree.Member, kind tree.Kind) []tree.Member {
	switch {
	case field.Value == nil:
	case field.Kind == kind:
		return field.Members
	default:
		s.drop("all that it holds", wrongField(field, kind.String()))
	}
	return nil
}

// ruleField returns a field that bears on rules, and reports what was lost on the way to its value.
func (s *source) ruleField(object *tree.Value, key string) tree.Member {
	m := object.Get(key)
	if m.Value != nil {
		s.checkRepeat(m)
		s.checkGaps(m.KeyStart, m.End)
	}
	return m
}

func (s *source) checkRepeat(m tree.Member) {
	if m.Replaces != (tree.Pos{}) {
		s.drop("this earlier value", flaw{m.Replaces, fmt.Sprintf("the key is repeated on line %d", m.KeyAt.Line), "merge the two"})
	}
}

// checkGaps reports each token without a value in a span that bears on rules.
func (s *source) checkGaps(start, end int) {
	for _, g := range s.tokens.gapsIn(start, end) {
		token, absent, remedy := "{env:}", "is not set", "set the variable, or write its value"
		if g.isFile {
			token, absent, remedy = "{file:}", "names no file", "correct the path"
		}
		switch {
		case errors.Is(g.lack, errOutside):
			s.report(Unseen, s.at(g.at), "this "+token+" lies outside the checkout", "it is read as empty, and the real rules may differ", "write the value itself")
		case errors.Is(g.lack, fs.ErrNotExist) || errors.Is(g.lack, errNotFile):
			s.report(Surprising, s.at(g.at), "this "+token+" "+absent, "it becomes empty text, which widens or empties a rule", remedy)
		default:
			s.fail(s.at(g.at), g.lack)
		}
	}
}

// otherPolicies are the actions of policies that have no part in verdicts.
var otherPolicies = []string{"provider.use", "integration.connect", "integration.use", "mcp.use", "skill.use", "plugin.use"}

const toolUse = "tool.use"

func (s *source) readPolicies(field tree.Member) {
	alone := func(f flaw) { s.drop("this policy", f) }
	first := len(s.policies)
	for _, m := range s.members(field, tree.Array) {
		switch r, ok := s.v2Rule(m.Value, alone); {
		case !ok:
		case r.Effect == rulespool.Ask:
			alone(flaw{m.Get("effect").At, "a policy cannot ask", `write "allow" or "deny"`})
		case r.Action == toolUse:
			s.policies = append(s.policies, r)
			s.checkPolicy(r)
		case !slices.Contains(otherPolicies, r.Action):
			alone(flaw{m.Get("action").At, "no policy has this action", `write "tool.use", with a resource such as "shell:git push *"`})
		}
	}
	s.checkLimits(s.policies[first:])
}

// A pluginSwitch turns the built-in plugins that it matches on or off.
type pluginSwitch struct {
	pattern string
	on      bool
	origin  Origin
}

func (s *source) readPlugins(field tree.Member) {
	for _, m := range s.members(field, tree.Array) {
		name, options := m.Value, tree.Member{}
		if field.Key == "plugins" && m.Kind == tree.Object {
			name, options = m.Get("package").Value, m.Get("options")
		} else if field.Key == "plugin" && m.Kind == tree.Array && len(m.Members) == 2 {
			name, options = m.Members[0].Value, m.Members[1]
		}
		if !name.Is(tree.String) || options.Value != nil && options.Kind != tree.Object {
			s.drop("this plugin", flaw{m.At, "the entry has the wrong form", "write the plugin's name as text"})
			continue
		}
		s.checkGaps(name.Start, name.End)
		switch id, off := strings.CutPrefix(name.Text, "-"); {
		case off && m.Kind == tree.String:
			s.switches = append(s.switches, pluginSwitch{id, false, s.at(m.At)})
		case name.Text == "*" || strings.HasSuffix(name.Text, ".*") || strings.HasPrefix(name.Text, "opencode."):
			s.switches = append(s.switches, pluginSwitch{name.Text, true, s.at(m.At)})
		default:
			s.reportPlugin(s.at(m.At))
		}
	}
}
