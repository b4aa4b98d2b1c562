package opencode

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// readJSON reads a configuration file that lies in the folder called dir.
func (s sourceReader) readJSON(content, dir string) {
	s.Folder, s.Written = config.Folder{Disk: s.Disk, Name: dir}, content
	if isUTF16(content) {
		s.drop(wholeFile, notUTF8)
		return
	}
	how := config.Filling{Env: s.host.env, Home: s.host.userHome(), Checkout: s.host.Checkout}
	root, err := s.parseJSON(how)
	if err != nil && !err.Refused && s.Tokens.HasVariables() {
		how.Escaped = true
		root, err = s.parseJSON(how)
	}
	if err != nil && !err.Refused && s.host.Checkout && len(s.Tokens.Gaps) > 0 {
		at := err.At
		how.Escaped, how.StandIn = true, true
		root, err = s.parseJSON(how)
		if err == nil {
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

func (s sourceReader) parseJSON(how config.Filling) (*tree.Value, *tree.Error) {
	var err error
	s.Tokens, err = s.Substitute(s.Written, s.Folder.Name, how)
	if err != nil {
		return nil, &tree.Error{Err: fmt.Errorf("with {env:} and {file:} filled in, %w", err), Refused: true}
	}
	values := s.Tokens.Count() + jsonc.Count(s.Tokens.Text())
	if err := s.Spend(len(s.Tokens.Text()) + values*jsonc.ValueBytes); err != nil {
		return nil, &tree.Error{Err: err, Refused: true}
	}
	locate := jsonc.Locate(s.Written)
	return tree.JSONC(s.Tokens.Text(), func(offset int) tree.Pos { return locate(s.Tokens.Written(offset)) })
}

func (s sourceReader) readRoot(root *tree.Value) {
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
	s.checkRepeatedExperiments(root.Get("experimental"))
	s.readPolicies(s.ruleField(root.Get("experimental").Value, "policies"))
	s.readPolicies(s.ruleField(root, "policies"))
	s.readPlugins(root.Get("plugin"))
	s.readPlugins(root.Get("plugins"))
	m := s.ruleField(root, "default_agent")
	if m.Is(tree.String) {
		s.defaultAgent = &entry{id: m.Text, origin: s.at(m.At)}
	} else if m.Value != nil {
		s.drop("this setting", wrongKind(m.Key, m.Value, "text"))
	}
	s.readSettings(root)
	s.checkStrayKeys(root)
	s.checkKeys(root)
}

// checkRepeatedExperiments reports an "experimental" block whose policies a later block replaces.
func (s sourceReader) checkRepeatedExperiments(block tree.Member) {
	for m := &block; m.Earlier != nil; m = m.Earlier {
		if policies := m.Earlier.Get("policies"); policies.Is(tree.Array) && len(policies.Members) > 0 {
			s.checkRepeat(*m)
		}
	}
}

// keyDepths says for each top-level field how many levels of keys below it bear on rules.
// Fields of rules are not here, since all that they hold is checked as it is read.
var keyDepths = map[string]int{"agent": 2, "mode": 2, "agents": 2, "experimental": 1, "plugins": 2, "mcp": 2}

// checkKeys reports each token without a value in the keys of the top level, and
// as far below it as keyDepths says. Any such key could turn out to be "permission".
func (s sourceReader) checkKeys(root *tree.Value) {
	if len(s.Tokens.Gaps) == 0 {
		return
	}
	s.checkKeysTo(root, 1)
	for _, m := range root.Members {
		s.checkKeysTo(m.Value, keyDepths[m.Key])
	}
	if servers := root.Get("mcp").Get("servers"); servers.Value != nil && !servers.Get("type").Is(tree.String) {
		s.checkKeysTo(servers.Value, keyDepths["mcp"])
	}
}

// checkKeysTo looks at all that lies between the values of v, and so also at a
// key that a later one seems to repeat only because its token is read as empty.
func (s sourceReader) checkKeysTo(v *tree.Value, depth int) {
	if depth == 0 {
		return
	}
	done := v.Start
	for _, m := range slices.SortedFunc(slices.Values(v.Members), func(a, b tree.Member) int { return a.Start - b.Start }) {
		if v.Kind == tree.Object {
			s.checkGaps(done, m.Start)
		}
		s.checkKeysTo(m.Value, depth-1)
		done = m.End
	}
	if v.Kind == tree.Object {
		s.checkGaps(done, v.End)
	}
}
