package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// The codes of what an upgrade from OpenCode 1 changes.
const (
	codeUpgradeLooser   Code = "upgrade-looser"
	codeUpgradeStricter Code = "upgrade-stricter"
	codeUpgradeAgent    Code = "upgrade-agent"
)

// v1Actions gives the name in version 1 of each of OpenCode's own actions that is compared.
var v1Actions = map[string]string{
	"shell": "bash", "subagent": "task", "read": "read", "edit": "edit", "glob": "glob", "grep": "grep", "skill": "skill",
	"webfetch": "webfetch", "websearch": "websearch", "question": "question", search.ExternalDirectory: search.ExternalDirectory,
}

var upgradeAssumptions = []string{
	"version 1 splits commands as 2.2.5 does " +
		"(it also asks about outside operands of cat, cp, rm and the like, which 2.2.5 does not)",
	`no "always" in version 1, where an approval beats a deny`,
	"no denies that a subagent inherits from its parent in version 1, and no primary agent started as a subagent",
	"no call to version 1's own folders, or to a tool that only one version has (such as execute)",
}

// Upgrade returns what changes when a project goes from OpenCode 1, which made
// the export, to 2.2.5. There is one finding for each cause, loosest first. What is
// looser is an [Error], or a [Warning] if it is harmless, and the rest are notes.
// A finding has a [Fix] if an edit is proven to bring back the old verdicts.
//
// A checkout is taken to lie in the export's home folder. No waiver applies.
// The errors are those of [Run].
func Upgrade(ctx context.Context, export *opencode.V1Export, host opencode.Host) (*Report, error) {
	u, err := newUpgrade(export, host)
	if err != nil {
		return nil, err
	}
	causes, err := u.causes(ctx, u.after, u.pairs)
	if err != nil {
		return nil, err
	}
	causes = fold(causes)
	for _, c := range causes {
		c.finding = u.finding(c)
	}
	slices.SortStableFunc(causes, func(a, b *cause) int {
		return cmp.Or(
			cmp.Compare(b.finding.Severity, a.finding.Severity),
			cmp.Compare(a.Step(), b.Step()),
		)
	})
	findings, err := u.withFixes(ctx, causes)
	if err != nil {
		return nil, err
	}
	agents, err := u.agentFindings()
	if err != nil {
		return nil, err
	}
	findings = append(findings, agents...)
	slices.SortStableFunc(findings, worstFirst)
	return &Report{Findings: findings, Assumed: slices.Concat(assumedOf(u.after), u.assumed, upgradeAssumptions)}, nil
}

// An upgrade is one call of Upgrade.
type upgrade struct {
	export        *opencode.V1Export
	before, after *target
	pairs         []agentPair
	assumed       []string
}

// An agentPair is an agent that can act in both versions.
type agentPair struct {
	old opencode.V1Agent
	now opencode.Agent
}

func newUpgrade(export *opencode.V1Export, host opencode.Host) (*upgrade, error) {
	if export == nil || len(export.Agents) == 0 {
		return nil, errors.New("check: the export has no agents")
	}
	u := &upgrade{export: export}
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
	u.after, err = load(host)
	if err != nil {
		return nil, err
	}
	first, err := u.after.Actor(u.after.anyAgent())
	if err != nil {
		return nil, err
	}
	directory, root := first.Session.Directory()
	if root == "" || root == "/" {
		root = directory
	}
	directory, root = hostfs.Slashes(directory), hostfs.Slashes(root)
	base := root
	if hadNoRepository(export) {
		base = root[:strings.Index(root, "/")+1]
	}
	if host.Checkout {
		u.assumed = append(u.assumed, "the checkout is "+text.Word(root))
	}
	if export.Partial {
		u.assumed = append(u.assumed, "only "+text.Word(export.Agents[0].Name)+" matters (the export has no other agent)")
	}
	u.before = newTarget(u.after.Project.AsV1(export, directory, root, base))
	u.before.Budget = u.after.Budget
	u.pairAgents()
	return u, nil
}

// homeByRules returns what version 1 wrote for the ~ of some rule, or "".
func homeByRules(export *opencode.V1Export, host opencode.Host) string {
	project, err := opencode.Load(host)
	if err != nil {
		return "" // the caller's own load reports it
	}
	for _, written := range project.Written() {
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
