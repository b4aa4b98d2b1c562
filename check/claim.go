package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
)

// A Claim says that every call of a kind gets at least some effect, by whatever route.
type Claim struct {
	Action, Resource string           // patterns, as in a rule
	AtLeast          rulespool.Effect // Ask or Deny
	Agents           []string         // none means all that can act
	Position         Position         // where it is stated, if in a file
	// Danger is the name of one of the eight, such as "publish". Action and Resource must then be empty.
	Danger string
}

// ParseClaim reads an action, a space and a resource, such as "shell git push *",
// or the name of a danger, as the claim that no agent does that without a prompt. No resource means "*".
func ParseClaim(s string) (Claim, error) {
	if d, isDanger := program.ParseDanger(strings.TrimSpace(s)); isDanger {
		return Claim{Danger: d.String(), AtLeast: rulespool.Ask}, nil
	}
	action, resource, _ := strings.Cut(strings.TrimSpace(s), " ")
	resource = strings.TrimSpace(resource)
	isQuoted := len(resource) > 1 && strings.HasPrefix(resource, `"`) && strings.HasSuffix(resource, `"`)
	if action == "" || strings.Contains(action, ":") || isQuoted {
		return Claim{}, errors.New("want a danger such as publish, " +
			"or an action, a space and a resource without quotes of its own, as in 'shell git push *'")
	}
	return Claim{Action: action, Resource: cmp.Or(resource, "*"), AtLeast: rulespool.Ask}, nil
}

// validate refuses a claim about an agent or an action that p lacks, which would hold for nothing.
func (c Claim) validate(p *project.Project) error {
	if c.AtLeast != rulespool.Ask && c.AtLeast != rulespool.Deny {
		return errors.New("it must be of at least ask or deny")
	}
	for _, agent := range c.Agents {
		if _, err := p.Config.Agent(agent); err != nil {
			return err
		}
	}
	if c.Danger != "" {
		return c.validateDanger()
	}
	if meant := action.Meant(c.Action); meant != "" {
		return fmt.Errorf("no tool uses the action %s: write %q", text.Brief(c.Action), meant)
	}
	if p.IsUsed(c.Action) || p.Config.HasPlugins() {
		return nil
	}
	return fmt.Errorf("no tool of OpenCode or of a configured MCP server uses the action %s, and the dangers are %v",
		text.Brief(c.Action), program.All)
}

func (c Claim) validateDanger() error {
	if _, known := program.ParseDanger(c.Danger); !known {
		return fmt.Errorf("%s is no danger: want one of %v", text.Brief(c.Danger), program.All)
	}
	if c.Action != "" || c.Resource != "" {
		return errors.New("it must have a danger, or an action and a resource, and not both")
	}
	return nil
}

// subject says what the claim is about.
func (c Claim) subject() string {
	if c.Danger != "" {
		return "the danger " + text.Word(c.Danger)
	}
	return text.Word(c.Action) + " " + text.Quote(c.Resource)
}

// validateClaims ends the run unless each of a caller's claims is valid. One that reads like
// a command is not, even if a plugin could have a tool of that name.
func validateClaims(p *project.Project, claims []Claim) {
	for _, c := range claims {
		err := c.validate(p)
		hasArguments := c.Resource != "*" && !strings.Contains(c.Action, "_")
		if c.Danger == "" && !p.IsUsed(c.Action) && action.Meant(c.Action) == "" && (hasArguments || bypass.IsProgram(p, c.Action)) {
			err = fmt.Errorf("no tool of OpenCode or of a configured MCP server uses the action %s: for a command, write %s",
				text.Brief(c.Action), text.Brief("shell "+c.Action+" "+c.Resource))
		}
		if err != nil {
			p.Fail(fmt.Errorf("check: the claim about %s: %w", c.subject(), err))
		}
	}
}

// thatApply returns claims without the agents that p lacks, and without those that are then about nothing in p.
func thatApply(p *project.Project, claims ...Claim) []Claim {
	var kept []Claim
	for _, claim := range claims {
		named := len(claim.Agents) > 0
		claim.Agents = list.Filter(claim.Agents, func(id string) bool { return !lacksAgent(p, id) })
		if (!named || len(claim.Agents) > 0) && claim.validate(p) == nil {
			kept = append(kept, claim)
		}
	}
	return kept
}

// lacksAgent reports whether a project has no agent of some name. It never lacks "", which stands for the default one or for all.
func lacksAgent(p *project.Project, id string) bool { return id != "" && p.Agent(id) == nil }

// checkClaims answers every claim that binds a folder. An answer is old if the base made the claim too, and broke it no less.
func (r *run) checkClaims(f project.Folder) {
	if !f.After.Nested {
		validateClaims(f.After, r.Claims)
	}
	if !f.After.Nested && f.Before != nil {
		r.inherited = uncovered(f.After, r.baseExpected.claims, r.expected.claims)
		for _, dropped := range append(droppedClaims(r.inherited), droppedCases(f.After, r.baseExpected, r.expected)...) {
			r.add(dropped, false)
		}
	}
	for _, claim := range thatApply(f.After, slices.Concat(r.expected.claims, r.Claims, r.inherited)...) {
		answer := bypass.Try(f.After, bypass.Claim(claim))
		if answer.Code == report.ClaimHolds {
			r.passes[answer.ID] = claimText(claim)
		} else {
			r.failing[claimText(claim)] = true
		}
		r.assumed = list.AppendNew(r.assumed, answer.Assumed...)
		r.add(f.After.Portable([]Finding{answer.Finding})[0], f.Before != nil && r.isOldAnswer(f, claim, answer.Finding))
	}
}

func (r *run) isOldAnswer(f project.Folder, claim Claim, answer Finding) bool {
	if len(uncovered(f.After, []Claim{claim}, slices.Concat(r.baseExpected.claims, r.Claims))) > 0 {
		return false
	}
	for _, part := range answer.Parts {
		if w := part.Witness; w != nil && (f.Before.EffectOf(w) > w.Effect || r.plainlyBreaks(f.After, w)) {
			return false
		}
	}
	earlier := thatApply(f.Before, claim)
	return len(earlier) > 0 && bypass.Try(f.Before, bypass.Claim(earlier[0])).Code == answer.Code
}

// plainlyBreaks reports whether a witness is a call that one of the caller's own claims names.
func (r *run) plainlyBreaks(p *project.Project, w *Witness) bool {
	requests, _ := p.Agent(w.Agent).Requests(w.Call())
	for _, claim := range r.Claims {
		names := func(resource string) bool { return p.Matches(claim.Resource, resource) }
		for _, request := range requests {
			if p.Matches(claim.Action, request.Action) && slices.ContainsFunc(request.Resources, names) {
				return true
			}
		}
	}
	return false
}
