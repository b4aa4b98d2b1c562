package change

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// v1Actions gives the name in version 1 of each of OpenCode's own actions that is compared.
var v1Actions = map[string]string{
	"shell": "bash", "subagent": "task", "read": "read", "edit": "edit", "glob": "glob", "grep": "grep", "skill": "skill",
	"webfetch": "webfetch", "websearch": "websearch", "question": "question", project.ExternalDirectory: project.ExternalDirectory,
}

var upgradeAssumptions = []string{
	"version 1 splits commands as 2.2.5 does " +
		"(it also asks about outside operands of cat, cp, rm and the like, which 2.2.5 does not)",
	`no "always" in version 1, where an approval beats a deny`,
	"no denies that a subagent inherits from its parent in version 1, and no primary agent started as a subagent",
	"no call to version 1's own folders, or to a tool that only one version has (such as execute)",
}

// An Upgrade is what changes when a project goes from OpenCode 1 to 2.2.5.
type Upgrade struct {
	// Findings has one for each cause, loosest first. Their proposals may bring back the old verdicts.
	Findings []report.Finding
	Assumed  []string
	After    *project.Project

	export *opencode.V1Export
	before *project.Project
	pairs  []agentPair
	causes map[string]*cause   // by the IDs of their findings
	known  map[agentCause]bool // all of those, for each agent that has them
}

// CompareV1 compares an export of OpenCode 1 with what 2.2.5 makes of a host's files.
func CompareV1(m *project.Meter, export *opencode.V1Export, host opencode.Host) (*Upgrade, error) {
	u, err := newUpgrade(m, export, host)
	if err != nil {
		return nil, err
	}
	causes := u.causesIn(u.After, u.pairs)
	for _, c := range causes {
		for _, p := range c.pairs {
			u.known[agentCause{p.now.ID, c.key}] = true
		}
	}
	causes = fold(causes)
	slices.SortStableFunc(causes, func(a, b *cause) int { return cmp.Compare(a.Step(), b.Step()) })
	for _, c := range causes {
		f := u.finding(c)
		u.Findings, u.causes[f.ID] = append(u.Findings, f), c
	}
	u.Findings = append(u.Findings, u.agentFindings()...)
	slices.SortStableFunc(u.Findings, report.WorstFirst)
	u.Assumed = append(u.Assumed, upgradeAssumptions...)
	return u, m.Err()
}

// An agentPair is an agent that can act in both versions.
type agentPair struct {
	old opencode.V1Agent
	now opencode.Agent
}

func newUpgrade(m *project.Meter, export *opencode.V1Export, host opencode.Host) (*Upgrade, error) {
	if export == nil || len(export.Agents) == 0 {
		return nil, errors.New("check: the export has no agents")
	}
	u := &Upgrade{export: export, causes: map[string]*cause{}, known: map[agentCause]bool{}}
	home := export.Home()
	if home == "" {
		home = homeByRules(export, host)
	}
	switch {
	case home == "": // no rule names it
	case strings.HasPrefix(home, "/") == (host.Platform == rulespool.Windows):
		return nil, fmt.Errorf("check: the export's home folder %s is not one for the platform %v; name the other platform",
			text.Brief(home), host.Platform)
	case host.Checkout:
		host.Home = home
	}
	var err error
	u.After, err = project.Load(m, host)
	if err != nil {
		return nil, err
	}
	if len(u.After.Agents) == 0 {
		return nil, fmt.Errorf("check: %w: 2.2.5 has none that can act here", opencode.ErrUnknownAgent)
	}
	directory, root := u.After.Agents[0].Session().Directory()
	if root == "" || root == "/" {
		root = directory
	}
	directory, root = hostfs.Slashes(directory), hostfs.Slashes(root)
	base := root
	if hadNoRepository(export) {
		base = root[:strings.Index(root, "/")+1]
	}
	if host.Checkout {
		u.Assumed = append(u.Assumed, "the checkout is "+text.Word(root))
	}
	if export.Partial {
		u.Assumed = append(u.Assumed, "only "+text.Word(export.Agents[0].Name)+" matters (the export has no other agent)")
	}
	u.before = project.New(m, u.After.Config.AsV1(export, directory, root, base))
	u.pairAgents()
	return u, nil
}

// homeByRules returns what version 1 wrote for the ~ of some rule, or "".
func homeByRules(export *opencode.V1Export, host opencode.Host) string {
	config, err := opencode.Load(host)
	if err != nil {
		return "" // the caller's own load reports it
	}
	for _, written := range config.Written() {
		rest, found := strings.CutPrefix(written.Resource, host.Home+"/")
		if !found {
			continue
		}
		for _, a := range export.Agents {
			for _, r := range slices.Backward(a.Rules) {
				home, found := strings.CutSuffix(r.Resource, "/"+rest)
				if found && r.Action == written.Action && path.IsAbs(home) && !isPlumbing(a, r) {
					return home
				}
			}
		}
	}
	return ""
}

// hadNoRepository reports whether version 1 named files from the top of the disk, which shows in a rule of plan.
func hadNoRepository(export *opencode.V1Export) bool {
	home := strings.TrimPrefix(export.Home(), "/")
	mark := rulespool.Rule{Action: "edit", Resource: home + "/.local/share/opencode/plans/*.md", Effect: rulespool.Allow}
	return slices.ContainsFunc(export.Agents, func(a opencode.V1Agent) bool { return slices.Contains(a.Rules, mark) })
}
