// Package text renders users' text so that it stays text: nothing in it can
// move a terminal's cursor, hide itself, become markup or command a CI runner.
package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A CI runner obeys a line of a log that starts with the first, or holds the second.
const (
	commandStart = "::"
	commandMark  = "##["
)

// MaxDetail is the size past which a rendering leaves out the rest of its details, and
// says so. Nobody reads that far, and one long rule can be repeated for each resource.
const MaxDetail = 4 << 20

// Quote is [strconv.Quote], but the result never holds a CI runner's command.
func Quote(s string) string { return Defuse(strconv.Quote(s)) }

// Start is [Quote] for the first n characters of s.
func Start(s string, n int) string { return Quote(fmt.Sprintf("%.*s", n, s)) }

// Defuse takes a CI runner's commands out of a message in which users' text stands
// in Go's quotes, as %q puts it. What the quotes hold keeps its meaning.
func Defuse(message string) string { return strings.ReplaceAll(message, commandMark, `#\x23[`) }

// Word returns s as it is if it reads as one word, and quoted if not.
func Word(s string) string {
	if s == "" || strings.ContainsAny(s, ` "`) || !printable(s) {
		return Quote(s)
	}
	return s
}

// Line returns s as it is if all of it is printable, and quoted if not.
func Line(s string) string {
	if !printable(s) {
		return Quote(s)
	}
	return s
}

func printable(s string) bool {
	// A colon often follows a name, so one alone is half a command.
	if strings.HasPrefix(strings.TrimLeft(s, " ")+":", commandStart) || strings.Contains(s, commandMark) {
		return false
	}
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) })
}

// Code returns s as a Markdown code span, for use outside a table.
func Code(s string) string {
	s = Line(s)
	if strings.TrimSpace(s) == "" {
		s = Quote(s)
	}
	longest, run := 0, 0
	for i := range len(s) {
		if s[i] == '`' {
			run++
		} else {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	if longest > 0 || s[0] == ' ' {
		s = " " + s + " " // Markdown takes one space off each side
	}
	return fence + s + fence
}

// List joins words as prose does: "a, b or c" for the conjunction "or".
func List(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// Count returns n and a noun, with an "s" unless n is 1.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Brief is [Quote] for a name or a pattern in a message. It cuts a very long one short.
func Brief(s string) string {
	const longest = 200
	if len(s) > longest {
		return Quote(strings.ToValidUTF8(s[:longest], "")) + "..."
	}
	return Quote(s)
}

// First is [List] with "and" for at most n words. If there are more, the last counts the rest.
func First(n int, words []string) string {
	if len(words) > n {
		words = append(slices.Clip(words[:n-1]), fmt.Sprintf("%d more", len(words)-n+1))
	}
	return List(words, "and")
}

// Few is [First] for as many words as a sentence can bear.
func Few(words []string) string { return First(5, words) }

// Names lists the first of some names of the user's, and counts the rest.
func Names(names []string) string {
	const most = 8
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = Word(name)
	}
	return First(most, words)
}
