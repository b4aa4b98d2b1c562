package conformance_test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
)

// OpenCode takes every text as it is written. Each wrong implementation here tidies
// text in one way and in one place, as a port might while it reads its input.

type tidy func(string) string

func replace(expr, with string) tidy {
	re := regexp.MustCompile(expr)
	return func(s string) string { return re.ReplaceAllString(s, with) }
}

var resourceTidies = map[string]tidy{
	"trims the start":         replace(`^\s+`, ""),
	"trims the end":           replace(`\s+$`, ""),
	"merges spaces":           replace(` +`, " "),
	"drops ./":                replace(`^\./`, ""),
	"drops a final slash":     replace(`(.)/$`, "$1"),
	"drops a leading slash":   replace(`^/`, ""),
	"merges slashes":          replace(`/+`, "/"),
	"resolves ..":             replace(`[^/]+/\.\./`, ""),
	"expands ~":               replace(`^~/`, "/home/someone/"),
	"expands $HOME":           replace(`^\$HOME/`, "/home/someone/"),
	"drops quotes":            replace(`"`, ""),
	"decodes %20":             replace(`%20`, " "),
	"composes accents":        replace("e\u0301", "\u00e9"),
	"drops an assignment":     replace(`^\w+=\w+ `, ""),
	"keeps only a file name":  replace(`^.*/(.)`, "$1"),
	"keeps only a first line": replace(`\n(?s:.*)`, ""),
	"keeps 255 characters":    replace(`^(.{255}).+`, "$1"),
	"lowers case":             strings.ToLower,
	"reads empty as *":        replace(`^$`, "*"),
	"cleans as a path":        path.Clean,
}

var actionTidies = map[string]tidy{
	"trims":            strings.TrimSpace,
	"lowers case":      strings.ToLower,
	"renames bash":     replace(`^bash$`, "shell"),
	"renames write":    replace(`^write$`, "edit"),
	"reads empty as *": replace(`^$`, "*"),
}

var layers = map[string]func(*rulespool.Snapshot) *rulespool.Layer{
	"agent":   func(s *rulespool.Snapshot) *rulespool.Layer { return &s.Agent },
	"session": func(s *rulespool.Snapshot) *rulespool.Layer { return &s.Session },
	"saved":   func(s *rulespool.Snapshot) *rulespool.Layer { return &s.Saved },
}

// A ruleChange returns what a wrong evaluator makes of one rule, given the request's action.
type ruleChange func(r rulespool.Rule, action string) rulespool.Rule

// actionMatchedBy makes a rule miss unless its action also passes a narrower test.
func actionMatchedBy(match func(pattern, action string) bool) ruleChange {
	return func(r rulespool.Rule, action string) rulespool.Rule {
		if !match(r.Action, action) {
			r.Action = "no such action"
		}
		return r
	}
}

func ruleChanges() map[string]ruleChange {
	changes := map[string]ruleChange{
		"keeps the case of an action on Windows": actionMatchedBy(func(pattern, action string) bool {
			return plainMatcher().match(pattern, action, rulespool.POSIX)
		}),
		"takes only a lone * in an action": actionMatchedBy(func(pattern, _ string) bool {
			return pattern == "*" || !strings.Contains(pattern, "*")
		}),
		"takes no ? in an action": actionMatchedBy(func(pattern, _ string) bool { return !strings.Contains(pattern, "?") }),
	}
	for mistake, f := range resourceTidies {
		changes[mistake+" in a resource"] = func(r rulespool.Rule, _ string) rulespool.Rule {
			r.Resource = f(r.Resource)
			return r
		}
	}
	for mistake, f := range actionTidies {
		changes[mistake+" in an action"] = func(r rulespool.Rule, _ string) rulespool.Rule {
			r.Action = f(r.Action)
			return r
		}
	}
	return changes
}

// tidyImplementations returns each mistake, made in each place where it can be.
func tidyImplementations() map[string]conformance.Implementation {
	all := map[string]conformance.Implementation{}
	plain := plainMatcher().match
	for mistake, f := range resourceTidies {
		all["match's pattern: "+mistake] = conformance.Implementation{Match: func(p, v string, on rulespool.Platform) bool { return plain(f(p), v, on) }}
		all["match's value: "+mistake] = conformance.Implementation{Match: func(p, v string, on rulespool.Platform) bool { return plain(p, f(v), on) }}
		all["request: "+mistake+" in a resource"] = conformance.Implementation{Evaluate: rewriting(func(_ *rulespool.Snapshot, r *rulespool.Request) {
			r.Resources = slices.Clone(r.Resources)
			for i := range r.Resources {
				r.Resources[i] = f(r.Resources[i])
			}
		})}
	}
	for mistake, f := range actionTidies {
		all["request: "+mistake+" in an action"] = conformance.Implementation{Evaluate: rewriting(func(_ *rulespool.Snapshot, r *rulespool.Request) {
			r.Action = f(r.Action)
		})}
	}
	for mistake, change := range ruleChanges() {
		for name, layer := range layers {
			all[name+": "+mistake] = conformance.Implementation{Evaluate: rewriting(func(s *rulespool.Snapshot, r *rulespool.Request) {
				rules := layer(s).Rules()
				for i := range rules {
					rules[i] = change(rules[i], r.Action)
				}
				*layer(s) = rulespool.NewLayer(rules...)
			})}
		}
	}
	return all
}

func TestTidyImplementationsFail(t *testing.T) {
	matches, decisions := must(conformance.Select("match")), must(conformance.Select("evaluate"))
	for mistake, impl := range tidyImplementations() {
		suite := decisions
		if impl.Match != nil {
			suite = matches
		}
		if err := suite.Test(impl); err == nil || !strings.Contains(err.Error(), "FAIL ") || strings.Contains(err.Error(), "panic: ") {
			t.Errorf("%s: want a wrong answer, got %v", mistake, err)
		}
	}
}
