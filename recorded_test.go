package rulespool_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/internal/wildcard"
)

// recording returns the lines of a file of the real OpenCode's answers.
func recording(t *testing.T, name string, want int) []string {
	t.Helper()
	lines := testkit.Lines("testdata/" + name + ".gz")
	if len(lines) != want {
		t.Fatalf("%s has %d lines, want %d", name, len(lines), want)
	}
	return lines
}

func TestRecordedMatches(t *testing.T) {
	for _, line := range recording(t, "matches.jsonl", 4000) {
		var c struct {
			Pattern, Value string
			POSIX, Windows bool
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		for platform, want := range map[rulespool.Platform]bool{rulespool.POSIX: c.POSIX, rulespool.Windows: c.Windows} {
			if got := rulespool.Match(c.Pattern, c.Value, platform); got != want {
				t.Errorf("Match(%q, %q, %v) = %v, want %v", c.Pattern, c.Value, platform, got, want)
			}
		}
	}
}

func TestRecordedDecisions(t *testing.T) {
	for n, line := range recording(t, "decisions.jsonl", 150) {
		var c struct {
			Agent, Session, Saved rulespool.Layer
			Requests              []struct {
				Action    string
				Resources []string
				Effect    rulespool.Effect
			}
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		s := rulespool.Snapshot{Agent: c.Agent, Session: c.Session, Saved: c.Saved}
		for range 10 { // the later passes find the layers warm
			for _, want := range c.Requests {
				r := rulespool.Request{Action: want.Action, Resources: want.Resources}
				if got, err := rulespool.Evaluate(s, r); err != nil || got.Effect != want.Effect || !got.Certain() {
					t.Fatalf("line %d: Evaluate(%v) = %v, %v, want %v", n+1, r, got, err, want.Effect)
				}
			}
		}
	}
}

func TestRecordedCaseClasses(t *testing.T) {
	lowest := map[rune]rune{}
	for _, line := range recording(t, "windows-case-classes.txt", 1138)[2:] {
		var first rune
		for _, hex := range strings.Fields(line) {
			u, err := strconv.ParseUint(hex, 16, 16)
			if err != nil {
				t.Fatal(err)
			}
			if first == 0 {
				first = rune(u)
			}
			lowest[rune(u)] = first
		}
	}
	for r := range rune(1 << 16) {
		want, ok := lowest[r]
		if !ok {
			want = rune(wildcard.Units(string(r), false)[0])
		}
		if got := rune(wildcard.Units(string(r), true)[0]); got != want {
			t.Errorf("%U folds to %U, want %U", r, got, want)
		}
	}
}
