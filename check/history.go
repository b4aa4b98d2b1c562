package check

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/past"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// DefaultTop is how many rules [History] suggests unless it is told otherwise.
const DefaultTop = 20

// HistoryOptions say what [History] does beside replaying. The zero value is ready to use.
type HistoryOptions struct {
	// Saved holds the project's saved approvals. They count in the replay, and each is reviewed.
	Saved []session.Approval
	// Top is the most rules to suggest. 0 means [DefaultTop], and a negative number none.
	Top int
	// Base is the project before a change. [HistoryReport].Changes then goes from it to today.
	Base *opencode.Host
	// Fix is a plan of [Mend] for the same host. [HistoryReport].Changes then goes to the files
	// as it would leave them, from Base if there is one and otherwise from today.
	Fix *Plan
}

// A HistoryReport says what today's rules make of past sessions. Its JSON form is stable.
//
// It holds no call's input or output. Calls are named by their IDs, and groups of
// them by a pattern with nothing but plain words, such as "git push *".
type HistoryReport struct {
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
	// Edits add all the Suggestions. [HistoryReport.Apply] writes them, and sets Written.
	Edits   []Edit `json:"edits"`
	Written bool   `json:"written"`

	// Report has a finding for each saved approval, and says what was assumed.
	Report

	plan          *Plan
	top           int
	couldSaveMore bool   // with a higher Top
	compared      string // what Changes is about, for people; "" if nothing was compared
}

// A Group is past calls of one kind that meet the same end.
type Group struct {
	Action string `json:"action"`
	// Name is a pattern for their resources, or for calls with no answer the reason.
	Name string `json:"name"`
	// Effect is zero for no answer. Before is the effect that they had, in [HistoryReport].Changes.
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

// History replays past sessions on a project's rules, as [session.Session.Replay]
// does. It says what would prompt or be denied, and suggests allows that would save
// prompts. It writes nothing: see [HistoryReport.Apply].
//
// A call with no answer is counted and listed, and is no error. The errors are those of [Run].
func History(ctx context.Context, host opencode.Host, exports []*session.Export, o HistoryOptions) (*HistoryReport, error) {
	if slices.Contains(exports, nil) {
		return nil, errors.New("check: an export is nil")
	}
	t, err := load(host)
	if err != nil {
		return nil, err
	}
	h := history{exports: session.Distinct(exports), saved: layerOf(o.Saved)}
	r := &HistoryReport{Sessions: len(h.exports), MissingSessions: h.missing(), top: max(o.Top, DefaultTop)}
	used, prompts := map[opencode.Origin]bool{}, newPrompts()
	today, err := h.census(ctx, t, func(outcome past.Outcome) {
		for _, origin := range outcome.Used {
			used[origin] = true
		}
		prompts.add(outcome)
	})
	if err != nil {
		return nil, err
	}
	r.setCounts(today, used)
	if err := h.compare(ctx, today, o, r); err != nil {
		return nil, err
	}
	if err := h.suggest(ctx, t, prompts, cmp.Or(o.Top, DefaultTop), r); err != nil {
		return nil, err
	}
	r.Findings, err = t.reviewApprovals(ctx, o.Saved)
	if err != nil {
		return nil, err
	}
	r.Assumed = h.assumed(t)
	if slices.ContainsFunc(r.Suggestions, func(s Suggestion) bool { return s.Rule.Action == "shell" }) {
		r.Assumed = append(r.Assumed, assumedNoErasing)
	}
	return r, nil
}

// setCounts fills in the counts, the groups, and the allows whose origins are not among those used.
func (r *HistoryReport) setCounts(today *census, used map[opencode.Origin]bool) {
	r.Calls, r.Unanswered = len(today.calls), today.count(0)
	r.Allowed, r.Prompts, r.Denied = today.count(rulespool.Allow), today.count(rulespool.Ask), today.count(rulespool.Deny)
	r.Groups = today.groups(func(i int) (course, bool) { return course{effect: today.calls[i].effect}, true })
	for _, rule := range today.target.Project.Written() {
		if rule.Effect == rulespool.Allow && !used[rule.Origin] && r.Calls > 0 {
			r.Unused = append(r.Unused, today.target.cite(rule, FromAgent))
		}
	}
}

// Apply writes the suggested rules to this machine's disk, as [Plan.Apply] does.
func (r *HistoryReport) Apply(directory string) error {
	if r.plan == nil {
		return nil
	}
	err := r.plan.Apply(directory)
	r.Written = err == nil
	return err
}

// Patch returns the suggested rules as a unified diff, or "" if there are none.
func (r *HistoryReport) Patch() string {
	if r.plan == nil {
		return ""
	}
	return r.plan.Patch()
}

// A history is the sessions to replay, each once.
type history struct {
	exports []*session.Export
	saved   rulespool.Layer
}

func layerOf(approvals []session.Approval) rulespool.Layer {
	rules := make([]rulespool.Rule, len(approvals))
	for i, a := range approvals {
		rules[i] = a.Rule
	}
	return rulespool.NewLayer(rules...)
}

// calls returns every call as it would be made in a project.
func (h history) calls(t *target) (iter.Seq[session.Replayed], error) {
	s, err := session.New(t.Project, t.anyAgent())
	if err != nil {
		return nil, err
	}
	s = s.WithSaved(h.saved)
	return s.Replay(h.exports...), s.Snapshot().Validate()
}

func (h history) missing() []string {
	seen := map[string]bool{"": true}
	for _, e := range h.exports {
		seen[e.ID] = true
	}
	var ids []string
	for _, e := range h.exports {
		for _, c := range e.Calls {
			if !seen[c.Child] {
				seen[c.Child], ids = true, append(ids, c.Child)
			}
		}
	}
	return ids
}

func (h history) assumed(t *target) []string {
	assumed := []string{`nobody answers "always"`}
	if len(h.saved.Rules()) == 0 {
		assumed = append(assumed, "no saved approvals")
	}
	if slices.ContainsFunc(h.exports, func(e *session.Export) bool { return len(e.Rules.Rules()) > 0 }) {
		assumed = append(assumed, "a session's last rules held from its start")
	}
	s, _ := session.New(t.Project, t.anyAgent()) // the replay has had one
	_, root := s.Directory()
	elsewhere := map[string]bool{}
	for _, e := range h.exports {
		if len(e.Calls) > 0 && e.Calls[0].Root != root {
			elsewhere[text.Brief(e.Calls[0].Root)] = true
		}
	}
	if len(elsewhere) > 0 {
		assumed = append(assumed, "this is the project that was at "+text.Few(slices.Sorted(maps.Keys(elsewhere))))
	}
	return append(assumed, assumedOf(t)[len(assumptions):]...)
}
