package check

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

const codeEnvPrompt Code = "env-prompt"

// envPrompt reports a broad allow that lifts the prompt for .env files. One that names any file or folder is deliberate.
func (in *inspection) envPrompt() {
	index := map[opencode.Rule]int{}
	for _, s := range in.sets {
		for _, file := range []string{".env", "api/.env", ".env.local", "api/.env.local"} {
			r := in.winner(s, "read", file)
			if r.Effect != rulespool.Allow || r.Origin.BuiltIn || strings.Trim(r.Resource, "*?/.") != "" {
				continue
			}
			if in.winner(in.policies, toolUse, "read:"+file).Effect == rulespool.Deny || in.overridesEnvDeny(r) {
				continue
			}
			if _, known := index[r]; !known {
				index[r] = len(in.found)
				in.found = append(in.found, envMistake(s, r, file))
			}
			m := &in.found[index[r]]
			m.sets = append(m.sets, s)
		}
	}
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
	m := mistake{code: codeEnvPrompt, severity: Warning, at: r.Origin, key: keyOf(r), meant: rulespool.Ask}
	m.call = sampleCall(rulespool.Rule{Action: "read", Resource: file})
	m.message = fmt.Sprintf(`%v comes after the built-in prompt for .env files, so they are read without asking; `+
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
