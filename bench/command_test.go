package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
)

var commandFile = flag.String("rulespool", "", "time this `binary`, and do not build one")

// jobs are the commands to time, in a home that has the folders of [writeProjects].
var jobs = []struct {
	name string
	args []string
}{
	{"explain", []string{"explain", "git push origin main"}},
	{"check", []string{"check"}},
	{"diff", []string{"diff", ".", "../edited"}},
	{"diff-unrelated", []string{"diff", ".", "../unrelated"}},
	{"audit", []string{"audit"}},
	{"harden", []string{"harden"}},
	{"fix", []string{"fix"}},
	{"fix-claims", []string{"fix", "-never", "shell git push *", "-never", "shell rm -rf *", "-never", "read *.env"}},
}

// BenchmarkCommands times each command against the real OpenCode merely listing the same project's
// rules. The project has the longest list of a band. Both are timed as whole processes, by turns.
// A command that gives no answer has the ratio 0, and its message is logged.
func BenchmarkCommands(b *testing.B) {
	opencode := os.Getenv("RULESPOOL_OPENCODE")
	if opencode == "" {
		b.Skipf("set RULESPOOL_OPENCODE to the binary of OpenCode %s to run this benchmark", rulespool.OpenCodeVersion)
	}
	requireLoopbackOnly(b)
	ours := buildCommand(b)
	for _, band := range bands(b) {
		b.Run(band.name, func(b *testing.B) {
			home := b.TempDir()
			writeProjects(b, home, band)
			listRules(b, home, opencode) // its first run sets the home up
			var listing []time.Duration
			times, refusals := make([][]time.Duration, len(jobs)), make([]error, len(jobs))
			for b.Loop() {
				listing = append(listing, listRules(b, home, opencode))
				for i, job := range jobs {
					_, took, err := runIn(b, home, ours, job.args...)
					times[i], refusals[i] = append(times[i], took), cmp.Or(refusals[i], err)
				}
			}
			b.ReportMetric(0, "ns/op") // hides the time of a whole round
			b.ReportMetric(median(listing).Seconds(), "s/opencode")
			for i, job := range jobs {
				ratio := float64(median(listing)) / float64(median(times[i]))
				if refusals[i] != nil {
					b.Logf("%s: %v", job.name, refusals[i])
					ratio = 0
				}
				b.ReportMetric(ratio, "x-faster/"+job.name)
			}
		})
	}
}

// requireLoopbackOnly keeps OpenCode from the network, where it would fetch what it lacks.
func requireLoopbackOnly(b *testing.B) {
	interfaces, err := net.Interfaces()
	if err != nil {
		b.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			b.Fatalf("the interface %s is up: run this on a network that has only loopback, as go doc says", i.Name)
		}
	}
}

func buildCommand(b *testing.B) string {
	if *commandFile != "" {
		binary, err := filepath.Abs(*commandFile)
		if err != nil {
			b.Fatal(err)
		}
		return binary
	}
	binary := filepath.Join(b.TempDir(), "rulespool")
	if output, err := exec.Command("go", "-C", "..", "build", "-o", binary, "./cmd/rulespool").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return binary
}

// marker is in every project, and shows that OpenCode has loaded it.
var marker = rulespool.Rule{Action: "skill", Resource: "benchmark-marker", Effect: rulespool.Deny}

// writeProjects fills a home with a project, a copy that allows one thing more, and an unrelated one of its size.
func writeProjects(b *testing.B, home string, from band) {
	longest := slices.MaxFunc(from.workloads, func(a, b workload) int { return cmp.Compare(len(a.rules), len(b.rules)) }).rules
	added := rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Allow}
	for name, rules := range map[string][]rulespool.Rule{
		"project":   longest,
		"edited":    append(slices.Clip(longest), added),
		"unrelated": newGenerator().rules(len(longest)),
	} {
		config, err := json.MarshalIndent(map[string][]rulespool.Rule{"permissions": append(slices.Clip(rules), marker)}, "", "  ")
		if err != nil {
			b.Fatal(err)
		}
		folder := filepath.Join(home, name)
		if err := os.Mkdir(folder, 0o755); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(folder, "opencode.json"), config, 0o644); err != nil {
			b.Fatal(err)
		}
	}
}

// listRules returns the processor time that OpenCode takes to list the project's rules, with its server.
func listRules(b *testing.B, home, opencode string) time.Duration {
	output, took, err := runIn(b, home, opencode, "debug", "agents", "--standalone")
	if err != nil || !bytes.Contains(output, []byte(marker.Resource)) {
		b.Fatalf("OpenCode did not list the project's rules (%v): %.500s", err, output)
	}
	return took
}

// runIn runs a program in the project of a home, and returns its output and its processor time.
// A status of 1 is an answer with findings. Any other failure is an error.
func runIn(b *testing.B, home, program string, args ...string) ([]byte, time.Duration, error) {
	file, err := os.Create(filepath.Join(home, "output")) // OpenCode can cut its output short if that is a pipe
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(home, "project"), file, &stderr
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1"}
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 1 {
		return nil, 0, fmt.Errorf("%w: %.500s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	output, err := os.ReadFile(file.Name())
	return output, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), err
}
