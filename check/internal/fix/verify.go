package fix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/change"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode"
)

// maxFollowUps bounds the further edits for what one edit leaves or uncovers.
const maxFollowUps = 4

var errUncured = errors.New("the edits that were tried do not cure it")

// A RefusedError is a difference that an edit would make, and that its caller does not accept.
type RefusedError struct{ search.Difference }

func (e *RefusedError) Error() string {
	if e.Witness == nil {
		return "with the edit, " + e.String()
	}
	return fmt.Sprintf("with the edit, %v, and not %v", e.Witness, e.Before)
}

// Verify makes some edits, loads the files again, and returns the new draft with the fix that leads there.
//
// The findings that the edits are for must be gone, and their witnesses get the effects that were meant.
// No error or warning may be new: if one has a proposal, that joins the fix. Every agent is
// then compared in every folder, as the gate would, and accept must take each difference.
//
// The error says why the edits are no fix. If the run itself has failed, its meter says so.
func Verify(d *Draft, accept func(search.Difference) bool, edits ...Edits) (*Draft, *report.Fix, error) {
	v := &verifier{before: d, after: d, purpose: change.RuleEdit, mended: map[string]bool{}}
	if err := v.applyWithFollowUps(edits); err != nil {
		return nil, nil, err
	}
	if err := v.confirmWitnesses(); err != nil {
		return nil, nil, err
	}
	for _, difference := range v.differences {
		if !accept(difference) {
			return nil, nil, &RefusedError{difference}
		}
	}
	fix := &report.Fix{Message: summarize(v.clauses), Edits: v.after.EditsSince(d), Loosens: v.loosens(), Changes: changes(v.differences)}
	if v.unshown != "" {
		fix.Message += ", and then " + v.unshown
	}
	return v.after, fix, d.Project().Err()
}

// VerifyStricter is Verify for edits that have been applied, step by step, and may loosen nothing.
func VerifyStricter(before, after *Draft) error {
	v := &verifier{before: before, after: after, purpose: change.Tightening}
	v.compare()
	if i := slices.IndexFunc(v.differences, search.Difference.Looser); i >= 0 {
		return &RefusedError{v.differences[i]}
	}
	return before.Project().Err()
}

// Anything accepts every difference.
func Anything(search.Difference) bool { return true }

// NothingLooser accepts the differences that are stricter.
func NothingLooser(d search.Difference) bool { return !d.Looser() }

// A verifier is one call of Verify.
type verifier struct {
	before, after *Draft
	purpose       change.Purpose
	clauses       []string // what the edits do

	mended  map[string]bool // the parts that must be gone
	targets []found         // the findings with those parts
	revives bool            // text that OpenCode dropped comes to count, with whatever slips it has

	differences []search.Difference
	unshown     string // what is looser, if no call shows that
}

// applyWithFollowUps applies some edits, and then the proposals of what is outstanding, until nothing is.
func (v *verifier) applyWithFollowUps(edits []Edits) error {
	var earlier []map[string]string
	var first *found // of what the edits themselves left outstanding
	for pending := edits; len(pending) > 0; {
		if err := v.apply(pending); err != nil {
			return err
		}
		if slices.ContainsFunc(earlier, func(texts map[string]string) bool { return maps.Equal(texts, v.after.texts) }) {
			return v.unfinished(*first) // two proposals undo each other
		}
		pending = nil
		for _, f := range v.outstanding() {
			if len(earlier) == maxFollowUps || !v.canFollowUp(f, edits) {
				return v.unfinished(f)
			}
			// A follow-up takes the proposal that is as far down its list as the first was.
			rank := min(edits[0].rank, len(f.Proposals)-1)
			pending = append(pending, Edits{Folder: f.folder, Amendments: f.Proposals[rank], mends: &f})
			first = cmp.Or(first, &f)
		}
		earlier = append(earlier, v.after.texts)
	}
	return nil
}

func (v *verifier) apply(edits []Edits) (err error) {
	for _, e := range edits {
		v.clauses = append(v.clauses, describe(v.after.Folders[e.Folder], e.Amendments)...)
		respells := slices.ContainsFunc(e.Amendments, func(a opencode.Amendment) bool { return a.Op == opencode.Respell })
		if respells {
			v.purpose = change.Edit
		}
		if e.mends == nil || v.after != v.before {
			continue
		}
		v.targets = append(v.targets, *e.mends)
		v.revives = v.revives || respells && e.mends.Severity == report.Error
		for _, part := range e.mends.AllParts() {
			v.mended[part.ID] = !part.Stays
		}
	}
	v.after, err = v.after.Apply(edits...)
	return err
}

// outstanding returns the findings that keep the edits from being a fix. If there are
// none, it has also compared the drafts. The cheapest checks come first.
func (v *verifier) outstanding() []found {
	var always, targeted, ifLooser []*Check
	for _, check := range v.before.checks.All {
		switch {
		case !check.NeedsLoosening:
			always = append(always, check)
		case slices.ContainsFunc(v.targets, func(f found) bool { return f.check == check }):
			targeted = append(targeted, check)
		case !slices.ContainsFunc(v.before.inspect([]*Check{check}), isError): // one that fails anyway has nothing to lose
			ifLooser = append(ifLooser, check)
		}
	}
	for _, checks := range [][]*Check{always, targeted} {
		if left := v.leftBy(checks); len(left) > 0 {
			return left
		}
	}
	v.compare()
	if !v.loosens() {
		return nil
	}
	return v.leftBy(ifLooser)
}

func isError(f found) bool { return f.Severity == report.Error }

// leftBy returns what some checks find that was to be mended, or that is new and matters.
func (v *verifier) leftBy(checks []*Check) []found {
	known := partsOf(v.before.inspect(checks))
	var left []found
	for _, f := range v.after.inspect(checks) {
		switch {
		case f.Code == report.ClaimHolds, f.Code == report.ClaimUnvouched:
		case f.hasPart(v.mended, true):
			left = append(left, f)
		case f.hasPart(known, false) && v.matters(f) && !v.before.checks.Waived[f.ID]:
			left = append(left, f)
		}
	}
	return left
}

// matters reports whether a fix may not bring a finding.
func (v *verifier) matters(f found) bool {
	switch {
	case f.Severity != report.Warning:
		return f.Severity == report.Error
	case f.Code == report.DeadDeny: // it loses only in a later file, and still works elsewhere
		return false
	}
	return !v.revives && f.Code.Kind() != report.Gap
}

func (v *verifier) canFollowUp(f found, edits []Edits) bool {
	if len(f.Proposals) == 0 || edits[0].Exact {
		return false
	}
	// What an edit does to a folder below is for that folder's owner to settle.
	isEdited := slices.ContainsFunc(edits, func(e Edits) bool { return e.Folder == f.folder })
	return isEdited || !v.before.Folders[f.folder].Nested || f.Code == report.ClaimFails
}

func (v *verifier) unfinished(f found) error {
	if slices.ContainsFunc(v.targets, func(target found) bool { return target.Code == f.Code }) {
		return errUncured
	}
	return fmt.Errorf("the edit would bring a new finding, %s: %s", f.Code, f.Message)
}

// confirmWitnesses returns an error unless the calls that showed the mended findings now get the effects
// that were meant. A finding can vanish without that, as when its rule does. A deny will do for an ask.
func (v *verifier) confirmWitnesses() error {
	for _, f := range v.targets {
		for _, part := range f.Parts {
			if part.Witness == nil || part.Stays {
				continue
			}
			effect := v.after.Folders[f.folder].EffectOf(part.Witness)
			isStricter := part.Meant == rulespool.Ask && effect == rulespool.Deny && part.Witness.Effect != rulespool.Deny
			if effect != part.Meant && !isStricter {
				return fmt.Errorf("with the edit, %v would get %v and not %v", part.Witness.Call(), effect, part.Meant)
			}
		}
	}
	return nil
}

func (v *verifier) compare() {
	folders := make([]project.Folder, len(v.after.Folders))
	for i := range folders {
		folders[i] = project.Folder{Before: v.before.Folders[i], After: v.after.Folders[i]}
	}
	if v.before.sameElsewhere != nil && !slices.Equal(pathRules(v.before.Project()), pathRules(v.after.Project())) {
		folders = append(folders, project.Folder{Before: v.before.elsewhere(), After: v.after.elsewhere()})
	}
	result := change.Compare(folders, v.purpose)
	v.differences, v.unshown = result.Differences, ""
	if !v.loosens() && len(result.Findings) > 0 && result.Findings[0].Severity == report.Error {
		// No call shows it, as when an agent or a plugin comes into being.
		v.differences = append(v.differences, search.Difference{Before: rulespool.Deny, After: rulespool.Allow, Unproven: true})
		v.unshown = result.Findings[0].Message
	}
}

// pathRules returns the written rules and policies whose effect can depend on where a project lies.
func pathRules(p *project.Project) (rules []ownedRule) {
	for _, r := range p.Written() {
		if !action.IsKnown(r.Action) || action.TakesPaths(r.Action) {
			rules = append(rules, ownedRule{r.Agent, r.Rule})
		}
	}
	return rules
}

func (v *verifier) loosens() bool {
	return slices.ContainsFunc(v.differences, search.Difference.Looser)
}
