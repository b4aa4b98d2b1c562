package fix

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file says what a fix does to calls, and to the text.

// changes returns the plainest of some differences: those that loosen, and then a few of the others.
func changes(differences []search.Difference) []report.Change {
	const mostLooser, mostStricter = 20, 4
	shown := list.Filter(differences, func(d search.Difference) bool { return d.Witness != nil })
	// A call with many words was made up to match several rules at once.
	length := func(d search.Difference) int { return bytes.Count(d.Witness.Input, []byte(" ")) / 4 }
	slices.SortStableFunc(shown, func(a, b search.Difference) int { return cmp.Compare(length(a), length(b)) })
	var looser, stricter []report.Change
	seen := map[string]bool{}
	for _, d := range shown {
		key := fmt.Sprint(d.Witness.Tool, string(d.Witness.Input), d.Before, d.After)
		switch c := (report.Change{Before: d.Before, Witness: *d.Witness}); {
		case seen[key]:
		case d.Looser() && len(looser) < mostLooser:
			looser = append(looser, c)
		case !d.Looser() && len(stricter) < mostStricter:
			stricter = append(stricter, c)
		}
		seen[key] = true
	}
	return append(looser, stricter...)
}

type originsKey struct{}

// describe says what each of some amendments does, as a clause.
func describe(p *project.Project, amendments []opencode.Amendment) []string {
	rules := project.Memo(p, originsKey{}, func() map[opencode.Origin]rulespool.Rule {
		rules := map[opencode.Origin]rulespool.Rule{}
		for _, r := range slices.Concat(p.Config.Written(), p.Policies) {
			rules[r.Origin] = r.Rule
		}
		return rules
	})
	ruleAt := func(at opencode.Origin) string {
		if r, ok := rules[at]; ok {
			return p.AsWritten(r).String()
		}
		return fmt.Sprintf("the rule on line %d", at.Line)
	}
	clauses := make([]string, len(amendments))
	for i, a := range amendments {
		var names []string
		for _, r := range a.Rules {
			names = append(names, p.AsWritten(r).String())
		}
		added := text.Few(names)
		switch a.Op {
		case opencode.Remove:
			clauses[i] = "remove " + ruleAt(a.At)
		case opencode.Replace:
			clauses[i] = "replace " + ruleAt(a.At) + " with " + added
		case opencode.InsertBefore:
			clauses[i] = "add " + added + " before " + ruleAt(a.At)
		case opencode.InsertAfter:
			clauses[i] = "add " + added + " after " + ruleAt(a.At)
		case opencode.MoveBefore:
			clauses[i] = "move " + ruleAt(a.At) + " before " + ruleAt(a.To)
		case opencode.MoveAfter:
			clauses[i] = "move " + ruleAt(a.At) + " after " + ruleAt(a.To)
		case opencode.Respell:
			at := report.Position{File: p.FileName(a.At.File), Line: a.At.Line, Column: a.At.Column}
			clauses[i] = fmt.Sprintf("write %s at %v", text.Brief(a.Text), at)
		case opencode.Append:
			clauses[i] = "add " + added
			if a.Agent != "" {
				clauses[i] += " to the agent " + text.Word(a.Agent)
			}
		}
	}
	return clauses
}

// summarize joins the first few clauses, and counts the rest.
func summarize(clauses []string) string {
	const most, shown = 6, 3
	clauses = slices.Compact(clauses)
	if len(clauses) <= most {
		return strings.Join(clauses, "; ")
	}
	return strings.Join(clauses[:shown], "; ") + "; and " + text.Count(len(clauses)-shown, "more edit")
}
