package analysis

import (
	"slices"

	"github.com/rulespool/rulespool/internal/text"
)

// A slip is a common way to write a rule that misses.
type slip struct {
	reason Reason
	cause  string
	remedy remedy
	// mend returns the resource pattern that the author may have meant, or "".
	// It is nil for the slips that are not in the resource pattern alone.
	mend func(t *target, pattern string) string
}

// A remedy is what to do with a suggestion.
type remedy struct {
	words string // that lead up to it
	adds  bool   // it is a new rule, which may come to stand anywhere
}

var (
	addRule        = remedy{"add a rule for", true}
	addRuleIfThere = remedy{"if that is where this one lies, add a rule for", true}
	rewrite        = remedy{"write", false}
	rewriteForAny  = remedy{"to cover any, write", false}
	changeAction   = remedy{"change the action to", false}
)

var slips = []slip{
	{LetterCase, "they differ only in case, which matters except on Windows; write the rule in the request's case",
		remedy{}, nil},
	{ActionName, "the tool asks under another action name", changeAction, nil},
	{MCPName, `an MCP tool's action is its server's name, one "_" and its own name`, changeAction, nil},
	{Operator, "a command line is split at |, && and ; before any rule sees it", addRule, nil},
	{NoBreakSpace, "the pattern holds a no-break space, which matches no ordinary one", rewrite, (*target).mendSpaces},
	{Braces, "braces match only themselves, so each choice needs its own rule", addRule, (*target).mendBraces},
	{DoubleStar, "only an ending of one space and one star is optional", rewrite, (*target).mendDoubleStar},
	{Arguments, "a pattern must cover the whole command, arguments included", rewriteForAny, (*target).mendArguments},
	{Assignment, "a variable assignment before a command is part of its resource", addRule, (*target).mendAssignment},
	{HomeSpelling, "the home folder is spelled in two ways, and they are compared as text", addRule, (*target).mendHome},
	{WholeProject, `no path is sent with "./", and a "*" in its place also covers the paths outside the project`,
		addRule, (*target).mendWholeProject},
	{RootFile, `"**/" needs a slash, so it cannot stand for no folder`, addRule, (*target).mendRootFile},
	{BareName, "a pattern must cover the whole path, folders included", addRule, (*target).mendBareName},
	{Directory, "a folder's name does not cover what is in it", addRule, (*target).mendDirectory},
	{RelativePath, `a path inside the project is sent relative to the session's folder, with no "./"`,
		addRuleIfThere, (*target).mendRelative},
}

func slipOf(reason Reason) slip {
	i := slices.IndexFunc(slips, func(s slip) bool { return s.reason == reason })
	if i < 0 {
		return slip{cause: text.Line(string(reason)), remedy: rewrite}
	}
	return slips[i]
}
