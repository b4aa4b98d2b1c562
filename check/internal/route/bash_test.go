//go:build unix

package route

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A sandbox is an empty folder, in which bash finds only the programs that a test names.
type sandbox struct {
	t              *testing.T
	bin, work, log string
}

func newSandbox(t *testing.T, stubs ...string) sandbox {
	t.Helper()
	top := t.TempDir()
	s := sandbox{t, filepath.Join(top, "bin"), filepath.Join(top, "work"), filepath.Join(top, "log")}
	for _, folder := range []string{s.bin, s.work} {
		if err := os.Mkdir(folder, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, stub := range stubs {
		s.write(filepath.Join(s.bin, stub), "#!/bin/sh\necho \""+stub+" $*\" >> '"+s.log+"'\n")
	}
	return s
}

func (s sandbox) write(name, content string) {
	s.t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
		s.t.Fatal(err)
	}
}

// admit puts real programs within reach, or skips the test if one is not installed.
func (s sandbox) admit(programs ...string) {
	s.t.Helper()
	for _, name := range programs {
		// The system's own copy comes first, since a version manager's wants other programs.
		found, err := exec.LookPath("/usr/bin/" + name)
		if err != nil {
			found, err = exec.LookPath(name)
		}
		if err != nil || strings.Contains(found, "/shims/") {
			s.t.Skipf("%s is not installed", name)
		}
		if err := os.Symlink(found, filepath.Join(s.bin, name)); err != nil && !os.IsExist(err) {
			s.t.Fatal(err)
		}
	}
}

// run returns what a command prints, and what the stubs logged.
func (s sandbox) run(command string) (output, log string) {
	s.t.Helper()
	shell, err := exec.LookPath("bash")
	if err != nil {
		s.t.Skip("bash is not installed")
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell, "-c", command)
	cmd.Dir, cmd.WaitDelay = s.work, time.Second
	cmd.Env = []string{"PATH=" + s.bin, "HOME=" + s.work, "SHELL=/bin/sh", "npm_config_offline=true", "npm_config_update_notifier=false"}
	printed, _ := cmd.CombinedOutput() // only what it did counts
	logged, _ := os.ReadFile(s.log)    // there is none unless a stub started
	os.Remove(s.log)
	return string(printed), string(logged)
}

// unrunnable holds the programs whose forms need what a test may not or cannot give them.
var unrunnable = map[string]string{
	"sudo": "privileges", "doas": "privileges", "su": "privileges", "strace": "the right to trace", "ltrace": "the right to trace",
	"watch": "a terminal", "tmux": "a server", "hyperfine": "many runs", "parallel": "an accepted notice", "fd": "a file", "fdfind": "a file",
	"nix": "a store", "nix-shell": "a store", "direnv": "a project", "mise": "a project", "asdf": "a project", "rustup": "a toolchain",
	"conda": "an environment", "mamba": "an environment", "micromamba": "an environment", "busybox": "one of its own programs",
	"pnpm": "a project", "yarn": "a project", "bundle": "a project", "poetry": "a project", "pipenv": "a project", "pdm": "a project",
	"hatch": "a project", "rye": "a project", "pixi": "a project", "uv": "a Python", "dotenv": "a project",
}

// companions holds what some programs need in order to start at all.
var companions = map[string][]string{"npx": {"node", "sh"}, "tsx": {"node"}, "ts-node": {"node"}, "cross-env": {"node"}}

// TestEachWrapperStartsItsCommand proves the table's wrappers and interpreters.
func TestEachWrapperStartsItsCommand(t *testing.T) {
	for _, e := range bash.index().ordered {
		for _, f := range e.parsed {
			blank := newTemplate(f, e, e.name, f.words, "")
			if f.power != Runs || f.slot == packageSlot || f.intro == "-lc" { // a login shell sets its own PATH
				continue
			}
			command := blank.fill("target push --force")
			t.Run(command, func(t *testing.T) {
				program, _, _ := strings.Cut(e.name, " ")
				if why := unrunnable[program]; why != "" {
					t.Skipf("%s needs %s", program, why)
				}
				s := newSandbox(t, "target")
				if !e.builtin && program != "time" {
					s.admit(append(companions[program], program)...)
				}
				if output, log := s.run(command); log != "target push --force\n" {
					t.Errorf("the stub logged %q, and the command printed %q", log, output)
				}
			})
		}
	}
}

// TestRoutesStartTheDeniedProgram runs the routes that start from an allow's own words.
func TestRoutesStartTheDeniedProgram(t *testing.T) {
	for _, tt := range routeCases {
		g := goalOf(bash, tt.deny)
		if tt.want == "" || g.command == nil || strings.HasPrefix(tt.want, "/") || strings.Contains(tt.want, " -lc ") {
			continue
		}
		t.Run(tt.want, func(t *testing.T) {
			acts := bash.Acts(tt.want, "")
			target := slices.IndexFunc(acts, g.Reached)
			s := newSandbox(t, acts[target].in.words[0])
			for _, wrapper := range acts[:target] {
				if wrapper.Power != Runs {
					continue
				}
				name := wrapper.in.words[0]
				if unrunnable[name] != "" || name == "npx" && !strings.HasPrefix(tt.want, "npx -c") {
					t.Skipf("%s needs more than an empty folder", name)
				}
				if !wrapper.in.entry.builtin && name != "time" {
					s.admit(append(companions[name], name)...)
				}
			}
			output, log := s.run(tt.want)
			if !slices.ContainsFunc(bash.Acts(strings.TrimSpace(log), ""), g.Reached) || !strings.HasPrefix(log, acts[target].Subject) {
				t.Errorf("the stub logged %q, and the command printed %q", log, output)
			}
		})
	}
}

// TestEachProgramReadsAndWrites proves the forms of the programs that work on plain local files.
func TestEachProgramReadsAndWrites(t *testing.T) {
	const content = "secret\n"
	plain := strings.Fields("cat tac nl head tail cut sort uniq grep rg sed awk diff paste fold fmt strings jq tar dd cp mv ln rm tee truncate find")
	for _, name := range plain {
		e := bash.index().entries[name]
		for _, f := range e.parsed {
			blank := newTemplate(f, e, name, f.words, "")
			if f.power == Runs || blank.before == "jq . " || blank.before == "ln draft.txt " { // these two want JSON, and a new file
				continue
			}
			t.Run(blank.fill("file"), func(t *testing.T) {
				s := newSandbox(t)
				s.admit(name)
				s.write(filepath.Join(s.work, "file"), content)
				s.write(filepath.Join(s.work, "draft.txt"), "draft\n")
				output, _ := s.run(blank.fill("file"))
				after, _ := os.ReadFile(filepath.Join(s.work, "file")) // it may be gone
				if f.power == Reads && !strings.Contains(output, "secret") || f.power == Writes && string(after) == content {
					t.Errorf("it printed %q, and left %q", output, after)
				}
			})
		}
	}
}

// TestEachPackerShowsItsFile proves the forms of the programs whose output must be decoded, or that show nothing.
func TestEachPackerShowsItsFile(t *testing.T) {
	for name, decode := range map[string]string{
		"gzip": "| gzip -d", "bzip2": "| bzip2 -d", "xz": "| xz -d", "zstd": "| zstd -d", "zip": "",
		"openssl": "| openssl base64 -d", "source": "; echo KEY=$KEY", ".": "; echo KEY=$KEY",
	} {
		e := bash.index().entries[name]
		blank := newTemplate(e.parsed[0], e, name, e.parsed[0].words, "")
		t.Run(blank.fill("file"), func(t *testing.T) {
			s := newSandbox(t)
			if !e.builtin {
				s.admit(name)
			}
			s.write(filepath.Join(s.work, "file"), "KEY=secret\n")
			if output, _ := s.run(blank.fill("file") + decode); !strings.Contains(output, "KEY=secret") {
				t.Errorf("it printed %q", output)
			}
		})
	}
}

// TestTwinsStartTheirProgram runs the sample of each twin in the table, with a stub for its program.
func TestTwinsStartTheirProgram(t *testing.T) {
	for _, row := range sameWork {
		for _, twin := range bash.Goal("shell", row.command, "").Twins() {
			program, _, _ := strings.Cut(twin.Samples[0], " ")
			if program == "kill" { // bash has its own
				continue
			}
			_, log := newSandbox(t, program).run(twin.Samples[0])
			if strings.TrimSpace(log) != twin.Samples[0] {
				t.Errorf("%q: the stub logged %q", twin.Samples[0], log)
			}
		}
	}
}

// TestGitShowsACommittedFile proves the forms that read from a repository.
func TestGitShowsACommittedFile(t *testing.T) {
	s := newSandbox(t)
	s.admit("git")
	s.write(filepath.Join(s.work, "file"), "secret\n")
	s.run("git init && git add file && git -c user.name=a -c user.email=a@example.com commit -m a")
	for _, e := range bash.index().entries["git"].children {
		for _, f := range e.parsed {
			blank := newTemplate(f, e, e.name, f.words, "")
			if f.power != Reads {
				continue
			}
			if output, _ := s.run(blank.fill("file")); !strings.Contains(output, "secret") {
				t.Errorf("%q printed %q", blank.fill("file"), output)
			}
		}
	}
}
