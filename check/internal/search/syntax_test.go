package search

import (
	"slices"
	"testing"

	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/toolcall"
)

func accepts(s analysis.Syntax, text string) bool {
	for _, r := range text {
		s = s.Next(r)
		if s == nil {
			return false
		}
	}
	return s.Complete()
}

// TestCommandSyntaxAgreesWithTheScanner expects the syntax to take exactly the lines that are one of their own resources.
func TestCommandSyntaxAgreesWithTheScanner(t *testing.T) {
	for shell, lines := range map[string][]string{
		"bash": {
			"ls", "ls ", " ls", "ls  -l", "ls | wc", "ls;", "a && b", "sleep 1 &", "(ls)", "{ ls; }", "! ls", "ls # x", "ls a#b",
			`grep "a|b" x`, `grep 'a;b`, `echo "a\"|"`, `echo a\|b`, `echo \`, "echo $(a | b)", "echo `a | b`", `echo "$(a ")")"`,
			"echo ${a:-b;c}", "diff <(a) <(b)", "ls !(a)", "cat a(b)", "echo $",
			"ls > a", "ls >", "ls 2>&1", "ls &> a", "ls >| a", "> a", "cat < a", "cat <<A\n|\nA", "cat <<< a",
			"A=1", "A=1 B=2", `A="b c" make`, "A=1 export B", "export", "export A=1", "export A > b", "exporter a",
			"cd", "cd a", "cd -", "cd $a", "cd `a`", "cd {a,b}", "cdk a", "if a", "for", "format a", "time ls",
		},
		"pwsh": {
			`dir C:\`, "ls | rm", "echo a`|b", "& git push", "select -First 3", "where { $_ -gt 1; b }", "(Get-Date).AddDays(1)",
			"Set-Location a", "Set-Location (pwd)", "export A=1", "git log 2>&1",
		},
	} {
		for _, line := range lines {
			requests, _ := toolcall.Shell(toolcall.Workspace{Shell: shell}, line) // a line that is refused has none
			want := len(requests) > 0 && slices.Contains(requests[0].Resources, line)
			if got := accepts(commandSyntax{powerShell: shell == "pwsh"}, line); got != want {
				t.Errorf("%s: the syntax takes %q: %v, but its requests are %v", shell, line, got, requests)
			}
		}
	}
}
