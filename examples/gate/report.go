package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The sections of a report. A finding in any but the last fails the gate.
const (
	loosened = iota
	failedClaims
	deadDenies
	dropped
	unseen
	notes
)

var titles = [...]string{
	"Newly allowed, or no longer denied",
	"Claims that fail",
	"Denies that never win",
	"Dropped by OpenCode",
	"New sources that cannot be checked",
	"Notes",
}

// What a finding can be about, other than an agent.
const (
	policies     = "(policies)"
	defaultAgent = "(default agent)"
)

const assumptions = "This assumes no session rules or saved approvals, and no configuration outside the checkouts."

// A report holds each finding once, however many agents it is about.
type report struct {
	agents   []string
	sections [len(titles)][]*finding
	byText   map[string]*finding
}

// A finding keeps our words, in format, apart from text out of the checkouts, in args.
type finding struct {
	format string
	args   []string
	about  []string
}

func (r *report) add(section int, about, format string, args ...string) {
	if r.byText == nil {
		r.byText = map[string]*finding{}
	}
	key := fmt.Sprintf("%d %s %q", section, format, args)
	f := r.byText[key]
	if f == nil {
		f = &finding{format: format, args: args}
		r.byText[key], r.sections[section] = f, append(r.sections[section], f)
	}
	if about != "" && !slices.Contains(f.about, about) {
		f.about = append(f.about, about)
	}
}

func (r *report) failures() int {
	return len(r.byText) - len(r.sections[notes])
}

func (r *report) render(markdown bool) string {
	heading, newLine, quote := "\n%s:\n", "\n    ", printable
	if markdown {
		heading, newLine, quote = "\n### %s\n\n", "\n  - ", codeSpan
	}
	var b strings.Builder
	if n := r.failures(); n > 0 {
		fmt.Fprintf(&b, "FAIL: findings to review: %d\n", n)
	} else {
		b.WriteString("PASS: nothing is newly allowed, no claim fails, no deny is undone and nothing is dropped.\n")
	}
	for section, findings := range r.sections {
		if len(findings) > 0 {
			fmt.Fprintf(&b, heading, titles[section])
		}
		for _, f := range findings {
			b.WriteString("- " + strings.ReplaceAll(r.lines(f, quote), "\n", newLine) + "\n")
		}
	}
	return b.String() + "\n" + assumptions + "\n"
}

func (r *report) lines(f *finding, quote func(string) string) string {
	var args []any
	for _, arg := range f.args {
		args = append(args, quote(arg))
	}
	var about []string
	for _, name := range f.about {
		about = append(about, quote(name))
	}
	text := fmt.Sprintf(f.format, args...)
	switch {
	case len(about) > 1 && slices.Equal(f.about, r.agents):
		text += "\nfor: every agent"
	case len(about) > 0:
		text += "\nfor: " + strings.Join(about, ", ")
	}
	return text
}

// printable quotes s if it holds anything that a terminal would act on or hide.
func printable(s string) string {
	if s == "" || s != strings.ToValidUTF8(s, "") || strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}

// codeSpan returns Markdown that shows s as it is, outside a table.
func codeSpan(s string) string {
	s = printable(s)
	fence := "`"
	for strings.Contains(s, fence) {
		fence += "`"
	}
	if len(fence) > 1 || s[0] == ' ' {
		s = " " + s + " " // Markdown takes one space off each side
	}
	return fence + s + fence
}
