package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
)

// A refusal is the reason that a finding has no fix. It is an answer, where other errors are not.
type refusal string

func (r refusal) Error() string { return string(r) }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// The bounds on proofs. One budget of steps pays for all the drafts of a run.
const (
	maxFollowUps   = 4 // further mends of what one mend leaves or uncovers
	stepsPerMend   = 64_000_000
	stepsReserved  = 34_000_000 // of those, for proving fixes together
	stepsPerLoaded = 100        // for each rule of a draft
	stepsPerParsed = 2          // for each byte of the files that are to be amended
)

const (
	errTooMuch refusal = "there was too much else to prove"
	errUncured refusal = "the edits that were tried do not cure it"
)

var errMendLimit = fmt.Errorf("check: the work of proving the fixes is %w of one run: "+
	"name a few findings with -only, or look for very many rules, agents or wildcards", rulespool.ErrLimit)

// A mender proves fixes.
type mender struct {
	claims   []Claim
	expected expectations
	only     []string // the IDs that were named, if any
	gaps     bool     // those that audit names count as findings

	budget  *analysis.Budget
	dearest int // the most steps that one finding's proof has taken
}

// canProveAlone reports whether one more fix can have a proof of its own, and leave enough for the joint one.
func (m *mender) canProveAlone() bool { return m.budget.Left()-m.dearest >= stepsReserved }

func (m *mender) isSpent() bool { return m.budget.Left() < 0 }

// A proposal is a finding, and one way to mend it.
type proposal struct {
	Finding
	scene      int // whose origins the amendments use
	amendments []opencode.Amendment
	alias      string // another ID of the same finding, as the first scene has it
	echo       bool   // the first scene has it too, under another ID
	rank       int    // of those among the finding's intents
	partial    bool   // they need only mend some of the places that the finding is about
}

// prove fills in the Fix of each finding that has an intent which holds. The
// fix of a failed claim needs that claim among those of rulespool.jsonc, or given.
// With very many findings the last get none, and with very many rules none does.
func (t *target) prove(ctx context.Context, findings []Finding, claims ...Claim) error {
	const mostRules = 10_000 // past which these proofs, on top of the report, would take too long
	hasIntent := func(f Finding) bool { return len(f.intents) > 0 }
	if !slices.ContainsFunc(findings, hasIntent) || len(t.Project.Written()) > mostRules {
		return nil
	}
	m, d, err := newMender(ctx, newTarget(t.Project), claims)
	if err != nil {
		return err
	}
	m.gaps = slices.ContainsFunc(findings, func(f Finding) bool { return f.Code.isGap() })
	for i, f := range findings {
		if !m.canProveAlone() {
			break
		}
		p := proposal{Finding: f}
		_, err := m.prove(ctx, d, &p)
		if err != nil && !isRefusal(err) {
			return err
		}
		findings[i].Fix = p.Fix
	}
	return nil
}

// newMender returns a mender and its first draft. It gives t its budget, so t must not have searched yet.
func newMender(ctx context.Context, t *target, claims []Claim, only ...string) (*mender, *draft, error) {
	expected, err := readExpectations(t.Host)
	if err != nil {
		return nil, nil, err
	}
	m := &mender{claims: slices.Concat(expected.claims, claims), expected: expected, only: only, gaps: len(only) > 0}
	m.budget = analysis.NewBudget(stepsPerMend)
	t.Budget = m.budget
	d, err := newDraft(ctx, t, len(m.claims)+len(expected.waivers)+len(only) > 0)
	return m, d, err
}

// isNamed reports whether the run was asked to mend a finding, even if that loosens.
func (m *mender) isNamed(p proposal) bool {
	return slices.Contains(m.only, p.ID) || p.alias != "" && slices.Contains(m.only, p.alias)
}

// prove chooses the first of a finding's intents that holds and loosens nothing. Failing that, it
// takes as much of one as does, and only then one that loosens, unless the finding was named.
// It fills in p, and returns the draft with that fix. If nothing holds, the error is a refusal.
func (m *mender) prove(ctx context.Context, d *draft, p *proposal) (*draft, error) {
	if m.isSpent() {
		return nil, errTooMuch
	}
	left := m.budget.Left()
	defer func() { m.dearest = max(m.dearest, left-m.budget.Left()) }()

	var best *draft
	var reason error
	for candidate := range d.candidates(*p) {
		if candidate.partial && best != nil && m.isNamed(*p) {
			break
		}
		if best != nil && !appends(candidate.amendments) && m.loosensAtOnce(ctx, d, candidate) {
			continue
		}
		after, fix, err := m.attempt(ctx, d, []proposal{candidate})
		if isRefusal(err) {
			reason = cmp.Or(reason, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		if best == nil || !fix.Loosens {
			candidate.Fix = fix
			best, *p = after, candidate
		}
		if !fix.Loosens {
			break
		}
	}
	if m.isSpent() { // a better candidate may have gone untried
		return nil, errTooMuch
	}
	if best == nil {
		return nil, cmp.Or[error](reason, refusal("no edit is known for it"))
	}
	p.Fix.Edits = best.editsSince(d)
	for i, e := range p.Fix.Edits {
		original, _ := d.text(e.File)
		p.Fix.Edits[i] = e.located(original)
	}
	return best, nil
}

// loosensAtOnce is a quick way to rule a candidate out: it does not look for findings afterwards.
func (m *mender) loosensAtOnce(ctx context.Context, d *draft, p proposal) bool {
	after, _, err := m.apply(d, []proposal{p})
	if err != nil {
		return false
	}
	fix, err := fixBetween(ctx, d, after)
	return err == nil && fix.Loosens
}

// attempt makes the amendments of some proposals together, and then those for whatever they
// leave or uncover. Afterwards their findings are gone and none is new, or else it refuses.
func (m *mender) attempt(ctx context.Context, d *draft, group []proposal) (*draft, *Fix, error) {
	earlier, err := m.inspect(ctx, d, m.allClaims())
	if err != nil {
		return nil, nil, err
	}
	after, pending := d, group
	var deeds []string
	var left map[string]bool
	var fix *Fix
	uncovered := ""
	for round := 0; len(pending) > 0; round++ {
		if round > maxFollowUps {
			return nil, nil, unfinished(pending[0], group)
		}
		next, done, err := m.apply(after, pending)
		if err != nil {
			return nil, nil, err
		}
		var found []proposal
		found, fix, err = m.examine(ctx, d, next, earlier, group)
		if err != nil {
			return nil, nil, asRefusal(err)
		}
		left = partsOf(found)
		if slices.ContainsFunc(group, func(p proposal) bool { return p.partial && p.partsIn(left) == len(p.partIDs()) }) {
			return nil, nil, errUncured
		}
		after, deeds, pending = next, append(deeds, done...), m.outstanding(earlier, group, found)
		for i, p := range pending {
			// What a fix does to a folder below is for its owner to settle.
			sameScene := func(mended proposal) bool { return mended.scene == p.scene }
			isBelow := d.scenes[p.scene].nested && !slices.ContainsFunc(group, sameScene)
			if len(p.intents) == 0 || isBelow && p.Code != codeClaimFails {
				return nil, nil, unfinished(p, group)
			}
			uncovered = cmp.Or(uncovered, p.Message)
			// A follow-up takes the mend that is as far down its list as the first was.
			pending[i].amendments = p.intents[min(group[0].rank, len(p.intents)-1)]
		}
	}
	fix.Message, fix.uncovered = summarize(deeds)+fix.Message, uncovered
	if n := group[0].partsIn(left); group[0].partial && n > 0 {
		fix.Message += fmt.Sprintf("; that leaves %d of its %d places", n, len(group[0].partIDs()))
	}
	return after, fix, nil
}

// asRefusal makes a refusal of an error that only the edited files have.
func asRefusal(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return refusal("the edited files could not be checked: " + err.Error())
}

func unfinished(p proposal, group []proposal) refusal {
	if slices.ContainsFunc(group, func(mended proposal) bool { return mended.Code == p.Code }) {
		return errUncured
	}
	return refusal(fmt.Sprintf("the edit would bring a new finding, %s: %s", p.Code, p.Message))
}

// apply makes the amendments of some proposals, and says what they do. Where two
// scenes would edit one file, the later is left out: its findings then remain.
func (m *mender) apply(d *draft, group []proposal) (after *draft, deeds []string, err error) {
	byScene := make([][]opencode.Amendment, len(d.scenes))
	for _, p := range group {
		byScene[p.scene] = append(byScene[p.scene], p.amendments...)
	}
	var edits []Edit
	taken := map[string]bool{}
	for i, amendments := range byScene {
		if len(amendments) == 0 {
			continue
		}
		more, err := d.amend(i, amendments)
		if err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(more, func(e Edit) bool { return taken[e.File] }) {
			continue
		}
		for _, e := range more {
			taken[e.File] = true
		}
		edits, deeds = append(edits, more...), append(deeds, d.scenes[i].deeds(amendments)...)
	}
	if len(edits) == 0 {
		return nil, nil, errUncured
	}
	after, err = d.with(edits)
	return after, deeds, err
}

func (m *mender) isWaived(id string) bool {
	return slices.ContainsFunc(m.expected.waivers, func(w waiver) bool { return w.id == id })
}
