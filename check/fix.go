package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// MendOptions say what [Mend] mends. The zero value mends the mistakes, and the
// failed claims of rulespool.jsonc, where that loosens nothing.
type MendOptions struct {
	// Only holds the IDs of the findings to mend, even if that loosens. They may be those of [Audit].
	Only []string
	// Claims must hold, beside those in rulespool.jsonc.
	Claims []Claim
	// Simplify removes the rules that change no verdict, and does nothing else.
	Simplify bool
}

// A Plan is a set of edits that were proven together. Its JSON form is stable.
type Plan struct {
	// Report holds the findings of the files as they are. One that has a fix of
	// its own has a Fix, and one that the plan leaves has the reason in Related.
	Report
	// Mends holds the IDs of the findings that are gone after the edits.
	Mends []string `json:"mends"`
	// Edits are in order of file and offset.
	Edits []Edit `json:"edits"`
	// Fixed holds the findings that [Plan.Apply] has mended, which have then left Findings.
	Fixed []Finding `json:"fixed,omitempty"`

	before, after *draft
	left          []Finding // the findings after the edits
	applied       bool
}

// A Fix is a mend that was proven by loading the edited files and comparing every agent.
type Fix struct {
	Message string `json:"message"` // what it does
	Edits   []Edit `json:"edits"`
	// Loosens reports whether some call is treated less strictly afterwards.
	Loosens bool `json:"loosens"`
	// Changes holds calls whose effect changes: up to 20 that are loosened, and then a few of the others.
	Changes []Change `json:"changes,omitempty"`

	loosened  []loosening
	uncovered string // the message of the first finding that it has to mend besides its own
}

// An Edit replaces some bytes of a file. A file that does not exist counts as empty.
type Edit struct {
	File  string `json:"file"` // as in a [Position]
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  string `json:"text"`

	from, to jsonc.Pos // of Start and End, for SARIF: see located
}

// A Change is a call whose effect was once another.
type Change struct {
	Before  rulespool.Effect `json:"before"`
	Witness Witness          `json:"witness"`
}

// Mend finds the edits that mend a project, and proves them. It writes nothing: see [Plan.Apply].
//
// Each fix is proven by loading the edited files. Its finding must be gone, and no
// other may appear. Every agent is compared, on policies and withheld tools too, in the
// host's Directory and in each folder below it with a configuration of its own. On a
// whole machine it is all proven for the bare checkout too. Fixes are then proven
// together, so that a second Mend has nothing to do. A waived finding is left alone.
//
// The errors are those of [Run]. An ID that no finding has is one too, and so is
// more to prove than the budget of a run allows ([rulespool.ErrLimit]).
func Mend(ctx context.Context, host opencode.Host, o MendOptions) (*Plan, error) {
	t, err := load(host)
	if err != nil {
		return nil, err
	}
	switch {
	case o.Simplify && len(o.Claims) > 0:
		return nil, errors.New("check: simplifying changes no verdict, so it cannot make a claim hold")
	case t.sharedRules() > maxSharedRules:
		return nil, errSharedRules
	}
	m, d, err := newMender(ctx, t, o.Claims, o.Only...)
	if err != nil {
		return nil, err
	}
	if o.Simplify {
		return m.orLimit(m.simplify(ctx, d))
	}
	found, err := m.inspect(ctx, d, m.allClaims())
	if err != nil {
		return nil, err
	}
	if err := m.checkOnly(found); err != nil {
		return nil, err
	}
	return m.orLimit(m.plan(ctx, d, m.wanted(d, found)))
}

// orLimit refuses a plan that ran out of budget, as a second run could then find more to do.
func (m *mender) orLimit(plan *Plan, err error) (*Plan, error) {
	if m.isSpent() {
		return nil, errMendLimit
	}
	return plan, err
}

// checkOnly refuses an ID that no finding has.
func (m *mender) checkOnly(found []proposal) error {
	for _, id := range m.only {
		if !slices.ContainsFunc(found, func(p proposal) bool { return p.ID == id || p.alias == id && id != "" }) {
			return fmt.Errorf("check: no finding has the id %s: it may be mended already, or be about a change", text.Brief(id))
		}
	}
	return nil
}

// wanted returns the findings that the run is about.
func (m *mender) wanted(d *draft, found []proposal) []proposal {
	return slices.DeleteFunc(found, func(p proposal) bool {
		if len(m.only) > 0 {
			return p.echo || !m.isNamed(p)
		}
		isBare := p.scene > 0 && !d.scenes[p.scene].nested // what it cannot see, the first scene has seen
		return p.echo || isBare && len(p.intents) == 0
	})
}

// plan mends some findings in rounds. Each round proves every fix alone, and then applies as many as hold together.
func (m *mender) plan(ctx context.Context, d *draft, wanted []proposal) (*Plan, error) {
	plan := &Plan{before: d, after: d}
	plan.Assumed = assumedOf(d.scenes[0].target)
	for round := 0; ; round++ {
		ready, alone, err := m.proveEach(ctx, plan.after, wanted)
		if err != nil {
			return nil, err
		}
		after, applied, err := m.together(ctx, plan.after, ready, alone)
		if err != nil {
			return nil, err
		}
		plan.record(wanted, applied, round)
		if len(applied) == 0 {
			break
		}
		found, err := m.inspect(ctx, after, m.allClaims())
		if err != nil {
			return nil, err
		}
		plan.after, wanted = after, m.wanted(after, found)
	}
	m.finish(plan)
	return plan, nil
}

// proveEach gives each finding its Fix, or the reason that it is left. It returns those to
// apply, and the draft with only the first. With too many, the last are returned unproven.
func (m *mender) proveEach(ctx context.Context, d *draft, wanted []proposal) (ready []*proposal, alone *draft, err error) {
	for i := range wanted {
		p := &wanted[i]
		named := m.isNamed(*p)
		if m.isWaived(p.ID) || !named && (p.Severity == Note || len(p.intents) == 0) {
			continue
		}
		mayLoosen := named && !p.Code.isGap() // which only a proof of its own can show
		if len(ready) > 0 && len(p.intents) > 0 && !mayLoosen && !m.canProveAlone() {
			p.amendments, ready = p.intents[0], append(ready, p)
			continue
		}
		after, err := m.prove(ctx, d, p)
		switch {
		case isRefusal(err):
			p.leave(err.Error())
		case err != nil:
			return nil, nil, err
		case p.Fix.Loosens && !named:
			p.leave("its fix loosens, so it needs -only " + p.ID)
		case len(ready) == 0:
			ready, alone = append(ready, p), after
		default:
			ready = append(ready, p)
		}
	}
	return ready, alone, nil
}

// leave says why a finding is not mended.
func (f *Finding) leave(reason string) {
	f.Related = append(slices.Clip(f.Related), Related{Message: "not mended: " + text.Line(reason)})
}

// together applies as many of the first fixes as hold together, and returns them. The first is
// proven, and alone is the draft with it. Several may loosen only what each was shown to loosen.
func (m *mender) together(ctx context.Context, d *draft, ready []*proposal, alone *draft) (*draft, []*proposal, error) {
	after, n := d, len(ready)
	for ; n > 0; n /= 2 {
		if n == 1 {
			after = alone
			break
		}
		joint, fix, err := m.attempt(ctx, d, values(ready[:n]))
		if err != nil && !isRefusal(err) {
			return nil, nil, err
		}
		if err == nil && !slices.ContainsFunc(fix.loosened, func(l loosening) bool { return !isShown(l, ready[:n]) }) {
			after = joint
			break
		}
	}
	for i, p := range ready {
		switch {
		case p.Fix != nil:
		case i < n:
			p.Fix = &Fix{Message: "mended with many others"}
		default:
			p.leave("its fix could not be proven together with the others")
		}
	}
	return after, ready[:n], nil
}

func values(group []*proposal) []proposal {
	all := make([]proposal, len(group))
	for i, p := range group {
		all[i] = *p
	}
	return all
}

func isShown(l loosening, group []*proposal) bool {
	return slices.ContainsFunc(group, func(p *proposal) bool { return p.Fix != nil && slices.Contains(p.Fix.loosened, l) })
}

// record notes the findings of a round. Those of the first are about the files as they are.
func (p *Plan) record(wanted []proposal, applied []*proposal, round int) {
	p.left = nil
	for _, w := range wanted {
		p.left = append(p.left, w.Finding)
	}
	if round == 0 {
		p.Findings = p.left
		return
	}
	for _, r := range applied { // a fix that only holds now has no place in the files as they are
		f := r.Finding
		f.Position, f.Related, f.Fix = Position{File: f.Position.File}, nil, new(*f.Fix)
		f.Fix.Edits = nil
		i := slices.IndexFunc(p.Findings, func(first Finding) bool { return first.ID == f.ID })
		switch {
		case i < 0:
			p.Findings = append(p.Findings, f)
		case p.Findings[i].Fix == nil || p.Findings[i].Fix.Loosens && !f.Fix.Loosens:
			p.Findings[i] = f
		}
	}
}

// finish sets the edits and the findings that they mend, and moves the waived ones aside.
func (m *mender) finish(p *Plan) {
	p.Edits, p.Mends = orEmpty(p.after.editsSince(p.before)), []string{}
	remains := map[string]bool{}
	for _, f := range p.left {
		remains[f.ID] = true
	}
	for _, f := range p.Findings {
		if f.Fix != nil && !remains[f.ID] {
			p.Mends = append(p.Mends, f.ID)
		}
	}
	p.Findings, p.Waived = m.expected.waive(p.Findings)
	p.left, _ = m.expected.waive(p.left)
	p.Findings, p.left = merge(p.Findings), merge(p.left)
}
