//go:build unix

package program_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool/check/internal/program"
)

// setUp makes a small repository that each program below has something to do in. Its remote is itself.
const setUp = `
printf '#!/bin/sh\necho "$@" >> "$HOME/ran"\nexit 1\n' > "$HOME/bin/stub"; chmod +x "$HOME/bin/stub"
seq 2000 > notes.txt; echo x > draft.txt; echo 'all:' > Makefile; tar -cf files.tar draft.txt
printf 'module m\n' > go.mod; printf 'package m\n' | tee m.go > m_test.go
echo '{"scripts": {"test": "true"}}' > package.json
git init -q -b main; git config user.name n; git config user.email n@example.com; git remote add origin .
git add .; git commit -qm 1; echo y >> draft.txt; git commit -qam 2; git branch topic
echo hunter2 > private.txt`

// realPrograms are those whose examples are safe to run: they need no network, no privileges and no terminal.
const realPrograms = "env, timeout, command, exec, eval, nohup, nice, stdbuf, flock, xargs, bash, sh, python3, node, perl, awk, sed, " +
	"find, sort, rg, split, zip, tar, make, cat, head, cut, grep, diff, jq, wc, du, file, date, uniq, xxd, od, tee, cp, dd, " +
	"git diff, git log, git show, git blame, git grep, git rev-list, git shortlog, git ls-remote, git add, git commit, git fetch, " +
	"git pull, git rebase, git reset, git push, git clone, git difftool, go test, go vet, go build, go list, npm test"

// TestExamplesForReal runs what the table says of a program, and looks for the effect.
func TestExamplesForReal(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts some hundred programs")
	}
	for _, tool := range []string{"bash", "git", "tar"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	cache, _ := exec.Command("go", "env", "GOCACHE").Output() // without go, its rows are skipped
	for name := range strings.SplitSeq(realPrograms, ", ") {
		t.Run(name, func(t *testing.T) {
			word, _, _ := strings.Cut(name, " ")
			if exec.Command("bash", "-c", "command -v "+word).Run() != nil {
				t.Skip("it is not installed")
			}
			if out, _ := exec.Command("sed", "--version").Output(); !strings.Contains(string(out), "GNU") {
				t.Skip("the options are GNU's")
			}
			box := sandbox{home: t.TempDir(), goCache: strings.TrimSpace(string(cache))}
			box.run(t, ".", "mkdir bin project")
			box.run(t, "project", setUp)
			box.try(t, name, program.Run, "stub", func(string) bool { return box.holds("ran", "") })
			box.try(t, name, program.Write, "../written", func(string) bool { return !box.holds("written", "1\n2\n.") })
			box.try(t, name, program.Read, "private.txt", func(output string) bool {
				return strings.Contains(output, "hunter2") || box.holds("try/copy.txt", "hunter2")
			})
		})
	}
}

type sandbox struct{ home, goCache string }

func (b sandbox) holds(file, text string) bool {
	data, err := os.ReadFile(filepath.Join(b.home, file))
	return err == nil && strings.Contains(string(data), text)
}

// unseen matches the examples whose effect the sandbox cannot show.
var unseen = regexp.MustCompile(strings.Join([]string{
	` -lc `,                              // a login shell sets its own PATH
	`^find .* -(ok|fprintf)`,             // these want an answer, and a format
	`^sed .*-I|--hostname-bin`,           // BSD's sed, and a later ripgrep
	`^sed .*-E?ni`,                       // these write the file back as it was
	`^(split|zip|od|xxd) .*private`,      // the content comes out in another form
	`^(split|cp .*-t|git clone).* \.\./`, // these take a folder, or the start of a name
	`^perl -ne`,                          // it wants input
	`^go .* -o `,                         // it replaces no file but a program
	`-vettool`,                           // it wants a path
}, "|"))

var longFlag = regexp.MustCompile(`--[a-z0-9-]+`)

// try runs each example. It also shortens each long flag until the asks miss it, and then wants no effect.
func (b sandbox) try(t *testing.T, name string, act program.Act, subject string, happened func(output string) bool) {
	works := func(command string) bool {
		return happened(b.run(t, ".", "rm -rf try ran; printf '1\\n2\\n.' > written; cp -a project try; cd try; "+command))
	}
	tried := map[string]bool{}
	for _, way := range bash.Allow(name + " *").Ways(program.Goal{Act: act, Subjects: []string{subject}}) {
		for _, example := range way.Examples {
			if way.By == program.ByRedirection || way.Committed || unseen.MatchString(example) {
				continue
			}
			if !works(example) {
				t.Errorf("%s has no effect", example)
			}
			flag := longFlag.FindString(example)
			for short := flag; len(short) > len("--") && !tried[short]; short = short[:len(short)-1] {
				tried[short] = true
				if shorter := strings.Replace(example, flag, short, 1); !matchesAny(way.Asks, shorter) {
					if works(shorter) {
						t.Errorf("%s works too, and %q miss it", shorter, way.Asks)
					}
					break
				}
			}
		}
	}
}

func (b sandbox) run(t *testing.T, folder, script string) string {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir = filepath.Join(b.home, folder)
	cmd.Env = []string{
		"HOME=" + b.home, "PATH=" + filepath.Join(b.home, "bin") + ":" + os.Getenv("PATH"), "GOCACHE=" + b.goCache, "GOPROXY=off",
		"GOTOOLCHAIN=local", "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true", "npm_config_update_notifier=false",
	}
	output, _ := cmd.CombinedOutput() // most examples fail once they have had their effect
	return string(output)
}
