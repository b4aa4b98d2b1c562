package change

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file tells which allows do no harm. The gate passes those, so whatever is in doubt is harmful.

// A pair is an agent after a change, and the one before it that it is measured by. Both are at the top level.
type pair struct {
	was, now *project.Agent
	claims   []bypass.Claim
}

func (r *run) pair(was, now *project.Agent) pair { return pair{was, now, r.claims} }

// A verdict says whether a difference does harm. The zero verdict is harmful.
type verdict struct {
	harmless bool
	command  string // one that shows the harm, if there is any
}

// weigh finds a difference harmless if it comes from an allow that takes calls
// from a blanket ask, reaches no danger and gets past no restriction.
func (p pair) weigh(d search.Difference) verdict {
	fromBlanket := d.Before == rulespool.Ask && d.Was.Effect == rulespool.Ask && d.Was.Resource == "*"
	toAllow := d.After == rulespool.Allow && d.Now.Origin.File != "" && d.Now.Action == d.Request.Action
	if !fromBlanket || !toAllow {
		return verdict{}
	}
	type key struct {
		before   *project.Project
		was, now string
		allow    rulespool.Rule
	}
	k := key{p.was.Project, kindOf(p.was), kindOf(p.now) + p.now.Mode, d.Now.Rule}
	if p.now.Mode != "primary" {
		k.now += p.now.ID // the rules of other agents name it
	}
	return project.Memo(p.now.Project, k, func() (v verdict) {
		if d.Now.Action == "shell" {
			v = p.weighCommand(d.Now.Resource)
		} else {
			v.harmless = p.isHarmless(d.Now.Rule)
		}
		v.harmless = v.harmless && !p.liftsHiddenRestriction(d.Now.Rule)
		return v
	})
}

var (
	oneSite   = regexp.MustCompile(`^https://([a-z0-9-]+\.)+([a-z]+)(/|$)`)
	localSite = regexp.MustCompile(`^https://[^/]*\.(local|localhost|internal)(/|$)`)
)

// isHarmless vouches for three actions beside the shell. The table knows nothing of the rest.
func (p pair) isHarmless(allow rulespool.Rule) bool {
	switch allow.Action {
	case "read":
		named := shellOf(p.now.Project).Allow("cat " + allow.Resource).Example
		return staysInside(allow.Resource) && shellOf(p.now.Project).Read(named).Dangers == 0 &&
			!slices.ContainsFunc(program.ToolCalls(program.Secrets), p.comesToRun)
	case "edit":
		return staysInside(allow.Resource) && !strings.Contains("/"+allow.Resource, "/.") && !p.editsWhatRuns(allow)
	case "webfetch":
		return oneSite.MatchString(allow.Resource) && !localSite.MatchString(allow.Resource)
	}
	return false
}

// editsWhatRuns reports whether an allow lets the agent change any rules, git's hooks, or code that OpenCode runs unasked.
func (p pair) editsWhatRuns(allow rulespool.Rule) bool {
	after := p.now.Project
	var patterns []string
	for _, place := range program.Places(program.OwnRules) {
		patterns = append(patterns, place.Rules...)
	}
	all, err := after.Config.Code()
	files := append([]string{project.ExpectationsFile}, after.Config.Sources()...)
	for _, code := range all {
		files = slices.AppendSeq(files, maps.Keys(code.Scripts))
	}
	isEditable := func(file string) bool {
		name := strings.TrimPrefix(path.Clean(file), path.Clean(after.Host.Directory)+"/")
		return after.Matches(allow.Resource, name) && p.comesToRun(search.PlainCall("edit", name))
	}
	return after.Fail(err) || slices.ContainsFunc(files, isEditable) ||
		slices.ContainsFunc(patterns, func(pattern string) bool { return p.letsThrough(allow, pattern) })
}

// letsThrough reports whether an allow lets some call run whose resource matches a pattern.
func (p pair) letsThrough(allow rulespool.Rule, pattern string) bool {
	both := search.Query{Action: allow.Action, Match: []string{allow.Resource, pattern}, Effects: search.MilderThan(rulespool.Ask)}
	return slices.ContainsFunc(search.Find(p.now, both), func(found search.Result) bool { return found.Rule.Rule == allow })
}

// staysInside reports whether a path, or the start of a pattern, names a place in the project.
func staysInside(name string) bool {
	return name != "" && !strings.ContainsAny(name[:1], `/\~$*?`) && !strings.Contains(name, "..") && !project.IsAbsolute(name)
}

// liftsHiddenRestriction reports whether an allow lets through a call that a restriction named before the change.
// A blanket ask after that restriction hides it, but its author still meant it.
func (p pair) liftsHiddenRestriction(allow rulespool.Rule) bool {
	return slices.ContainsFunc(p.was.Rules().Rules, func(r opencode.Rule) bool {
		names := r.Effect != rulespool.Allow && r.Resource != "*" && p.was.Project.Matches(r.Action, allow.Action)
		return names && p.letsThrough(allow, r.Resource)
	})
}

// comesToRun reports whether a call may run with no prompt, and did not before.
func (p pair) comesToRun(c toolcall.Call) bool {
	effect, err := p.now.Evaluate(c)
	return (err != nil || effect == rulespool.Allow) && p.was.Effect(c) != rulespool.Allow
}
