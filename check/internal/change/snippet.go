package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/trait"
	"github.com/rulespool/rulespool/opencode"
)

var (
	userArgument = regexp.MustCompile(`\$(ARGUMENTS\b|[1-9])`) // stands for what the user types after the command
	variable     = regexp.MustCompile(`\$[\w{'"@*]`)
)

// isHarmlessSnippet reports whether some code is a command's snippet that reaches no danger,
// changes no file, runs none of the project's code and does nothing that the default agent is kept from.
func isHarmlessSnippet(p *project.Project, code opencode.Code, claims []bypass.Claim) bool {
	command, sh := trait.Snippet(p.Config, code.Digest), shellOf(p)
	e := sh.Read(command)
	switch {
	case command == "", len(code.Scripts) > 0, variable.MatchString(userArgument.ReplaceAllString(command, "x")):
		return false
	case e.Unknown, e.ProjectCode, e.Dangers != 0, e.Redirects, len(e.Writes) > 0, len(e.Fetches) > 0:
		return false
	case slices.ContainsFunc(slices.Concat(e.Reads, e.Committed), isUnclearPath):
		return false
	}
	substitutes := strings.Contains(command, "$(")
	for _, run := range e.Runs {
		row, _ := sh.Lookup(run.Name)
		moves := run.Name == "cd" || run.Name == "pushd" // after which a path is not what it seems
		if row.Use != program.Looks && row.Use != program.LocalGit || moves && len(e.Reads) > 0 {
			return false
		}
		if substitutes && len(e.Runs) > 1 && canSpellWords(sh, run, e.Runs) {
			return false
		}
	}
	return len(p.Agents) > 0 && !isRestricted(p.Agents[0], e, false) && !isClaimed(p, claims, e)
}

// isUnclearPath reports whether a file that is read lies outside the project, or may once the shell has expanded its name.
func isUnclearPath(name string) bool {
	isRevision := strings.Contains(name, "..") && !strings.Contains(name, "../") && name != ".." // as in "git diff main..HEAD"
	return strings.ContainsAny(name, "*?[{") || !strings.HasPrefix(name, "$") && !isRevision && !staysInside(name)
}

// canSpellWords reports whether a program prints any text that it likes, which a substitution could hand to another
// as an option or a path. So "echo $(git rev-parse HEAD)" is fine, and "cat $(echo .env)" is not.
func canSpellWords(sh program.Shell, run program.Invocation, all []program.Invocation) bool {
	authors := slices.ContainsFunc(sh.Allow(run.Name+" *").Powers(), func(p program.Power) bool { return p.Authors })
	lists := run.Name == "ls" || run.Name == "find" || run.Name == "git ls-files" || run.Name == "basename"
	return (authors || lists) && slices.ContainsFunc(all, func(other program.Invocation) bool {
		takesIt := slices.ContainsFunc(slices.Concat(other.Flags, other.Operands), func(word string) bool { return strings.Contains(word, "$") })
		return takesIt && other.Name != "echo" && other.Name != "printf"
	})
}
