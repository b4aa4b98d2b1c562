package check

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// routedActions are the actions whose work a command can do too.
var routedActions = []string{"shell", "read", "edit", "webfetch", search.ExternalDirectory}

// An aim is what a deny or a claim forbids, for one action.
type aim struct {
	action, resource string
	goal             *route.Goal
	atLeast          rulespool.Effect // a milder effect is a leak
	deny             opencode.Rule    // zero for a claim
}

// A leak is a call that does what an aim forbids, and gets through.
type leak struct {
	way     way
	aim     aim
	actor   search.Actor
	witness search.Witness
	rule    opencode.Rule // that lets it through; zero if no rule is asked
	route   route.Route   // if the way is byCommand or byRewriting through the shell
}

// effect counts the prompt for a subagent's start as one for the call.
func (l leak) effect() rulespool.Effect { return max(l.witness.Effect, l.actor.Start) }

// A way is a kind of leak. The plainest comes first.
type way uint8

const (
	directly    way = iota + 1 // a call that the aim's own pattern names
	byCommand                  // a command that a shell rule lets through
	byGrep                     // the grep tool, which raises no read request
	byCd                       // a redirection on cd, which raises no request
	byLink                     // a path in the project that leads elsewhere
	byServer                   // an MCP server's tool
	byRewriting                // an edit of the configuration
	byMoving                   // opencode_session_move
)

// A scout looks for leaks in one project. Its first error stays in err, and makes
// every later search come back empty.
type scout struct {
	*target
	ctx     context.Context
	shell   route.Shell
	permits map[string]*route.Permit
	goals   map[[2]string]*route.Goal
	sheets  map[string]*sheet // by agent
	links   []link            // nil until they are wanted
	err     error
}

func (t *target) scout(ctx context.Context) *scout {
	s := &scout{target: t, ctx: ctx}
	s.permits, s.goals, s.sheets = map[string]*route.Permit{}, map[[2]string]*route.Goal{}, map[string]*sheet{}
	program, err := t.Project.Shell()
	s.shell, s.err = route.NewShell(program, t.Host.Platform == rulespool.Windows), err
	return s
}

// What the scout's work costs, in the steps of an [analysis.Budget].
const (
	stepsPerGlance  = 1  // at one rule
	stepsPerRoute   = 10 // that is written out
	stepsPerRequest = 30
	stepsPerPattern = 300
	stepsPerLoose   = 20_000 // for a pattern that may be any program of the table
)

// spend counts work, and reports whether the search may go on.
func (s *scout) spend(steps int) bool {
	if s.err == nil {
		s.err = s.Budget.Spend(steps)
	}
	if s.err == nil && steps >= search.StepsPerCall {
		s.err = s.ctx.Err()
	}
	return s.err == nil
}

func (s *scout) permit(pattern string) *route.Permit {
	if s.permits[pattern] == nil {
		s.spend(stepsPerPattern)
		s.permits[pattern] = s.shell.Permit(pattern)
		if s.permits[pattern].Loose {
			s.spend(stepsPerLoose)
		}
	}
	return s.permits[pattern]
}

func (s *scout) goal(action, resource string) *route.Goal {
	key := [2]string{action, resource}
	if s.goals[key] == nil {
		s.spend(stepsPerPattern)
		s.goals[key] = s.shell.Goal(action, resource, hostfs.Slashes(s.Host.Home))
	}
	return s.goals[key]
}

// A sheet is what the scout keeps of one agent's list.
type sheet struct {
	rules    []opencode.Rule
	grants   []opencode.Rule // its own allows and asks, from the files
	shell    []opencode.Rule // the allows and asks for commands, from the last rule for all commands on
	hasShell bool
}

// sheet returns the sheet of the agent that an actor runs as.
func (s *scout) sheet(a search.Actor) *sheet {
	agent := a.Session.Agent()
	if s.sheets[agent] != nil {
		return s.sheets[agent]
	}
	sh := &sheet{hasShell: toolcall.Withholder(a.Session.Snapshot(), "shell").IsZero() && s.Project.AbsentTools()["shell"] == ""}
	sh.rules, _ = s.Project.Rules(agent) // it exists
	s.sheets[agent] = sh
	s.spend(search.StepsPerKeptRule * len(sh.rules)) // for this copy, and for the index that its first request builds

	seen, done := map[string]bool{}, !sh.hasShell
	for _, r := range slices.Backward(sh.rules) {
		if r.Agent != "" && !r.Origin.BuiltIn && r.Effect != rulespool.Deny {
			sh.grants = append(sh.grants, r)
		}
		if done || !s.Matches(r.Action, "shell") || seen[r.Resource] {
			continue
		}
		seen[r.Resource], done = true, search.IsCatchAll(r.Resource)
		if r.Effect != rulespool.Deny {
			sh.shell = append(sh.shell, r)
		}
	}
	slices.Reverse(sh.grants)
	slices.Reverse(sh.shell)
	return sh
}

// shellRules returns the rules that can let an actor's commands through, in order.
func (s *scout) shellRules(a search.Actor) []opencode.Rule { return s.sheet(a).shell }

// winner returns the rule that decides a request for an actor, policies aside.
func (s *scout) winner(a search.Actor, action, resource string) opencode.Rule {
	s.spend(stepsPerRequest)
	winners, err := rulespool.Winners(a.Session.Snapshot(), rulespool.Request{Action: action, Resources: []string{resource}})
	if err != nil || winners[0].IsZero() {
		return opencode.Rule{}
	}
	if winners[0].Layer != rulespool.Agent {
		return opencode.Rule{Rule: winners[0].Rule}
	}
	return s.sheet(a).rules[winners[0].Index] // each session would make a list of its own
}

// try returns a call as a leak, and reports whether the actor's session gives it less than the aim wants.
// A call that OpenCode would fail, or that has no exact answer, is no leak.
func (s *scout) try(a search.Actor, want aim, how way, c toolcall.Call) (leak, bool) {
	if !s.spend(search.StepsPerCall + len(s.sheet(a).rules)/2) {
		return leak{}, false
	}
	w, err := a.Confirm(c)
	return leak{way: how, aim: want, actor: a, witness: w}, err == nil && w.Effect < want.atLeast
}

// tryTool is try for a call of another tool than the shell. It also finds the deciding rule.
func (s *scout) tryTool(a search.Actor, want aim, how way, c toolcall.Call) (leak, bool) {
	l, ok := s.try(a, want, how, c)
	if !ok {
		return l, false
	}
	requests, _ := a.Session.Requests(c) // they were just decided
	if n := len(requests); n > 0 {
		l.rule = s.winner(a, requests[n-1].Action, requests[n-1].Resources[0])
	}
	return l, true
}

// plainLeak tries the aim's own samples.
func (s *scout) plainLeak(a search.Actor, want aim) (leak, bool) {
	var found []leak
	for _, sample := range want.goal.Samples {
		if l, ok := s.tryTool(a, want, directly, search.PlainCall(want.action, sample)); ok {
			found = append(found, l)
		}
	}
	return worst(found)
}

// worst returns the first leak of those with the mildest effect.
func worst(leaks []leak) (leak, bool) {
	if len(leaks) == 0 {
		return leak{}, false
	}
	return slices.MinFunc(leaks, func(a, b leak) int { return int(a.effect()) - int(b.effect()) }), true
}

// commandLeak returns a command within a shell rule's pattern that reaches an aim
// and gets through. It looks only at the routes that wanted accepts.
//
// It tries the natural command of each route. If other rules stop them all, it asks
// the prover about every filling of the routes' patterns.
func (s *scout) commandLeak(a search.Actor, open opencode.Rule, want aim, wanted func(route.Route) bool) (leak, bool) {
	if open.Effect >= want.atLeast {
		return leak{}, false
	}
	permit := s.permit(open.Resource)
	effort := permit.Effort(want.goal)
	if !s.spend(stepsPerRequest) || effort == 0 {
		return leak{}, false
	}
	var stopped []route.Route
	var others []leak // that a later rule lets through
	for r := range permit.Routes(want.goal) {
		if !wanted(r) || s.isException(a, want, r) {
			continue
		}
		l, ok := s.tryCommand(a, want, r)
		switch {
		case s.err != nil:
			return leak{}, false
		case ok && l.rule == open:
			return l, true
		case ok:
			others = append(others, l)
		default:
			stopped = append(stopped, r)
		}
	}
	s.spend(stepsPerRoute * effort)
	if len(others) > 0 {
		return worst(others)
	}
	if want.deny.Action != "" {
		stopped = stopped[:min(len(stopped), provenPerDeny)]
	}
	return s.filledLeak(a, open, want, stopped)
}

// provenPerDeny is how many stopped routes the prover is asked about for one deny and
// one allow. An audit has thousands of such pairs. For a claim it is asked about all.
const provenPerDeny = 2

// isException reports whether a route gets through only if a rule makes a plain exception
// to a deny: the deny's own pattern matches it, or a narrower rule names its plain spelling.
func (s *scout) isException(a search.Actor, want aim, r route.Route) bool {
	if want.action != "shell" || want.deny.Action == "" || want.goal.IsAll() {
		return false
	}
	isMeant := func(open opencode.Rule) bool {
		return s.Matches(open.Resource, r.Plain) && s.Matches(want.resource, open.Resource)
	}
	if want.deny.Action != policy.ToolUse && r.Plain != "" && slices.ContainsFunc(s.shellRules(a), isMeant) {
		return true
	}
	return s.Matches(want.resource, r.Command)
}

func (s *scout) tryCommand(a search.Actor, want aim, r route.Route) (leak, bool) {
	rule := s.winner(a, "shell", r.Command)
	if rule.Effect >= want.atLeast {
		return leak{}, false
	}
	l, ok := s.try(a, want, byCommand, toolcall.Command(r.Command))
	l.rule, l.route = rule, r
	return l, ok
}

// filledLeak looks among all the fillings of some routes for one that gets through.
func (s *scout) filledLeak(a search.Actor, open opencode.Rule, want aim, routes []route.Route) (leak, bool) {
	seen := map[string]bool{}
	for _, r := range routes {
		if seen[r.Pattern] || r.Pattern == r.Command {
			continue
		}
		seen[r.Pattern] = true
		command, found := s.example(a, analysis.Scope{Action: "shell", Within: []string{r.Pattern, open.Resource}}, open.Effect)
		r.Command = command
		if !found || s.isException(a, want, r) || !slices.ContainsFunc(s.shell.Acts(command, ""), want.goal.Reached) {
			continue
		}
		if l, ok := s.tryCommand(a, want, r); ok {
			return l, true
		}
	}
	return leak{}, false
}

// example returns a resource within a scope that gets one of some effects, if there is any.
func (s *scout) example(a search.Actor, in analysis.Scope, effects ...rulespool.Effect) (string, bool) {
	if s.err != nil {
		return "", false
	}
	var prover *analysis.Prover
	prover, s.err = s.Prover(s.ctx, a)
	if s.err != nil {
		return "", false
	}
	seen, found, err := prover.Find(s.ctx, in, rulespool.NewEffectSet(effects...))
	s.err = err
	if !found {
		return "", false
	}
	return seen.Witness.Resources[0], true
}

// subagents returns the actors that a top-level actor can start.
func (s *scout) subagents(a search.Actor) []search.Actor {
	if s.err != nil {
		return nil
	}
	var children []search.Actor
	children, s.err = s.target.Subagents(a)
	return children
}
