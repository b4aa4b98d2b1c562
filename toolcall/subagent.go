package toolcall

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

type subagentInput struct {
	Agent       string  `json:"agent"`
	Description string  `json:"description"`
	Prompt      string  `json:"prompt"`
	Model       *string `json:"model,omitempty"`
	SessionID   *string `json:"sessionID,omitempty"`
	Background  *flag   `json:"background,omitempty"`
}

func (in subagentInput) requests(w Workspace) ([]Request, error) {
	if id := orEmpty(in.SessionID); id != "" && !strings.HasPrefix(id, "ses") {
		return nil, cause.Refused("%.80q is not the ID of a session", id)
	}
	if w.FS == nil || w.Home == "" || w.Directory == "" {
		return nil, cause.Workspace("FS, Home and Directory are needed to find an agent")
	}
	project, err := opencode.Load(opencode.Host{FS: w.FS, Home: w.Home, Directory: w.Directory})
	if err != nil {
		return nil, err
	}
	agents := project.Agents()
	switch i := slices.IndexFunc(agents, func(a opencode.Agent) bool { return a.ID == in.Agent }); {
	case i < 0:
		return nil, cause.Unsupported("no file defines the agent %.80q, and OpenCode fails the call unless it has another source", in.Agent)
	case agents[i].Mode == "primary":
		return nil, cause.Refused("%.80q is a primary agent", in.Agent)
	}
	return []Request{newRequest("subagent", []string{in.Agent}, in.Agent)}, nil
}
