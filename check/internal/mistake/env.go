package mistake

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
)

const codeEnvPrompt = "env-prompt"

// envPrompt reports an allow for all files, or all in a folder, that lifts the prompt for .env files.
// One that names a file is deliberate. One for a folder that holds no such file is only a note.
func (in *inspection) envPrompt() {
	index := map[opencode.Rule]int{}
	present, possible := in.envFiles()
	files := slices.Concat([]string{".env", "api/.env", ".env.local", "api/.env.local"}, present, possible)
	for _, s := range in.sets {
		for _, file := range files {
			r := in.winner(s, "read", file)
			isBroad := strings.Trim(r.Resource, "*?/.") == ""
			if r.Effect != rulespool.Allow || r.Origin.BuiltIn || !isBroad && !wholeFolder.MatchString(r.Resource) {
				continue
			}
			if in.winner(in.policies, policy.ToolUse, "read:"+file).Effect == rulespool.Deny || in.overridesEnvDeny(r) {
				continue
			}
			if _, known := index[r]; !known {
				index[r] = len(in.found)
				in.found = append(in.found, envMistake(s, r, file))
				if !isBroad {
					in.found[index[r]].Level = Harmless
				}
			}
			m := &in.found[index[r]]
			m.sets = append(m.sets, s)
			if m.Level == Harmless && slices.Contains(present, file) {
				m.Level, m.call = Doubtful, search.SampleCall(rulespool.Rule{Action: "read", Resource: file})
			}
		}
	}
}

var (
	wholeFolder = regexp.MustCompile(`^([^*?/~][^*?]*/)\*[*/]*$`)
	envFile     = regexp.MustCompile(`/\.env(\..+)?$`)
)

// envFiles returns the .env files that the project has, and one for each of the first folders that a rule lets be read.
func (in *inspection) envFiles() (present, possible []string) {
	const mostFolders = 20
	for _, r := range in.written {
		folder := wholeFolder.FindStringSubmatch(r.Resource)
		if folder == nil || r.Effect != rulespool.Allow || !in.Matches(r.Action, "read") || len(possible) == mostFolders {
			continue
		}
		if !slices.Contains(possible, folder[1]+".env") && !search.IsAbsolute(folder[1]) {
			possible = append(possible, folder[1]+".env")
		}
	}
	if possible == nil {
		return nil, nil
	}
	for _, file := range in.hiddenFiles() {
		if envFile.MatchString(file) && !strings.HasSuffix(file, ".env.example") {
			present = append(present, file)
		}
	}
	return present, possible
}

// overridesEnvDeny reports whether r is already known to override a top-level deny on reading ".env".
func (in *inspection) overridesEnvDeny(r opencode.Rule) bool {
	if !in.explained[r] || r.Agent == "" {
		return false
	}
	shared := *in.setOf[r.Agent]
	shared.snapshot.Session = rulespool.EmptyLayer()
	by := in.winner(&shared, "read", ".env")
	return by.Effect == rulespool.Deny && !in.isAimedAt(r.Rule, by.Rule)
}

func envMistake(s *ruleSet, r opencode.Rule, file string) mistake {
	m := mistake{Code: codeEnvPrompt, Level: Doubtful, At: r.Origin, Key: keyOf(r), meant: rulespool.Ask}
	m.call = search.SampleCall(rulespool.Rule{Action: "read", Resource: file})
	m.Message = fmt.Sprintf(`%v comes after the built-in prompt for .env files, so they are read without asking; `+
		`after it, ask again for "*.env" and "*.env.*"`, r.Rule)
	again := opencode.Amendment{Op: opencode.InsertAfter, At: r.Origin}
	for _, builtIn := range s.builtInFor("read") {
		if builtIn.Action == "read" && builtIn.Agent == "" {
			again.Rules = append(again.Rules, builtIn.Rule)
		}
	}
	m.intents = [][]opencode.Amendment{{again}}
	return m
}
