package toolcall

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
)

// approvals answers "always" to each prompt in turn, and returns what is newly saved.
func approvals(s rulespool.Snapshot, steps []Step) []rulespool.Rule {
	answers := answers{platform: s.Platform}
	for _, step := range steps {
		if step.Trace.Decision.Effect == rulespool.Deny {
			break
		}
		action := step.Request.Action
		prompts := slices.ContainsFunc(step.Trace.Resources, func(t rulespool.ResourceTrace) bool {
			return t.Effect == rulespool.Ask && !answers.cover(action, t.Resource)
		})
		if !prompts {
			continue
		}
		for _, pattern := range step.Request.Save {
			answers.add(rulespool.Rule{Action: action, Resource: pattern, Effect: rulespool.Allow})
		}
	}
	return answers.notIn(s.Saved)
}

// answers holds what the prompts of one call have saved so far. A patch can
// prompt for thousands of folders, so a pattern that is a literal folder and "/*"
// is looked up, and only the others are tried in turn.
type answers struct {
	platform rulespool.Platform
	saved    map[rulespool.Rule]bool // those in added
	added    []rulespool.Rule
	folders  map[string][]rulespool.Rule // by the folder in capitals
	others   []rulespool.Rule
}

func (a *answers) add(r rulespool.Rule) {
	if a.saved[r] {
		return
	}
	if a.saved == nil {
		a.saved = map[rulespool.Rule]bool{}
	}
	a.saved[r] = true
	a.added = append(a.added, r)
	folder, isFolder := strings.CutSuffix(r.Resource, "/*")
	if !isFolder || strings.ContainsAny(folder, `*?\`) {
		a.others = append(a.others, r)
		return
	}
	if a.folders == nil {
		a.folders = map[string][]rulespool.Rule{}
	}
	key := strings.ToUpper(folder)
	a.folders[key] = append(a.folders[key], r)
}

// notIn returns what the answers have added, without the approvals that a layer has already.
func (a *answers) notIn(saved rulespool.Layer) []rulespool.Rule {
	if len(a.added) == 0 {
		return nil
	}
	for _, r := range saved.Rules() {
		delete(a.saved, r)
	}
	if len(a.saved) == 0 {
		return nil
	}
	return slices.DeleteFunc(a.added, func(r rulespool.Rule) bool { return !a.saved[r] })
}

// cover reports whether an earlier answer allows a resource.
func (a *answers) cover(action, resource string) bool {
	matches := func(r rulespool.Rule) bool {
		return r.Action == action && rulespool.Match(r.Resource, resource, a.platform)
	}
	if len(a.folders) > 0 {
		key := strings.ToUpper(strings.ReplaceAll(resource, `\`, "/"))
		for i := range len(key) {
			if key[i] == '/' && slices.ContainsFunc(a.folders[key[:i]], matches) {
				return true
			}
		}
	}
	return slices.ContainsFunc(a.others, matches)
}
