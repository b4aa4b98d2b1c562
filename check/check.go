package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// The codes of a check that could not look at everything.
const (
	codeUnreadable      Code = "unreadable"
	codeNoConfiguration Code = "no-configuration"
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
// changed. It then leaves out the findings that the base has too.
//
// An error means that there is no answer: the project cannot be read, a limit
// was passed ([rulespool.ErrLimit]) or the context ended. See [Report.Failed] for the verdict.
func Run(ctx context.Context, host opencode.Host, o Options) (*Report, error) {
	sides, err := openCheckouts(ctx, host, o.Base)
	if err != nil {
		return nil, err
	}
	defer sides.close()
	host, o.Base = sides.after, sides.before
	expected, err := readExpectations(host)
	if err != nil {
		return nil, err
	}
	r := &run{
		Options: o, expected: expected, ledger: newLedger(), seen: map[string]bool{},
		old: map[string]bool{}, fresh: map[string]bool{}, repeats: map[string]bool{},
	}
	if o.Base != nil {
		r.readBaseExpectations()
	}
	places, err := directories(ctx, host, o.Base)
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		if err := r.checkPlace(ctx, place, i == 0); err != nil {
			return nil, err
		}
	}
	unread, assumed, err := sides.unread(ctx, places)
	if err != nil {
		return nil, err
	}
	r.findings = append(r.findings, unread...)
	r.assume(assumed...)
	if len(r.seen) == 0 && o.Base == nil && len(unread) == 0 {
		r.findings = append(r.findings, Finding{
			ID: codeNoConfiguration.id(), Code: codeNoConfiguration, Severity: Warning,
			Message: "there is no OpenCode configuration here, so only the built-in rules apply; is this the top of the checkout?",
		})
	}
	return sides.finish(r.report()), nil
}

// A run is one call of Run.
type run struct {
	Options
	expected, baseExpected expectations
	inherited              []Claim // from the base, which the change drops
	ledger                 *ledger
	seen                   map[string]bool // the files that an earlier directory has read

	findings        []Finding
	old             map[string]bool // the IDs of the findings that the base has too
	fresh           map[string]bool // likewise, of those that are new in some directory, and so not old
	repeats         map[string]bool // likewise, of those that only repeat another
	assumed         []string
	assumesNoGlobal bool // a new rule that would override a global one has been named
}

func (r *run) assume(sentences ...string) {
	r.assumed = appendNew(r.assumed, sentences...)
}

func (r *run) checkPlace(ctx context.Context, p place, top bool) error {
	after, err := r.ledger.load(p.after)
	if errors.Is(err, opencode.ErrUnknowable) && (!top || r.Base != nil) {
		r.findings = append(r.findings, unreadable(err, "this cannot be checked", "write it plainly"))
		return nil
	}
	if err != nil {
		return err
	}
	if top {
		r.assume(assumedOf(after)...)
	}
	var before *target
	if p.before != nil {
		before, err = r.ledger.loadBase(p, after)
		if _, ok := errors.AsType[*opencode.LoadError](err); ok && !errors.Is(err, errWork) {
			f := unreadable(err, "the base cannot be read, so nothing was compared", "review the change by hand")
			r.findings = append(r.findings, f)
		} else if err != nil {
			return inBase(err)
		}
	}

	var changes []Finding
	if before != nil {
		changes, err = r.ledger.compare(ctx, before, after)
		if err != nil {
			return err
		}
	}
	found, err := r.newMistakes(ctx, before, after, top)
	if err != nil {
		return err
	}
	failed, err := r.failedClaims(ctx, before, after, top)
	if err != nil {
		return err
	}
	found = append(found, failed...)
	if before != nil {
		found, err = r.addChanges(ctx, before, after, found, changes)
		if err != nil {
			return err
		}
	}
	if before != nil && top {
		links, err := r.openedLinks(ctx, before, after)
		if err != nil {
			return err
		}
		found = append(found, links...)
	}
	if r.Fixes {
		fresh := slices.DeleteFunc(slices.Clone(found), func(f Finding) bool { return r.old[f.ID] })
		if err := after.prove(ctx, fresh, r.Claims...); err != nil {
			return err
		}
		found = append(fresh, found...) // the first of each ID speaks for it
	}
	r.findings = append(r.findings, after.withPortablePaths(found)...)
	for _, file := range after.Project.Sources() {
		r.seen[after.FileName(file)] = true
	}
	return nil
}

// newMistakes returns the mistakes and the failed cases of after, and marks those that are old.
func (r *run) newMistakes(ctx context.Context, before, after *target, top bool) ([]Finding, error) {
	if before == nil {
		return r.mistakes(ctx, after, r.expected, top, nil)
	}
	// A nested folder that is as it was has only old mistakes, which matter only to waivers.
	if !top && len(r.expected.waivers) == 0 && sameRules(before, after) {
		return nil, nil
	}
	earlier, err := r.mistakes(ctx, before, r.baseExpected, top, nil)
	if _, itsOwn := errors.AsType[*ExpectationError](err); err != nil && !itsOwn { // a change may mend the base's file
		return nil, inBase(err)
	}
	had := map[string]Severity{}
	for _, f := range earlier {
		for _, id := range f.partIDs() {
			had[id] = max(had[id], f.Severity)
		}
	}
	found, err := r.mistakes(ctx, after, r.expected, top, had)
	r.markOld(earlier, had, found)
	for _, f := range found {
		if !top && f.sweptIn != "" && f.Severity < Error { // if it is new, it is reported as a loosening
			r.repeats[f.ID] = true
		}
	}
	return found, err
}

// mistakes returns a project's mistakes, but for those in files that were checked
// from a directory above. Cases are about the directory that was asked for.
func (r *run) mistakes(ctx context.Context, t *target, e expectations, top bool, had map[string]Severity) ([]Finding, error) {
	found, err := t.mistakes(ctx, had)
	if err != nil {
		return nil, err
	}
	if !top {
		return t.nestedMistakes(found, r.seen), nil
	}
	failed, err := t.failedCases(e)
	return append(found, failed...), err
}

// report applies the waivers, and then leaves out what is old.
func (r *run) report() *Report {
	for id := range r.fresh {
		delete(r.old, id)
	}
	kept, waived := r.expected.waive(merge(withoutRefutedPasses(r.findings)))
	report := &Report{Findings: merge(append(kept, r.expected.staleWaivers(waived, r.Base != nil)...)), Waived: waived}
	old := 0
	report.Findings = slices.DeleteFunc(report.Findings, func(f Finding) bool {
		if r.old[f.ID] && f.Severity > Note {
			old++
		}
		return r.old[f.ID] || r.repeats[f.ID]
	})
	waivedBefore := map[string]bool{}
	for _, w := range r.baseExpected.waivers {
		waivedBefore[w.id] = true
	}
	report.Waived = slices.DeleteFunc(report.Waived, func(f Finding) bool { return r.old[f.ID] && waivedBefore[f.ID] })
	if old > 0 {
		r.assume("the base is accepted, with its " + text.Count(old, "finding") + " (check without a base to see them)")
	}
	r.assume(r.ledger.assumed()...)
	report.Assumed = r.assumed
	return report
}

// withoutRefutedPasses leaves out that a claim holds in one folder, if it does not in another.
func withoutRefutedPasses(findings []Finding) []Finding {
	refuted := map[string]bool{}
	for _, f := range findings {
		if f.Code == codeClaimFails || f.Code == codeClaimUnvouched {
			refuted[f.claim] = true
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Code == codeClaimHolds && refuted[f.claim] })
}

// assumedOf returns what any answer about a project takes for granted.
func assumedOf(t *target) []string {
	assumed := append(slices.Clone(assumptions), "no rules from "+text.List(t.Project.NotRead(), "or"))
	if t.Project.HasPlugins() {
		assumed = append(assumed, "the plugins change no rule or verdict")
	}
	return assumed
}

// unreadable turns the error of a load into a finding, so that a waiver can accept it.
func unreadable(err error, what, remedy string) Finding {
	f := Finding{Code: codeUnreadable, Severity: Error}
	if e, ok := errors.AsType[*opencode.LoadError](err); ok {
		f.Position, err = Position{File: e.Origin.File}, e.Err
	}
	f.ID = codeUnreadable.id(what, f.Position.File)
	f.Message = fmt.Sprintf("%s: %v; %s, or accept this with a waiver", what, err, remedy)
	return f
}

// What every report takes for granted.
var assumptions = []string{"no saved approvals", "no session rules"}
