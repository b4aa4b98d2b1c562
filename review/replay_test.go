package review_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/review"
)

// version1 returns a file as users have stored it. It must never be regenerated.
func version1(tb testing.TB) string {
	data, err := os.ReadFile("testdata/replay-v1.json")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func version1Report(t *testing.T) review.Report {
	before, after := snapshot("a:allow * b\\*:deny|?|"), snapshot("* a:allow b\\*:deny|c&&😀:deny|d:allow")
	after.Platform = rulespool.Windows
	after.Agent = after.Agent.WithOrigins(func(i int) string { return []string{"built in", "opencode.json:4:7", ""}[i] })
	return compare(t, before, after, shellCase("a", rulespool.Allow), shellCase("B/x d", rulespool.Ask),
		review.Case{Name: "no rule\n", Request: rulespool.Request{Action: "read", Resources: []string{""}}})
}

func TestVersion1OpensWhole(t *testing.T) {
	for how, file := range map[string]string{
		"as written":          version1(t),
		"with a BOM and CRLF": "\ufeff" + strings.ReplaceAll(version1(t), "\n", "\r\n"),
	} {
		got, err := review.ReadReplay(strings.NewReader(file))
		if diff := cmp.Diff(version1Report(t), got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", how, err, diff)
		}
	}
}

func write(tb testing.TB, r review.Report) string {
	var b strings.Builder
	if err := review.WriteReplay(&b, r); err != nil {
		tb.Fatal(err)
	}
	return b.String()
}

func TestReplayRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 100 {
		want := randomReport(t, rng)
		file := write(t, want)
		got, err := review.ReadReplay(strings.NewReader(file))
		if diff := cmp.Diff(want, got); err != nil || diff != "" || write(t, got) != file {
			t.Fatalf("%s\n%v (-want +got):\n%s", file, err, diff)
		}
	}
}

func TestReadReplayRefuses(t *testing.T) {
	file := version1(t)
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(file) }
	for _, tt := range []struct {
		file, want string
		cause      error
	}{
		{"", "unexpected end", nil},
		{file[:len(file)/2], "not one whole replay file: line 26, column 32: unexpected end", nil},
		{file + file, "after top-level value", nil},
		{"\xff\xfe{\x00}\x00", "UTF-16", nil},
		{`{"data":[]}`, "format: missing field", nil},
		{edited("rulespool-replay", "other"), `format is "other"`, nil},
		{edited(`"version": 1`, `"version": 2, "novelty": true`), "version 2 is newer", nil},
		{edited(`"version": 1`, `"version": 0`), "no version 0", nil},
		{edited("2.2.5", "2.3.0"), `recorded for OpenCode "2.3.0"`, nil},
		{edited(`"session": null,`, ``), "before.session: missing field", rulespool.ErrMissingField},
		{edited(`"expect":"ask"`, `"expected":"ask"`), "cases[1].expected: unknown key", nil},
		{edited(`"d","effect":"allow"`, `"d","effect":"ask"`), "after: rulespool: saved rule 0", rulespool.ErrSavedNotAllow},
		{edited(`"resource":"a"`, `"resource":"z"`), `case "a", after: recorded result differs: the file says allow`, review.ErrResultDiffers},
		{edited(`["none"]`, `["agent[0]"]`), `case "no rule\n", before`, review.ErrResultDiffers},
		{edited(`"session": null`, `"session": []`), `case "B/x d", before`, review.ErrResultDiffers},
	} {
		_, err := review.ReadReplay(strings.NewReader(tt.file))
		if err == nil || !strings.Contains(err.Error(), tt.want) || tt.cause != nil && !errors.Is(err, tt.cause) {
			t.Errorf("got error %v, want one with %q", err, tt.want)
		}
	}
}

func TestReadReplayNamesThePlace(t *testing.T) {
	file := strings.Replace(version1(t), `"expect":"ask"`, `"expect":1`, 1)
	_, err := review.ReadReplay(strings.NewReader(file))
	if e, ok := errors.AsType[*rulespool.JSONError](err); !ok || e.Path != "cases[1].expect" {
		t.Errorf("got error %v, want a JSONError at cases[1].expect", err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadReplayStopsAtTheLimit(t *testing.T) {
	if _, err := review.ReadReplay(endless{}); !errors.Is(err, rulespool.ErrLimit) {
		t.Errorf("got error %v, want ErrLimit", err)
	}
}

func TestWriteReplayRefuses(t *testing.T) {
	ok := snapshot("a")
	for want, r := range map[string]review.Report{
		"no cases":                                {},
		`after.session[1]: "\xff" is not valid`:   compare(t, ok, snapshot("|a \xff")),
		`cases[1]: "b\xc3" is not valid UTF-8, s`: compare(t, ok, ok, shellCase("a", 0), shellCase("b\xc3", 0)),
	} {
		var b bytes.Buffer
		if err := review.WriteReplay(&b, r); err == nil || !strings.Contains(err.Error(), want) || b.Len() > 0 {
			t.Errorf("wrote %d bytes with error %v, want none and %q", b.Len(), err, want)
		}
	}
	reader, closed := io.Pipe()
	reader.Close()
	if err := review.WriteReplay(closed, compare(t, ok, ok)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got error %v, want the writer's", err)
	}
}

func FuzzReadReplay(f *testing.F) {
	f.Add(version1(f))
	f.Fuzz(func(t *testing.T, file string) {
		want, err := review.ReadReplay(strings.NewReader(file))
		if err != nil {
			return
		}
		got, err := review.ReadReplay(strings.NewReader(write(t, want)))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v (-first +second):\n%s", err, diff)
		}
	})
}
