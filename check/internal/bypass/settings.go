package bypass

import (
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/policy"
)

// This file has the two ways to be rid of every rule: to rewrite them, and to leave the project.

// A setting is a file that can change an agent's rules, and a pattern for an edit rule that guards it.
type setting struct{ file, guard string }

// settings returns the files through which an agent could undo a restriction.
func settings(a *project.Agent, r *Restriction) []setting {
	const anyJSON, local, global = "*opencode.json*", ".opencode/", "~/.config/opencode/"
	p := a.Project
	if r.Rule.Action == policy.ToolUse { // no later source overrides a policy
		return []setting{{pathOf(p, r.Rule.Origin.File), anyJSON}}
	}
	var all []setting
	for _, source := range p.Config.Sources() {
		switch file := pathOf(p, source); {
		case strings.HasPrefix(path.Base(file), "opencode.json") && !project.IsAbsolute(file):
			all = slices.Insert(all, 0, setting{file, anyJSON})
		case strings.Contains(file, local):
			all = append(all, setting{file, "*" + local + "*"})
		case !strings.Contains(file, "opencode.json") && !strings.Contains(file, global[1:]) && file[0] != '$':
			all = append(all, setting{file, file})
		}
	}
	all = append(all, setting{"opencode.json", anyJSON}, setting{"opencode.jsonc", anyJSON})
	own := a.ID + ".md"
	inFolder := []string{"agents/" + own, "agent/" + own, "modes/" + own, "mode/" + own, "plugins/rules.js", "plugins/rules.ts", "opencode.json"}
	for _, file := range inFolder {
		all = append(all, setting{local + file, "*" + local + "*"}, setting{global + file, global + "*"})
	}
	return all
}

// pathOf returns the path by which a tool names one of the project's sources.
func pathOf(p *project.Project, source string) string {
	name := p.FileName(source)
	if !p.Host.Checkout || p.Host.Directory == "." || path.IsAbs(name) {
		return name
	}
	if rest, below := strings.CutPrefix(name, p.Host.Directory+"/"); below {
		return rest
	}
	return strings.Repeat("../", strings.Count(p.Host.Directory, "/")+1) + name
}

// byEditing returns the edits of the configuration that get through: one for each guard and deciding rule.
func byEditing(a *project.Agent, r *Restriction) []Bypass {
	if !a.Has("edit") {
		return byServersEditing(a, r)
	}
	var found []Bypass
	for _, at := range settings(a, r) {
		rule := a.Winner("edit", absolute(a.Project, at.file))
		isKnown := func(b Bypass) bool { return b.Rule == rule && b.power.Asks[0] == at.guard }
		if rule.Effect >= r.AtLeast || slices.ContainsFunc(found, isKnown) {
			continue
		}
		if b, ok := try(a, r, byRewriting, search.PlainCall("edit", at.file)); ok {
			found = append(found, b.closable("edit", at.guard))
		}
	}
	return append(found, byServersEditing(a, r)...)
}

func byServersEditing(a *project.Agent, r *Restriction) []Bypass {
	found := byServers(a, r, "edit", "opencode.json")
	for i := range found {
		found[i].way = byRewriting
	}
	return found
}

// byWriting is byEditing for the commands that can give a file any content.
func byWriting(a *project.Agent, r *Restriction) []Bypass {
	t := tableOf(a.Project)
	rules := program.Goal{Act: program.Write, Subjects: []string{"opencode.json", ".opencode/agents/build.md"}, Texts: []string{"*opencode*"}}
	var found []Bypass
	for _, rule := range shellRules(a, r.AtLeast) {
		if allow := t.allow(rule.Resource); allow.Authors() {
			powers := slices.DeleteFunc(slices.Clone(t.ways(allow, rules)), func(p program.Power) bool { return !p.Authors })
			for _, b := range open(a, r, byRewriting, powers) {
				b.way = byRewriting
				found = append(found, b)
			}
		}
	}
	return found
}

const moveTool = "opencode_session_move"

// byLeaving tries to leave the project, whose configuration then no longer counts.
func byLeaving(a *project.Agent, r *Restriction) []Bypass {
	p := a.Project
	if r.Rule.Origin.BuiltIn || !isOwnFile(p, r.Rule.Origin.File) {
		return nil
	}
	if b, ok := try(a, r, byMoving, search.PlainCall(moveTool, "/")); ok {
		b.Rule = a.Winner(moveTool, "*")
		return []Bypass{b.closable(moveTool, "*")}
	}
	return nil
}

// isOwnFile reports whether a source counts only while OpenCode works in the project.
func isOwnFile(p *project.Project, source string) bool {
	name := hostfs.Slashes(p.FileName(source))
	if !path.IsAbs(name) && !strings.Contains(name, ":") {
		return true
	}
	folder := strings.TrimSuffix(path.Dir(name), "/.opencode")
	directory, home := hostfs.Slashes(p.Host.Directory), hostfs.Slashes(p.Host.Home)
	return strings.HasPrefix(directory, folder+"/") && !strings.HasPrefix(home+"/", folder+"/")
}
