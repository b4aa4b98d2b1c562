package opencode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// ConfigText returns configuration that OpenCode loads as exactly these top-level rules
// and policies. It is one line of JSON, for OPENCODE_CONFIG_CONTENT or an opencode.json.
// A pattern that holds "{env:X}" or "{file:X}" is written so that nothing is put in its place.
// To add other settings, decode the text into a map of [encoding/json.RawMessage], which keeps it so.
//
// What OpenCode would drop or change is an error: a rule with no effect, a policy that asks
// or has an unknown action, text that is not UTF-8, and a path that starts with "~" or "$HOME".
// More than a layer or a file may hold is [rulespool.ErrLimit].
func ConfigText(rules, policies []rulespool.Rule) (string, error) {
	if err := checkWritable("rule", rules, whyNoRule); err != nil {
		return "", err
	}
	if err := checkWritable("policy", policies, whyNoPolicy); err != nil {
		return "", err
	}
	data, err := strictjson.Marshal(struct {
		Rules    []rulespool.Rule `json:"permissions,omitempty"`
		Policies []rulespool.Rule `json:"policies,omitempty"`
	}{rules, policies}, "")
	if err != nil {
		return "", fmt.Errorf("opencode: %w", err)
	}

	// Tokens are replaced before the JSON is read, so an escape hides them.
	hide := strings.NewReplacer("{env:", `\u007benv:`, "{file:", `\u007bfile:`)
	config := hide.Replace(strings.TrimSuffix(string(data), "\n"))
	if len(config) > limit.FileBytes {
		return "", fmt.Errorf("opencode: the configuration is %w of %d MiB", rulespool.ErrLimit, limit.FileBytes>>20)
	}
	return config, nil
}

// checkWritable returns an error for the first of a list that cannot be used or written, or that why objects to.
func checkWritable(kind string, rules []rulespool.Rule, why func(rulespool.Rule) string) error {
	unusable := rulespool.Snapshot{Agent: rulespool.NewLayer(rules...)}.Validate()
	if bad, ok := errors.AsType[*rulespool.RuleError](unusable); ok {
		return fmt.Errorf("opencode: %s %d: %w", kind, bad.Index, bad.Err)
	}
	for i, r := range rules {
		if !utf8.ValidString(r.Action) || !utf8.ValidString(r.Resource) {
			return fmt.Errorf("opencode: %s %d: it is not UTF-8", kind, i)
		}
		if objection := why(r); objection != "" {
			return fmt.Errorf("opencode: %s %d: %s", kind, i, objection)
		}
	}
	return nil
}

func whyNoRule(r rulespool.Rule) string {
	if action.TakesPaths(r.Action) && hostfs.ExpandHome(r.Resource, "/") != r.Resource {
		return "OpenCode would put the home folder in " + quote(r.Resource) + ": write the whole path"
	}
	return ""
}

func whyNoPolicy(r rulespool.Rule) string {
	switch {
	case r.Effect == rulespool.Ask:
		return "a policy cannot ask"
	case !slices.Contains(schema.PolicyActions, r.Action):
		return "no policy has the action " + quote(r.Action) + `: write "tool.use", with a resource such as "shell:git push *"`
	}
	return ""
}
