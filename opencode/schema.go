package opencode

import (
	"math"
	"regexp"
	"slices"

	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/tree"
)

// A form is what a field of an agent must look like. One field in the wrong form
// costs the whole agent, so even those that have no part in rules are checked.
type form struct {
	want string
	fits func(*tree.Value) bool
}

func ofKind(kind tree.Kind) func(*tree.Value) bool {
	return func(v *tree.Value) bool { return v.Is(kind) }
}

func matching(pattern string) func(*tree.Value) bool {
	re := regexp.MustCompile("^(?:" + pattern + ")$")
	return func(v *tree.Value) bool { return v.Is(tree.String) && re.MatchString(v.Text) }
}

func isMap(v *tree.Value) bool { return v.Is(tree.Object) || v.Is(tree.Date) }

func isFinite(v *tree.Value) bool {
	return v.Is(tree.Number) && !math.IsInf(v.Number, 0) && !math.IsNaN(v.Number)
}

func isJSON(v *tree.Value) bool {
	return v.Kind != tree.Date && (v.Kind != tree.Number || isFinite(v)) && v.All(isJSON)
}

func isCount(v *tree.Value) bool {
	return v.Is(tree.Number) && v.Number > 0 && v.Number < 1<<53 && v.Number == math.Trunc(v.Number)
}

func isMode(v *tree.Value) bool { return v.Is(tree.String) && slices.Contains(schema.Modes, v.Text) }

func isRequest(v *tree.Value) bool {
	headers, body := v.Get("headers").Value, v.Get("body").Value
	return isMap(v) &&
		(headers == nil || isMap(headers) && headers.All(ofKind(tree.String))) &&
		(body == nil || isMap(body) && body.All(isJSON))
}

var (
	isV1Model   = matching(`[^/#]+/[^#]+`)
	isModelName = matching(`[^/#]+/[^#]+(#[^#]+)?`)
	isProvider  = matching(`[^/#]+`)
	isModelPart = matching(`[^#]+`)
	isColor     = matching("#[0-9a-fA-F]{6}|primary|secondary|accent|success|warning|error|info")
)

func isModel(v *tree.Value) bool {
	if isModelName(v) {
		return true
	}
	provider, model, variant := v.Get("providerID").Value, v.Get("model").Value, v.Get("variant").Value
	return isProvider(provider) && isModelPart(model) && (variant == nil || isModelPart(variant))
}

var (
	anything = form{"", func(*tree.Value) bool { return true }}
	someText = form{"text", ofKind(tree.String)}
	aBool    = form{"true or false", ofKind(tree.Bool)}
	aNumber  = form{"a number", isFinite}
	aCount   = form{"a whole number above 0", isCount}
	aMode    = form{`"primary", "subagent" or "all"`, isMode}
)

// The fields of an agent in each generation. Rules are checked as they are read.
var (
	v1Fields = map[string]form{
		"description": someText, "mode": aMode, "hidden": aBool, "steps": aCount, "maxSteps": aCount,
		"model": someText, "variant": someText, "prompt": someText, "temperature": aNumber, "top_p": aNumber,
		"disable": aBool, "options": {"a map", isMap}, "tools": {"a map of true or false", isMap}, "permission": anything,
		"color": {`"#rrggbb" or a theme colour such as "primary"`, isColor},
	}
	v2Fields = map[string]form{
		"description": someText, "mode": aMode, "hidden": aBool, "steps": aCount, "color": anything,
		"model": {`"provider/model"`, isModel}, "system": someText, "request": {"a map of headers and body", isRequest},
		"disabled": aBool, "permissions": {"a list of rules", ofKind(tree.Array)},
	}
)
