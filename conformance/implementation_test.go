package conformance_test

import (
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
)

// misbehaving returns RuleSpool, except that it calls mishap in one case.
func misbehaving(mishap func()) conformance.Implementation {
	return conformance.Implementation{
		Evaluate: rulespool.Evaluate,
		Match: func(pattern, value string, p rulespool.Platform) bool {
			if pattern == "g++" {
				mishap()
			}
			return rulespool.Match(pattern, value, p)
		},
	}
}

func TestPanicFailsOneCase(t *testing.T) {
	wantError(t, conformance.Test(misbehaving(func() { panic("bad\x1b") })), "FAIL literals/plus: ", `panic: "bad\x1b"`, "conformance: 1 of")
	wantError(t, conformance.Test(misbehaving(runtime.Goexit)), "FAIL literals/plus: ", "Goexit", "conformance: 1 of")
}

func TestPanicIsNoRefusal(t *testing.T) {
	evaluate := func(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
		return must(rulespool.Evaluate(s, r)), nil
	}
	wantError(t, conformance.Test(conformance.Implementation{Match: rulespool.Match, Evaluate: evaluate}),
		"FAIL invalid-input/no-resources: ", "FAIL invalid-input/unknown-platform: ", "FAIL invalid-input/saved-deny: ")
}

func TestHangEndsTheTest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := conformance.Test(misbehaving(func() { <-t.Context().Done() }))
		wantError(t, err, "literals/plus: no answer within 10s")
	})
}

func TestBothFunctionsAreRequired(t *testing.T) {
	wantError(t, conformance.Test(conformance.Implementation{Match: rulespool.Match}), "needs both")
	wantError(t, conformance.Test(conformance.Implementation{Evaluate: rulespool.Evaluate}), "needs both")
}

func BenchmarkTest(b *testing.B) {
	for b.Loop() {
		must(0, conformance.Test(conformance.Implementation{Match: rulespool.Match, Evaluate: rulespool.Evaluate}))
	}
}
