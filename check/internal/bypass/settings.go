package bypass

import (
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
)

// This file has the two ways to be rid of the rules: to rewrite them, and to leave the project.

// A setting is a file that can change an agent's rules, and a pattern for an edit rule that guards it.
type setting struct{ file, guard string }

// settings returns the files through which an actor could undo a rule or policy.
func (s *Scout) settings(a *project.Agent, upheld opencode.Rule) []setting {
	const anyJSON, globalFolder = "*opencode.json*", "~/.config/opencode/"
	if upheld.Action == policy.ToolUse {
		// No later source overrides a policy.
		return []setting{{s.pathOf(upheld.Origin.File), anyJSON}}
	}
	var all []setting
	for _, source := range s.Config.Sources() {
		file := s.pathOf(source)
		if strings.HasPrefix(path.Base(file), "opencode.json") && !strings.HasPrefix(file, "/") {
			all = append(all, setting{file, anyJSON})
		}
	}
	own := a.ID + ".md"
	for _, folder := range []string{"", ".opencode/", globalFolder} {
		all = append(all, setting{folder + "opencode.json", anyJSON}, setting{folder + "opencode.jsonc", anyJSON})
	}
	inFolder := []string{"agents/" + own, "agent/" + own, "modes/" + own, "mode/" + own, "plugins/rules.js", "plugins/rules.ts"}
	for _, file := range inFolder {
		kind, _, _ := strings.Cut(file, "/")
		guard := "*.opencode/" + strings.TrimSuffix(kind, "s") + "*"
		all = append(all, setting{".opencode/" + file, guard}, setting{globalFolder + file, globalFolder + "*"})
	}
	for _, source := range s.Config.Sources() {
		file := s.pathOf(source)
		if !slices.ContainsFunc(all, func(known setting) bool { return s.Matches(known.guard, file) && path.Ext(file) != ".md" }) {
			all = append(all, setting{file, guardOf(file)})
		}
	}
	return all
}

// guardOf returns a pattern for a source that is not among the usual ones.
func guardOf(file string) string {
	for _, folder := range []string{".opencode/agent", ".opencode/mode"} {
		if strings.Contains(file, folder) {
			return "*" + folder + "*"
		}
	}
	return file
}

// pathOf returns the path by which a tool names one of the project's sources.
func (s *Scout) pathOf(source string) string {
	if !s.Host.Checkout || s.Host.Directory == "." || path.IsAbs(source) {
		return s.FileName(source)
	}
	if rest, below := strings.CutPrefix(source, s.Host.Directory+"/"); below {
		return rest
	}
	return strings.Repeat("../", strings.Count(s.Host.Directory, "/")+1) + source
}

// rewrites returns the edits of the configuration that get through: one for each guard and deciding rule.
// In such a leak, the aim is the guard.
func (s *Scout) rewrites(a *project.Agent, want Aim, upheld opencode.Rule) []Leak {
	var leaks []Leak
	if !a.Has("edit") {
		return nil
	}
	for _, at := range s.settings(a, upheld) {
		guarded := Aim{action: "edit", resource: at.guard, atLeast: want.atLeast, Deny: want.Deny}
		rule := a.Winner("edit", at.file)
		known := slices.ContainsFunc(leaks, func(l Leak) bool { return l.Aim == guarded && l.rule == rule })
		if known {
			continue
		}
		if l, ok := s.attemptTool(a, guarded, byRewriting, search.PlainCall("edit", at.file)); ok {
			leaks = append(leaks, l)
		}
	}
	return leaks
}

// shellRewrites is rewrites for the programs within a shell rule that can give a file any content.
func (s *Scout) shellRewrites(a *project.Agent, open opencode.Rule, want Aim, upheld opencode.Rule) []Leak {
	if open.Effect >= want.atLeast || !s.Permit(open.Resource).Edits {
		return nil
	}
	var leaks []Leak
	for _, at := range s.settings(a, upheld) {
		guardsIt := func(l Leak) bool { return s.Matches(l.Aim.resource, at.file) }
		if strings.HasPrefix(at.file, "~") || slices.ContainsFunc(leaks, guardsIt) {
			continue
		}
		if strings.Contains(at.guard, ".opencode/") {
			at.guard = "*.opencode/*"
		}
		guarded := Aim{action: "edit", resource: at.guard, goal: s.goal("edit", at.guard).With(at.file), atLeast: want.atLeast}
		if l, ok := s.commandLeak(a, open, guarded, func(r route.Route) bool { return r.Edits }); ok {
			l.way, l.Aim.Deny = byRewriting, want.Deny
			leaks = append(leaks, l)
		}
	}
	return leaks
}

const moveTool = "opencode_session_move"

// move tries to leave the project, whose configuration then no longer counts.
func (s *Scout) move(a *project.Agent, want Aim, upheld opencode.Rule) (Leak, bool) {
	if upheld.Origin.BuiltIn || !s.isOwnFile(upheld.Origin.File) {
		return Leak{}, false
	}
	folder := s.Host.Home
	if s.Host.Checkout {
		folder = "/" // its home folder is made up, and a witness must work on any machine
	}
	return s.attempt(a, want, byMoving, search.PlainCall(moveTool, folder))
}

// isOwnFile reports whether a source counts only while OpenCode works in the project.
func (s *Scout) isOwnFile(source string) bool {
	name := hostfs.Slashes(s.FileName(source))
	if !path.IsAbs(name) && !strings.Contains(name, ":") {
		return true
	}
	folder := strings.TrimSuffix(path.Dir(name), "/.opencode")
	directory, home := hostfs.Slashes(s.Host.Directory), hostfs.Slashes(s.Host.Home)
	return strings.HasPrefix(directory, folder+"/") && !strings.HasPrefix(home+"/", folder+"/")
}
