package check

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

const codeEnvPrompt Code = "env-prompt"

// envRules are OpenCode's own, which come before any that people write.
var envRules = []rulespool.Rule{
	{Action: "read", Resource: "*.env", Effect: rulespool.Ask},
	{Action: "read", Resource: "*.env.*", Effect: rulespool.Ask},
	{Action: "read", Resource: "*.env.example", Effect: rulespool.Allow},
}

// envPrompt reports a broad allow that lifts the prompt for .env files. One that names them is deliberate.
func (in *inspection) envPrompt() {
	index := map[opencode.Rule]int{}
	for _, s := range in.sets {
		for _, file := range []string{".env", "api/.env", ".env.local", "api/.env.local"} {
			r := in.winner(s, "read", file)
			if r.Effect != rulespool.Allow || r.Origin.BuiltIn || strings.Contains(strings.ToLower(r.Resource), "env") {
				continue
			}
			if in.winner(in.policies, toolUse, "read:"+file).Effect == rulespool.Deny || in.overridesDenyOn(r, file) {
				continue
			}
			if _, known := index[r]; !known {
				index[r] = len(in.found)
				in.found = append(in.found, envMistake(r, file))
			}
			m := &in.found[index[r]]
			m.sets = append(m.sets, s)
		}
	}
}

// overridesDenyOn reports whether r is already known to override a top-level deny on reading a file.
func (in *inspection) overridesDenyOn(r opencode.Rule, file string) bool {
	if !in.explained[r] || r.Agent == "" {
		return false
	}
	shared := *in.setOf[r.Agent]
	shared.snapshot.Session = rulespool.EmptyLayer()
	by := in.winner(&shared, "read", file)
	return by.Effect == rulespool.Deny && !in.covers(by.Rule, r.Rule)
}

func envMistake(r opencode.Rule, file string) mistake {
	m := mistake{code: codeEnvPrompt, severity: Warning, at: r.Origin, key: keyOf(r), meant: rulespool.Ask}
	if strings.HasPrefix(r.Resource, "api/") { // it only happens to match the sample
		m.severity = Note
	}
	m.call = sampleCall(rulespool.Rule{Action: "read", Resource: file})
	m.message = fmt.Sprintf(`%v comes after the built-in prompt for .env files, so they are read without asking; `+
		`after it, ask again for "*.env" and "*.env.*"`, r.Rule)
	m.intents = [][]opencode.Amendment{
		{{Op: opencode.InsertAfter, At: r.Origin, Rules: envRules}},
		{{Op: opencode.InsertAfter, At: r.Origin, Rules: envRules[:2]}},
	}
	return m
}
