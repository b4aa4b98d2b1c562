package rulespool_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/rulespool/rulespool"
)

// BenchmarkEntryPoints times each way in, by the number of rules. The module in
// bench/ compares Evaluate and Match with peers.
func BenchmarkEntryPoints(b *testing.B) {
	for _, n := range []int{36, 800, 80_000} {
		rules := []rulespool.Rule{{Action: "*", Resource: "*", Effect: allow}}
		for i := 1; i < n; i++ {
			pattern := []string{"git task%d*", "npm run task%d *", "make task%d", "*secret%d*", "docker task%d*"}[i%5]
			rules = append(rules, shell(fmt.Sprintf(pattern, i), rulespool.Effect(1+i%3)))
		}
		s, r := rulespool.Snapshot{Agent: rulespool.NewLayer(rules...)}, run(fmt.Sprintf("npm run task%d --silent", n/5*5-4))
		x, _ := rulespool.Trace(s, r)
		data, _ := json.Marshal(s)
		for _, entry := range []struct {
			name string
			call func() error
		}{
			{"Winners", func() error { _, err := rulespool.Winners(s, r); return err }},
			{"Trace", func() error { _, err := rulespool.Trace(s, r); return err }},
			{"TraceText", func() error { _ = x.String(); return nil }},
			{"TraceJSON", func() error { _, err := json.Marshal(x); return err }},
			{"WriteSnapshot", func() error { _, err := json.Marshal(s); return err }},
			{"ReadSnapshot", func() error { return json.Unmarshal(data, new(rulespool.Snapshot)) }},
		} {
			b.Run(fmt.Sprintf("%s/%d", entry.name, n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if err := entry.call(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
