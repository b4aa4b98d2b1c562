package conformance_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/sebdah/goldie/v2"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/strictjson"
)

const traceGoldens = "golden/trace"

// tracedCases between them show each part of a trace.
var tracedCases = []string{
	"coverage/agent-export-alone",
	"coverage/nothing-known",
	"coverage/one-certain-ask",
	"coverage/saved-cannot-lift-deny",
	"coverage/saved-could-lift-ask",
	"deny-checkpoint/denied-after-approved",
	"deny-checkpoint/worked-example-deny",
	"last-match/worked-example-broad-rule-last",
	"last-match/worked-example-other-action",
	"last-match/worked-example-swapped",
	"layer-order/three-layers-in-turn",
	"platform-case/windows-session",
	"saved-approvals/two-match",
	"saved-approvals/worked-example-allow",
	"several-resources/approval-covers-one-of-two",
	"several-resources/resource-is-not-split",
}

func TestTraceGoldens(t *testing.T) {
	cases := conformance.Cases()
	for _, name := range tracedCases {
		t.Run(name, func(t *testing.T) {
			i := slices.IndexFunc(cases, func(c conformance.Case) bool { return c.Name == name })
			if i < 0 {
				t.Fatal("no such case")
			}
			in, want := decode[validInput](cases[i].Input), decode[rulespool.Decision](cases[i].Want)
			x := must(rulespool.Trace(in.snapshot(), in.Request))
			if x.Decision != want { // before goldie, so that an update cannot record it
				t.Fatalf("Trace decides %v, want %v", x.Decision, want)
			}
			data := must(strictjson.Marshal(x, "  "))
			if diff := cmp.Diff(x, decode[rulespool.Explanation](data)); diff != "" {
				t.Fatalf("the JSON reads back differently (-written +read):\n%s", diff)
			}
			assertGoldens(t, traceGoldens, strings.ReplaceAll(name, "/", "."), map[string][]byte{".json": data, ".txt": []byte(x.String() + "\n")})
		})
	}
	if n := len(must(os.ReadDir(traceGoldens))); n > 2*len(tracedCases) {
		t.Errorf("%s has %d files for %d cases: delete the stale ones", traceGoldens, n, len(tracedCases))
	}
}

func assertGoldens(t *testing.T, folder, name string, bySuffix map[string][]byte) {
	t.Helper()
	for suffix, got := range bySuffix {
		goldie.New(t, goldie.WithFixtureDir(folder), goldie.WithNameSuffix(suffix),
			goldie.WithDiffFn(func(got, want string) string { return "(-want +got)\n" + cmp.Diff(want, got) }),
		).Assert(t, name, got)
	}
}
