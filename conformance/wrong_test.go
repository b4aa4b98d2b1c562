package conformance_test

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
)

func replacing(change func(*matcher)) func(string, string, rulespool.Platform) bool {
	m := plainMatcher()
	change(&m)
	return m.match
}

func folding(f func(rune) rune) func(string, string, rulespool.Platform) bool {
	return replacing(func(m *matcher) { m.fold = func(s string) string { return strings.Map(f, s) } })
}

func alsoMatching(form func(string) string) func(string, string, rulespool.Platform) bool {
	return replacing(func(m *matcher) {
		m.forms = func(p string) []string { return append(plainMatcher().forms(p), form(p)) }
	})
}

func stoppingAt(stop rune) func(string, string, rulespool.Platform) bool {
	return replacing(func(m *matcher) {
		m.glob = globber(func(r rune) bool { return r != stop }, func(p, v rune) bool { return p == v })
	})
}

// Each wrong implementation comes with a case that must catch it.
var wrongMatchers = []struct {
	mistake, caughtBy string
	match             func(pattern, value string, platform rulespool.Platform) bool
}{
	{"path.Match", "literals/brackets-are-no-class", func(p, v string, _ rulespool.Platform) bool {
		ok, _ := path.Match(p, v)
		return ok
	}},
	{"? takes a rune", "utf-16/emoji-is-not-one", replacing(func(m *matcher) { m.units = func(s string) []rune { return []rune(s) } })},
	{"? takes a byte", "utf-16/two-bytes-one-unit", replacing(func(m *matcher) {
		m.units = func(s string) (units []rune) {
			for _, b := range []byte(s) {
				units = append(units, rune(b))
			}
			return units
		}
	})},
	{"strings.EqualFold", "platform-case/kelvin", folding(func(r rune) rune {
		least := r
		for f := unicode.SimpleFold(r); f != r; f = unicode.SimpleFold(f) {
			least = min(least, f)
		}
		return least
	})},
	{"unicode.ToUpper", "platform-case/long-s", folding(unicode.ToUpper)},
	{"unicode.ToLower", "platform-case/final-sigma", folding(unicode.ToLower)},
	{"unicode.ToUpper, except into ASCII", "platform-case/greek-iota-subscript", folding(func(r rune) rune {
		if upper := unicode.ToUpper(r); r <= 0xFFFF && (r > unicode.MaxASCII) == (upper > unicode.MaxASCII) {
			return upper
		}
		return r
	})},
	{"only ASCII folds", "platform-case/latin-1", folding(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToUpper(r)
	})},
	{"case never matters", "platform-case/posix-ascii", func(p, v string, _ rulespool.Platform) bool {
		return plainMatcher().match(p, v, rulespool.Windows)
	}},
	{"optional **/", "slashes/double-star-needs-slash", alsoMatching(strings.NewReplacer("**/", "").Replace)},
	{"optional ** ending", "optional-space/two-stars", alsoMatching(func(p string) string { return strings.TrimSuffix(p, " **") })},
	{"optional ending, repeatedly", "optional-space/only-once", alsoMatching(func(p string) string {
		return regexp.MustCompile(`( \*)+$`).ReplaceAllString(p, "")
	})},
	{"optional space without its star", "optional-space/longer-word", alsoMatching(strings.NewReplacer(" *", "*").Replace)},
	{"no optional ending", "optional-space/bare-command", replacing(func(m *matcher) { m.forms = func(p string) []string { return []string{p} } })},
	{"prefix match", "wildcard/literal-is-not-a-prefix", alsoMatching(func(p string) string { return p + "*" })},
	{"wildcards stop at a slash", "slashes/star-spans-folders", stoppingAt('/')},
	{"wildcards stop at a newline", "wildcard/star-spans-newline", stoppingAt('\n')},
	{"backslash is literal", "slashes/backslash-in-value", replacing(func(m *matcher) { m.slash = strings.Clone })},
	{"paths are cleaned", "slashes/parent-segment", func(p, v string, platform rulespool.Platform) bool {
		return plainMatcher().match(path.Clean(p), path.Clean(v), platform)
	}},
}

// rewriting returns the plain evaluator, applied to what change makes of valid input.
func rewriting(change func(*rulespool.Snapshot, *rulespool.Request)) evaluator {
	return judge(func(s rulespool.Snapshot, r rulespool.Request) rulespool.Effect {
		change(&s, &r)
		return plainJudge(s, r)
	}).evaluate
}

func deciding(v verdict) evaluator { return judge(v.judge).evaluate }

var wrongEvaluators = []struct {
	mistake, caughtBy string
	evaluate          evaluator
}{
	{"first match", "last-match/worked-example-broad-rule-last", deciding(func(configured, saved []rulespool.Effect) rulespool.Effect {
		return plainVerdict(configured[:min(1, len(configured))], saved)
	})},
	{"one flat list", "deny-checkpoint/worked-example-deny", deciding(func(configured, saved []rulespool.Effect) rulespool.Effect {
		return plainVerdict(append(configured, saved...), nil)
	})},
	{"any deny anywhere", "deny-checkpoint/overridden-in-agent", deciding(func(configured, saved []rulespool.Effect) rulespool.Effect {
		if slices.Contains(configured, rulespool.Deny) {
			return rulespool.Deny
		}
		return plainVerdict(configured, saved)
	})},
	{"no match allows", "last-match/no-rules", deciding(func(configured, saved []rulespool.Effect) rulespool.Effect {
		return plainVerdict(append([]rulespool.Effect{rulespool.Allow}, configured...), saved)
	})},
	{"approvals are ignored", "saved-approvals/worked-example-allow", deciding(func(configured, _ []rulespool.Effect) rulespool.Effect {
		return plainVerdict(configured, nil)
	})},
	{"most specific rule wins", "last-match/catch-all-last", rewriting(func(s *rulespool.Snapshot, _ *rulespool.Request) {
		s.Agent = rulespool.NewLayer(slices.SortedStableFunc(slices.Values(s.Agent.Rules()), func(a, b rulespool.Rule) int {
			return len(a.Resource) - len(b.Resource)
		})...)
	})},
	{"session before agent", "layer-order/session-allow-over-deny", rewriting(func(s *rulespool.Snapshot, _ *rulespool.Request) {
		s.Agent, s.Session = s.Session, s.Agent
	})},
	{"session replaces agent", "layer-order/session-miss-keeps-deny", rewriting(func(s *rulespool.Snapshot, _ *rulespool.Request) {
		if s.Session.State() == rulespool.Supplied {
			s.Agent = rulespool.EmptyLayer()
		}
	})},
	{"first resource only", "several-resources/last-asks", rewriting(func(_ *rulespool.Snapshot, r *rulespool.Request) {
		r.Resources = r.Resources[:1]
	})},
	{"last resource only", "several-resources/first-asks", rewriting(func(_ *rulespool.Snapshot, r *rulespool.Request) {
		r.Resources = r.Resources[len(r.Resources)-1:]
	})},
	{"Evaluate forgets the platform", "platform-case/windows-action", rewriting(func(s *rulespool.Snapshot, _ *rulespool.Request) {
		s.Platform = rulespool.POSIX
	})},
	{"Unknown as Empty", "coverage/saved-could-lift-ask", func(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
		return plainJudge.evaluate(fillings(s)[0], r)
	}},
	{"Unknown makes anything possible", "coverage/saved-cannot-lift-deny", func(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
		d, err := plainJudge.evaluate(s, r)
		if len(fillings(s)) > 1 {
			d.Possible = rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask, rulespool.Deny)
		}
		return d, err
	}},
	{"possible is a range", "coverage/approval-rules-out-ask", func(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
		d, err := plainJudge.evaluate(s, r)
		if d.Possible.Has(rulespool.Allow) && d.Possible.Has(rulespool.Deny) {
			d.Possible |= rulespool.NewEffectSet(rulespool.Ask)
		}
		return d, err
	}},
	{"nothing is validated", "invalid-input/misspelt-effect", func(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
		return plainJudge.decide(s, r), nil
	}},
	{"an error comes with allow", "invalid-input/no-resources", func(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
		d, err := plainJudge.evaluate(s, r)
		if errors.Is(err, rulespool.ErrNoResources) {
			d.Effect = rulespool.Allow
		}
		return d, err
	}},
}

func TestWrongImplementationsFail(t *testing.T) {
	check := func(mistake, caughtBy string, impl conformance.Implementation) {
		err := conformance.Test(impl)
		if err == nil || !strings.Contains(err.Error(), "FAIL "+caughtBy+":") || strings.Contains(err.Error(), "panic: ") {
			t.Errorf("%s: want a wrong answer to %s, got %v", mistake, caughtBy, err)
		}
	}
	for _, w := range wrongMatchers {
		check(w.mistake, w.caughtBy, conformance.Implementation{Match: w.match, Evaluate: plainJudge.evaluate})
	}
	for _, w := range wrongEvaluators {
		check(w.mistake, w.caughtBy, conformance.Implementation{Match: plainMatcher().match, Evaluate: w.evaluate})
	}
}
