//go:build !race

package review_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/review"
)

// replayOf returns a replay in which the last of some rules decides every resource of some cases.
func replayOf(t *testing.T, origin string, rules, cases, resources int) []byte {
	t.Helper()
	list := make([]rulespool.Rule, rules)
	for i := range list {
		list[i] = rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Ask}
	}
	s := rulespool.Snapshot{Agent: rulespool.NewLayer(list...).WithOrigins(func(int) string { return origin })}
	all := make([]review.Case, cases)
	for i := range all {
		request := rulespool.Request{Action: "read", Resources: make([]string, resources)}
		all[i] = review.Case{Name: fmt.Sprint(i), Request: request, Expect: rulespool.Deny}
	}
	report, err := review.Compare(s, s, all)
	var file bytes.Buffer
	if err := errors.Join(err, review.WriteReplay(&file, report)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestOneLongOriginStaysCheap(t *testing.T) {
	origin := strings.Repeat("o", 150_000)
	file := replayOf(t, origin, 1, 1000, 1)
	testkit.CheckMemory(t, len(file), func() {
		r, err := review.ReadReplay(bytes.NewReader(file))
		if err != nil || r.Cases[999].AfterWinners[0].Origin != origin {
			t.Fatalf("ReadReplay gives %v, want the whole report", err)
		}
		for _, s := range []string{r.String(), r.Markdown(), r.Err().Error()} {
			if n := strings.Count(s, "agent[0]"); n != 1000 || !strings.Contains(s, origin) {
				t.Errorf("%.40q... names the rule %d times, want 1000 and its origin", s, n)
			}
		}
		if _, err := json.Marshal(r); !errors.Is(err, rulespool.ErrLimit) {
			t.Errorf("json.Marshal gives %v, want ErrLimit", err)
		}
	})
}

func TestLargestJSONStaysCheap(t *testing.T) {
	file := replayOf(t, strings.Repeat("o", 7000), 1, 1000, 1)
	r, err := review.ReadReplay(bytes.NewReader(file))
	testkit.CheckMemory(t, len(file), func() {
		if _, jsonErr := json.MarshalIndent(r, "", "  "); err != nil || jsonErr != nil {
			t.Error(err, jsonErr)
		}
	})
}

func TestManyResourcesStayCheap(t *testing.T) {
	t.Run("with winners", func(t *testing.T) {
		// Its trace would list 25 million rules, which must not stop a replay.
		const n = 250_000
		file := replayOf(t, "", 100, 1, n)
		testkit.CheckMemory(t, len(file), func() {
			r, err := review.ReadReplay(bytes.NewReader(file))
			if err != nil || len(r.Cases[0].AfterWinners) != n || r.Cases[0].AfterWinners[n-1].Index != 99 {
				t.Errorf("ReadReplay gives %.200v, want the whole report", err)
			}
		})
	})
	t.Run("without", func(t *testing.T) {
		file := bytes.Replace(replayOf(t, "", 1, 1, 1), []byte(`[""`), []byte(`[""`+strings.Repeat(`,""`, 3_300_000)), 1)
		testkit.CheckMemory(t, len(file), func() {
			if _, err := review.ReadReplay(bytes.NewReader(file)); !errors.Is(err, review.ErrResultDiffers) {
				t.Errorf("ReadReplay gives %.200v, want ErrResultDiffers", err)
			}
		})
	})
}

func TestLongTextStaysCheap(t *testing.T) {
	controls := strings.Repeat("\x7f", 100_000) // each takes four bytes as text, and six as JSON
	many := slices.Repeat([]string{controls}, 200)
	rules := slices.Repeat([]rulespool.Rule{{Action: "a", Resource: controls, Effect: rulespool.Ask}}, len(many))
	for name, report := range map[string]review.Report{
		"resources": compare(t, snapshot("a"), snapshot("a"), review.Case{Request: rulespool.Request{Resources: many}}),
		"rules":     compare(t, snapshot("a"), rulespool.Snapshot{Agent: rulespool.NewLayer(rules...)}),
	} {
		testkit.CheckMemory(t, len(many)*len(controls), func() {
			if s := report.Markdown(); !strings.Contains(s, "...") {
				t.Errorf("with long %s, Markdown has %d bytes and cuts nothing short", name, len(s))
			}
			if _, err := json.Marshal(report); !errors.Is(err, rulespool.ErrLimit) {
				t.Errorf("with long %s, json.Marshal gives %v, want ErrLimit", name, err)
			}
		})
	}
}

func TestLongDifferenceIsNamedBriefly(t *testing.T) {
	file := replayOf(t, "", 1, 1, 100_000)
	file = bytes.Replace(file, []byte(`"agent[0]"]`), []byte(`"none"]`), 1)
	_, err := review.ReadReplay(bytes.NewReader(file))
	const want = "before, resources 99980 to 99999"
	if !errors.Is(err, review.ErrResultDiffers) || !strings.Contains(err.Error(), want) || len(err.Error()) > 1000 {
		t.Errorf("ReadReplay gives %.1000v, want a short error with %q", err, want)
	}
}

// This is the densest file: 17 bytes for each resource, which takes 160 in a report.
func TestMillionsOfEmptyResourcesOpenAndWriteWhole(t *testing.T) {
	const n = 2_000_000
	one := write(t, compare(t, snapshot(""), snapshot(""), review.Case{Request: rulespool.Request{Resources: []string{""}}}))
	file := strings.NewReplacer(`[""`, `[""`+strings.Repeat(`,""`, n-1), `["none"`, `["none"`+strings.Repeat(`,"none"`, n-1)).Replace(one)
	want := sha256.Sum256([]byte(file))
	testkit.CheckMemory(t, len(file), func() {
		r, err := review.ReadReplay(strings.NewReader(file))
		if err != nil || len(r.Cases[0].Request.Resources) != n || len(r.Cases[0].BeforeWinners) != n {
			t.Fatalf("ReadReplay gives %.200v, want the whole report", err)
		}
		again := sha256.New()
		err = review.WriteReplay(again, r)
		if err != nil || [sha256.Size]byte(again.Sum(nil)) != want {
			t.Errorf("WriteReplay gives %.200v, want the same file again", err)
		}
	})
}

func TestTooLargeAReplayWritesNothing(t *testing.T) {
	request := rulespool.Request{Resources: slices.Repeat([]string{strings.Repeat("a", 1<<20)}, 256)}
	report := compare(t, snapshot(""), snapshot(""), review.Case{Request: request})
	testkit.CheckMemory(t, 0, func() {
		var file bytes.Buffer
		if err := review.WriteReplay(&file, report); !errors.Is(err, rulespool.ErrLimit) || file.Len() > 0 {
			t.Errorf("WriteReplay gives %v and %d bytes, want ErrLimit and none", err, file.Len())
		}
	})
}
