package check

import "github.com/rulespool/rulespool/check/report"

// What this package answers with is described in package [report], under the same names.
type (
	// A Report is the answer to one question about a project.
	Report = report.Report
	// A Finding is one cause of trouble.
	Finding = report.Finding
	// A Code is the stable name of a kind of finding, such as [report.DeadDeny].
	Code = report.Code
	// A Severity says how much a finding matters.
	Severity = report.Severity
	// A Position is a place in a file.
	Position = report.Position
	// Related is another place that bears on a finding.
	Related = report.Related
	// A Witness is a call that shows a finding.
	Witness = report.Witness
	// A Fix is edits that were verified.
	Fix = report.Fix
	// An Edit replaces some bytes of a file.
	Edit = report.Edit
	// A Change is a call whose effect was once another.
	Change = report.Change

	// A Format is one view of a report.
	Format = report.Format
	// WriteOptions say how to write a report.
	WriteOptions = report.WriteOptions

	// A Danger is one of the eight things that an agent should not do with no prompt.
	Danger = report.Danger
	// Abilities are what one agent can do.
	Abilities = report.Abilities
	// An Ability is how far an agent can do one kind of thing.
	Ability = report.Ability
	// An Extent says how much runs with no prompt.
	Extent = report.Extent

	// An Explanation is the verdict on one call, with what a person needs to act on it.
	Explanation = report.Explanation
	// A Reason says what decided one resource.
	Reason = report.Reason
	// A Cited is a rule, and where it comes from.
	Cited = report.Cited
	// A Source says what kind of rule is cited.
	Source = report.Source

	// A Group is past calls of one kind that meet the same end.
	Group = report.Group
	// A CallID says where to find a call in the exports.
	CallID = report.CallID
	// A Suggestion is an allow that would save prompts.
	Suggestion = report.Suggestion
)

// The severities, formats, extents and sources.
const (
	Note    = report.Note
	Warning = report.Warning
	Error   = report.Error

	Text     = report.Text
	JSON     = report.JSON
	Markdown = report.Markdown
	SARIF    = report.SARIF
	GitHub   = report.GitHub

	None = report.None
	Asks = report.Asks
	Some = report.Some
	Most = report.Most
	All  = report.All

	FromAgent   = report.FromAgent
	FromBuiltIn = report.FromBuiltIn
	FromSession = report.FromSession
	FromSaved   = report.FromSaved
	FromPolicy  = report.FromPolicy
)
