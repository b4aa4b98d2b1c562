package check

import (
	"context"
	"path"
	"slices"

	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/change"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// Options say what [Run] checks, beyond the project itself. The zero Options are ready to use.
type Options struct {
	// Base is the checkout before a change. With one, only what the change brings is reported.
	Base *opencode.Host
	// Claims must hold, beside those in rulespool.jsonc. With a base, only a way
	// around one is excused for being old, and never a call that it plainly names.
	Claims []Claim
	// Fixes asks for a proven [Fix] on each finding that has one, which takes longer.
	Fixes bool
}

// Run checks a project: it looks for mistakes, tries the cases and claims of
// rulespool.jsonc, and applies that file's waivers. In a checkout it does so for
// each folder with a configuration of its own, at or below the host's Directory.
//
// A checkout on disk that lies inside a git repository is read with the folders above it,
// and with what a sparse checkout leaves out. What git does not have at hand is a finding.
//
// With a base, it also reports whatever has become looser, and code that is new or
// changed. It then leaves out the findings that the base has too. An allow or a
// command's snippet that reaches no danger and gets past no restriction is only a [Warning].
//
// An error means that there is no answer: the project cannot be read, a limit
// was passed ([rulespool.ErrLimit]) or the context ended. See [Report.Failed] for the verdict.
func Run(ctx context.Context, host opencode.Host, o Options) (*Report, error) {
	r, err := newRun(ctx, host, o)
	if err != nil {
		return nil, err
	}
	return finished(r.Meter, r.answer)
}

// newRun returns a check that has ended.
func newRun(ctx context.Context, host opencode.Host, o Options) (*run, error) {
	checkout, err := project.Open(project.NewMeter(ctx), host, o.Base)
	if err != nil {
		return nil, err
	}
	defer checkout.Close()
	r := &run{Options: o, Checkout: checkout, isOld: map[string]bool{}, failing: map[string]bool{}, passes: map[string]string{}}
	r.isWhole = !host.Checkout || path.Clean(host.Directory) == "."
	if top := checkout.Folders[0]; top.After == nil && o.Base == nil {
		return nil, top.Err
	}
	r.expected, err = readExpectations(checkout.After)
	if err != nil {
		return nil, err
	}
	if o.Base != nil {
		r.readBaseExpectations()
	}
	for _, f := range checkout.Folders {
		if f.Err != nil {
			r.add(f.Unreadable, false)
		}
		if f.After != nil {
			r.checkMistakes(f)
			r.checkClaims(f)
		}
		f.Release()
	}
	r.answer = r.report()
	if top := checkout.Folders[0].After; o.Fixes && top != nil {
		fix.Attach(fix.Open(top, checksFor(r.expected, o.Claims, false)), r.answer.Findings)
	}
	return r, r.Err()
}

// finished returns an answer without its secrets, or else the error that has ended its run.
// Every entry point ends with it.
func finished[T any](m *project.Meter, answer *T) (*T, error) {
	if err := m.Err(); err != nil {
		return nil, err
	}
	secret.Hide(answer, m.Filled)
	return answer, nil
}

// A run is one call of Run.
type run struct {
	Options
	*project.Checkout
	expected, baseExpected expectations
	isWhole                bool    // it starts at the top of the checkout, and so sees every folder
	inherited              []Claim // from the base, which the change drops

	findings []Finding
	isOld    map[string]bool   // by ID: the base has the finding too, in each folder that has it now
	failing  map[string]bool   // the claims that do not plainly hold in some folder, by their texts
	passes   map[string]string // the text of the claim that a finding says to hold, by its ID
	assumed  []string

	answer *Report
	idle   []waiver // those that accept no finding
}

func (r *run) add(f Finding, isOld bool) {
	wasOld, seen := r.isOld[f.ID]
	r.isOld[f.ID] = isOld && (wasOld || !seen)
	r.findings = append(r.findings, f)
}

// report joins what was found with what the change brings, applies the waivers, and leaves out what is old.
func (r *run) report() *Report {
	var claims []bypass.Claim
	for _, c := range slices.Concat(r.expected.claims, r.Claims, r.inherited) {
		claims = append(claims, bypass.Claim(c))
	}
	changes := change.Compare(r.Folders, change.Gate, claims...)
	r.findings = slices.DeleteFunc(r.findings, func(f Finding) bool { return r.failing[r.passes[f.ID]] })
	answer := r.NewReport(readsExpectations)
	if len(answer.Findings) == 0 && r.Base == nil && !r.HasSources() {
		answer.Findings = append(answer.Findings, Finding{
			ID: project.ID(report.NoConfiguration), Code: report.NoConfiguration, Severity: Warning,
			Message: "there is no OpenCode configuration here, so only the built-in rules apply; " +
				`give the top of the checkout or, for a global configuration, run "rulespool check -global ~/.config/opencode"`,
		})
	}
	kept, waived := r.expected.waive(report.Merge(slices.Concat(answer.Findings, r.findings, changes.Findings)))
	r.idle = r.expected.idleWaivers(waived)
	kept = report.Merge(append(kept, r.expected.heeded(r.staleWaivers())...))
	if r.ExpectationsAbove { // its cases have paths from their own folder
		answer.Assumed = append(answer.Assumed, "the cases of rulespool.jsonc hold (check its own folder to try them)")
	}
	if fresh := list.Filter(r.expected.ignored, r.isNewlyIgnored); len(fresh) > 0 {
		answer.Assumed = append(answer.Assumed, "the change is right to ignore "+codeList(fresh))
	}

	old := len(list.Filter(kept, func(f Finding) bool { return r.isOld[f.ID] && f.Severity > Note }))
	repeats := repeatsOf(changes.Findings, r.findings)
	answer.Findings = slices.DeleteFunc(kept, func(f Finding) bool { return r.isOld[f.ID] || repeats[f.ID] })
	waivedBefore := r.baseExpected.waived()
	answer.Waived = slices.DeleteFunc(waived, func(f Finding) bool { return r.isOld[f.ID] && waivedBefore[f.ID] })

	answer.Assumed = slices.Concat(answer.Assumed, r.assumed, changes.Assumed)
	if old > 0 {
		answer.Assumed = append(answer.Assumed,
			"the base is accepted, with its "+text.Count(old, "finding")+" (check without a base to see them)")
	}
	return answer
}

// repeatsOf returns the IDs of the findings which only say that some new code or link cannot be seen through.
func repeatsOf(changes, findings []Finding) map[string]bool {
	isNew := map[Position]bool{}
	for _, f := range changes {
		isNew[f.Position] = isNew[f.Position] || f.Code == report.NewCode || f.Code == report.NewOutside
	}
	repeats := map[string]bool{}
	for _, f := range findings {
		repeats[f.ID] = isNew[f.Position] && f.Severity < Error
	}
	return repeats
}
