package bench

import (
	"regexp"
	"strings"

	"github.com/gobwas/glob"
	"github.com/rulespool/rulespool"
	"github.com/tidwall/match"
)

// A peer compiles a pattern that has a wildcard, no backslash and no optional ending.
type peer struct {
	name    string
	compile func(pattern string) func(value string) bool
}

var peers = []peer{
	{"gobwas", func(pattern string) func(string) bool {
		return glob.MustCompile(globWildcards.Replace(glob.QuoteMeta(pattern))).Match
	}},
	{"tidwall", func(pattern string) func(string) bool {
		return func(value string) bool { return match.Match(value, pattern) }
	}},
	{"regexp", func(pattern string) func(string) bool {
		return regexp.MustCompile("(?s)^" + regexpWildcards.Replace(regexp.QuoteMeta(pattern)) + "$").MatchString
	}},
}

var (
	globWildcards   = strings.NewReplacer(`\*`, "*", `\?`, "?")
	regexpWildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")
)

func slashed(s string) string { return strings.ReplaceAll(s, `\`, "/") }

// A peerPattern gives a peer its best case: it is called only for real wildcards.
type peerPattern struct {
	all, hasLiteral bool
	literal         string
	full, bare      func(string) bool
}

func (p peer) pattern(text string) peerPattern {
	wild := func(s string) bool { return strings.IndexByte(s, '*') >= 0 || strings.IndexByte(s, '?') >= 0 }
	text = slashed(text)
	bare, optional := strings.CutSuffix(text, " *")
	switch {
	case text == "*":
		return peerPattern{all: true}
	case !wild(text):
		return peerPattern{hasLiteral: true, literal: text}
	case !optional:
		return peerPattern{full: p.compile(text)}
	case !wild(bare):
		return peerPattern{full: p.compile(text), hasLiteral: true, literal: bare}
	}
	return peerPattern{full: p.compile(text), bare: p.compile(bare)}
}

func (p *peerPattern) match(value string) bool {
	return p.all || p.hasLiteral && p.literal == value || p.full != nil && p.full(value) || p.bare != nil && p.bare(value)
}

type peerRule struct {
	action, resource peerPattern
	effect           rulespool.Effect
}

type peerList []peerRule

func (p peer) list(rules []rulespool.Rule) peerList {
	list := make(peerList, len(rules))
	for i, r := range rules {
		list[i] = peerRule{p.pattern(r.Action), p.pattern(r.Resource), r.Effect}
	}
	return list
}

// decide scans from the last rule, and stops at the first that matches.
func (list peerList) decide(r rulespool.Request) rulespool.Effect {
	action, strictest := slashed(r.Action), rulespool.Allow
	for _, resource := range r.Resources {
		resource, effect := slashed(resource), rulespool.Ask
		for i := len(list) - 1; i >= 0; i-- {
			if rule := &list[i]; rule.action.match(action) && rule.resource.match(resource) {
				effect = rule.effect
				break
			}
		}
		strictest = max(strictest, effect)
	}
	return strictest
}

// tidwallMatch does the whole job of rulespool.Match on POSIX, for ASCII text.
func tidwallMatch(pattern, value string) bool {
	pattern, value = slashed(pattern), slashed(value)
	bare, optional := strings.CutSuffix(pattern, " *")
	return match.Match(value, pattern) || optional && match.Match(value, bare)
}
