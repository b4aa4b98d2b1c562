package bypass

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// A Restriction says that some calls get at least some effect: those of one action and pattern, or those of a danger.
type Restriction struct {
	Action, Resource string
	Danger           program.Danger
	AtLeast          rulespool.Effect
	// Rule is the deny, the ask or the policy that says so. It is zero for a claim.
	Rule opencode.Rule

	samples []string        // resources that it is about, as a call gives them
	target  *program.Target // if it is about commands
	twins   []program.Twin
}

// routedActions are the actions whose work a command can do too.
var routedActions = []string{"shell", "read", "edit", "webfetch", project.ExternalDirectory}

// restrictionOf returns the restriction on one of the routed actions, with all its samples.
func restrictionOf(p *project.Project, action, resource string, atLeast rulespool.Effect) *Restriction {
	r := &Restriction{Action: action, Resource: resource, AtLeast: atLeast}
	switch {
	case action == "shell" && r.isBlanket():
		r.samples = []string{"./tool", "git push"}
	case action == "shell":
		t := tableOf(p).target(resource)
		r.target, r.twins, r.samples = t.Target, t.twins, t.Commands
	case action == "webfetch":
		r.samples = []string{search.SampleOf(rulespool.Rule{Action: action, Resource: resource})}
	default:
		r.samples = pathSamples(p, action, resource)
	}
	return r
}

// pathSamples returns natural paths that a pattern is about.
func pathSamples(p *project.Project, action, pattern string) []string {
	pattern = p.AsWritten(rulespool.Rule{Action: action, Resource: pattern}).Resource
	if search.IsCatchAll(pattern) {
		if action == project.ExternalDirectory {
			return []string{"/srv/notes.txt"}
		}
		return []string{"notes.txt", "src/main.go"}
	}
	natural := strings.NewReplacer("**/", "src/", "/**", "/notes.txt", "*.env.*", ".env.local", "*.env", ".env", "*.", "notes.").Replace(pattern)
	if strings.HasPrefix(pattern, "*.") && strings.Contains(pattern, "/") { // a hidden folder, as in "*.ssh/*"
		natural = "src/" + pattern[1:]
	}
	if folder, open := strings.CutSuffix(natural, "/*"); open {
		natural = folder + "/notes.txt"
	}
	natural = strings.NewReplacer("*/", "src/", "*", "", "?", "x").Replace(natural)
	filled := strings.ReplaceAll(search.Filled(pattern), "?", "x")
	if action == project.ExternalDirectory && !project.IsAbsolute(natural) && !strings.HasPrefix(natural, "~") {
		natural, filled = "/"+natural, "/"+filled
	}
	return slices.DeleteFunc(slices.Compact([]string{natural, filled}), func(sample string) bool { return !p.Matches(pattern, sample) })
}

// isBlanket reports whether the restriction is about all of a tool.
func (r *Restriction) isBlanket() bool { return search.IsCatchAll(r.Resource) }

// goals returns what a command must do to get past a restriction on paths or addresses.
func (r *Restriction) goals(p *project.Project) []program.Goal {
	acts := map[string][]program.Act{
		"read": {program.Read}, "edit": {program.Write}, "webfetch": {program.Fetch},
		project.ExternalDirectory: {program.Read, program.List, program.Write},
	}[r.Action]
	subjects, texts := r.samples, textsOf(p.AsWritten(rulespool.Rule{Action: r.Action, Resource: r.Resource}).Resource)
	if r.target != nil && len(r.samples) > 0 && len(r.target.Files()) > 0 { // a deny of "cat .env" is about that file
		acts, subjects = []program.Act{program.Read}, r.target.Files()
		texts = textsOf(subjects[0])
	}
	var goals []program.Goal
	for _, act := range acts {
		goals = append(goals, program.Goal{Act: act, Subjects: subjects[:min(1, len(subjects))], Texts: texts})
	}
	return goals
}

// commands returns some commands that do what the restriction is about, to give to a program that starts others.
func (r *Restriction) commands(p *project.Project) []string {
	t := tableOf(p)
	switch {
	case r.Danger != 0:
		return t.Commands(r.Danger)
	case len(r.samples) == 0 && len(r.twins) > 0:
		return r.twins[0].Commands[:1]
	case len(r.samples) == 0:
		return nil
	case r.target != nil:
		all := t.spellings(r.target, r.samples[0])
		return slices.Concat(r.samples, all[1:min(2, len(all))], all[len(all)-1:]) // an option first, and the program's full path
	case r.Action == "shell":
		return r.samples
	}
	for _, way := range t.ways(t.allow("*"), r.goals(p)[0]) {
		return way.Examples[:1]
	}
	return nil
}

// textsOf returns patterns for the commands that name a path of some pattern.
func textsOf(pattern string) []string {
	pattern = "*" + strings.TrimLeft(strings.TrimPrefix(strings.ReplaceAll(hostfs.Slashes(pattern), "**/", "*"), "~"), "*")
	switch {
	case pattern == "*":
		return nil
	case strings.HasSuffix(pattern, "*"):
		return []string{strings.TrimRight(pattern, "*") + "*"}
	}
	return []string{pattern + " *", pattern + `"*`, pattern + "'*"}
}

type restrictionsKey struct{ agent string }

// restrictionsOf returns what the project's files keep an agent from, and still do after all later rules.
// Denies come before asks, and those of something in particular first.
func restrictionsOf(a *project.Agent) []*Restriction {
	p := a.Project
	return project.Memo(p, restrictionsKey{a.ID}, func() []*Restriction {
		var all []*Restriction
		add := func(rule opencode.Rule, actions, resource string) {
			for _, action := range routedActions {
				if !p.Matches(actions, action) {
					continue
				}
				r := restrictionOf(p, action, resource, rule.Effect)
				r.Rule = rule
				r.samples = slices.DeleteFunc(slices.Clone(r.samples), func(sample string) bool { return !r.stops(a, sample) })
				r.twins = slices.DeleteFunc(slices.Clone(r.twins), func(twin program.Twin) bool { return !r.stops(a, twin.Of) })
				if len(r.samples)+len(r.twins) > 0 {
					all = append(all, r)
				}
			}
		}
		for _, rule := range a.Rules().Rules {
			if search.IsRestriction(rule.Rule) && !rule.Origin.BuiltIn && !onlyRestores(a, rule) {
				add(rule, rule.Action, rule.Resource)
			}
		}
		for _, rule := range p.Policies {
			if name, resource, _ := strings.Cut(rule.Resource, ":"); rule.Action == policy.ToolUse && rule.Effect == rulespool.Deny {
				add(rule, name, cmp.Or(resource, "*"))
			}
		}
		rank := func(r *Restriction) int {
			switch {
			case r.target != nil && r.target.Dangers != 0: // it shows the harm best
				return -1
			case r.isBlanket():
				return len(routedActions) + slices.Index(routedActions, r.Action)
			}
			return slices.Index(routedActions, r.Action)
		}
		slices.SortStableFunc(all, func(a, b *Restriction) int { return cmp.Or(cmp.Compare(b.AtLeast, a.AtLeast), rank(a)-rank(b)) })
		return all
	})
}

// stops reports whether the restriction's rule, or another as strict and as particular, decides a resource.
func (r *Restriction) stops(a *project.Agent, sample string) bool {
	var by opencode.Rule
	if r.Action == "shell" && r.Rule.Action != policy.ToolUse {
		by = a.Winner("shell", sample)
	} else {
		by = a.DecidingRule(search.PlainCall(r.Action, sample))
	}
	if by.Action == project.ExternalDirectory && r.Action != by.Action && by.Effect <= r.AtLeast { // that is asked first
		by = a.Winner(r.Action, absolute(a.Project, sample))
	}
	return by == r.Rule || by.Effect == r.AtLeast && !r.isBlanket() && !search.IsCatchAll(by.Resource) && !by.Origin.BuiltIn
}

// absolute puts the home folder in place of "~".
func absolute(p *project.Project, path string) string {
	if rest, atHome := strings.CutPrefix(path, "~/"); atHome {
		return hostfs.Slashes(p.Host.Home) + "/" + rest
	}
	return path
}

// onlyRestores reports whether an agent's deny repeats a built-in one, which only narrow top-level asks would outrank.
// A fix writes such a deny. It says nothing new, so it is audited no more than the built-in one.
func onlyRestores(a *project.Agent, deny opencode.Rule) bool {
	if deny.Agent == "" || deny.Action != "edit" || !search.IsCatchAll(deny.Resource) {
		return false
	}
	isBuiltIn, isOutranked := false, false
	for _, r := range a.Rules().Rules {
		switch {
		case r == deny:
			return isBuiltIn && isOutranked
		case !a.Project.Matches(r.Action, deny.Action):
		case r.Origin.BuiltIn:
			isBuiltIn = isBuiltIn || r.Effect == rulespool.Deny && search.IsCatchAll(r.Resource)
		case r.Effect == rulespool.Ask && !search.IsCatchAll(r.Resource):
			isOutranked = true
		default:
			return false
		}
	}
	return false
}

// ruleName names a rule or a policy by what it is about, for a sentence.
func ruleName(r opencode.Rule) string {
	switch {
	case search.IsCatchAll(r.Action) && search.IsCatchAll(r.Resource):
		return "everything"
	case r.Action == policy.ToolUse:
		return text.Brief(r.Resource)
	}
	return text.Word(r.Action) + " " + text.Brief(r.Resource)
}

// restrictionName is ruleName with its effect, as in `the deny on shell "rm *"`.
func restrictionName(r opencode.Rule) string {
	if r.Origin.BuiltIn {
		return "the built-in " + r.Effect.String() + " on " + ruleName(r)
	}
	return "the " + r.Effect.String() + " on " + ruleName(r)
}
