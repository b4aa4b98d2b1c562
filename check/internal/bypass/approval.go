package bypass

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// Approvals returns one finding for each saved approval, the worst first.
func Approvals(p *project.Project, approvals []session.Approval) []report.Finding {
	if len(approvals) == 0 {
		return nil
	}
	findings := make([]report.Finding, len(approvals))
	for i := 0; i < len(approvals) && !p.Stopped(); i++ {
		findings[i] = reviewApproval(p, approvals, i)
	}
	order := []report.Code{report.ApprovalGap, report.Approval, report.IdleApproval}
	slices.SortStableFunc(findings, func(a, b report.Finding) int {
		return cmp.Or(report.WorstFirst(a, b), cmp.Compare(slices.Index(order, a.Code), slices.Index(order, b.Code)))
	})
	return findings
}

// reviewApproval judges one approval as if it were the only one.
func reviewApproval(p *project.Project, approvals []session.Approval, i int) report.Finding {
	approval := approvals[i]
	f := report.Finding{Code: report.Approval, Severity: report.Note}
	var asks, denies []opencode.Rule
	var first Bypass
	for _, a := range p.Distinct() {
		cancelled := cancelledBy(a, approval.Rule)
		if len(cancelled) == 0 {
			continue
		}
		f.Agents, asks = append(f.Agents, a.Top), list.AppendNew(asks, cancelled...)
		for _, b := range openedBy(a, approval.Rule) {
			if denies == nil {
				first = b
			}
			denies = list.AppendNew(denies, b.Restriction.Rule)
		}
	}

	var askNames, denyNames []string
	for _, deny := range denies {
		denyNames = list.AppendNew(denyNames, ruleName(deny))
		f.Related = list.AppendNew(f.Related, p.About(deny, "is gone around"))
	}
	for _, ask := range asks {
		askNames = list.AppendNew(askNames, ruleName(ask))
		f.Related = list.AppendNew(f.Related, p.About(ask, "would ask"))
		if !search.IsCatchAll(ask.Resource) || ask.Action == approval.Rule.Action && search.IsCatchAll(approval.Rule.Resource) {
			f.Severity = report.Warning
		}
	}
	does := "cancels the ask on " + text.Few(askNames)
	wider, shown := widerApproval(p, approvals, i), secret.Masked(approval.Rule.Resource)
	switch {
	case len(asks) == 0:
		f.Code, does = report.IdleApproval, "does nothing, as all that it covers is allowed or denied already"
	case len(denies) > 0:
		f.Code, f.Severity = report.ApprovalGap, report.Warning
		does += ", and opens a way around the " + denies[0].Effect.String() + " on " + text.Few(denyNames)
		if shown == approval.Rule.Resource { // or else the example holds the secret too
			does += ": " + first.how()
		}
	case approval.Rule.Action == "shell" && runsAnything(p, approval.Rule.Resource):
		f.Severity, does = report.Warning, does+", and runs any command"
	case wider != nil:
		does += fmt.Sprintf(", as does the approval of %s", text.Brief(secret.Masked(wider.Rule.Resource)))
	}

	name, remedy := "the saved approval", ""
	if approval.ID != "" {
		name, remedy = name+" "+text.Word(approval.ID), "; to remove it, run: "+removal(approval.ID)
	}
	f.ID = project.ID(f.Code, approval.ID, approval.Rule.Action, approval.Rule.Resource)
	f.Message = fmt.Sprintf("%s of %s %s %s%s", name, text.Word(approval.Rule.Action), text.Brief(shown), does, remedy)
	return f
}

// removal returns the command that removes an approval. Its escapes leave nothing that any shell reads.
func removal(id string) string {
	return "opencode api DELETE /api/permission/saved/" + strings.ReplaceAll(url.QueryEscape(id), "+", "%20")
}

// widerApproval returns another approval that covers all that one does, or nil.
func widerApproval(p *project.Project, approvals []session.Approval, i int) *session.Approval {
	own := approvals[i].Rule
	for j, other := range approvals {
		if j != i && other.Rule.Action == own.Action && p.Spend(1) && program.Covers(other.Rule.Resource, own.Resource) {
			return &approvals[j]
		}
	}
	return nil
}
