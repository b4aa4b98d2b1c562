package check

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/leak"
	"github.com/rulespool/rulespool/check/internal/past"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// What a saved approval can amount to, the worst first.
const (
	codeApprovalGap  Code = "approval-gap"
	codeApproval     Code = "approval"
	codeIdleApproval Code = "idle-approval"
)

// reviewApprovals returns one finding for each approval, the worst first.
func (t *target) reviewApprovals(ctx context.Context, approvals []session.Approval) ([]Finding, error) {
	if len(approvals) == 0 {
		return nil, nil
	}
	if err := (rulespool.Snapshot{Saved: layerOf(approvals)}).Validate(); err != nil {
		return nil, err
	}
	if err := t.Budget.Spend(search.StepsPerKeptRule * t.weight()); err != nil { // before each agent's list is built
		return nil, err
	}
	s := leak.NewReviewer(ctx, t.Target)
	findings := make([]Finding, len(approvals))
	for i := range approvals {
		findings[i] = t.reviewApproval(s, approvals, i)
		if err := cmp.Or(s.Err, t.Budget.Spend(len(approvals))); err != nil { // each is compared with the others
			return nil, err
		}
	}
	order := []Code{codeApprovalGap, codeApproval, codeIdleApproval}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(worstFirst(a, b), cmp.Compare(slices.Index(order, a.Code), slices.Index(order, b.Code)))
	})
	return findings, nil
}

// review judges one approval as if it were the only one.
func (t *target) reviewApproval(s *leak.Reviewer, approvals []session.Approval, i int) Finding {
	approval := approvals[i]
	f := Finding{Code: codeApproval, Severity: Note}
	var asks, denies []opencode.Rule
	var first leak.Leak
	for _, a := range s.Agents {
		cancelled := s.Cancelled(a, approval.Rule)
		if len(cancelled) == 0 {
			continue
		}
		f.Agents, asks = append(f.Agents, a.Agent), appendNew(asks, cancelled...)
		for _, l := range s.Opened(a, approval.Rule) {
			if denies == nil {
				first = l
			}
			denies = appendNew(denies, l.Aim.Deny)
		}
	}

	var askNames, denyNames []string
	for _, deny := range denies {
		denyNames = appendNew(denyNames, leak.DenyName(deny))
		f.Related = appendNew(f.Related, t.relatedRule(deny, "is gone around"))
	}
	for _, ask := range asks {
		askNames = appendNew(askNames, leak.DenyName(ask))
		f.Related = appendNew(f.Related, t.relatedRule(ask, "would ask"))
		if !search.IsCatchAll(ask.Resource) || ask.Action == approval.Rule.Action && search.IsCatchAll(approval.Rule.Resource) {
			f.Severity = Warning
		}
	}
	does := "cancels the ask on " + text.Few(askNames)
	wider, shown := t.widerApproval(approvals, i), past.Masked(approval.Rule.Resource)
	switch {
	case len(asks) == 0:
		f.Code, does = codeIdleApproval, "does nothing, as all that it covers is allowed or denied already"
	case len(denies) > 0:
		f.Code, f.Severity = codeApprovalGap, Warning
		does += ", and opens a way around the deny on " + text.Few(denyNames)
		if shown == approval.Rule.Resource { // or else the example holds the secret too
			does += ": " + first.How()
		}
	case approval.Rule.Action == "shell" && s.Permit(approval.Rule.Resource).Powers&route.Runs != 0:
		f.Severity, does = Warning, does+", and runs any command"
	case wider != nil:
		does += fmt.Sprintf(", as does the approval of %s", text.Brief(past.Masked(wider.Rule.Resource)))
	}

	name, remedy := "the saved approval", ""
	if approval.ID != "" {
		name, remedy = name+" "+text.Word(approval.ID), "; to remove it, run: "+removal(approval.ID)
	}
	f.ID = f.Code.id(approval.ID, approval.Rule.Action, approval.Rule.Resource)
	f.Message = fmt.Sprintf("%s of %s %s %s%s", name, text.Word(approval.Rule.Action), text.Brief(shown), does, remedy)
	return f
}

// removal returns the command that removes an approval. Its escapes leave nothing that any shell reads.
func removal(id string) string {
	return "opencode api DELETE /api/permission/saved/" + strings.ReplaceAll(url.QueryEscape(id), "+", "%20")
}

// widerApproval returns another approval that covers all that one does, or nil.
func (t *target) widerApproval(approvals []session.Approval, i int) *session.Approval {
	own := approvals[i].Rule
	for j, other := range approvals {
		pattern := other.Rule.Resource
		if j != i && other.Rule.Action == own.Action && !strings.Contains(pattern, "?") && t.Matches(pattern, own.Resource) {
			return &approvals[j]
		}
	}
	return nil
}
