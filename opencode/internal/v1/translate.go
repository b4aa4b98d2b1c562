package v1

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/limit"
)

// A Rule is a restated rule.
type Rule struct {
	rulespool.Rule
	Number int // of the rule that it restates, from 1; 0 for what happens where none matches
}

// A Translator restates the lists of one export. A rule for files becomes several in each zone.
type Translator struct {
	zones    []zone
	platform rulespool.Platform
	bytes    int // of all the rules that it has made
}

// NewTranslator returns a Translator for the folders that opencode.Project.AsV1 describes.
func NewTranslator(directory, root, base string, platform rulespool.Platform) *Translator {
	return &Translator{zones: zonesOf(directory, root, base), platform: platform}
}

var errTooMuch = fmt.Errorf("opencode: in the terms of 2.2.5, the rules of version 1 are %w of %d MiB",
	rulespool.ErrLimit, limit.LoadBytes>>20)

// afford counts n rules with some text each, and reports whether all so far are within the limit.
func (t *Translator) afford(n, text int) bool {
	t.bytes += n * (jsonc.ValueBytes + text)
	return t.bytes <= limit.LoadBytes
}

// A zone is the files below one folder, by the way that their resources start in each version.
type zone struct{ v1, v2 string }

// zonesOf returns zones for all files. Where two start alike in 2.2.5, the later one holds.
func zonesOf(directory, root, base string) []zone {
	var zones []zone
	for at, up := directory, ""; ; at, up = path.Dir(at), up+"../" {
		zones = append(zones, zone{relativePrefix(base, at), up})
		if len(at) <= len(root) || at == path.Dir(at) {
			break
		}
	}
	for i, c := range root {
		if c == '/' {
			zones = append(zones, zone{relativePrefix(base, root[:i]), root[:i+1]})
		}
	}
	return zones
}

// relativePrefix returns the way from one folder to another: nothing, or a path that ends in a slash.
func relativePrefix(from, to string) string {
	from, to = strings.TrimSuffix(from, "/")+"/", strings.TrimSuffix(to, "/")+"/"
	up := ""
	for !strings.HasPrefix(to, from) {
		from, _ = path.Split(strings.TrimSuffix(from, "/"))
		up += "../"
	}
	return up + to[len(from):]
}

// Restate returns a list of version 1 in the terms of 2.2.5. The rules stay for the
// actions that are the same in both, and a whole new list follows for each other one.
func (t *Translator) Restate(list []rulespool.Rule) ([]Rule, error) {
	if !t.afford(len(list), 0) {
		return nil, errTooMuch
	}
	numbered := make([]Rule, len(list))
	for i, r := range list {
		numbered[i] = Rule{Rule: r, Number: i + 1}
	}
	unchanged := []zone{{}}
	actions := []struct {
		v1, v2 string
		zones  []zone
	}{
		{"bash", "shell", unchanged},
		{"task", "subagent", unchanged},
		{"read", "read", t.zones},
		{"edit", "edit", t.zones},
	}
	all := slices.Clone(numbered)
	for _, a := range actions {
		own := []Rule{{Rule: rulespool.Rule{Resource: "*", Effect: rulespool.Ask}}} // where no rule matches
		for _, r := range numbered {
			if !rulespool.Match(r.Action, a.v1, t.platform) {
				continue
			}
			if r.Resource == "*" {
				own = own[:0]
			}
			own = append(own, r)
		}
		for _, z := range a.zones {
			for _, r := range own {
				patterns := patternsAfter(r.Resource, z.v1, t.platform)
				if !t.afford(max(len(patterns), 1), len(z.v2)+len(r.Resource)) {
					return nil, errTooMuch
				}
				for _, rest := range patterns {
					r.Action, r.Resource = a.v2, z.v2+rest
					all = append(all, r)
				}
			}
		}
	}
	return all, nil
}

// patternsAfter returns patterns that together match s exactly if pattern matches prefix+s, for s not empty.
func patternsAfter(pattern, prefix string, platform rulespool.Platform) []string {
	if prefix == "" {
		return []string{pattern}
	}
	var patterns []string
	head, used := "", 0
	for i, c := range pattern {
		if used > len(prefix) {
			break
		}
		afterStar := strings.HasSuffix(head, "*") // that star has spoken for this place
		if c == '*' && !afterStar {
			head += "*"
		}
		if !afterStar && rulespool.Match(head, prefix, platform) {
			patterns = append(patterns, pattern[i:])
		}
		if c != '*' {
			head, used = head+string(c), used+1
		}
	}
	return patterns
}
