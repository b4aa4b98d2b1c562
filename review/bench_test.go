package review_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/review"
)

// shuffled returns a function that compares rules with a shuffled copy, on layers that start cold.
func shuffled(b *testing.B, cases, rules int) func() review.Report {
	rng := rand.New(rand.NewPCG(5, 5))
	command := func() string {
		return fmt.Sprintf("tool%d %s", rng.IntN(rules/4), []string{"status", "push", "run", "install"}[rng.IntN(4)])
	}
	before := make([]rulespool.Rule, rules)
	for i := range before {
		pattern := []string{"%s*", "%s*", "%s*", "%s*", "%s*", "%s *", "%s *", "%s", "%s * --force*", "*%s*"}[rng.IntN(10)]
		before[i] = rulespool.Rule{Action: "shell", Resource: fmt.Sprintf(pattern, command()), Effect: rulespool.Effect(1 + rng.IntN(3))}
	}
	after := slices.Clone(before)
	rng.Shuffle(rules, func(i, j int) { after[i], after[j] = after[j], after[i] })
	list := make([]review.Case, cases)
	for i := range list {
		list[i] = review.Case{
			Name:    fmt.Sprint("case ", i),
			Request: rulespool.Request{Action: "shell", Resources: []string{fmt.Sprintf("%s --file src/%d.go", command(), i)}},
			Expect:  rulespool.Ask,
		}
	}
	return func() review.Report {
		saved := layer("tool1*:allow")
		return compare(b, rulespool.Snapshot{Agent: rulespool.NewLayer(before...), Saved: saved},
			rulespool.Snapshot{Agent: rulespool.NewLayer(after...), Saved: saved}, list...)
	}
}

func BenchmarkCompare(b *testing.B) {
	for _, size := range [][2]int{{10, 36}, {10_000, 800}, {100_000, 800}, {10_000, 8000}, {1, 8000}, {1, 80_000}} {
		b.Run(fmt.Sprintf("cases=%d/rules=%d", size[0], size[1]), func(b *testing.B) {
			for run := shuffled(b, size[0], size[1]); b.Loop(); {
				run()
			}
		})
	}
}

func BenchmarkForms(b *testing.B) {
	r := shuffled(b, 10_000, 800)()
	file := write(b, r)
	for _, form := range []struct {
		name string
		run  func() error
	}{
		{"text", func() error { _ = r.String(); return nil }},
		{"markdown", func() error { r.Markdown(); return nil }},
		{"json", func() error { _, err := json.Marshal(r); return err }},
		{"WriteReplay", func() error { return review.WriteReplay(new(strings.Builder), r) }},
		{"ReadReplay", func() error { _, err := review.ReadReplay(strings.NewReader(file)); return err }},
	} {
		b.Run(form.name, func(b *testing.B) {
			for b.Loop() {
				if err := form.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
