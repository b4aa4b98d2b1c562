package program

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// This file guesses commands that lie within a pattern. A reader confirms each.

// fill returns the pattern with words in place of its nth star, and as little as will do for the others.
func (a *Allow) fill(n int, words string) string {
	parts := strings.Split(strings.ReplaceAll(a.Pattern, "?", "1"), "*")
	text := parts[0]
	for i, after := range parts[1:] {
		isLast := i == len(parts)-2 && after == ""
		endsOpen := strings.HasSuffix(text, "/") || strings.HasSuffix(text, "=") || strings.HasSuffix(text, ":")
		if i == 0 && a.awaits && isLast {
			text += "x "
		}
		switch {
		case i == n && (text == "" || strings.HasSuffix(text, " ") || strings.HasSuffix(text, "bin/")):
			text += words
		case i == n && endsOpen:
			text += "x " + words
		case i == n:
			text += " " + words
		case endsOpen || !isLast && (text == "" || strings.HasSuffix(text, " ")):
			text += "x"
		}
		if i == n && after != "" && after[0] != ' ' {
			text += " "
		}
		text += after
	}
	if strings.HasSuffix(a.Pattern, " *") {
		return strings.TrimSuffix(text, " ")
	}
	return text
}

// fit returns a command within the pattern that passes a test: the given one, or else
// the pattern with the end of that command in place of a star.
func (a *Allow) fit(command string, test func(command string) bool) (string, bool) {
	if wildcard.Match(a.Pattern, command, false) {
		return command, test(command)
	}
	const mostStars = 3 // a pattern with more is tried at its last ones
	stars := strings.Count(a.Pattern, "*")
	for n := stars - 1; n >= max(0, stars-mostStars); n-- {
		for _, end := range a.endings(command) {
			if filled := a.fill(n, end); wildcard.Match(a.Pattern, filled, false) && test(filled) {
				return filled, true
			}
		}
	}
	return "", false
}

// endings returns what may be left of a command once the pattern has supplied its start, the likeliest first.
func (a *Allow) endings(command string) []string {
	const mostWords = 4
	var all []string
	said := 0
	for rest, more := command, true; more && len(all) <= mostWords; {
		all = append(all, rest)
		var word string
		word, rest, more = strings.Cut(rest, " ")
		if said == len(all)-1 && strings.Contains(a.head, word) {
			said++
		}
	}
	if a.Name != "" {
		return all[min(max(said, 1), len(all)):]
	}
	return all[:1]
}

// fitForm returns the commands within the pattern that use a form with some arguments, and pass a test.
func (a *Allow) fitForm(f form, arguments []string, test func(command string) bool) []string {
	program, sub, _ := strings.Cut(f.name, " ")
	var examples []string
	try := func(command string) {
		if example, ok := a.fit(command, test); ok && !slices.Contains(examples, example) {
			examples = append(examples, example)
		}
	}
	for _, args := range arguments {
		try(join(f.name, args))
	}
	if sub == "" || len(arguments) == 0 {
		return examples
	}
	// An option before the subcommand gets past a rule that names the two together.
	for i, global := range list(a.sh.index().find(program).global) {
		command := join(program, global, sub, arguments[0])
		flag, _, _ := strings.Cut(global, " ")
		if wildcard.Match(a.Pattern, command, false) && (i == 0 || examples == nil) || strings.HasPrefix(a.head, program+" "+flag) {
			try(command)
		}
	}
	return examples
}
