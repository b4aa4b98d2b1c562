package review_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/review"
)

func TestNoTextCommandsARunner(t *testing.T) {
	command := regexp.MustCompile(`(?m)^\s*::|##\[|\x1b|\x{202e}`)
	for _, s := range []string{":", "::error::x", " ::error::x", "a\n::error::x", "##[error]x", "###[[", "\x1b[2J\u202e"} {
		rule := rulespool.Rule{Action: s, Resource: s, Effect: rulespool.Deny}
		after := rulespool.Snapshot{Agent: rulespool.NewLayer(rule).WithOrigins(func(int) string { return s })}
		c := review.Case{Name: s, Request: rulespool.Request{Action: s, Resources: []string{s}}, Expect: rulespool.Allow}
		r, err := review.Compare(rulespool.Snapshot{}, after, []review.Case{c})
		data, jsonErr := json.MarshalIndent(r, "", " ")
		var file bytes.Buffer
		if err := errors.Join(err, jsonErr, review.WriteReplay(&file, r)); err != nil {
			t.Fatal(err)
		}
		_, twice := review.Compare(after, after, []review.Case{c, c})
		outputs := []string{r.String(), r.Markdown(), string(data), file.String(), r.Err().Error(), twice.Error()}

		quoted, _ := json.Marshal(s)
		for _, value := range []string{`"rulespool-replay"`, `"2.2.5"`, `"agent[0]"`, `"deny"`, `"cases"`} {
			_, err := review.ReadReplay(strings.NewReader(strings.Replace(file.String(), value, string(quoted), 1)))
			if err == nil {
				t.Fatalf("a replay with %q for %s opens", s, value)
			}
			outputs = append(outputs, err.Error())
		}
		for _, out := range outputs {
			if command.MatchString(out) {
				t.Errorf("%q forms a command in %q", s, out)
			}
		}
		if back, err := review.ReadReplay(&file); err != nil || back.String() != r.String() {
			t.Errorf("%q: the replay gives %v and\n%v\nwant\n%v", s, err, back, r)
		}
	}
}
