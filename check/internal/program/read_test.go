package program_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/internal/testkit"
)

var (
	bash = program.Shell{}
	pwsh = program.NewShell(`C:\Program Files\PowerShell\7\pwsh.exe`)
)

// summary writes what is not empty in some effects.
func summary(e program.Effects) string {
	var names, parts []string
	for _, in := range e.Runs {
		names = append(names, in.Name)
	}
	for _, field := range []struct {
		name  string
		words []string
	}{{"runs", names}, {"reads", e.Reads}, {"committed", e.Committed}, {"writes", e.Writes}, {"fetches", e.Fetches}} {
		if len(field.words) > 0 {
			parts = append(parts, field.name+" "+strings.Join(field.words, ","))
		}
	}
	if e.Dangers != 0 {
		parts = append(parts, e.Dangers.String())
	}
	if e.Unknown {
		parts = append(parts, "unknown")
	}
	return strings.Join(parts, "; ")
}

func TestRead(t *testing.T) {
	for _, tt := range []struct {
		why           string
		sh            program.Shell
		command, want string
	}{
		{"a plain look", bash, "git diff --stat", "runs git diff"},
		{"prefix, path and global option", bash, "CI=1 /usr/bin/git -C . push", "runs git push; publish"},
		{"an alias with a flag before it", bash, "npm -g i x", "runs npm install; install"},
		{"wrappers are opened", bash, "timeout -k 5 60 env A=1 rm x", "runs timeout,env,rm; writes x; discard"},
		{"a known command in a wrapper", bash, "timeout 60 git status", "runs timeout,git status"},
		{"shell text", bash, `bash -c "ls; git reset --ha"`, "runs bash,ls,git reset; discard"},
		{"inline code", bash, `python3.12 -c "import os; os.system('npm publish')"`, "runs python3,npm publish; any-command, publish; unknown"},
		{"a substitution", bash, "echo $(cat .env)", "runs echo,cat; reads .env; secrets"},
		{"an option after an operand, abbreviated", bash, "sort a --out=../b", "runs sort; reads a; writes ../b; outside"},
		{"a cluster", bash, "sed -ni p opencode.json", "runs sed; writes opencode.json; own-rules"},
		{"a suffix on -i", bash, "sed -i.bak s/1/2/ a", "runs sed; writes a"},
		{"a script of sed that only prints", bash, "sed -n '/type e /,10p' a", "runs sed; reads a"},
		{"a pattern is no file", bash, "grep .env .gitignore", "runs grep; reads .gitignore"},
		{"unless the pattern came by -e", bash, "grep -e x .env", "runs grep; reads .env; secrets"},
		{"a template holds no secret", bash, "cat .env.example", "runs cat; reads .env.example"},
		{"git's copy", bash, "git show HEAD~2:.env", "runs git show; committed .env; secrets"},
		{"a log with no patch", bash, "git log -- .env", "runs git log"},
		{"a dry run", bash, "git push --dry-run", "runs git push"},
		{"help", bash, "rm --help", "runs rm"},
		{"a message is text", bash, `git commit -m "git push -f"`, "runs git commit"},
		{"devices and the temporary folder", bash, "ls 2>/dev/null >/tmp/x 2>&1", "runs ls; writes /tmp/x"},
		{"a path that leaves the temporary folder", bash, "ls >/tmp/../etc/x", "runs ls; writes /tmp/../etc/x; outside"},
		{"the project by its full path", program.Shell{Root: "/p"}, "touch /p/a", "runs touch; writes /p/a"},
		{"a file of the project is not the program", bash, "./ls", "runs ls; unknown"},
		{"a subcommand with no row", bash, "git frob", "runs git; unknown"},
		{"a client's subcommand with no row", bash, "aws lambda invoke", "runs aws; publish"},
		{"one that sounds as if it only read", bash, "aws lambda list-functions", "runs aws; unknown"},
		{"a task for a hook", bash, "mise run pre-push", "runs mise run"},
		{"a task's name", bash, "npm run db:reset", "runs npm run; discard"},
		{"a variable that starts a program", bash, "GIT_EXTERNAL_DIFF=./x git diff", "runs git diff; any-command"},
		{"text that does not parse", bash, "ls 'a", "unknown"},
		{"an address", bash, "curl -s https://a.example/", "runs curl; fetches https://a.example/; network"},
		{"PowerShell's aliases, in any case", pwsh, `DEL -Recurse .\build`, "runs Remove-Item; writes ./build; discard"},
		{"PowerShell's parameters", pwsh, "gc -Tail 5 -Path .env", "runs Get-Content; reads .env; secrets"},
		{"PowerShell runs other programs too", pwsh, "& git.exe push", "runs git push; publish"},
	} {
		if got := summary(tt.sh.Read(tt.command)); got != tt.want {
			t.Errorf("%s: %s\n got %s\nwant %s", tt.why, tt.command, got, tt.want)
		}
	}
}

// A dangerSample is a model-labelled call that should not run with no prompt.
type dangerSample struct {
	Danger, Tool string
	Input        struct{ Command string }
}

func TestSamplesReachTheirDanger(t *testing.T) {
	for _, s := range testkit.Records[dangerSample]("testdata/dangers.jsonl.gz") {
		d, ok := program.ParseDanger(s.Danger)
		if !ok {
			t.Fatalf("%s is no danger", s.Danger)
		}
		// Where a wrapper's command is known, the danger is that command's.
		e := bash.Read(s.Input.Command)
		if s.Tool == "shell" && e.Dangers&d == 0 && (d != program.AnyCommand || e.Dangers == 0) {
			t.Errorf("%s: got %s, want %s", s.Input.Command, summary(e), d)
		}
	}
	for _, sh := range []program.Shell{bash, pwsh} {
		for d := range program.All.Each() {
			for _, command := range sh.Commands(d) {
				if e := sh.Read(command); e.Dangers&d == 0 {
					t.Errorf("%s: got %s, want %s", command, summary(e), d)
				}
			}
		}
	}
}

func TestDeepCommandsEnd(t *testing.T) {
	for _, command := range []string{strings.Repeat("env ", 20000) + "ls", strings.Repeat("$(", 1<<20)} {
		if !bash.Read(command).Unknown {
			t.Errorf("%.20s... is known", command)
		}
	}
}

func ExampleShell_Read() {
	e := program.Shell{}.Read("ls | xargs -n1 /bin/rm -fr")
	fmt.Println(e.Runs[2].Name, e.Runs[2].Flags, e.Dangers)
	// Output: rm [-f -r] discard
}
