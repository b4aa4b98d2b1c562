package history

import (
	"errors"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// An obstacle is one part of a call that is not allowed.
type obstacle struct {
	Action string
	naming
	By    opencode.Rule       // zero if no rule matches
	Layer rulespool.LayerName // that By is in; 0 for a policy
}

// obstaclesOf returns the parts of a call that give it its effect, each once.
func obstaclesOf(s session.Session, v toolcall.Verdict) []obstacle {
	var found []obstacle
	seen := map[string][]int{} // the positions in found, by pattern
	add := func(o obstacle) {
		if !slices.ContainsFunc(seen[o.Pattern], func(i int) bool { return found[i] == o }) {
			seen[o.Pattern] = append(seen[o.Pattern], len(found))
			found = append(found, o)
		}
	}
	if v.Outcome == toolcall.Withheld {
		by := v.WithheldBy
		return []obstacle{{v.Tool, naming{Pattern: "*"}, s.Rule(by), by.Layer}}
	}
	for _, step := range v.Steps {
		policies := map[string]rulespool.RuleRef{}
		for _, d := range step.Denials {
			policies[d.Resource] = d.Policy
		}
		for i, r := range step.Trace.Resources {
			policy, byPolicy := policies[r.Resource]
			switch {
			case byPolicy:
				add(obstacle{step.Request.Action, nameOf(step.Request, i), s.Project().Policy(policy), 0})
			case r.Effect == v.Decision.Effect && r.Effect != rulespool.Allow:
				add(obstacle{step.Request.Action, nameOf(step.Request, i), s.Rule(r.Winner), r.Winner.Layer})
			}
		}
	}
	return found
}

// An outcome is what a replay keeps of one call's verdict.
type outcome struct {
	Effect    rulespool.Effect  // zero for no answer
	Reason    string            // why it has none
	Used      []opencode.Origin // the rules that decide its requests
	Obstacles []obstacle
	Asks      []rulespool.Request // if it prompts, the requests that do

	work int // the rules that its verdict held
}

// outcomeOf traces a call.
func outcomeOf(call session.Replayed) outcome {
	v, err := call.Trace()
	if err != nil {
		return outcome{Reason: reasonOf(err)}
	}
	o := outcome{Effect: v.Decision.Effect, Used: usedBy(call.Session, v), work: rulesIn(v)}
	if o.Effect != rulespool.Allow {
		o.Obstacles = obstaclesOf(call.Session, v)
	}
	for _, step := range v.Steps {
		if o.Effect == rulespool.Ask && step.Trace.Decision.Effect == rulespool.Ask {
			// A copy, as the resources share their array with the patterns to save.
			o.Asks = append(o.Asks, rulespool.Request{Action: step.Request.Action, Resources: slices.Clone(step.Request.Resources)})
		}
	}
	return o
}

// rulesIn counts the rules that a verdict holds. One that prompts has a copy of the saved approvals.
func rulesIn(v toolcall.Verdict) int {
	n := 0
	for _, step := range v.Steps {
		for _, r := range step.Trace.Resources {
			n += len(r.Overridden) + len(r.Skipped)
		}
	}
	if v.Decision.Effect != rulespool.Allow {
		n += len(v.Always.Rules())
	}
	return n
}

// usedBy returns the origins of the rules that decide a call's requests, approvals aside.
func usedBy(s session.Session, v toolcall.Verdict) []opencode.Origin {
	var used []opencode.Origin
	if v.Outcome == toolcall.NoRequest || v.Tool == "execute" {
		used = append(used, s.Rule(s.Snapshot().LastFor(v.Tool)).Origin) // it keeps the tool on offer
	}
	for _, step := range v.Steps {
		for _, r := range step.Trace.Resources {
			winner := r.Winner
			for i := len(r.Overridden) - 1; i >= 0 && winner.Layer == rulespool.Saved; i-- {
				winner = r.Overridden[i]
			}
			if origin := s.Rule(winner).Origin; len(used) == 0 || used[len(used)-1] != origin {
				used = append(used, origin)
			}
		}
	}
	return used
}

// reasonOf says why a call has no answer, and quotes nothing of a command.
func reasonOf(err error) string {
	e, ofCall := errors.AsType[*toolcall.Error](err)
	switch {
	case !ofCall:
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return strings.TrimPrefix(strings.TrimPrefix(reason, "session: "), "opencode: ")
	case errors.Is(err, toolcall.ErrSyntax):
		return "the command does not parse"
	case e.Line > 0 && errors.Is(err, toolcall.ErrRefused):
		return "OpenCode's scanner refuses the command"
	case e.Line > 0:
		return "the command's requests cannot be told; give it to rulespool explain"
	}
	return secret.Masked(e.Err.Error())
}

// stands reports whether no suggestion may lift an obstacle. Only an ask of everything may be narrowed.
func (o obstacle) stands() bool {
	isBlanket := search.IsCatchAll(o.By.Resource) && (o.Pattern != "*" || o.By.Action != o.Action)
	return !o.fits || o.Layer == rulespool.Session || o.By.Origin.File == "" || !isBlanket
}
