package opencode

import (
	"maps"
	"math"
	"slices"

	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/tree"
)

// This file reads the settings, other than rules, that decide what a call does.

// ruleFields are the top-level fields that are turned into rules as they are read.
var ruleFields = []string{"tools", "permission", "permissions", "policies", "agent", "mode", "agents"}

func (s sourceReader) readSettings(root *tree.Value) {
	isRuleField := func(m tree.Member) bool { return slices.Contains(ruleFields, m.Key) }
	s.Settings = &tree.Value{Kind: tree.Object, Members: slices.DeleteFunc(slices.Clone(root.Members), isRuleField)}
	for _, key := range []string{"shell", "websearch", "skills"} {
		s.ruleField(root, key)
	}
	s.ruleField(root.Get("experimental").Value, "subagent_depth")
	// A file for OpenCode 1 too has it in both places, and 1 is the depth anyway.
	if m := root.Get("subagent_depth"); m.Is(tree.Number) && m.Number != 1 && root.Get("experimental").Get(m.Key).Value == nil {
		s.reportAs("ignored-setting", Ineffective, s.at(m.KeyAt), `"subagent_depth" is outside "experimental"`,
			"OpenCode ignores it", "move it there")
	}
	s.readServers(root.Get("mcp"))
}

// experiments gives the form of each setting under "experimental".
var experiments = map[string]func(*tree.Value) bool{
	"portable_shell_scanner": aBool.fits,
	"todo":                   aBool.fits,
	"background_compaction":  aBool.fits,
	"media_blob":             aBool.fits,
	"schedules":              aBool.fits,
	"artifacts":              aBool.fits,
	"image_generate":         func(v *tree.Value) bool { return v.Is(tree.Bool) || v.Is(tree.Object) },
	"location_idle_timeout":  func(v *tree.Value) bool { return v.Is(tree.String) || v.Is(tree.Bool) && !v.Bool },
	"subagent_depth":         func(v *tree.Value) bool { return isCount(v) || v.Is(tree.Number) && v.Number == 0 },
}

// experiment returns a valid setting under "experimental", or nil. The block is
// not merged: the last one that is empty or has a valid setting gives all of it.
func (l *loaded) experiment(key string) *tree.Value {
	valid := func(m tree.Member) bool {
		return m.Value != nil && experiments[m.Key] != nil && experiments[m.Key](m.Value)
	}
	block, _ := l.files.LastSetting("experimental", func(v *tree.Value) bool {
		return v.Is(tree.Object) && (len(v.Members) == 0 || slices.ContainsFunc(v.Members, valid))
	})
	if m := block.Get(key); valid(m) {
		return m.Value
	}
	return nil
}

// SubagentDepth returns how deep subagents may nest. With the default of 1 a
// subagent cannot start another, and with 0 none can be started.
func (p *Project) SubagentDepth() int { return p.subagentDepth }

func (l *loaded) findSubagentDepth() int {
	if v := l.experiment("subagent_depth"); v != nil {
		return int(min(v.Number, math.MaxInt32))
	}
	return 1
}

// AbsentTools returns the names of OpenCode's own tools that do not exist in this
// project, whatever the rules say, each with the reason for people.
func (p *Project) AbsentTools() map[string]string { return maps.Clone(p.absentTools) }

// HasPlugins reports whether the project loads plugins of its own. They can add
// tools, skills, agents and rules, and their hooks can change any verdict.
func (p *Project) HasPlugins() bool { return p.hasPlugins }

func (l *loaded) findAbsentTools() map[string]string {
	absent := map[string]string{}
	for _, t := range action.Tools {
		if t.Experiment != "" {
			if v := l.experiment(t.Experiment); v == nil || v.Is(tree.Bool) && !v.Bool {
				absent[t.Name] = "it needs the setting experimental." + t.Experiment
			}
		}
		if t.Plugin == "" {
			continue
		}
		if why := l.whyOff(t.Plugin); why != "" {
			absent[t.Name] = why
		}
	}
	if why := l.whyOff("opencode.tool.input.repair"); why != "" {
		absent["bash"] = why
	}
	search, from := l.files.LastSetting("websearch", func(v *tree.Value) bool {
		return v.Is(tree.Bool) && !v.Bool || v.Get("provider").Is(tree.String)
	})
	if search.Is(tree.Bool) && l.files.SwitchedOff("opencode.config.websearch") == nil {
		absent["websearch"] = "the websearch setting switches it off (" + originOf(from.At(search.KeyAt)).String() + ")"
	}
	return absent
}

// whyOff says where a built-in plugin was switched off, or returns "" if it is on.
func (l *loaded) whyOff(plugin string) string {
	if at := l.files.SwitchedOff(plugin); at != nil {
		return "the plugin " + plugin + " is switched off (" + originOf(*at).String() + ")"
	}
	return ""
}

// Setting returns where a setting other than rules and agents was last written, as
// in Setting("experimental", "subagent_depth"). It is the zero Origin if none was.
func (p *Project) Setting(keys ...string) Origin {
	for _, s := range slices.Backward(p.sources) {
		m := tree.Member{Value: s.Settings}
		for _, key := range keys {
			m = m.Get(key)
		}
		if m.Value != nil {
			return s.at(m.KeyAt)
		}
	}
	return Origin{}
}
