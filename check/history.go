package check

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/history"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/strictjson"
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
	// Only names the rules to suggest, whatever Top is and however little each saves alone. A name is
	// a pattern such as "git status *", an action and a pattern such as "read src/*", or an MCP tool.
	// Each rule brings its asks. It is an error if a name fits no rule, or one that is held back.
	Only []string
	// Base is the project before a change. [HistoryReport].Changes then goes from it to today.
	Base *opencode.Host
	// Fix is a plan of [Mend] for the same host. [HistoryReport].Changes then goes to the files
	// as it would leave them, from Base if there is one and otherwise from today.
	Fix *Plan
}

// A HistoryReport says what today's rules make of past sessions, and can write its suggestions. Its JSON form is stable.
type HistoryReport struct {
	report.History

	files changedFiles
	top   int
}

// History replays past sessions on a project's rules, as [session.Session.Replay]
// does. It says what would prompt or be denied, and suggests allows that would save
// prompts, with the asks that keep them from opening a danger. It writes nothing: see [HistoryReport.Apply].
//
// A call with no answer is counted and listed, and is no error. The errors are those of [Run].
func History(ctx context.Context, host opencode.Host, exports []*session.Export, o HistoryOptions) (*HistoryReport, error) {
	if slices.Contains(exports, nil) {
		return nil, errors.New("check: an export is nil")
	}
	p, err := project.Load(project.NewMeter(ctx), host)
	if err != nil {
		return nil, err
	}
	options := history.Options{Saved: layerOf(o.Saved), Top: cmp.Or(o.Top, DefaultTop), Only: o.Only}
	options.Draft = func() *fix.Draft {
		expected, err := readExpectations(host)
		p.Fail(err)
		return fix.Open(p, checksFor(expected, nil, false))
	}
	p.Fail(rulespool.Snapshot{Saved: options.Saved}.Validate())
	if o.Base != nil {
		options.Before, err = project.Load(p.Meter, *o.Base)
		p.Fail(project.InBase(err))
	}
	if o.Fix != nil {
		options.After, err = o.Fix.applyTo(p)
		p.Fail(err)
	}
	if p.Stopped() {
		return nil, p.Err()
	}
	replay, files := history.Run(p, exports, options)
	replay.Findings, replay.File = append(p.AutoAccept(), bypass.Approvals(p, o.Saved)...), p.Place().File
	return finished(p.Meter, &HistoryReport{replay, changedFiles{files, host.Global.Path}, max(o.Top, DefaultTop)})
}

// applyTo returns a project as the plan would leave it.
func (p *Plan) applyTo(today *project.Project) (*project.Project, error) {
	if p.files.all == nil && len(p.Edits) > 0 {
		return nil, errors.New("check: a plan that was read from JSON cannot be replayed: make it again")
	}
	texts := map[string]string{}
	for _, f := range p.files.all {
		texts[f.Name] = f.After
	}
	return today.WithTexts(texts)
}

// Apply writes the suggested rules to this machine's disk, as [Plan.Apply] does.
func (r *HistoryReport) Apply(directory string) error {
	if r.Written || len(r.Edits) == 0 {
		return nil
	}
	err := r.files.write(directory, r.Edits)
	r.Written = err == nil
	return err
}

// Patch returns the suggested rules as [Plan.Patch] would, or "" if there are none.
func (r *HistoryReport) Patch() string { return r.files.patch(r.Edits) }

// Write writes the report in one format, as [Report.Write] does. SARIF and GitHub have only its findings.
// Unless o.Notes is set, the forms for people show only the largest groups, as many as HistoryOptions.Top or [DefaultTop].
func (r *HistoryReport) Write(w io.Writer, o WriteOptions) error {
	switch o.Format {
	case JSON:
		whole := struct {
			report.History
			Patch string `json:"patch"`
		}{r.History, r.Patch()}
		whole.Groups, whole.Unused = list.OrEmpty(r.Groups), list.OrEmpty(r.Unused)
		whole.Suggestions, whole.HeldBack = list.OrEmpty(r.Suggestions), list.OrEmpty(r.HeldBack)
		whole.Asks, whole.Edits, whole.Findings = list.OrEmpty(r.Asks), list.OrEmpty(r.Edits), list.OrEmpty(r.Findings)
		return strictjson.Write(w, whole)
	case SARIF, GitHub:
		return r.Report.Write(w, o)
	}
	most := max(r.top, DefaultTop)
	if o.Notes {
		most = math.MaxInt
	}
	o.Notes = true // each approval is to be seen
	return r.Page(most).Write(w, o)
}
