package report

import "github.com/rulespool/rulespool"

// A History says what today's rules make of past sessions. Its JSON form is stable.
//
// It holds no call's input or output. Calls are named by their IDs, and groups of
// them by a pattern with nothing but plain words, such as "git push *".
type History struct {
	Sessions int `json:"sessions"`
	// Calls is the sum of the next four. A call counts once, however many requests it raises.
	Calls      int `json:"calls"`
	Allowed    int `json:"allowed"`
	Prompts    int `json:"prompts"`
	Denied     int `json:"denied"`
	Unanswered int `json:"unanswered"`
	// MissingSessions holds the IDs of the subagents' sessions that were started, but not given.
	MissingSessions []string `json:"missingSessions,omitempty"`

	// Groups holds the calls that prompt, then those that are denied, then those with no
	// answer, each kind with its largest group first. A call may be in several groups.
	Groups []Group `json:"groups"`
	// Changed counts the calls whose effect differs with a Base or a Fix, and Changes groups them.
	Changed int     `json:"changed"`
	Changes []Group `json:"changes,omitempty"`
	// Unused holds the allows in the files that decided no request.
	Unused []Cited `json:"unused"`

	// Suggestions holds the allows that save the most prompts, and Saves counts those
	// that they save together. HeldBack holds the ones that are not safe to suggest.
	Suggestions []Suggestion `json:"suggestions"`
	Saves       int          `json:"saves"`
	HeldBack    []Suggestion `json:"heldBack"`
	// Asks holds the rules that are written after the Suggestions, and take their dangers away.
	Asks []rulespool.Rule `json:"asks"`
	// Edits add all the Suggestions and the Asks. Written says whether they have been applied.
	Edits   []Edit `json:"edits"`
	Written bool   `json:"written"`

	// Report has a finding for each saved approval, and says what was assumed.
	Report

	// MoreToSave reports whether more suggestions could save more prompts.
	MoreToSave bool `json:"-"`
	// Compared says for people what Changes is about, such as "since the base". It is "" if nothing was compared.
	Compared string `json:"-"`
}

// A Group is past calls of one kind that meet the same end.
type Group struct {
	Action string `json:"action"`
	// Name is a pattern for their resources, or for calls with no answer the reason.
	Name string `json:"name"`
	// Effect is zero for no answer. Before is the effect that they had, in [History].Changes.
	Effect rulespool.Effect `json:"effect,omitzero"`
	Before rulespool.Effect `json:"before,omitzero"`
	// By is the rule or policy that decides. In Changes, it is that of the stricter side.
	By    Cited `json:"by,omitzero"`
	Count int   `json:"count"`
	// Calls names the first 1,000 of them, or all if they have no answer.
	Calls []CallID `json:"calls"`
}

// A CallID says where to find a call in the exports.
type CallID struct {
	Session string `json:"session"`
	Call    string `json:"call"`
}

// A Suggestion is an allow that would save prompts.
type Suggestion struct {
	Rule rulespool.Rule `json:"rule"`
	// After is the ask that it makes an exception to, and Agent is the agent whose own that is, if any.
	After Cited  `json:"after"`
	Agent string `json:"agent,omitempty"`
	// Asks holds the rules that must come with it, without those that the files have already.
	Asks []rulespool.Rule `json:"asks,omitempty"`
	// Saves counts the past prompts that need it, and that are gone with all the suggestions and their asks.
	// For one that is held back, it counts all that still need it.
	Saves int `json:"saves"`
	// Note says what else it allows or, for one that is held back, why. It may be "".
	Note string `json:"note,omitempty"`
	// Fix adds this rule and its asks alone. It is nil for one that is held back.
	Fix *Fix `json:"fix,omitempty"`
}
