package conformance_test

import (
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/review"
)

// reviews between them show each part of a report. Each case states its effects
// before and after, which the goldens cannot change.
var reviews = map[string]string{
	"misplaced-exception": `{
		"before": {"agent": [{"action": "skill", "resource": "qa-signup", "effect": "allow"}, {"action": "skill", "resource": "*", "effect": "ask"}], "session": [], "saved": []},
		"after":  {"agent": [{"action": "skill", "resource": "*", "effect": "ask"}, {"action": "skill", "resource": "qa-signup", "effect": "allow"}], "session": [], "saved": []},
		"cases": [
			{"name": "signup", "request": {"action": "skill", "resources": ["qa-signup"]}, "expect": "allow"},
			{"name": "another skill", "request": {"action": "skill", "resources": ["deploy"]}, "expect": "ask"},
			{"name": "source read", "request": {"action": "read", "resources": ["src/main.go"]}}],
		"effects": [["ask", "allow"], ["ask", "ask"], ["ask", "ask"]]}`,
	"masked-edits": `{
		"before": {"agent": [{"action": "shell", "resource": "*", "effect": "allow"}],
			"session": [{"action": "shell", "resource": "rm *", "effect": "allow"}], "saved": [{"action": "shell", "resource": "npm *", "effect": "allow"}]},
		"after": {"agent": [{"action": "shell", "resource": "*", "effect": "ask"}, {"action": "shell", "resource": "ls *", "effect": "allow"}],
			"session": [{"action": "shell", "resource": "rm *", "effect": "allow"}], "saved": [{"action": "shell", "resource": "npm *", "effect": "allow"}]},
		"cases": [
			{"name": "remove", "request": {"action": "shell", "resources": ["rm -rf build"]}, "expect": "ask"},
			{"name": "publish", "request": {"action": "shell", "resources": ["npm publish"]}, "expect": "ask"},
			{"name": "list", "request": {"action": "shell", "resources": ["ls"]}, "expect": "allow"}],
		"effects": [["allow", "allow"], ["allow", "allow"], ["allow", "allow"]]}`,
	"coverage-and-platform": `{
		"before": {"agent": [{"action": "read", "resource": "*.env", "effect": "deny"}]},
		"after":  {"agent": [{"action": "read", "resource": "*.env", "effect": "deny"}], "session": [], "platform": "windows"},
		"cases": [
			{"name": "secrets", "request": {"action": "read", "resources": [".env"]}, "expect": "deny"},
			{"name": "upper case", "request": {"action": "read", "resources": ["main.go", "PROD.ENV"]}},
			{"name": "source", "request": {"action": "read", "resources": ["main.go"]}, "expect": "ask"}],
		"effects": [["deny", "deny"], ["ask", "deny"], ["ask", "ask"]]}`,
	"text-stays-text": `{
		"before": {"agent": [{"action": "shell", "resource": "* | \u0060\u0060sh\u0060 && <b>*", "effect": "deny"}], "session": [], "saved": []},
		"after":  {"agent": [{"action": "\u001b[2J", "resource": "\n# \u202e\u009b", "effect": "allow"}], "session": [], "saved": []},
		"cases": [
			{"name": "\u0060<img src=x> | [a](b)", "request": {"action": "shell", "resources": ["a | \u0060\u0060sh\u0060 && <b>"]}},
			{"name": "\r\u001b[31m", "request": {"action": "\u001b[2J", "resources": ["\n# \u202e\u009b"]}}],
		"effects": [["deny", "ask"], ["ask", "allow"]]}`,
}

type reviewInput struct {
	Before  rulespool.Snapshot   `json:"before"`
	After   rulespool.Snapshot   `json:"after"`
	Cases   []review.Case        `json:"cases"`
	Effects [][]rulespool.Effect `json:"effects"`
}

func TestReviewGoldens(t *testing.T) {
	for name, input := range reviews {
		t.Run(name, func(t *testing.T) {
			in := decode[reviewInput]([]byte(input))
			r := must(review.Compare(in.Before, in.After, in.Cases))
			for i, c := range r.Cases {
				if want := in.Effects[i]; c.Before.Effect != want[0] || c.After.Effect != want[1] {
					t.Fatalf("case %q goes from %v to %v, want %v", c.Name, c.Before, c.After, want)
				}
			}
			assertGoldens(t, "golden/review", name, map[string][]byte{
				".txt":  []byte(r.String() + "\n"),
				".md":   []byte(r.Markdown() + "\n"),
				".json": must(strictjson.Marshal(r, "  ")),
			})
		})
	}
}
