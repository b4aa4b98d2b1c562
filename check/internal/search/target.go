package search

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// A Target is a project that is being checked. It is not safe for concurrent use.
type Target struct {
	Project   *opencode.Project
	Host      opencode.Host
	last      session.Session // lends its workspace to the next, so that the disk is searched once
	acting    []Actor
	byName    map[string]Actor
	keptRules int                // in the lists of those
	reaches   map[string][]Actor // by the agent that they start from
	children  map[childKey]session.Session

	// Budget bounds all the searches of a run. Give a second target the first one's.
	Budget *analysis.Budget
	cache  searchCache
}

// NewTarget returns a target with the budget of one run.
func NewTarget(project *opencode.Project) *Target {
	return &Target{
		Project: project, Host: project.Host(), Budget: analysis.NewBudget(stepsPerRun),
		byName: map[string]Actor{}, reaches: map[string][]Actor{}, children: map[childKey]session.Session{},
	}
}

// FileName returns the name in findings of a file that an origin names.
func (t *Target) FileName(file string) string {
	if t.Host.Checkout {
		return hostfs.FocusOf(t.Host.FS).Shown(file)
	}
	top := strings.TrimSuffix(filepath.ToSlash(t.Host.Directory), "/") + "/"
	if name, inside := strings.CutPrefix(filepath.ToSlash(file), top); inside {
		return name
	}
	return file
}

// IsUsed reports whether a pattern can match the action of a built-in tool or of an MCP server's.
func (t *Target) IsUsed(pattern string) bool {
	matches := func(name string) bool { return t.Matches(pattern, name) }
	isTools := slices.ContainsFunc(action.Tools, func(tool action.Tool) bool { return matches(tool.Action) })
	if isTools || matches(ExternalDirectory) {
		return true
	}
	fixed := pattern[:strings.IndexAny(pattern+"*", "*?")]
	return slices.ContainsFunc(t.Project.Servers(), func(s opencode.MCPServer) bool {
		prefix := action.ServerPrefix(s.Name)
		return strings.HasPrefix(fixed, prefix) || fixed != pattern && strings.HasPrefix(prefix, fixed)
	})
}

// DirectoryName returns the name in host.FS of the folder that OpenCode works in.
func DirectoryName(host opencode.Host) string {
	if host.Checkout {
		return host.Directory
	}
	return hostfs.SyntaxOf(host.Directory).Name(host.Directory)
}

// IsAbsolute reports whether a path is absolute on some platform.
func IsAbsolute(name string) bool { return hostfs.SyntaxOf(name).IsAbs(name) }

// Matches reports whether a pattern matches a value on the target's platform.
func (t *Target) Matches(pattern, value string) bool {
	return rulespool.Match(pattern, value, t.Host.Platform)
}

// SnapshotOf returns some rules as an agent's, with no session rules and no saved approvals.
func (t *Target) SnapshotOf(rules ...rulespool.Rule) rulespool.Snapshot {
	none := rulespool.EmptyLayer()
	return rulespool.Snapshot{Platform: t.Host.Platform, Agent: rulespool.NewLayer(rules...), Session: none, Saved: none}
}

// Bare returns rules without their origins.
func Bare(rules []opencode.Rule) []rulespool.Rule {
	plain := make([]rulespool.Rule, len(rules))
	for i, r := range rules {
		plain[i] = r.Rule
	}
	return plain
}

// PolicyList returns the project's policies as a list of rules: after an allow for everything.
func (t *Target) PolicyList() []opencode.Rule {
	everything := opencode.Rule{Rule: rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Allow}}
	return append([]opencode.Rule{everything}, t.Project.PolicyRules()...)
}

// AsWritten puts "~" back for the home folder, which in a checkout only stands in for the user's.
func (t *Target) AsWritten(r rulespool.Rule) rulespool.Rule {
	rest, ok := strings.CutPrefix(hostfs.Slashes(r.Resource), hostfs.Slashes(t.Host.Home)+"/")
	if ok && action.TakesPaths(r.Action) {
		r.Resource = "~/" + rest
	}
	return r
}
