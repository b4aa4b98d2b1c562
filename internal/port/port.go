// Package port puts RuleSpool's own packages behind the operations of the conformance
// suite, which cannot import them. It uses only what they export.
package port

import (
	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// Test runs the cases of one operation.
func Test(op string) error {
	suite, err := conformance.Select(op)
	if err != nil {
		return err
	}
	return suite.Test(conformance.Implementation{Requests: Requests, Load: Load, Call: Call})
}

// Requests answers the operation requests.
func Requests(q conformance.Question) ([]conformance.Request, error) {
	w := toolcall.Workspace{Platform: q.Platform, FS: q.FS(), Home: q.Home, Directory: q.Directory, Env: q.Env, Shell: q.Shell}
	raised, err := toolcall.Requests(w, q.Tool, q.Input)
	requests := []conformance.Request{}
	for _, r := range raised {
		requests = append(requests, conformance.Request{Action: r.Action, Resources: r.Resources, Save: r.Save})
	}
	return requests, err
}

func project(q conformance.Question) (*opencode.Project, error) {
	return opencode.Load(opencode.Host{Platform: q.Platform, FS: q.FS(), Home: q.Home, Directory: q.Directory, Env: q.Env})
}

// Load answers the operation load.
func Load(q conformance.Question) ([]conformance.Agent, error) {
	p, err := project(q)
	if err != nil {
		return nil, err
	}
	agents := []conformance.Agent{}
	for _, a := range p.Agents() {
		s, err := p.Snapshot(a.ID)
		if err != nil {
			return nil, err
		}
		agents = append(agents, conformance.Agent{ID: a.ID, Rules: s.Agent.Rules()})
	}
	return agents, nil
}

// Call answers the operation call.
func Call(q conformance.Question) (rulespool.Effect, error) {
	p, err := project(q)
	if err != nil {
		return 0, err
	}
	s, err := session.New(p, q.Agent)
	if err != nil {
		return 0, err
	}
	s = s.WithRules(rulespool.NewLayer(q.Session...)).WithSaved(rulespool.NewLayer(q.Saved...))
	for _, child := range q.Via {
		if s, err = s.Child(child); err != nil {
			return 0, err
		}
	}
	d, err := s.Evaluate(toolcall.Call{Tool: q.Tool, Input: q.Input})
	return d.Effect, err
}
