package program

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// This file writes the patterns that take a power away.

// whole returns a power that goes only with the allow itself.
func (a *Allow) whole(examples ...string) Power {
	return Power{By: Plainly, Examples: examples, Asks: []string{a.Pattern}, Within: []string{a.Pattern}}
}

// power returns the power of a form. Tails match the arguments that give it; with none, any arguments do.
func (a *Allow) power(f form, by Means, tails, examples []string) Power {
	if len(examples) == 0 {
		return Power{}
	}
	p := a.whole(examples...)
	p.By = by
	// sub is the part of the form's name that the pattern leaves to the agent.
	sub, isBelow := "", a.entry != nil && startsWithWords(f.name, a.Name)
	if isBelow {
		sub = f.name[len(a.Name)+1:]
	}
	reach := a
	if f.entry != a.entry && !isBelow {
		reach = a.sh.Allow(f.name + " *") // the star went on with a word
	}
	p.Within, p.Asks = reach.within(sub, tails), reach.shared(sub, tails)
	if f.option.anywhere && by == ByOption && reach.Pattern == reach.head+"*" {
		if isBelow {
			p.Within = prefixed(strings.TrimSuffix(reach.head, " ")+" ", tails)
		}
		if program, _, _ := strings.Cut(reach.Name, " "); strings.HasPrefix(reach.head, program+" ") {
			p.Asks = prefixed(program+" ", tails)
		}
	}

	// The pattern may itself hold a part of the option, as "sed -i *" does. Then no tail sets it apart.
	if slices.ContainsFunc(examples, func(example string) bool { return !matchesAny(p.Within, example) }) {
		return a.whole(examples...)
	}
	if slices.Contains(p.Within, a.Pattern) {
		p.By = Plainly
	}
	return p
}

// within returns patterns for the allow's commands that have a subcommand and one of some tails.
func (a *Allow) within(sub string, tails []string) []string {
	if a.Pattern != a.head+"*" || sub == "" && tails == nil {
		return []string{a.Pattern}
	}
	lead := a.head
	if sub != "" && !strings.HasSuffix(lead, " ") {
		lead += " "
	}
	var patterns []string
	for _, tail := range tails {
		switch {
		case sub != "":
			patterns = append(patterns, lead+"*"+sub+tail)
		case strings.HasPrefix(tail, "* ") && strings.HasSuffix(lead, " "):
			patterns = append(patterns, lead+tail[len("* "):], lead+tail) // as the first argument, and as a later one
		default:
			patterns = append(patterns, lead+tail)
		}
	}
	if tails != nil {
		return patterns
	}
	// A plain word such as "push" also turns up among the operands of other subcommands.
	const longestPlainWord = 7
	hasOptions := a.entry.program().global != ""
	switch {
	case hasOptions && len(sub) > longestPlainWord && sub != "checkout":
		return []string{lead + "*" + sub + "*"}
	case hasOptions:
		return []string{lead + sub + " *", lead + "-* " + sub + " *"}
	}
	return []string{lead + sub + " *"}
}

// shared returns patterns that do the work of within, and are fewer or serve other allows too.
func (a *Allow) shared(sub string, tails []string) []string {
	within := a.within(sub, tails)
	switch {
	case tails == nil && len(within) > 1 && a.Name != "git": // git has "stash push", and messages with any word
		return []string{strings.TrimSuffix(a.head, " ") + "* " + sub + " *"}
	case tails == nil || a.Pattern != a.head+"*":
		return within
	}
	lead := a.head
	if sub != "" {
		lead = strings.TrimSuffix(lead, " ") + "* " + sub + " "
	}
	var patterns []string
	for _, tail := range tails {
		if strings.HasPrefix(tail, "* ") {
			patterns = append(patterns, strings.TrimSuffix(lead, " ")+tail)
		} else {
			patterns = append(patterns, lead+tail)
		}
	}
	return patterns
}

func prefixed(start string, tails []string) (patterns []string) {
	for _, tail := range tails {
		patterns = append(patterns, start+tail)
	}
	return patterns
}

func matchesAny(patterns []string, command string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return wildcard.Match(pattern, command, false) })
}
