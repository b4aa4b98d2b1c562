package session

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/policy"
)

// This file finds the subagents that new session rules would let do more.

// reach returns s, and then each subagent that it can start, itself or through others, at its least depth.
func (s Session) reach() ([]Session, error) {
	agents, seen := s.project.Agents(), map[string]bool{}
	reached := []Session{s}
	for i := 0; i < len(reached); i++ {
		for _, a := range agents {
			if a.Mode == "primary" || seen[a.ID] || reached[i].starting(a.ID) == rulespool.Deny {
				continue
			}
			child, err := reached[i].WithAgent(a.ID)
			if err != nil {
				return nil, err
			}
			child.depth++
			reached, seen[a.ID] = append(reached, child), true
		}
	}
	return reached, nil
}

// starting returns the effect of starting a subagent, with no approvals. It is Deny past the project's depth.
func (s Session) starting(agent string) rulespool.Effect {
	if s.depth >= s.project.SubagentDepth() {
		return rulespool.Deny
	}
	start := rulespool.Request{Action: "subagent", Resources: []string{agent}}
	d, _ := s.project.Decide(s.WithSaved(rulespool.EmptyLayer()).snapshot, start) // bad rules fail in a prover
	return d.Effect
}

// denyGainers returns a deny for the start of each subagent that can do more with the rules of s than with the old ones.
func (s Session) denyGainers(ctx context.Context, old rulespool.Layer) ([]rulespool.Rule, error) {
	reached, err := s.reach()
	if err != nil {
		return nil, err
	}
	var gainers, others []Session
	for _, child := range reached[1:] {
		gains, err := gainsCall(ctx, child.WithRules(old), child)
		switch {
		case err != nil:
			return nil, err
		case gains:
			gainers = append(gainers, child)
		default:
			others = append(others, child)
		}
	}
	for _, child := range others { // to start a gainer is no gain, as that will be denied
		before := child.WithRules(old)
		if slices.ContainsFunc(others, func(o Session) bool { return child.starting(o.agent) < before.starting(o.agent) }) {
			gainers = append(gainers, child)
		}
	}

	var denials []rulespool.Rule
	for _, child := range gainers {
		denials = append(denials, rulespool.Rule{Action: "subagent", Resource: child.agent, Effect: rulespool.Deny})
	}
	return denials, ctx.Err()
}

// gainsCall reports whether some call, other than the start of a subagent, gets a milder effect after than before.
func gainsCall(ctx context.Context, before, after Session) (bool, error) {
	asking, silent := before.actions()
	for _, name := range silent {
		if !policy.Withholder(before.snapshot, name).IsZero() && policy.Withholder(after.snapshot, name).IsZero() {
			return true, nil
		}
	}
	if before.project.HasPlugins() {
		changes, err := analysis.Diff(ctx, pluginTools(before.snapshot), pluginTools(after.snapshot))
		if err != nil || slices.ContainsFunc(changes, analysis.Change.Loosened) {
			return true, err
		}
	}

	before.snapshot.Agent = liftable(after.snapshot)
	after.snapshot.Agent = before.snapshot.Agent
	was, err := before.prover(before.project.Policies())
	if err != nil {
		return false, err
	}
	is, err := after.prover(after.project.Policies())
	if err != nil {
		return false, err
	}
	for _, name := range asking {
		if changes, err := was.Loosenings(ctx, is, analysis.Scope{Action: name}); err != nil || len(changes) > 0 {
			return true, err
		}
	}
	return false, nil
}

// liftable returns the agent's rules that may share a request with an allow or an ask of the
// session. No other bears on a gain, and a proof over hundreds of rules takes milliseconds.
func liftable(s rulespool.Snapshot) rulespool.Layer {
	type heads struct{ action, resource head }
	fold := s.Platform == rulespool.Windows
	headsOf := func(r rulespool.Rule) heads {
		return heads{headOf(r.Action, fold), headOf(r.Resource, fold)}
	}
	var lifting []heads
	for _, r := range s.Session.Rules() {
		if r.Effect != rulespool.Deny {
			lifting = append(lifting, headsOf(r))
		}
	}
	return rulespool.NewLayer(slices.DeleteFunc(s.Agent.Rules(), func(r rulespool.Rule) bool {
		own := headsOf(r)
		agree := func(h heads) bool { return h.action.agrees(own.action) && h.resource.agrees(own.resource) }
		return !slices.ContainsFunc(lifting, agree)
	})...)
}

// actions returns patterns for the actions under which the project's tools ask, but for
// "subagent", and the actions of the tools that can run with no request once they are offered.
func (s Session) actions() (asking, silent []string) {
	asking = []string{"external_directory", "webfetch"} // code in execute can fetch with no such tool
	for _, t := range action.Tools {
		if s.workspace.Catalog.Absent[t.Name] != "" || t.Name == "subagent" {
			continue
		}
		if t.Asks && !slices.Contains(asking, t.Action) {
			asking = append(asking, t.Action)
		}
		if !t.Asks || t.Name == "shell" || t.Name == "opencode_list_mcp_resources" { // "cd .", or with no servers
			silent = append(silent, t.Action)
		}
	}
	for _, server := range s.project.Servers() {
		if server.Absent == "" {
			asking = append(asking, action.ServerPrefix(server.Name)+"*")
		}
	}
	return asking, silent
}

// pluginTools returns rules that deny just the actions whose tools s withholds, and OpenCode's own.
// A plugin's tool can have any other name, and never asks.
func pluginTools(s rulespool.Snapshot) rulespool.Snapshot {
	rules := []rulespool.Rule{everything("*", rulespool.Allow)}
	for _, r := range append(s.Agent.Rules(), s.Session.Rules()...) {
		effect := rulespool.Allow
		if policy.Withholds(r) {
			effect = rulespool.Deny
		}
		rules = append(rules, everything(r.Action, effect))
	}
	rules = append(rules, everything("external_directory", rulespool.Deny))
	for _, t := range action.Tools {
		rules = append(rules, everything(t.Action, rulespool.Deny))
	}
	s.Agent, s.Session, s.Saved = rulespool.NewLayer(rules...), rulespool.EmptyLayer(), rulespool.EmptyLayer()
	return s
}
