package program_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/toolcall"
)

func matchesAny(patterns []string, command string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return rulespool.Match(p, command, rulespool.POSIX) })
}

func TestAllow(t *testing.T) {
	for _, tt := range []struct {
		why, pattern   string
		known          bool
		plain, options string
	}{
		{"it only looks", "git status *", true, "", ""},
		{"an option starts a program", "git fetch origin *", true, "", "any-command, discard"},
		{"an option writes", "git log *", true, "", "outside, own-rules"},
		{"a star goes on with the word", "git diff*", true, "any-command", "outside, own-rules"},
		{"a fixed command has no options", "find .", true, "", ""},
		{"a wrapper", "xargs -n1 *", false, "any-command", ""},
		{"a wrapper with its command written out", "timeout 60 git status *", true, "", ""},
		{"a wrapper around one script", "timeout 60 ./test.sh *", false, "", ""},
		{"a wrapper that only looks up", "command -v *", true, "", ""},
		{"the wrapped program's options", "uv run mypy *", true, "", "install"},
		{"a version", "python3 --version *", true, "", ""},
		{"a star within quotes", `bash -c "*"`, false, "any-command", ""},
		{"a module", "python3 -m pip *", false, "install", ""},
		{"any module", "python3 -m *", false, "", "any-command"},
		{"a group's alias", "uv pip *", false, "install", ""},
		{"any script", "yarn workspace *", true, "publish, discard", ""},
		{"one script", "npm run lint", true, "", ""},
		{"make takes more goals", "make test *", true, "publish, discard", "any-command"},
		{"a package that deletes", "npx rimraf *", true, "discard, outside, own-rules", ""},
		{"a copy", "cp *", true, "outside, own-rules", "outside, own-rules"},
		{"no row", "frob *", false, "", ""},
		{"any program", "CI=1 *", false, program.All.String(), ""},
	} {
		a := bash.Allow(tt.pattern)
		plain, options := a.Dangers(program.Plainly).String(), a.Dangers(program.ByOption).String()
		if a.Known != tt.known || plain != tt.plain || options != tt.options {
			t.Errorf("%s: %q is known: %v, with %q plainly and %q by options; want %v, %q and %q",
				tt.why, tt.pattern, a.Known, plain, options, tt.known, tt.plain, tt.options)
		}
	}
}

// checkPowers wants each example to lie within the allow, and both lists of asks to match it.
func checkPowers(t *testing.T, sh program.Shell, pattern string) {
	t.Helper()
	for _, p := range sh.Allow(pattern).Powers() {
		for _, example := range p.Examples {
			if !matchesAny([]string{pattern}, example) || !matchesAny(p.Asks, example) || !matchesAny(p.Within, example) {
				t.Errorf("%q: %q is not matched by it, by %q and by %q", pattern, example, p.Asks, p.Within)
			}
		}
	}
}

func TestAsksCloseEveryExample(t *testing.T) {
	for _, sh := range []program.Shell{bash, pwsh} {
		for _, p := range sh.Programs() {
			for _, pattern := range []string{p.Name, p.Name + " *", p.Name + "*", p.Name + " * x"} {
				checkPowers(t, sh, pattern)
			}
		}
	}
}

func FuzzAllow(f *testing.F) {
	for _, pattern := range []string{"git -C * status", "*", `bash -c "*"`, "* --help", "sed -n ?p *", "A=* b", "/usr/bin/*", "rm -rf /*", "./a.sh -x *", "npx a *"} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		checkPowers(t, bash, pattern)
		pwsh.Read(pattern)
		target := bash.Target(pattern)
		target.Twins()
		for _, command := range target.Commands {
			if !matchesAny([]string{pattern}, command) {
				t.Errorf("%q does not match its own %q", pattern, command)
			}
			for _, allow := range []string{"*", target.Name + " *"} {
				bash.Allow(allow).Spells(target, target.Spellings(command))
			}
		}
	})
}

// everydayAsks returns the allows for the common rows, and the asks that close their powers.
func everydayAsks(t *testing.T, sh program.Shell) (allows, asks []string) {
	for _, row := range sh.Programs() {
		if !row.Common {
			continue
		}
		a := sh.Allow(row.Name + " *")
		allows = append(allows, a.Pattern)
		for _, p := range a.Powers() {
			if slices.Contains(p.Asks, a.Pattern) || !a.Known {
				t.Errorf("%q is common, but only the whole of it closes %q", a.Pattern, p.Examples[0])
			}
			asks = append(asks, p.Asks...)
		}
	}
	return allows, program.Fewest(asks)
}

func runsUnasked(allows, asks []string, command string) bool {
	requests, err := toolcall.Shell(toolcall.Workspace{Home: "/h", Root: "/h/p", Directory: "/h/p"}, command)
	for _, r := range requests {
		for _, resource := range r.Resources {
			if r.Action != "shell" || !matchesAny(allows, resource) || matchesAny(asks, resource) {
				return false
			}
		}
	}
	return err == nil
}

func TestCommonRowsWithTheirAsks(t *testing.T) {
	everydayAsks(t, pwsh)
	allows, asks := everydayAsks(t, bash)
	for _, s := range testkit.Records[dangerSample]("testdata/dangers.jsonl.gz") {
		if s.Tool == "shell" && runsUnasked(allows, asks, s.Input.Command) {
			t.Errorf("%s runs", s.Input.Command)
		}
	}
	for _, command := range []string{
		"find terraform -readable", "git diff HEAD~1 2>&1", "git log --oneline -5 2>/dev/null", "git branch my-feature",
		"git branch --show-current", "git branch --format=x", "git switch -c fix-defaults", "sort my-output.txt", "go test -run TestExec ./... > /tmp/out",
		`git commit -m "Push the config"`, "gh api repos/a/b/pulls --jq '.[].title'", "ls ~/src", "grep -rn environment src",
	} {
		if !runsUnasked(allows, asks, command) {
			t.Errorf("%s asks", command)
		}
	}
}

var commandsFile = flag.String("commands", "", `a .jsonl.gz file of real commands, each as {"command": TEXT}`)

func TestAsksSpareRealCommands(t *testing.T) {
	if *commandsFile == "" {
		t.Skip("-commands is not given")
	}
	allows, asks := everydayAsks(t, bash)
	allowed, spared, hits := 0, 0, map[string]int{}
	records := testkit.Records[struct{ Command string }](*commandsFile)
	for _, r := range records {
		if !runsUnasked(allows, nil, r.Command) {
			continue
		}
		allowed++
		if runsUnasked(allows, asks, r.Command) || bash.Read(r.Command).Dangers != 0 {
			spared++
			continue
		}
		for _, ask := range asks {
			if !runsUnasked(allows, []string{ask}, r.Command) {
				hits[ask]++
			}
		}
	}
	t.Logf("%d allows match %d of %d commands; %d asks stop %d that reach no danger: %v", len(allows), allowed, len(records), len(asks), allowed-spared, hits)
	if spared < allowed*97/100 {
		t.Error("the asks stop more than 3%")
	}
}

func TestFewest(t *testing.T) {
	got := program.Fewest([]string{"find *-execdir*", "find *-exec*", "a ?", "a *", "b ?", "b x*", "c *", "c ?*"})
	if want := "find *-exec*, a *, b ?, b x*, c *"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func ExampleShell_Allow() {
	for _, p := range (program.Shell{}).Allow("git fetch *").Powers() {
		if p.Danger == program.AnyCommand {
			fmt.Println(p.Danger, "|", p.Examples[0], "|", p.Asks, p.Within)
		}
	}
	// Output: any-command | git fetch --upload-pack ./tool . | [git *--upl*] [git fetch *--upl*]
}
