package check

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sebdah/goldie/v2"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall"
)

func written(t testing.TB, r *Report, o WriteOptions) string {
	var b strings.Builder
	if err := r.Write(&b, o); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestFormats(t *testing.T) {
	const source = "\uFEFF{\r\n\t\"界\": 1, \"git push *\": \"Deny\"\r\n}"
	start := strings.Index(source, `"Deny"`)
	w := Witness{"plan", []string{"general"}, "shell", toolcall.Command("git push && ls").Input, rulespool.Allow, "api"}
	at := Position{"my app/opencode.json", 2, 10, "\t\"界\": …, \"git push *\": \"Deny\"", 10}
	r := &Report{
		Findings: []Finding{
			{
				ID: "dropped-1", Code: "dropped", Severity: Error, Message: `100% of "git push *" is lost, for @team; write "deny"`,
				Position: at, Agents: []string{"build", "plan"}, Witness: &w,
				Related: []Related{{Position{File: "/etc/opencode/a.md"}, "see [this]"}, {Message: "and the built-in rule"}},
				Fix:     &Fix{Message: `write "deny"`, Edits: []Edit{Edit{File: at.File, Start: start, End: start + 6, Text: `"deny"`}.located(source)}},
			},
			{ID: "plugin-2", Code: "plugin", Severity: Note, Message: "a note with no place"},
		},
		Waived:  []Finding{{ID: "loosened-3", Code: "loosened", Severity: Error, Message: "looser", Position: at, Because: "we *agreed*"}},
		Assumed: []string{"no saved approvals"},
	}
	golden := goldie.New(t, goldie.WithFixtureDir("testdata/formats"))
	for format := Text; format <= GitHub; format++ {
		golden.Assert(t, format.String(), []byte(written(t, r, WriteOptions{Format: format})))
	}
	plain, coloured := written(t, r, WriteOptions{Notes: true}), written(t, r, WriteOptions{Notes: true, Color: true})
	if !strings.Contains(plain, "note: a note") || plain == coloured || regexp.MustCompile("\x1b.*?m").ReplaceAllString(coloured, "") != plain {
		t.Errorf("with notes and colour got:\n%s", coloured)
	}
	if got := written(t, new(Report), WriteOptions{Format: JSON}); got != "{\n  \"findings\": [],\n  \"assumed\": []\n}\n" {
		t.Errorf("an empty report is %s", got)
	}
}

// filledWith returns a report that has s wherever users' text can be.
func filledWith(s string) *Report {
	at := Position{File: s, Excerpt: s, Caret: 2}
	w := Witness{Agent: s, Via: []string{s}, Tool: s, Input: toolcall.Command(s).Input, Effect: rulespool.Ask, Directory: s}
	f := Finding{
		ID: "a-1", Code: "a", Severity: Error, Message: s, Position: at, Related: []Related{{at, s}, {Message: s}}, Agents: []string{s},
		Witness: &w, Fix: &Fix{Message: s, Edits: []Edit{{File: s, Text: s}}, Changes: []Change{{rulespool.Deny, w}}}, Because: s,
	}
	return &Report{Findings: []Finding{f}, Waived: []Finding{f}, Assumed: []string{s}}
}

// outsideCode returns a line of Markdown without its code spans.
func outsideCode(line string) string {
	ticks := regexp.MustCompile("`+").FindAllStringIndex(line, -1)
	for i := 1; i < len(ticks); i++ {
		if ticks[i][1]-ticks[i][0] == ticks[0][1]-ticks[0][0] {
			return line[:ticks[0][0]] + outsideCode(line[ticks[i][1]:])
		}
	}
	return line
}

func FuzzTextStaysText(f *testing.F) {
	for _, s := range []string{
		":", "::error::x", "a\n::stop-commands::x", " ::x", "##[group]", "\r\x1b[2J\u202e", "`a``", `"a""b" \"`, "<img src=x> @all #1 :tada:",
		"[a](http://b.c) www.d.e", "1. a", "- # > a|b", "%0A::x", "\xff", "a_b_ *c* ~d~ &amp; $x$",
	} {
		f.Add(s)
	}
	ours := regexp.MustCompile(`^#+ |^- \*\*error\*\* |\b\d+\\`)
	markup := regexp.MustCompile("[][*_~<>&@#$|`\\\\]|\\w\\.\\w|:\\w")
	f.Fuzz(func(t *testing.T, s string) {
		for format := Text; format <= GitHub; format++ {
			out, commands := written(t, filledWith(s), WriteOptions{Format: format}), 0
			for line := range strings.SplitSeq(out, "\n") {
				if strings.HasPrefix(strings.TrimSpace(line), "::") {
					commands++
				}
				if strings.Contains(line, "##[") || strings.ContainsAny(line, "\r\x1b\u202e") {
					t.Errorf("%v: %q is not harmless", format, line)
				}
				if format == Markdown && markup.MatchString(outsideCode(ours.ReplaceAllString(line, ""))) {
					t.Errorf("%q has markup", line)
				}
			}
			if format == GitHub && commands != 2 || format != GitHub && commands != 0 {
				t.Errorf("%v has %d commands:\n%s", format, commands, out)
			}
			if (format == JSON || format == SARIF) && !json.Valid([]byte(out)) {
				t.Errorf("%v is not JSON:\n%s", format, out)
			}
		}
	})
}

func TestMarkdownFitsAComment(t *testing.T) {
	for _, s := range []string{"short", strings.Repeat("`界 ", 2000), strings.Repeat("\x00", 5000)} {
		r := filledWith(s)
		warning := r.Findings[0]
		warning.Severity = Warning
		for range 1000 {
			r.Findings = append(r.Findings, warning)
		}
		out := written(t, r, WriteOptions{Format: Markdown})
		omitted := fmt.Sprintf("%s. The text", text.Count(1000-strings.Count(out, "- **warning**"), "warning"))
		if len(out) > commentLimit || !strings.Contains(out, omitted) || strings.Count(out, "- **error**") != 2 {
			t.Errorf("%.10q: got %d bytes that end in %s, want the error, the waiver and %q", s, len(out), out[max(len(out)-300, 0):], omitted)
		}
	}
}
