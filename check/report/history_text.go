package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// Page returns the history as people are shown it, with at most so many rows in each table.
func (r *History) Page(most int) *Page {
	title := fmt.Sprintf("%s in %s: %d allowed, %d would prompt, %d denied, %d with no answer.",
		text.Count(r.Calls, "call"), text.Count(r.Sessions, "session"), r.Allowed, r.Prompts, r.Denied, r.Unanswered)
	return &Page{Report: r.Report, Title: title, Sections: r.sections(most)}
}

func (r *History) sections(most int) []Section {
	var all []Section
	add := func(title string, rows [][]string, header ...string) {
		if len(rows) > most {
			title = fmt.Sprintf("%s (the first %d of %d; -notes shows all):", strings.TrimSuffix(title, ":"), most, len(rows))
			rows = rows[:most]
		}
		if len(rows) > 0 {
			all = append(all, Section{Heading: title, Rows: append([][]string{header}, rows...)})
		}
	}
	if n := len(r.MissingSessions); n > 0 {
		const form = "Not counted, for want of an export: %s (%s)."
		all = append(all, Section{Heading: fmt.Sprintf(form, text.Count(n, "child session"), text.Names(r.MissingSessions))})
	}
	groups := map[rulespool.Effect][][]string{}
	for _, g := range r.Groups {
		row := []string{strconv.Itoa(g.Count), g.label(), g.By.String()}
		if g.Effect == 0 {
			row[2] = g.someCalls()
		}
		groups[g.Effect] = append(groups[g.Effect], row)
	}
	add("Would prompt:", groups[rulespool.Ask], "calls", "request", "rule")
	add("Would be denied:", groups[rulespool.Deny], "calls", "request", "rule")
	add("No answer:", groups[0], "calls", "reason", "which")

	var changes, unused [][]string
	for _, g := range r.Changes {
		row := []string{strconv.Itoa(g.Count), g.label(), effectName(g.Before), effectName(g.Effect), g.By.String()}
		changes = append(changes, row)
	}
	title := fmt.Sprintf("Changed %s, %s:", r.Compared, text.Count(r.Changed, "call"))
	add(title, changes, "calls", "request", "before", "after", "rule")
	if r.Compared != "" && r.Changed == 0 {
		all = append(all, Section{Heading: "No past call changes " + r.Compared + "."})
	}
	for _, rule := range r.Unused {
		unused = append(unused, []string{rule.Rule.String(), rule.Position.String()})
	}
	add("Allows that no call used:", unused, "rule", "place")
	add(r.outcome(), suggestionRows(r.Suggestions), "saves", "rule", "it also")
	if advice := r.advice(); advice != "" {
		all = append(all, Section{Heading: advice})
	}
	if len(r.Asks) > 0 {
		all = append(all, r.asks(most))
	}
	add("Held back:", suggestionRows(r.HeldBack), "calls", "rule", "why")
	if len(r.Suggestions) == 0 && r.Prompts > 0 {
		all = append(all, Section{Heading: "No rule is suggested."})
	}
	return all
}

func (r *History) outcome() string {
	files := text.Names(Files(r.Edits))
	rules, prompts := text.Count(len(r.Suggestions), "rule"), text.Count(r.Prompts, "prompt")
	if r.Written {
		return fmt.Sprintf("Added to %s, %s to save %d of %s:", files, rules, r.Saves, prompts)
	}
	return fmt.Sprintf("%s would save %d of %s (-write edits %s):", rules, r.Saves, prompts, files)
}

// asks names the asks that come with the suggestions, or lists them if they are no more than most.
func (r *History) asks(most int) Section {
	s := Section{Heading: "With that come " + text.Count(len(r.Asks), "ask") + ", for the options and paths that reach a danger"}
	if len(r.Asks) > most {
		s.Heading += " (-notes lists them)."
		return s
	}
	s.Heading, s.Rows = s.Heading+":", [][]string{{"rule"}}
	for _, ask := range r.Asks {
		s.Rows = append(s.Rows, []string{ask.String()})
	}
	return s
}

// advice says how to read the table of suggestions, and how to get more or fewer. It may be "".
func (r *History) advice() string {
	var sentences []string
	sum := 0
	for _, s := range r.Suggestions {
		sum += s.Saves
	}
	if sum > r.Saves {
		sentences = append(sentences, "A call that needs several of these counts for each.")
	}
	if r.MoreToSave {
		sentences = append(sentences, "A higher -top may save more.")
	}
	if len(r.Suggestions) > 1 && !r.Written {
		sentences = append(sentences, "To take only some, give their patterns to -only.")
	}
	return strings.Join(sentences, " ")
}

func (g Group) label() string {
	if g.By.Source == "" && (g.Effect == 0 || g.Before == 0 && g.Effect != rulespool.Ask) {
		return text.Word(g.Action) + ": " + g.Name
	}
	return text.Word(g.Action) + " " + text.Brief(g.Name)
}

func (g Group) someCalls() string {
	ids := make([]string, len(g.Calls))
	for i, c := range g.Calls {
		ids[i] = text.Word(c.Call) + " in " + text.Word(c.Session)
	}
	return text.First(3, ids)
}

func effectName(e rulespool.Effect) string {
	if e == 0 {
		return "no answer"
	}
	return e.String()
}

func suggestionRows(suggestions []Suggestion) [][]string {
	var rows [][]string
	for _, s := range suggestions {
		rule := s.Rule.String()
		if s.Agent != "" {
			rule += " for " + text.Word(s.Agent)
		}
		rows = append(rows, []string{strconv.Itoa(s.Saves), rule, s.Note})
	}
	return rows
}
