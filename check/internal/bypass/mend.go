package bypass

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file says which rules would close a

// An addition is the patterns that one agent, or the top level, is to gain for one action.
type addition struct {
	agent, action string
	effect        rulespool.Effect
	patterns      []string
}

// maxClosers is the most rules that still make a readable mend.
const maxClosers = 64

// Mend returns amendments that close some leaks, best first, and the remedy in words.
// With forAgent, the new rules are for the leaks' agents alone. If some leak cannot be
// closed, there are no amendments: the remedy says so.
func (s *Scout) Mend(leaks []Leak, forAgent bool) (intents [][]opencode.Amendment, remedy string) {
	var additions []addition
	var removals []opencode.Amendment
	for _, l := range leaks {
		add, obstacle := s.closing(l, forAgent)
		if obstacle != "" {
			return nil, obstacle
		}
		removal := opencode.Amendment{Op: opencode.Remove, At: l.rule.Origin}
		isKnown := func(other opencode.Amendment) bool { return other.At == removal.At }
		if s.hides(add, l.rule) && !slices.ContainsFunc(removals, isKnown) {
			removals = append(removals, removal)
		}
		i := slices.IndexFunc(additions, func(other addition) bool {
			return other.agent == add.agent && other.action == add.action && other.effect == add.effect
		})
		if i < 0 {
			additions = append(additions, add)
		} else {
			additions[i].patterns = append(additions[i].patterns, add.patterns...)
		}
	}

	var mild, strict []opencode.Amendment
	for i, add := range additions {
		additions[i].patterns = route.Fewest(add.patterns)
		mild = append(mild, additions[i].amendment(add.effect))
		strict = append(strict, additions[i].amendment(rulespool.Deny))
	}
	asks, denies := namesOf(additions, rulespool.Ask), namesOf(additions, rulespool.Deny)
	switch {
	case len(asks)+len(denies) > maxClosers:
		return nil, "no short list of rules closes every way, so allow less"
	case len(asks) == 0:
		intents, remedy = [][]opencode.Amendment{strict}, "deny "+text.Few(denies)
	default:
		// An ask that comes last may undo a deny, and then only a deny will do.
		repeats, agents := s.repeats(additions)
		intents, remedy = [][]opencode.Amendment{append(mild, repeats...), strict}, "ask for "+text.Few(asks)
		if len(denies) > 0 {
			remedy += ", and deny " + text.Few(denies)
		}
		if len(agents) > 0 {
			remedy += "; a top-level ask outranks the built-in denies of " + text.Few(agents) + ", so repeat those in the agent's own rules"
		}
	}
	if len(removals) > 0 { // where those rules would be left dead, they go too
		for _, intent := range slices.Clone(intents) {
			intents = append(intents, slices.Concat(removals, intent))
		}
	}
	return intents, remedy
}

// repeats returns the amendments that keep the built-in denies which new top-level asks would outrank, and their agents.
func (s *Scout) repeats(additions []addition) (amendments []opencode.Amendment, agents []string) {
	for _, add := range additions {
		if add.agent != "" || add.effect != rulespool.Ask {
			continue
		}
		for _, a := range s.Agents {
			if rules := s.outranked(a, add); len(rules) > 0 {
				amendments = append(amendments, opencode.Amendment{Op: opencode.Append, Agent: a.Top, Rules: rules})
				agents = append(agents, text.Word(a.Top))
			}
		}
	}
	return amendments, slices.Compact(agents)
}

// outranked returns the rules that an agent needs, in its own list, to keep a built-in deny from a top-level addition.
func (s *Scout) outranked(a *project.Agent, add addition) []rulespool.Rule {
	deny := a.Winner(add.action, search.AnyOf(add.patterns[0]))
	if deny.Effect != rulespool.Deny || !deny.Origin.BuiltIn {
		return nil
	}
	rules := a.Rules().Rules
	var repeated []rulespool.Rule // the deny and its exceptions
	for _, r := range rules[slices.Index(rules, deny):] {
		switch {
		case !s.Matches(r.Action, add.action):
		case r.Origin.BuiltIn:
			repeated = append(repeated, rulespool.Rule{Action: add.action, Resource: r.Resource, Effect: r.Effect})
		default:
			return add.amendment(rulespool.Deny).Rules // to repeat the deny would undo this rule
		}
	}
	return repeated
}

// hides reports whether an addition would take all the requests of a rule that is written beside it.
func (s *Scout) hides(add addition, r opencode.Rule) bool {
	covers := func(pattern string) bool { return s.Matches(pattern, r.Resource) }
	return r.Origin.File != "" && r.Agent == add.agent && r.Action == add.action && slices.ContainsFunc(add.patterns, covers)
}

func (add addition) amendment(effect rulespool.Effect) opencode.Amendment {
	a := opencode.Amendment{Op: opencode.Append, Agent: add.agent}
	for _, pattern := range add.patterns {
		a.Rules = append(a.Rules, rulespool.Rule{Action: add.action, Resource: pattern, Effect: effect})
	}
	return a
}

// namesOf names each new rule with an effect once. Only the first of an addition has its action.
func namesOf(additions []addition, effect rulespool.Effect) []string {
	var names []string
	named := map[[2]string]bool{}
	for _, add := range additions {
		prefix := text.Word(add.action) + " "
		for _, pattern := range add.patterns {
			key := [2]string{add.action, pattern}
			if add.effect == effect && !named[key] {
				names = append(names, prefix+text.Brief(pattern))
				prefix, named[key] = "", true
			}
		}
	}
	return names
}

// closing returns what closes a leak, or else says why nothing does.
func (s *Scout) closing(l Leak, forAgent bool) (add addition, obstacle string) {
	add = addition{action: "shell", effect: l.Aim.atLeast}
	if forAgent || l.Aim.Deny.Agent != "" || l.rule.Agent != "" && !l.rule.Origin.BuiltIn {
		add.agent = l.Actor.Top
	}
	switch {
	case len(l.Actor.Via) > 0:
		return addition{l.Actor.Top, "subagent", rulespool.Deny, l.Actor.Via[:1:1]}, ""
	case l.way == byMoving:
		add.action, add.effect, add.patterns = moveTool, rulespool.Deny, []string{"*"} // it never asks
	case l.way == byGrep:
		return add, "no rule on paths holds for grep, so only a rule for the whole tool closes that"
	case l.way == byCd || l.way == directly && l.rule.Action == "":
		return add, `no rule is asked about a command such as cd, so only a last rule that denies shell "*" closes that`
	case l.way == byLink:
		return add, "no rule follows a link, so remove it, or deny read and edit for its path"
	case l.way == byServer:
		add.action, add.patterns = l.server+"_*", []string{"*"}
	case l.route.Command == "":
		add.action, add.patterns = l.Aim.action, []string{l.Aim.resource}
	case s.Permit(l.rule.Resource).Loose:
		return add, fmt.Sprintf("no deny holds beside the rule %v, so only a list of allows closes that", l.rule.Rule)
	default:
		add.patterns = l.route.Closers(l.Aim.goal)
		if l.Aim.isTwin() { // "*--force*" needs no help with --force
			add.patterns = slices.DeleteFunc(add.patterns, func(pattern string) bool { return s.Matches(l.Aim.resource, pattern) })
		}
		if len(add.patterns) == 0 && l.route.Kind != route.Wrapper && l.Aim.action == project.ExternalDirectory {
			return add, "a command's operands are never checked as paths, so only allows without a wildcard close that"
		}
		if len(add.patterns) == 0 {
			return add, "no rule can tell what " + text.Brief(l.rule.Resource) + " starts, so only narrower allows close that"
		}
	}
	if (l.way == byCommand || l.way == directly) && !l.route.TakesText() && s.isMeantDenied(l) {
		add.effect = rulespool.Deny
	}
	return add, ""
}

// isMeantDenied reports whether the plain call for a leak's aim is denied, or would be but for a later allow.
// A new rule must then deny too: an ask would outrank that deny.
func (s *Scout) isMeantDenied(l Leak) bool {
	samples := s.goal(l.Aim.action, l.Aim.resource).Samples
	if len(samples) == 0 {
		return false
	}
	met := l.Actor.Winner(l.Aim.action, samples[0])
	if met.Effect != rulespool.Allow {
		return met.Effect == rulespool.Deny && l.way == byCommand
	}
	return slices.ContainsFunc(l.Actor.Rules().Rules, func(r opencode.Rule) bool {
		isParticular := r.Effect == rulespool.Deny && !r.Origin.BuiltIn && !search.IsCatchAll(r.Resource)
		return isParticular && s.Matches(r.Action, l.Aim.action) && s.Matches(r.Resource, samples[0])
	})
}
