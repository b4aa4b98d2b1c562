package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
)

// A NearMiss is a rule that does not match a resource but was probably meant to.
type NearMiss struct {
	rulespool.RuleRef
	Resource string `json:"resource"` // of the request
	Reason   Reason `json:"reason"`
	// Suggestion is a pattern with which the rule would match: its action for
	// [ActionName], and otherwise its resource. It is empty for [LetterCase].
	Suggestion string `json:"suggestion,omitempty"`
}

// A Reason is the slip that keeps a rule from matching.
type Reason string

// The reasons, each with a pattern and a value that it misses.
const (
	LetterCase   Reason = "letter-case"   // "Grep" and "grep"
	ActionName   Reason = "action-name"   // "bash" and "shell"
	DoubleStar   Reason = "double-star"   // "git status **" and "git status"
	Arguments    Reason = "arguments"     // "git push" and "git push origin"
	Assignment   Reason = "assignment"    // "helm *" and "DEBUG=1 helm upgrade"
	HomeSpelling Reason = "home-spelling" // "ls ~/work/*" and "ls /home/user/work/app"
	RootFile     Reason = "root-file"     // "**/.env" and ".env"
	BareName     Reason = "bare-name"     // ".env" and "api/.env"
	Directory    Reason = "directory"     // "secrets" and "secrets/key"
	RelativePath Reason = "relative-path" // "/srv/app/secrets/*", "~/app/secrets/*" or "./secrets/*", and "secrets/key"
)

// String returns the rule, the cause and the remedy on one line, as in
//
//	agent[0] read "**/.env" deny misses ".env": "**/" needs a slash, so it cannot stand for no folder; add a rule for ".env"
func (m NearMiss) String() string {
	advice := string(m.Reason)
	if i := slices.IndexFunc(slips, func(s slip) bool { return s.reason == m.Reason }); i >= 0 {
		advice = slips[i].advice
	}
	if m.Suggestion != "" {
		advice += fmt.Sprintf(" %q", m.Suggestion)
	}
	return fmt.Sprintf("%v misses %q: %s", m.RuleRef, m.Resource, advice)
}

// NearMisses returns the rules that were probably meant to match a resource of r,
// in the order of the resources and then of the rules. It is a guess, made from
// the common slips that [Reason] lists, and it usually returns nothing.
//
// It leaves out a rule whose work another does: one with the same effect as the
// winner, unless that matches any resource. An Unknown layer has no near misses.
// The errors are those of [rulespool.Evaluate].
func NearMisses(s rulespool.Snapshot, r rulespool.Request) ([]NearMiss, error) {
	winners, err := rulespool.Winners(s, r)
	if err != nil {
		return nil, fail(err)
	}
	refs := slices.Concat(s.Refs(rulespool.Agent), s.Refs(rulespool.Session), s.Refs(rulespool.Saved))
	var misses []NearMiss
	seen := map[string]bool{}
	for i, resource := range r.Resources {
		if seen[resource] {
			continue
		}
		seen[resource] = true
		t, winner := newTarget(s.Platform, r.Action, resource), winners[i].Rule
		for _, ref := range refs {
			if ref.Rule.Effect == winner.Effect && strings.Trim(winner.Resource, "*") != "" {
				continue
			}
			if reason, suggestion := t.diagnose(ref.Rule); reason != "" {
				misses = append(misses, NearMiss{ref, resource, reason, suggestion})
			}
		}
	}
	return misses, nil
}
