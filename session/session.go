package session

import (
	"errors"
	"fmt"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// ErrDenied means that a rule or a policy stops a subagent from being started.
var ErrDenied = errors.New("the start is denied")

var errZero = errors.New("session: the zero Session has no project: use New")

// A Session is an agent at work in a project. It is immutable, cheap to copy and
// safe to share between goroutines. The zero Session answers nothing.
type Session struct {
	project   *opencode.Project
	agent     string
	rules     func() []opencode.Rule // of the agent layer, with their origins
	snapshot  rulespool.Snapshot
	workspace *workspace
	depth     int  // the number of its ancestors
	past      bool // its calls once succeeded: see [toolcall.Workspace].Past
}

// New returns a session as OpenCode starts one for the named agent, or for the
// default one if agent is "". It has no rules of its own, and the saved approvals
// are Unknown. An agent that does not exist is [opencode.ErrUnknownAgent].
func New(p *opencode.Project, agent string) (Session, error) {
	if p == nil {
		return Session{}, errors.New("session: the project is nil")
	}
	s := Session{project: p, workspace: newWorkspace(p)}
	s.snapshot.Session = rulespool.EmptyLayer()
	return s.WithAgent(agent)
}

// Resume returns the session that an export describes, in a project that was
// loaded for its directory. An export names only a session's parent, so one that
// has a parent is taken to be one deep. The errors are those of [New].
func Resume(p *opencode.Project, info opencode.SessionInfo) (Session, error) {
	s, err := New(p, info.Agent)
	if err != nil {
		return Session{}, err
	}
	if info.ParentID != "" {
		s.depth = 1
	}
	return s.WithRules(info.Rules), nil
}

// WithAgent returns s once it has switched to another agent, or to the default
// one for "". Its errors are those of [New].
func (s Session) WithAgent(id string) (Session, error) {
	if s.project == nil {
		return Session{}, errZero
	}
	agent, err := s.project.Agent(id)
	if err != nil {
		return Session{}, err
	}
	own, err := s.project.Snapshot(agent.ID)
	if err != nil {
		return Session{}, err
	}
	p := s.project
	s.agent, s.snapshot.Platform, s.snapshot.Agent = agent.ID, own.Platform, own.Agent
	s.rules = sync.OnceValue(func() []opencode.Rule {
		rules, _ := p.Rules(agent.ID) // the agent exists
		return rules
	})
	return s, nil
}

// WithRules returns s with other session rules, which follow the agent's.
func (s Session) WithRules(rules rulespool.Layer) Session {
	s.snapshot.Session = rules
	return s
}

// WithSaved returns s with other saved approvals.
func (s Session) WithSaved(saved rulespool.Layer) Session {
	s.snapshot.Saved = saved
	return s
}

// Child returns the session of a subagent that s starts. It has that agent's
// rules, and the session rules and approvals of s. Nothing of the agent of s
// reaches it, so it may be able to do more.
//
// A start that is denied is [ErrDenied], and one that OpenCode would fail, as past
// the project's depth, is a [*toolcall.Error]. A start that asks is no error: to
// tell, evaluate the call that [toolcall.NewCall] gives for "subagent".
func (s Session) Child(agent string) (Session, error) {
	start, err := toolcall.NewCall("subagent", agent)
	if err != nil {
		return Session{}, err
	}
	d, err := s.Evaluate(start)
	if err != nil {
		return Session{}, err
	}
	if d.Effect == rulespool.Deny {
		v, _ := s.Trace(start) // only for the message
		return Session{}, fmt.Errorf("session: %s cannot start %s: %w: %v",
			text.Start(s.agent, 80), text.Start(agent, 80), ErrDenied, v.LogValue())
	}
	s.depth++
	return s.WithAgent(agent)
}

// Evaluate decides a call. Its errors are a [*toolcall.Error] for a call that
// OpenCode would fail or that has no exact answer, and those of
// [rulespool.Snapshot.Validate]. They come with the zero Decision.
func (s Session) Evaluate(c toolcall.Call) (rulespool.Decision, error) {
	w, err := s.workspaceFor(c.Tool)
	if err != nil {
		return rulespool.Decision{}, err
	}
	return toolcall.Evaluate(s.snapshot, w, c.Tool, c.Input)
}

// Trace decides a call as [Session.Evaluate] does, and says why. It has the same
// errors, and can also fail where only the reasons are out of reach: see [toolcall.Evaluate].
func (s Session) Trace(c toolcall.Call) (toolcall.Verdict, error) {
	w, err := s.workspaceFor(c.Tool)
	if err != nil {
		return toolcall.Verdict{}, err
	}
	return toolcall.Trace(s.snapshot, w, c.Tool, c.Input)
}

// TraceRequest is [Session.Trace] for one request, exactly as it is given.
func (s Session) TraceRequest(r toolcall.Request) (toolcall.Verdict, error) {
	w, err := s.workspaceFor("")
	if err != nil {
		return toolcall.Verdict{}, err
	}
	return toolcall.TraceRequest(s.snapshot, w, r)
}

// Requests returns the requests that a call raises, in order, if each is granted.
func (s Session) Requests(c toolcall.Call) ([]toolcall.Request, error) {
	w, err := s.workspaceFor(c.Tool)
	if err != nil {
		return nil, err
	}
	return toolcall.Requests(w, c.Tool, c.Input)
}

// Always returns s once the user has answered "always" to each prompt of a call.
// Use the result for the next call, and the answers add up. Beside the errors of
// [Session.Trace], it is an error to add to Unknown approvals.
func (s Session) Always(c toolcall.Call) (Session, error) {
	v, err := s.Trace(c)
	if err != nil {
		return Session{}, err
	}
	if s.snapshot.Saved.State() == rulespool.Unknown {
		return Session{}, errors.New("session: cannot add to unknown approvals: use WithSaved first")
	}
	return s.WithSaved(v.Always), nil
}

// Agent returns the ID of the session's agent.
func (s Session) Agent() string { return s.agent }

// Project returns the project that the session works in.
func (s Session) Project() *opencode.Project { return s.project }

// Directory returns the folder that the session works in and the top of its
// project, as absolute paths with forward slashes. A path in either is inside the
// project. The root is empty if the search for it fails.
func (s Session) Directory() (directory, root string) {
	if s.project == nil {
		return "", ""
	}
	return hostfs.SyntaxFor(s.workspace.Platform).Resolve("", s.workspace.Directory), s.workspace.root()
}

// Snapshot returns the session's three layers. They do not hold the policies.
func (s Session) Snapshot() rulespool.Snapshot { return s.snapshot }

// Rule returns the rule that a trace of s refers to, with its origin. A rule of
// the session or a saved approval is in no file, so its Origin is zero.
func (s Session) Rule(ref rulespool.RuleRef) opencode.Rule {
	if s.project != nil && ref.Layer == rulespool.Agent {
		rules := s.rules()
		if ref.Index >= 0 && ref.Index < len(rules) && rules[ref.Index].Rule == ref.Rule {
			return rules[ref.Index]
		}
	}
	return opencode.Rule{Rule: ref.Rule}
}
