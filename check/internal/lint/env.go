package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
)

// envPrompt finds an allow for all files, or all in a folder, that lifts the prompt for .env files.
// One that names a file is deliberate. One for a folder that holds no such file is only a note.
var envPrompt = Check{Codes: []report.Code{report.EnvPrompt}, Run: findEnvAllows}

func findEnvAllows(p *Pass) {
	present, possible := p.envFiles()
	files := slices.Concat([]string{".env", "api/.env", ".env.local", "api/.env.local"}, present, possible)
	var allows []opencode.Rule
	readers, lifted := map[opencode.Rule][]*project.Agent{}, map[opencode.Rule][]string{}
	for _, a := range p.distinct {
		for _, file := range files {
			if r := a.Winner("read", file); p.liftsEnvPrompt(r, file) {
				allows = list.AppendNew(allows, r)
				readers[r], lifted[r] = list.AppendNew(readers[r], a), list.AppendNew(lifted[r], file)
			}
		}
	}
	for _, r := range allows {
		f, file := p.Finding(report.EnvPrompt, r), lifted[r][0]
		existing := list.Filter(lifted[r], func(file string) bool { return slices.Contains(present, file) })
		switch {
		case isBroad(r):
		case len(existing) > 0:
			file = existing[0]
		default:
			f.Severity = report.Note
		}
		p.Show(&f, readers[r], search.PlainCall("read", file), rulespool.Ask)
		f.Message = fmt.Sprintf(`%v comes after the built-in prompt for .env files, so they are read without asking; `+
			`after it, ask again for "*.env" and "*.env.*"`, r.Rule)
		prompts := list.Filter(builtIn(readers[r][0]).Rules, func(b opencode.Rule) bool { return b.Action == "read" && b.Agent == "" })
		// A later rule may have taken the place of one, which it would then leave dead.
		prompts = list.Filter(prompts, func(b opencode.Rule) bool {
			return p.rank[readers[r][0].Winner("read", search.AnyOf(b.Resource))] <= p.rank[r]
		})
		f.Proposals = [][]opencode.Amendment{{{Op: opencode.InsertAfter, At: r.Origin, Agent: r.Agent, Rules: project.Bare(prompts)}}}
		p.Report(f, "")
	}
}

func isBroad(r opencode.Rule) bool { return strings.Trim(r.Resource, "*?/.") == "" }

// liftsEnvPrompt reports whether the rule that decides a .env file allows it without meaning to.
func (p *Pass) liftsEnvPrompt(r opencode.Rule, file string) bool {
	if r.Effect != rulespool.Allow || r.Origin.BuiltIn || !isBroad(r) && !wholeFolder.MatchString(r.Resource) {
		return false
	}
	return p.policies.Winner(policy.ToolUse, "read:"+file).Effect != rulespool.Deny && !p.overridesEnvDeny(r)
}

var (
	wholeFolder = regexp.MustCompile(`^([^*?/~][^*?]*/)\*[*/]*$`)
	envFile     = regexp.MustCompile(`/\.env(\..+)?$`)
)

// envFiles returns the .env files that the project has, and one for each of the first folders that a rule lets be read.
func (p *Pass) envFiles() (present, possible []string) {
	const mostFolders = 20
	for _, r := range p.written {
		folder := wholeFolder.FindStringSubmatch(r.Resource)
		if folder == nil || r.Effect != rulespool.Allow || !p.Matches(r.Action, "read") || len(possible) == mostFolders {
			continue
		}
		if !slices.Contains(possible, folder[1]+".env") && !project.IsAbsolute(folder[1]) {
			possible = append(possible, folder[1]+".env")
		}
	}
	if possible == nil {
		return nil, nil
	}
	for _, file := range p.facts.Files() {
		if envFile.MatchString(file) && !strings.HasSuffix(file, ".env.example") {
			present = append(present, file)
		}
	}
	return present, possible
}

// overridesEnvDeny reports whether r is already known to override a top-level deny on reading ".env".
func (p *Pass) overridesEnvDeny(r opencode.Rule) bool {
	if !p.explained[r] || r.Agent == "" {
		return false
	}
	by := p.top.Winner("read", ".env")
	return by.Effect == rulespool.Deny && !p.isAimedAt(r.Rule, by.Rule)
}
