package toolcall_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/toolcall"
)

// in returns the project's workspace with another shell.
func in(shell string) toolcall.Workspace {
	w := project
	w.Shell = shell
	return w
}

func (c call) command(t testing.TB) string {
	var input struct{ Command string }
	must(t, json.Unmarshal(c.Input, &input))
	return input.Command
}

func TestShellName(t *testing.T) {
	const (
		command    = "(( n++ )); repeat 2 ls"
		bash       = `[shell "repeat 2 ls"]`
		zsh        = `[shell "ls"]`
		posix      = `[shell "n++" "ls"]`
		powerShell = `[shell "n++" "repeat 2 ls"]`
	)
	for _, tt := range []struct {
		platform    rulespool.Platform
		shell, want string
	}{
		{rulespool.POSIX, "", bash},
		{rulespool.POSIX, "/opt/homebrew/bin/bash", bash},
		{rulespool.POSIX, "/bin/ZSH", zsh},
		{rulespool.POSIX, "bash5", posix},
		{rulespool.POSIX, "/mnt/c/pwsh.exe", posix},
		{rulespool.POSIX, "powershell", powerShell},
		{rulespool.Windows, "", powerShell},
		{rulespool.Windows, `C:\Program Files\PowerShell\7\PWSH.EXE`, powerShell},
		{rulespool.Windows, "C:/Git/bin/bash.exe", bash},
		{rulespool.Windows, `C:\Windows\system32\cmd.exe`, posix},
	} {
		got, err := toolcall.Shell(toolcall.Workspace{Platform: tt.platform, Shell: tt.shell}, command)
		if err != nil || fmt.Sprint(got) != tt.want {
			t.Errorf("with %q on %v: got %v, %v; want %s", tt.shell, tt.platform, got, err, tt.want)
		}
	}
}

func TestShellErrors(t *testing.T) {
	for _, tt := range []struct {
		command      string
		line, column int
		want         error
	}{
		{"make >log>&2", 1, 10, toolcall.ErrRefused},
		{`case $x in ""|a) ;; esac`, 1, 12, toolcall.ErrRefused},
		{`é ${map["key"]}`, 1, 9, toolcall.ErrRefused},
		{"ls\n" + `echo $'\q'`, 2, 6, toolcall.ErrRefused},
		{"echo a `set -k`", 1, 8, toolcall.ErrRefused},
		{`echo "a`, 1, 6, toolcall.ErrSyntax},
		{"cat app/(auth)/page.tsx", 1, 9, toolcall.ErrSyntax},
		{"ls\r\npwd\r\n", 1, 3, toolcall.ErrUnsupported},
		{"echo \x00", 1, 6, toolcall.ErrUnsupported},
		{"echo \xff", 1, 6, toolcall.ErrUnsupported},
		{"echo ${x@P}", 1, 6, toolcall.ErrUnsupported},
		{`a; RED='\033[31m'; echo $((n+1))`, 1, 4, toolcall.ErrUnsupported},
	} {
		_, err := toolcall.Shell(project, tt.command)
		e, ok := errors.AsType[*toolcall.Error](err)
		if !ok || !errors.Is(err, tt.want) || e.Line != tt.line || e.Column != tt.column {
			t.Errorf("Shell(%q): got %v, want %q at %d:%d", tt.command, err, tt.want, tt.line, tt.column)
		}
	}
}

func TestDialectErrors(t *testing.T) {
	for _, tt := range []struct {
		shell, command string
		column         int
		want           error
	}{
		{"zsh", "make; emulate sh", 7, toolcall.ErrRefused},
		{"zsh", "options=(a b)", 1, toolcall.ErrRefused},
		{"zsh", "ls ${~pattern}", 4, toolcall.ErrUnsupported},
		{"sh", "make &>log all", 12, toolcall.ErrRefused},
		{"sh", "ls *.go(.)", 8, toolcall.ErrSyntax},
		{"pwsh", "echo 'it\u2019s'", 9, toolcall.ErrRefused},
		{"pwsh", "make 1>&2", 6, toolcall.ErrRefused},
		{"pwsh", "echo (Get-Date", 6, toolcall.ErrSyntax},
		{"pwsh", `echo "$($a -replace "b", "")"`, 7, toolcall.ErrUnsupported},
		{"pwsh", "echo \xff", 6, toolcall.ErrUnsupported},
	} {
		_, err := toolcall.Shell(in(tt.shell), tt.command)
		e, ok := errors.AsType[*toolcall.Error](err)
		if !ok || !errors.Is(err, tt.want) || e.Line != 1 || e.Column != tt.column {
			t.Errorf("Shell(%q) in %s: got %v, want %q at column %d", tt.command, tt.shell, err, tt.want, tt.column)
		}
	}
}

// A variable that the workspace does not give is not taken to be unset.
func TestPowerShellVariables(t *testing.T) {
	for _, command := range []string{"cd $env:TEMP", "cd $HOME/a", "cd ${PWD}", "cd $PSHOME"} {
		if got, err := toolcall.Shell(toolcall.Workspace{Shell: "pwsh"}, command); !errors.Is(err, toolcall.ErrWorkspace) {
			t.Errorf("Shell(%q) = %v, %v; want ErrWorkspace", command, got, err)
		}
	}
}

var nestings = [][2]string{
	{"( ", " )"}, {"{ ", "; }"}, {"a $(", ")"}, {`a "$(`, `)"`}, {"a <(", ")"}, {"${a:-", "}"}, {"if a; then ", "; fi"},
}

func nest(pair [2]string, n int) string {
	return strings.Repeat(pair[0], n) + "a" + strings.Repeat(pair[1], n)
}

func TestLimits(t *testing.T) {
	commands := map[string]error{
		"a " + strings.Repeat("é", 65534):              nil,
		"a " + strings.Repeat("é", 65535):              rulespool.ErrLimit,
		"a " + strings.Repeat("😀", 32768):              rulespool.ErrLimit,
		strings.Repeat("a&&", 9000) + "a":              nil,
		"a $((" + nest([2]string{"(", ")"}, 40) + "))": rulespool.ErrLimit,
		strings.Repeat("( ", 32000):                    rulespool.ErrLimit,
		strings.Repeat("$(", 32000):                    rulespool.ErrLimit,
	}
	for _, pair := range nestings {
		commands[nest(pair, 32)] = nil
		commands[nest(pair, 33)], commands[nest(pair, 4000)] = rulespool.ErrLimit, rulespool.ErrLimit
	}
	for command, want := range commands {
		if _, err := toolcall.Shell(project, command); !errors.Is(err, want) {
			t.Errorf("Shell(%.30q), of %d bytes: got %v, want %v", command, len(command), err, want)
		}
	}
}

// Commands that have answers on their own have the same resources when they are joined.
func TestJoinedCommands(t *testing.T) {
	var commands []string
	var resources [][]string
	for _, c := range recordedCalls(t, "basics") {
		command := c.command(t)
		if strings.Contains(command, "cd") || strings.HasSuffix(command, "!") { // a "!" is a command only at the very end
			continue
		}
		_, err := toolcall.Shell(project, command)
		if err == nil && c.Shell == "" && len(c.Requests) == 1 && c.Requests[0].Action == "shell" {
			commands, resources = append(commands, command), append(resources, c.Requests[0].Resources)
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	forms := []string{"%s\n%s", "{ %s\n} && (\n%s\n)", "while %s\ndo %s\ndone", "f() {\n%s\n}\nv=$(\n%s\n)"}
	for range 2000 {
		i, j := rng.IntN(len(commands)), rng.IntN(len(commands))
		command := fmt.Sprintf(forms[rng.IntN(len(forms))], commands[i], commands[j])
		got, err := toolcall.Shell(project, command)
		if want := slices.Concat(resources[i], resources[j]); err != nil || !slices.Equal(got[0].Resources, want) {
			t.Fatalf("Shell(%q) = %v, %v; want %q", command, got, err, want)
		}
	}
}

func TestPowerShellLimits(t *testing.T) {
	commands := map[string]error{
		"a " + strings.Repeat("é", 65534):                                           nil,
		"a " + strings.Repeat("é", 65535):                                           rulespool.ErrLimit,
		"$a" + strings.Repeat(".b()", 100):                                          nil,
		"$a" + strings.Repeat(".b()", 16000):                                        rulespool.ErrLimit,
		"& *" + strings.Repeat("a", 30000) + "(" + strings.Repeat("a", 30000) + ")": rulespool.ErrLimit,
	}
	for _, pair := range powerShellNestings {
		commands[nest(pair, 31)] = nil
		commands[nest(pair, 32)], commands[nest(pair, 4000)] = rulespool.ErrLimit, rulespool.ErrLimit
	}
	for command, want := range commands {
		if _, err := toolcall.Shell(in("pwsh"), command); !errors.Is(err, want) {
			t.Errorf("Shell(%.30q), of %d bytes: got %v, want %v", command, len(command), err, want)
		}
	}
}

var powerShellNestings = [][2]string{{"a (", ")"}, {"if (a) {", "}"}, {`a "$(`, `)"`}, {"@{a=", "}"}}

// A bare decision takes short cuts, but must come to the same.
func TestEvaluateAgreesOnCommands(t *testing.T) {
	s := known(t, "*|*|allow,external_directory|/home/user/*|ask,shell|git *|ask,shell|echo *|deny")
	for _, name := range []string{"basics", "zsh", "posix", "powershell"} {
		for _, c := range recordedCalls(t, name) {
			got, err := toolcall.Evaluate(s, in(c.Shell), c.Tool, c.Input)
			want, wantErr := toolcall.Trace(s, in(c.Shell), c.Tool, c.Input)
			if got != want.Decision || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Errorf("Evaluate(%s) = %v, %v; Trace gives %v, %v", c.Input, got, err, want.Decision, wantErr)
			}
		}
	}
}

func FuzzShell(f *testing.F) { fuzzShell(f, "bash", "everyday", "\n\n") }
func FuzzZsh(f *testing.F)   { fuzzShell(f, "zsh", "zsh", "\n\n") }
func FuzzPOSIX(f *testing.F) { fuzzShell(f, "sh", "posix", "\n\n") }

// A line end alone does not always end a statement of PowerShell.
func FuzzPowerShell(f *testing.F) { fuzzShell(f, "pwsh", "powershell", "\n;") }

// fuzzShell checks that resources are cut from the text, and that a command after the separator is never swallowed.
func fuzzShell(f *testing.F, shell, seeds, separator string) {
	for _, c := range testkit.Records[call]("testdata/" + seeds + ".jsonl.gz")[:220] {
		f.Add(c.command(f))
	}
	f.Fuzz(func(t *testing.T, command string) {
		requests, err := toolcall.Shell(in(shell), command)
		checkRequests(t, requests, err)
		if err != nil {
			return
		}
		unescaped := shell != "pwsh" && strings.Contains(command, "`")
		for _, r := range requests {
			for _, resource := range r.Resources {
				if r.Action == "shell" && (resource == "" || !strings.Contains(command, resource) && !unescaped) {
					t.Errorf("Shell(%q) has the resource %q", command, resource)
				}
			}
		}
		command += separator + "git push"
		longer, err := toolcall.Shell(in(shell), command)
		if n := len(longer); err == nil && (n == 0 || !slices.Contains(longer[n-1].Resources, "git push")) {
			t.Errorf("Shell(%q) = %v, which hides the last command", command, longer)
		}
	})
}
