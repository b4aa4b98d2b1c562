package bypass

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// obstacle says why no rule closes a bypass, or is "".
func (b Bypass) obstacle() string {
	switch {
	case len(b.Agent.Via) > 0:
		return ""
	case b.way == byGrep:
		return "only a rule for the whole grep tool closes that tool"
	case b.way == byCd || b.way == directly && b.Rule.Action == "" || b.raisesNoRequest():
		return `only a last rule that denies shell "*" stops a command such as cd`
	case b.way == byLink:
		return "no rule follows a link, so remove it"
	case b.closedBy != "shell" || b.way == directly:
		return ""
	case isOpenShell(b.Rule) && b.Rule.Effect == rulespool.Allow:
		return "nothing holds beside a shell that allows everything, so run rulespool harden"
	case isOpenShell(b.Rule):
		return `only a deny of shell "*" stops every other spelling`
	case b.way == byRedirect && b.Restriction.Danger == 0 && b.Restriction.isBlanket():
		return "only allows with no star leave no room for a redirection"
	}
	return ""
}

// raisesNoRequest reports whether the call is a command such as "export", which no rule is asked about.
func (b Bypass) raisesNoRequest() bool {
	word, _, _ := strings.Cut(b.Witness.Call().Subject(), " ")
	return b.closedBy == "shell" && search.IsSilent(word)
}

// A slot is a place for new rules of one action and effect: after a rule, or else at the end of an agent's own or of the top level's.
type slot struct {
	after  opencode.Rule
	agent  string
	action string
	effect rulespool.Effect
}

// A plan gathers the edits that close bypasses.
type plan struct {
	*project.Project
	slots     []slot
	patterns  map[slot][]string
	withdrawn map[opencode.Rule]rulespool.Effect // the rules that are themselves to get another effect
	order     []opencode.Rule                    // of those
}

// closeWith returns edits that give each of some bypasses an effect, and says in words what they do and what they leave.
// The new rules go just after the rule that lets a call through, so that later denies still win.
// With forAgent, they are for the bypasses' agents alone. Nobody has verified them.
func closeWith(all []Bypass, effectOf func(Bypass) rulespool.Effect, forAgent bool) (proposals [][]opencode.Amendment, remedy string) {
	if len(all) == 0 {
		return nil, ""
	}
	c := &plan{Project: all[0].Agent.Project, patterns: map[slot][]string{}, withdrawn: map[opencode.Rule]rulespool.Effect{}}
	var left []string
	all = list.Filter(all, func(b Bypass) bool {
		if b.obstacle() != "" {
			left = list.AppendNew(left, b.obstacle())
		}
		return b.obstacle() == ""
	})
	canEdit := func(b Bypass) bool {
		return b.Rule.Origin.File != "" && !c.IsOutside(b.Rule.Origin) && (!forAgent || b.Rule.Agent != "")
	}
	for _, b := range all {
		takesWholeRule := b.Rule.Action == b.closedBy && program.AnyCovers(b.power.Within, b.Rule.Resource)
		if len(b.Agent.Via) == 0 && b.way != byMoving && canEdit(b) && takesWholeRule {
			c.withdraw(b.Rule, effectOf(b))
		}
	}
	// What closes a whole subcommand closes its options too.
	slices.SortStableFunc(all, func(a, b Bypass) int { return int(a.power.By) - int(b.power.By) })
	for _, b := range all {
		at := slot{action: b.closedBy, effect: effectOf(b)}
		if forAgent || b.Rule.Agent != "" && !b.Rule.Origin.BuiltIn {
			at.agent = b.Agent.ID
		}
		switch {
		case len(b.Agent.Via) > 0:
			c.add(slot{agent: b.Agent.Top, action: "subagent", effect: rulespool.Deny}, b.Agent.Via[0])
		case b.way == byMoving:
			at.effect = rulespool.Deny // that tool never asks
			c.add(at, "*")
		case c.withdrawn[b.Rule] >= at.effect && b.Rule.Action == b.closedBy:
		default:
			if canEdit(b) && b.Rule.Action == b.closedBy {
				at.after = b.Rule
			}
			if !c.closes(at, b.power.Examples) {
				c.add(at, c.closers(b, at.effect)...)
			}
		}
	}
	c.shorten()
	c.withdrawHidden()
	amendments := c.amendments()
	if len(amendments) == 0 {
		return nil, strings.Join(left, "; ")
	}
	proposals = [][]opencode.Amendment{amendments}
	// An ask for one exact command reads as a slip, and its cure may lift a deny. Such an allow can go instead.
	removing := slices.Clone(amendments)
	for i, rule := range c.order {
		if !strings.Contains(rule.Resource, "*") && rule.Action == "shell" {
			removing[i] = opencode.Amendment{Op: opencode.Remove, At: rule.Origin}
			proposals = append(proposals[:1], removing)
		}
	}
	return proposals, strings.Join(append([]string{c.summary()}, left...), "; ")
}

// closers returns the patterns that close a bypass, less those that a later rule has already.
func (c *plan) closers(b Bypass, effect rulespool.Effect) []string {
	patterns := b.power.Asks
	if effect == rulespool.Ask && b.closedBy == "shell" && c.followsDeny(b.Rule) {
		patterns = b.power.Within
	}
	return list.Filter(patterns, func(pattern string) bool {
		by := b.Agent.Winner(b.closedBy, search.AnyOf(pattern))
		return by.Effect < effect || !isBefore(b.Rule, by)
	})
}

type followsDenyKey struct{}

// followsDeny reports whether, for some agent, a deny of commands comes before a rule and still counts.
// An ask there that matches more than the rule does would lift that deny.
func (c *plan) followsDeny(rule opencode.Rule) bool {
	return project.Memo(c.Project, followsDenyKey{}, func() map[opencode.Rule]bool {
		follows := map[opencode.Rule]bool{}
		for _, a := range c.Distinct() {
			denied := false
			for _, r := range a.Rules().Rules {
				if c.Matches(r.Action, "shell") {
					denied = r.Effect == rulespool.Deny || denied && !search.IsCatchAll(r.Resource)
					follows[r] = follows[r] || denied
				}
			}
		}
		return follows
	})[rule]
}

// closes reports whether the patterns in a slot match all of some examples already.
func (c *plan) closes(at slot, examples []string) bool {
	isOpen := func(example string) bool {
		return !slices.ContainsFunc(c.patterns[at], func(pattern string) bool { return c.Matches(pattern, example) })
	}
	return len(examples) > 0 && !slices.ContainsFunc(examples, isOpen)
}

// isBefore reports whether two rules are in one file, in that order.
func isBefore(a, b opencode.Rule) bool { return a.Origin.File == b.Origin.File && byPlace(a, b) < 0 }

func byPlace(a, b opencode.Rule) int {
	return cmp.Or(a.Origin.Line-b.Origin.Line, a.Origin.Column-b.Origin.Column)
}

func (c *plan) withdraw(rule opencode.Rule, effect rulespool.Effect) {
	if c.withdrawn[rule] == 0 {
		c.order = append(c.order, rule)
	}
	c.withdrawn[rule] = max(c.withdrawn[rule], effect)
}

// withdrawHidden gives the new effect to the earlier rules that the edits would leave dead, and that would then read as mistakes.
func (c *plan) withdrawHidden() {
	written := c.Written()
	hide := func(last opencode.Rule, patterns []string, effect rulespool.Effect) {
		for _, r := range written {
			isEarlier := r.Action == last.Action && r.Agent == last.Agent && isBefore(r, last)
			if isEarlier && r.Effect < effect && c.Spend(len(patterns)) && program.AnyCovers(patterns, r.Resource) {
				c.withdraw(r, effect)
			}
		}
	}
	for _, rule := range slices.Clone(c.order) {
		hide(rule, []string{rule.Resource}, c.withdrawn[rule])
	}
	for _, at := range c.slots {
		hide(at.after, c.patterns[at], at.effect)
	}
}

func (c *plan) add(at slot, patterns ...string) {
	if c.patterns[at] == nil && len(patterns) > 0 {
		c.slots = append(c.slots, at)
	}
	c.patterns[at] = list.AppendNew(c.patterns[at], patterns...)
}

// shorten leaves each pattern once in a list of rules, at the last place that wants it.
func (c *plan) shorten() {
	slices.SortStableFunc(c.slots, func(a, b slot) int { return byPlace(a.after, b.after) })
	later := map[slot][]string{}
	for _, at := range slices.Backward(c.slots) {
		same := at
		same.after = opencode.Rule{Origin: opencode.Origin{File: at.after.Origin.File}}
		c.patterns[at] = slices.DeleteFunc(program.Fewest(c.patterns[at]), func(pattern string) bool { return slices.Contains(later[same], pattern) })
		later[same] = append(later[same], c.patterns[at]...)
	}
	c.slots = slices.DeleteFunc(c.slots, func(at slot) bool { return len(c.patterns[at]) == 0 })
}

func (c *plan) amendments() []opencode.Amendment {
	var all []opencode.Amendment
	for _, rule := range c.order {
		changed := rule.Rule
		changed.Effect = c.withdrawn[rule]
		all = append(all, opencode.Amendment{Op: opencode.Replace, At: rule.Origin, Rules: []rulespool.Rule{c.AsWritten(changed)}})
	}
	var repeats []opencode.Amendment
	for _, at := range c.slots {
		a := opencode.Amendment{Op: opencode.Append, Agent: at.agent, Rules: c.rules(at, at.effect)}
		// A built-in rule comes before all that the files say, so the new ones go first.
		first := slices.IndexFunc(c.Top, func(r opencode.Rule) bool { return r.Action == at.action && !c.IsOutside(r.Origin) })
		switch {
		case at.after.Action != "":
			a.Op, a.At, a.Agent = opencode.InsertAfter, at.after.Origin, ""
		case at.agent == "" && at.effect == rulespool.Ask && first >= 0 && c.Top[first].Effect == rulespool.Deny:
			a.Op, a.At = opencode.InsertBefore, c.Top[first].Origin
		}
		all = append(all, a)
		if at.agent == "" && at.effect == rulespool.Ask {
			repeats = append(repeats, c.repeats(at, repeats)...)
		}
	}
	return append(all, repeats...)
}

func (c *plan) rules(at slot, effect rulespool.Effect) []rulespool.Rule {
	var rules []rulespool.Rule
	for _, pattern := range c.patterns[at] {
		rules = append(rules, c.AsWritten(rulespool.Rule{Action: at.action, Resource: pattern, Effect: effect}))
	}
	return rules
}

// repeats returns the rules that agents need in their own lists, to keep a built-in deny that new top-level asks would outrank.
func (c *plan) repeats(at slot, known []opencode.Amendment) []opencode.Amendment {
	var all []opencode.Amendment
	for _, a := range c.Agents {
		deny := a.Winner(at.action, search.AnyOf(c.patterns[at][0]))
		if deny.Effect != rulespool.Deny || !deny.Origin.BuiltIn {
			continue
		}
		rules := a.Rules().Rules
		var repeated []rulespool.Rule // the deny and its exceptions
		for _, r := range rules[slices.Index(rules, deny):] {
			if !c.Matches(r.Action, at.action) {
				continue
			}
			if !r.Origin.BuiltIn { // to repeat the whole deny would undo this rule
				repeated = c.rules(at, rulespool.Deny)
				break
			}
			repeated = append(repeated, c.AsWritten(rulespool.Rule{Action: at.action, Resource: r.Resource, Effect: r.Effect}))
		}
		if !slices.ContainsFunc(known, func(k opencode.Amendment) bool { return k.Agent == a.ID && slices.Equal(k.Rules, repeated) }) {
			all = append(all, opencode.Amendment{Op: opencode.Append, Agent: a.ID, Rules: repeated})
		}
	}
	return all
}

// summary names the new rules.
func (c *plan) summary() string {
	names := map[rulespool.Effect][]string{}
	name := func(action, pattern string, effect rulespool.Effect) {
		names[effect] = list.AppendNew(names[effect], text.Word(action)+" "+text.Brief(pattern))
	}
	for _, rule := range c.order {
		name(rule.Action, rule.Resource, c.withdrawn[rule])
	}
	for _, at := range c.slots {
		for _, r := range c.rules(at, at.effect) {
			name(r.Action, r.Resource, r.Effect)
		}
	}
	var clauses []string
	if asks := names[rulespool.Ask]; asks != nil {
		clauses = append(clauses, "ask for "+text.First(2, asks))
	}
	if denies := names[rulespool.Deny]; denies != nil {
		clauses = append(clauses, "deny "+text.First(2, denies))
	}
	return strings.Join(clauses, ", and ")
}
