package history

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// An obstacle is one part of a call that is not allowed.
type obstacle struct {
	Action, Resource string
	naming
	By    opencode.Rule       // zero if no rule matches
	Layer rulespool.LayerName // that By is in; 0 for a policy
}

// obstaclesOf returns the parts of a call that give it its effect.
func obstaclesOf(sh program.Shell, s session.Session, v toolcall.Verdict) []obstacle {
	if v.Outcome == toolcall.Withheld {
		by := v.WithheldBy
		return []obstacle{{v.Tool, "*", naming{Pattern: "*"}, s.Rule(by), by.Layer}}
	}
	var found []obstacle
	add := func(action, resource string, by opencode.Rule, layer rulespool.LayerName) {
		found = append(found, obstacle{action, resource, nameOf(sh, action, resource), by, layer})
	}
	for _, step := range v.Steps {
		policies := map[string]rulespool.RuleRef{}
		for _, d := range step.Denials {
			policies[d.Resource] = d.Policy
		}
		for _, r := range step.Trace.Resources {
			policy, byPolicy := policies[r.Resource]
			switch {
			case byPolicy:
				add(step.Request.Action, r.Resource, s.Project().Policy(policy), 0)
			case r.Effect == v.Decision.Effect && r.Effect != rulespool.Allow:
				add(step.Request.Action, r.Resource, s.Rule(r.Winner), r.Winner.Layer)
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

	work int // the rules that its verdict held
}

// outcomeOf traces a call.
func outcomeOf(sh program.Shell, call session.Replayed) outcome {
	v, err := call.Trace()
	if err != nil {
		return outcome{Reason: reasonOf(err)}
	}
	o := outcome{Effect: v.Decision.Effect, Used: usedBy(call.Session, v), work: rulesIn(v)}
	if o.Effect != rulespool.Allow {
		o.Obstacles = obstaclesOf(sh, call.Session, v)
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

// liftable returns the obstacles of a prompt, or nil if the call is no prompt, or somebody meant a part of it to ask.
func (o outcome) liftable() []obstacle {
	if o.Effect != rulespool.Ask || slices.ContainsFunc(o.Obstacles, obstacle.stands) {
		return nil
	}
	return o.Obstacles
}

// stands reports whether no suggestion may lift an obstacle. Only an ask of everything may be narrowed.
func (o obstacle) stands() bool {
	isBlanket := search.IsCatchAll(o.By.Resource) && (o.Pattern != "*" || o.By.Action != o.Action)
	return !o.fits || o.Layer == rulespool.Session || o.By.Origin.File == "" || !isBlanket
}

// candidates returns the allow that would lift an obstacle, and a narrower one. The two are the same if there is no such.
func (o obstacle) candidates() (wide, narrower candidate) {
	wide = candidate{rulespool.Rule{Action: o.Action, Resource: o.Pattern, Effect: rulespool.Allow}, o.By}
	narrower = wide
	narrower.Rule.Resource = cmp.Or(o.narrower, o.Pattern)
	return wide, narrower
}
