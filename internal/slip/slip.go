// Package slip is the one table of slips: patterns that miss the calls which they were written for.
//
// A row says, from a rule and some [Facts], what was meant. Package check gives it the facts of a
// project, and reports the slip if what was meant would change an effect. Package analysis gives it
// one [Request], and reports a near miss if what was meant matches that.
//
// To add a slip, write its row here and its function beside its kind: colonStar is a short one to copy.
// A new Code also needs its constant, title and sample in check/report, and a new Reason its constant in analysis.
package slip

import (
	"iter"
	"slices"

	"github.com/rulespool/rulespool"
)

// A Slip is a row of the table.
type Slip struct {
	// Code is that of the finding. It is "" if only a request can show the slip.
	Code string
	// Reason is that of the near miss, and "" if a request cannot show the slip.
	// Hint gives that reason to people, and Advice says what to do with the suggestion.
	Reason, Hint string
	Advice       Advice

	find func(rulespool.Rule, *Facts) *Miss // nil if the rule does not have the slip
}

// An Advice is the words that lead up to the suggestion of a near miss.
type Advice string

// The kinds of advice.
const (
	AddRule        Advice = "add a rule for"
	AddRuleIfThere Advice = "if that is where this one lies, add a rule for"
	Rewrite        Advice = "write"
	RewriteForAny  Advice = "to cover any, write"
	ChangeAction   Advice = "change the action to"
)

// table is in the order in which mends build on each other. The first row that explains a miss names it.
var table = []Slip{
	{"", "letter-case", "they differ only in case, which matters except on Windows; write the rule in the request's case",
		"", letterCase},
	{"", "operator", "a command line is split at |, && and ; before any rule sees it", AddRule, partOfLine},
	{"", "no-break-space", "the pattern holds a no-break space, which matches no ordinary one", Rewrite, noBreakSpace},
	{"invisible-character", "invisible-character", "the pattern holds a stray space, or a character that only looks plain",
		Rewrite, invisibleCharacter},

	{"mcp-name", "mcp-name", `an MCP tool's action is its server's name, one "_" and its own name`, ChangeAction, mcpName},
	{"unknown-action", "action-name", "the tool asks under another action name", ChangeAction, misspeltAction},
	{"unknown-subagent", "subagent-name", "the subagent's name is spelled in another way", Rewrite, misspeltSubagent},
	{"grep-path", "", "", "", grepPath},
	{"glob-path", "", "", "", globPath},

	{"glob-syntax", "braces", "braces match only themselves, so each choice needs its own rule", AddRule, choices},
	{"glob-syntax", "pattern-syntax", "only * and ? are special in a pattern", AddRule, foreignSyntax},
	{"colon-star", "colon-star", `":*" needs a colon in the command, and does not stand for arguments`, Rewrite, colonStar},

	{"", "home-spelling", "the home folder is spelled in two ways, and they are compared as text", AddRule, homeSpelling},
	{"", "whole-project", `no path is sent with "./", and a "*" in its place also covers the paths outside the project`,
		AddRule, wholeProject},
	{"dot-slash", "relative-path", sentRelative, AddRuleIfThere, dotSlash},
	{"absolute-path", "relative-path", sentRelative, AddRuleIfThere, absolutePath},
	{"bare-folder", "", "", "", toolAsFolder},
	{"bare-folder", "directory", "a folder's name does not cover what is in it", AddRule, bareFolder},
	{"path-variable", "", "", "", pathVariable},
	{"root-file", "root-file", `"**/" needs a slash, so it cannot stand for no folder`, AddRule, rootFile},
	{"bare-name", "bare-name", "a pattern must cover the whole path, folders included", AddRule, bareName},
	{"bare-host", "bare-host", "a pattern must cover the whole URL, with its scheme and its path", AddRule, bareHost},

	{"split-command", "", "", "", splitCommand},
	{"silent-command", "", "", "", silentCommand},
	{"bare-program", "double-star", "only an ending of one space and one star is optional", Rewrite, doubleStar},
	{"bare-program", "arguments", "a pattern must cover the whole command, arguments included", RewriteForAny, bareProgram},
	{"", "assignment", "a variable assignment before a command is part of its resource", AddRule, assignment},
}

const sentRelative = `a path inside the project is sent relative to the session's folder, with no "./"`

// All returns the table, which the caller must not change.
func All() []Slip { return table }

// Facts are what a row may know besides the rule. All the functions must be set.
type Facts struct {
	Matches func(pattern, value string) bool
	// IsUsed reports whether a pattern can match the action of some tool.
	IsUsed func(pattern string) bool
	// Servers has the names of MCP servers, and Subagents those of the Agents that can be started.
	Servers, Agents, Subagents []string
	// Rules has all that were written.
	Rules []rulespool.Rule

	Home string
	// IsCheckout means that the project's own path is not known.
	IsCheckout bool
	// Stat looks for a relative path in the project.
	Stat func(path string) (isFolder, exists bool)
	// Files returns some of the files in subfolders: those for which [IsTelling] holds will do.
	Files func() []string

	Program func(name string) Program
	// Sample returns the plainest resource that a rule matches.
	Sample func(rulespool.Rule) string
	// Split returns the resources that the shell tool raises for a command, if that is known.
	Split func(command string) (resources []string, known bool)

	request *Request // nil for a project
}

// A Program is what is known of one. The zero Program is like most.
type Program struct {
	IsShell bool
	// ActsBare means that it does something else without arguments, which a rule may well
	// be about: it runs what is piped in, waits for input, or prints the environment.
	ActsBare bool
	// IsSilent means that it raises no request, and IsCd that it changes the folder too.
	IsSilent, IsCd bool
}

// noFacts leave only the slips that show in a rule's text.
var noFacts = Facts{
	Matches: func(string, string) bool { return false },
	IsUsed:  func(string) bool { return false },
	Stat:    func(string) (bool, bool) { return false, false },
	Files:   func() []string { return nil },
	Program: func(string) Program { return Program{} },
	Sample:  func(r rulespool.Rule) string { return r.Resource },
	Split:   func(string) ([]string, bool) { return nil, false },
}

// A Miss is how one rule misses.
type Miss struct {
	// Meant is what the rule was meant to say, if rules can say it, and Mend is how that goes into the file.
	Meant []rulespool.Rule
	Mend  Mend
	// Inside means that only paths in the project were meant.
	Inside bool
	// Unsure means that the rule may be right as it is. Only a request that Meant matches shows the slip, so it is no finding.
	Unsure bool

	// Cause follows the rule in a finding's sentence. Remedy ends that, in place of the patterns of Meant.
	Cause, Remedy string
	// Probes are calls that the rule was meant for. Without any, samples of Meant serve.
	Probes []Probe
}

// A Mend is a way to write what was meant.
type Mend uint8

// The mends.
const (
	Replace   Mend = iota
	AddAfter       // the rule does part of its job
	AddBefore      // likewise, but what is added has exceptions, which must take nothing from the rule
	ByHand         // no edit is sure to be what was meant
)

// A Probe describes a call.
type Probe struct {
	// Like is a rule whose plainest call it is. Path is where that searches, for grep and glob.
	Like rulespool.Rule
	Path string
	// Resources are what the call raises. Nil stands for the sample of Like.
	Resources []string
	// DecidedBy has the patterns whose rules decide the call on purpose.
	DecidedBy []string
}

// Find yields the code of each slip that a rule surely has, in the order of the table, and how it misses.
// What was meant has the rule's other slips mended too, as "./**/*.{pem,key}" needs.
func Find(r rulespool.Rule, f *Facts) iter.Seq2[string, Miss] {
	return func(yield func(string, Miss) bool) {
		for i, s := range table {
			if m := s.sure(r, f); m != nil && !yield(s.Code, m.mendedBy(table[i+1:], f)) {
				return
			}
		}
	}
}

func (s *Slip) sure(r rulespool.Rule, f *Facts) *Miss {
	if s.Code == "" {
		return nil
	}
	if m := s.find(r, f); m != nil && !m.Unsure {
		return m
	}
	return nil
}

// mendedBy returns m without some other slips in what was meant.
func (m Miss) mendedBy(others []Slip, f *Facts) Miss {
	for _, s := range others {
		var meant []rulespool.Rule
		for _, r := range m.Meant {
			next := s.sure(r, f)
			if next == nil || next.Meant == nil {
				meant = append(meant, r)
				continue
			}
			switch next.Mend {
			case AddAfter, AddBefore:
				meant = append(meant, r)
			case ByHand:
				m.Mend, m.Remedy = ByHand, next.Remedy
			case Replace:
			}
			meant, m.Inside = append(meant, next.Meant...), m.Inside || next.Inside
		}
		m.Meant = meant
	}
	return m
}

// Misspelt returns the slip after which a pattern matches hardly anything but its own text, or nil.
func Misspelt(r rulespool.Rule) *Miss {
	for _, s := range table {
		if !slices.Contains([]string{"invisible-character", "glob-syntax", "colon-star"}, s.Code) {
			continue
		}
		if m := s.sure(r, &noFacts); m != nil {
			return m
		}
	}
	return nil
}

// With returns r once for each pattern.
func With(r rulespool.Rule, patterns ...string) []rulespool.Rule {
	var rules []rulespool.Rule
	for _, pattern := range patterns {
		rules = append(rules, rulespool.Rule{Action: r.Action, Resource: pattern, Effect: r.Effect})
	}
	return rules
}

// probe returns the plainest call that a pattern matches under the action of r.
func probe(r rulespool.Rule, pattern string) []Probe { return []Probe{{Like: With(r, pattern)[0]}} }
