//go:build !race

package analysis_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/testkit"
)

func TestNearMissesStayCheap(t *testing.T) {
	commands := make([]string, 5000)
	for i := range commands {
		commands[i] = fmt.Sprint("a", i)
	}
	copies := func(n int, rule string) []rulespool.Rule { return slices.Repeat(parse(rule), n) }
	var others []rulespool.Rule // so many that no suggestion can be proven
	for i := range 12_000 {
		others = append(others, parse(fmt.Sprint("allow x ", i, strings.Repeat("y", 1000)))...)
	}
	for _, tt := range []struct {
		name      string
		rules     []rulespool.Rule
		hasMisses bool
	}{
		{"long lists in braces", copies(15, "deny shell "+strings.Repeat("x", 100_000)+strings.Repeat("{a,b}", 8)), false},
		{"many lists in braces", copies(1000, "deny shell "+strings.Repeat("{a,b}", 5)), false},
		{"long chains", copies(15, "deny shell "+strings.Repeat("a;", 60_000)), false},
		{"every rule misses every command", copies(1000, "deny bash *"), true},
		{"no suggestion can be proven", append(copies(1000, "allow bash *"), others...), true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s, size := snapshot(tt.rules...), 0
			for _, r := range tt.rules {
				size += len(r.Resource)
			}
			testkit.CheckMemory(t, size, func() {
				misses, err := analysis.NearMisses(s, ask("shell", commands...))
				if err != nil || (len(misses) > 0) != tt.hasMisses {
					t.Errorf("got %d near misses and the error %v", len(misses), err)
				}
			})
		})
	}
}
