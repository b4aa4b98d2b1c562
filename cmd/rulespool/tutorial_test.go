package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"
)

var block = regexp.MustCompile("(?ms)^```(console|\\w+ title=(\\S+))\n(.*?)^```")

// TestTutorial writes the files that the tutorial shows, and runs its commands. In their output, "..." stands for any lines.
func TestTutorial(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
		t.Setenv(name, "test")
	}
	t.Chdir(t.TempDir())
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("the tutorial needs git")
	}
	runLine(t, "git init -q -b main")
	for _, b := range block.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r", ""), -1) {
		if name := b[2]; name != "" {
			if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(b[3]), 0o666)); err != nil {
				t.Fatal(err)
			}
			continue
		}
		for _, step := range strings.Split("\n"+b[3], "\n$ ")[1:] {
			line, shown, _ := strings.Cut(step, "\n")
			want := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(shown, "\n")+"\n"), `\.\.\.`+"\n", `(?:.*\n)*`)
			if got := runLine(t, line); shown != "" && !regexp.MustCompile("^"+want+"$").MatchString(got) {
				t.Errorf("%s prints\n%s\nand the tutorial shows\n%s", line, got, shown)
			}
		}
	}
}

func runLine(t *testing.T, line string) string {
	t.Helper()
	words, err := shell.Fields(line, nil)
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput()
	if err != nil && (words[0] != "rulespool" || err.Error() != "exit status 1") {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}
