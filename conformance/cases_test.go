package conformance_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// A validInput is the input of a case that wants no error.
type validInput struct {
	Op, Pattern, Value    string
	Platform              rulespool.Platform
	Agent, Session, Saved rulespool.Layer
	Request               rulespool.Request
}

func (in validInput) snapshot() rulespool.Snapshot {
	return rulespool.Snapshot{Platform: in.Platform, Agent: in.Agent, Session: in.Session, Saved: in.Saved}
}

type wanted struct {
	Match    bool
	Effect   rulespool.Effect
	Possible rulespool.EffectSet
	Error    string
}

func decode[T any](data []byte) (v T) {
	return *must(&v, json.Unmarshal(data, &v))
}

// place writes a rule's position as the winners of a case do.
func place(ref rulespool.RuleRef) string {
	if ref.IsZero() {
		return "none"
	}
	return fmt.Sprintf("%v[%d]", ref.Layer, ref.Index)
}

func TestRuleSpoolConforms(t *testing.T) {
	if err := conformance.Test(conformance.Implementation{Match: rulespool.Match, Evaluate: rulespool.Evaluate}); err != nil {
		t.Error(err)
	}
}

func TestWinnersAndTracesConform(t *testing.T) {
	for _, c := range conformance.Cases() {
		want := decode[wanted](c.Want)
		if want.Effect == 0 {
			continue
		}
		in := decode[validInput](c.Input)
		x := must(rulespool.Trace(in.snapshot(), in.Request))
		if x.Decision != (rulespool.Decision{Effect: want.Effect, Possible: want.Possible}) {
			t.Errorf("%s: Trace decides %v, want %s", c.Name, x.Decision, c.Want)
		}
		var traced, winners []string
		for i, ref := range must(rulespool.Winners(in.snapshot(), in.Request)) {
			traced, winners = append(traced, place(x.Resources[i].Winner)), append(winners, place(ref))
		}
		if !slices.Equal(traced, c.Winners) || !slices.Equal(winners, c.Winners) {
			t.Errorf("%s: Trace names %v and Winners %v, want %v", c.Name, traced, winners, c.Winners)
		}
	}
}

// The Windows answers are those of the plain model over the recorded classes.
// The model earns that trust by giving every recorded answer of both builds.
func TestModelGivesRecordedAndWantedAnswers(t *testing.T) {
	m := plainMatcher()
	lines := recorded("matches.jsonl")
	if len(lines) != 4000 {
		t.Errorf("%d recorded matches, want the 4,000 that README.md names", len(lines))
	}
	for _, line := range lines {
		r := decode[struct {
			Pattern, Value string
			POSIX, Windows bool
		}]([]byte(line))
		if m.match(r.Pattern, r.Value, rulespool.POSIX) != r.POSIX || m.match(r.Pattern, r.Value, rulespool.Windows) != r.Windows {
			t.Errorf("the model disagrees with %s", line)
		}
	}
	if err := conformance.Test(conformance.Implementation{Match: m.match, Evaluate: plainJudge.evaluate}); err != nil {
		t.Error(err)
	}
}

func TestPublishedClassesAreTheRecordedOnes(t *testing.T) {
	first := map[rune]rune{}
	for _, class := range decode[[][]rune](must(os.ReadFile("windows-classes.json"))) {
		for _, unit := range class {
			first[unit] = class[0]
		}
	}
	if diff := cmp.Diff(classes(), first); diff != "" {
		t.Errorf("windows-classes.json (-recorded +published):\n%s", diff)
	}
}

func TestCasesAreWellFormed(t *testing.T) {
	name := regexp.MustCompile(`^(requests/|load/|call/)?[a-z0-9-]+/[a-z0-9-]+$`)
	seen := map[string]string{}
	for _, c := range everyCase() {
		if !name.MatchString(c.Name) || !strings.HasSuffix(c.About, ".") || len(c.About) > 110 {
			t.Errorf("%s: want a name of the form topic/what and one short sentence, got %q", c.Name, c.About)
		}
		fields := decode[map[string]json.RawMessage](c.Input)
		for _, key := range []string{c.Name, c.About, string(must(json.Marshal(fields)))} {
			if other, ok := seen[key]; ok {
				t.Errorf("%s and %s share %s", c.Name, other, key)
			}
			seen[key] = c.Name
		}

		want := decode[wanted](c.Want)
		sources := []string{"server"}
		if string(fields["platform"]) == `"windows"` {
			sources = []string{"classes"}
		} else if want.Error != "" {
			sources = append(sources, "rulespool")
		}
		if op, _, _ := strings.Cut(c.Name, "/"); strings.Count(c.Name, "/") == 2 {
			var q conformance.Question
			if err := strictjson.Unmarshal(c.Input, &q); err != nil || q.Op != op {
				t.Errorf("%s: want a Question of %s, got %q and %v", c.Name, op, q.Op, err)
			}
			sources = []string{map[rulespool.Platform]string{rulespool.POSIX: "server", rulespool.Windows: "wine"}[q.Platform]}
		}
		if !slices.Contains(sources, c.Source) {
			t.Errorf("%s: source is %q, want one of %q", c.Name, c.Source, sources)
		}
	}
}

func TestFilesAreReadable(t *testing.T) {
	for _, file := range append(must(filepath.Glob("cases/*.*")), must(filepath.Glob("cases/*/*"))...) {
		data := must(os.ReadFile(file))
		for _, r := range string(data) {
			if r != '\n' && (!unicode.IsPrint(r) || unicode.IsMark(r)) {
				t.Errorf("%s holds %U: write it as an escape", file, r)
			}
		}
		for _, c := range decode[[]conformance.Case](data) {
			if filepath.ToSlash(file) != "cases/"+path.Dir(c.Name)+".json" {
				t.Errorf("%s is in %s", c.Name, file)
			}
		}
	}
}

func TestReadmeCounts(t *testing.T) {
	rows := map[string]int{}
	for _, c := range everyCase() {
		rows[decode[struct{ Op string }](c.Input).Op]++
		rows[c.Source]++
	}
	phrases := []string{
		fmt.Sprintf("\n%d cases", len(everyCase())),
		fmt.Sprintf("passes all %d cases for OpenCode %s", len(conformance.Cases()), rulespool.OpenCodeVersion),
		fmt.Sprintf("%d wrong implementations", len(wrongMatchers)+len(wrongEvaluators)+len(tidyImplementations())+len(wrongFlows)),
	}
	for row, n := range rows {
		phrases = append(phrases, fmt.Sprintf("| `%s` | %d |", row, n))
	}
	readme := string(must(os.ReadFile("README.md")))
	for _, phrase := range phrases {
		if !strings.Contains(readme, phrase) {
			t.Errorf("README.md does not say %q", phrase)
		}
	}
}
