package analysis_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
)

var records = flag.String("records", "", `folder of JSON files whose "agents" objects hold rule lists to benchmark`)

func word(r *rand.Rand, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte('a' + r.IntN(26))
	}
	return string(b)
}

// generate returns n literal and prefix rules. Of each thousand, the given
// number start with a star instead.
func generate(n, floating int) []rulespool.Rule {
	r := rand.New(rand.NewPCG(2, 0))
	rules := parse("allow * *")
	for len(rules) < n {
		rule := rulespool.Rule{Action: "shell", Effect: rulespool.Effect(1 + r.IntN(3))}
		rule.Resource = word(r, 3) + " " + word(r, 2+r.IntN(6)) + []string{"", "*", "*", " *"}[r.IntN(4)]
		if r.IntN(5) == 0 {
			rule.Action, rule.Resource = "edit", word(r, 4)+"/"+word(r, 6)+[]string{".go", "/*"}[r.IntN(2)]
		}
		if r.IntN(1000) < floating {
			rule.Resource = "*" + word(r, 6) + []string{"", "*"}[r.IntN(2)]
		}
		rules = append(rules, rule)
	}
	return rules
}

// threeStars returns n rules such as "*abc*def*", every two of which overlap.
func threeStars(n int) []rulespool.Rule {
	r := rand.New(rand.NewPCG(3, 0))
	rules := make([]rulespool.Rule, n)
	for i := range rules {
		rules[i] = rulespool.Rule{Action: "shell", Resource: "*" + word(r, 3) + "*" + word(r, 3) + "*", Effect: rulespool.Effect(1 + i%3)}
	}
	return rules
}

func shuffled(rules []rulespool.Rule) []rulespool.Rule {
	rules = slices.Clone(rules)
	rand.New(rand.NewPCG(4, 0)).Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
	return rules
}

// benchmark times each question on fresh layers, so that none starts warm.
func benchmark(b *testing.B, name string, rules []rulespool.Rule) {
	diff := func(other []rulespool.Rule) func() (int, error) {
		return func() (int, error) {
			changes, err := analysis.Diff(b.Context(), snapshot(rules...), snapshot(other...))
			return len(changes), err
		}
	}
	for _, question := range []struct {
		name string
		ask  func() (results int, err error)
	}{
		{"DeadRules", func() (int, error) {
			dead, err := analysis.DeadRules(b.Context(), snapshot(rules...))
			return len(dead), err
		}},
		{"DiffShuffled", diff(shuffled(rules))},
		{"DiffOneEdit", diff(slices.Insert(slices.Clone(rules), len(rules)/2, parse("allow shell git *")...))},
		{"Find", func() (int, error) {
			w, _, err := analysis.Find(b.Context(), snapshot(rules...), "shell", "git push *", rulespool.Allow)
			return len(w.Resources), err
		}},
		{"Needless", func() (int, error) {
			needless, err := analysis.Needless(b.Context(), rules, rulespool.POSIX, nil, nil)
			return len(needless), err
		}},
		{"Prover1000", func() (found int, err error) {
			p := setup{snapshot(rules...), rulespool.EmptyLayer()}.prover(b)
			for i := 0; i < 1000 && err == nil; i++ {
				var sightings []analysis.Sighting
				in := analysis.Scope{Action: "shell", Within: []string{"env " + rules[i%len(rules)].Resource}}
				sightings, err = p.FindAll(b.Context(), in, rulespool.NewEffectSet(rulespool.Allow))
				found += len(sightings)
			}
			return found, err
		}},
		{"NearMisses", func() (int, error) {
			misses, err := analysis.NearMisses(snapshot(rules...), ask("shell", "CI=1 git push origin"))
			return len(misses), err
		}},
	} {
		b.Run(name+"/"+question.name, func(b *testing.B) {
			for b.Loop() {
				n, err := question.ask()
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(n), "results")
			}
		})
	}
}

func BenchmarkGenerated(b *testing.B) {
	benchmark(b, "40", generate(40, 100))
	benchmark(b, "800", generate(800, 100))
	benchmark(b, "10000", generate(10_000, 1))
	benchmark(b, "99999", generate(99_999, 0))
	benchmark(b, "ThreeStars200", threeStars(200))
}

func BenchmarkRecords(b *testing.B) {
	if *records == "" {
		b.Skip("no -records folder")
	}
	files, _ := filepath.Glob(filepath.Join(*records, "*.json"))
	if len(files) == 0 {
		b.Fatalf("no JSON files in %s", *records)
	}
	for _, file := range files {
		var record struct{ Agents map[string][]rulespool.Rule }
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &record)
		}
		if err != nil {
			b.Fatalf("%s: %v", file, err)
		}
		for _, agent := range slices.Sorted(maps.Keys(record.Agents)) {
			rules := record.Agents[agent]
			benchmark(b, fmt.Sprintf("%s/%s/%d", filepath.Base(file), agent, len(rules)), rules)
		}
	}
}
