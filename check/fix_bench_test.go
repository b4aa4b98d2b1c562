package check

import (
	"flag"
	"testing"

	"github.com/rulespool/rulespool/opencode"
)

var (
	mendFolder = flag.String("mend", "", "a `folder` with a project for BenchmarkMendFolder")
	mendSeeds  = flag.Int("mend.seeds", 60, "how many projects to generate for fix")
)

func BenchmarkMendFolder(b *testing.B) {
	if *mendFolder == "" {
		b.Skip("give -mend")
	}
	host, err := opencode.CheckoutHost(*mendFolder)
	if err != nil {
		b.Fatal(err)
	}
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			if _, err := Run(b.Context(), host, Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
	for name, o := range map[string]MendOptions{"fix": {}, "simplify": {Simplify: true}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Mend(b.Context(), host, o); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
