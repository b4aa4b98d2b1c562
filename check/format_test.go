package check_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sebdah/goldie/v2"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/toolcall"
)

func TestFormats(t *testing.T) {
	t.Parallel()
	const source = "\uFEFF{\r\n\t\"界\": 1, \"git push *\": \"Deny\"\r\n}"
	start := strings.Index(source, `"Deny"`)
	w := check.Witness{
		Agent: "plan", Via: []string{"general"}, Directory: "api",
		Tool: "shell", Input: toolcall.Command("git push && ls").Input, Effect: rulespool.Allow,
	}
	at := check.Position{File: "my app/opencode.json", Line: 2, Column: 10, Excerpt: "\t\"界\": …, \"git push *\": \"Deny\"", Caret: 10}
	r := &check.Report{
		Findings: []check.Finding{
			{
				ID: "dropped-1", Code: "dropped", Severity: check.Error, Message: `100% of "git push *" is lost, for @team; write "deny"`,
				Position: at, Agents: []string{"build", "plan"}, Witness: &w,
				Related: []check.Related{{Position: check.Position{File: "/etc/opencode/a.md"}, Message: "see [this]"}, {Message: "and the built-in rule"}},
				Fix:     &check.Fix{Message: `write "deny"`, Edits: []check.Edit{{File: at.File, Start: start, End: start + 6, Text: `"deny"`}}},
			},
			{ID: "plugin-2", Code: "plugin", Severity: check.Note, Message: "a note with no place"},
		},
		Waived:  []check.Finding{{ID: "loosened-3", Code: "loosened", Severity: check.Error, Message: "looser", Position: at, Because: "we *agreed*"}},
		Assumed: []string{"no saved approvals"},
	}
	golden := goldie.New(t, goldie.WithFixtureDir("testdata/formats"))
	for _, format := range []check.Format{check.Text, check.JSON, check.Markdown, check.GitHub} {
		golden.Assert(t, format.String(), []byte(written(t, r, check.WriteOptions{Format: format})))
	}
	r.Findings[0].Fix = nil // code scanning needs none
	golden.Assert(t, "sarif", []byte(written(t, r, check.WriteOptions{Format: check.SARIF})))

	plain, coloured := written(t, r, check.WriteOptions{Notes: true}), written(t, r, check.WriteOptions{Notes: true, Color: true})
	if !strings.Contains(plain, "note: [plugin]") || plain == coloured || regexp.MustCompile("\x1b.*?m").ReplaceAllString(coloured, "") != plain {
		t.Errorf("with notes and colour got:\n%s", coloured)
	}
	if got := written(t, new(check.Report), check.WriteOptions{Format: check.JSON}); got != "{\n  \"findings\": [],\n  \"assumed\": []\n}\n" {
		t.Errorf("an empty report is %s", got)
	}
}

// filledWith returns a report that has s wherever users' text can be.
func filledWith(s string) *check.Report {
	at := check.Position{File: s, Excerpt: s, Caret: 2}
	w := check.Witness{Agent: s, Via: []string{s}, Tool: s, Input: toolcall.Command(s).Input, Effect: rulespool.Ask, Directory: s}
	f := check.Finding{
		ID: "a-1", Code: "a", Severity: check.Error, Message: s, Position: at, Related: []check.Related{{Position: at, Message: s}, {Message: s}}, Agents: []string{s},
		Witness: &w, Fix: &check.Fix{Message: s, Edits: []check.Edit{{File: s, Text: s}}, Changes: []check.Change{{Before: rulespool.Deny, Witness: w}}}, Because: s,
	}
	return &check.Report{Findings: []check.Finding{f}, Waived: []check.Finding{f}, Assumed: []string{s}}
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
		for format := check.Text; format <= check.GitHub; format++ {
			out, commands := written(t, filledWith(s), check.WriteOptions{Format: format}), 0
			for line := range strings.SplitSeq(out, "\n") {
				if strings.HasPrefix(strings.TrimSpace(line), "::") {
					commands++
				}
				if strings.Contains(line, "##[") || strings.ContainsAny(line, "\r\x1b\u202e") {
					t.Errorf("%v: %q is not harmless", format, line)
				}
				if format == check.Markdown && markup.MatchString(outsideCode(ours.ReplaceAllString(line, ""))) {
					t.Errorf("%q has markup", line)
				}
			}
			if format == check.GitHub && commands != 2 || format != check.GitHub && commands != 0 {
				t.Errorf("%v has %d commands:\n%s", format, commands, out)
			}
			if (format == check.JSON || format == check.SARIF) && !json.Valid([]byte(out)) {
				t.Errorf("%v is not JSON:\n%s", format, out)
			}
		}
	})
}

func TestMarkdownFitsAComment(t *testing.T) {
	t.Parallel()
	for why, s := range map[string]string{
		"many short findings":          "short",
		"wide letters and code spans":  strings.Repeat("`界 ", 2000),
		"text that grows when escaped": strings.Repeat("\x00", 5000),
	} {
		r := filledWith(s)
		warning := r.Findings[0]
		warning.Severity = check.Warning
		for range 1000 {
			r.Findings = append(r.Findings, warning)
		}
		out := written(t, r, check.WriteOptions{Format: check.Markdown})
		omitted := fmt.Sprintf("%d warnings. The text", 1000-strings.Count(out, "- **warning**"))
		if len(out) > commentBytes || !strings.Contains(out, omitted) || strings.Count(out, "- **error**") != 2 {
			t.Errorf("%s: got %d bytes that end in %s, want the error, the waiver and %q", why, len(out), out[max(len(out)-300, 0):], omitted)
		}
	}
}

// GitHub refuses a whole upload if one location lacks a file, or one result a location.
func TestSARIFHasAPlaceForEverything(t *testing.T) {
	t.Parallel()
	for why, files := range map[string]tree{
		"only built-in rules break the claim": {"opencode.jsonc": "{}"},
		"there is no file at all":             {},
		"built-in and written rules do":       withRules("deny shell git push *", "allow shell git -C *"),
	} {
		var out bytes.Buffer
		r := runOf(t, files.host(), check.Options{Claims: []check.Claim{claimOf("ask shell git push *")}})
		type location struct {
			PhysicalLocation struct{ ArtifactLocation struct{ URI string } }
		}
		var log struct {
			Runs []struct {
				Tool struct {
					Driver struct {
						Rules []struct{ FullDescription, Help struct{ Text string } }
					}
				}
				Results []struct{ Locations, RelatedLocations []location }
			}
		}
		if err := errors.Join(r.Write(&out, check.WriteOptions{Format: check.SARIF}), json.Unmarshal(out.Bytes(), &log)); err != nil {
			t.Fatal(err)
		}
		run := log.Runs[0]
		for _, rule := range run.Tool.Driver.Rules {
			if rule.FullDescription.Text == "" || rule.Help.Text == "" {
				t.Errorf("%s: a rule lacks its description or its help", why)
			}
		}
		for _, result := range run.Results {
			isNowhere := func(l location) bool {
				_, exists := files[l.PhysicalLocation.ArtifactLocation.URI]
				return l.PhysicalLocation.ArtifactLocation.URI == "" || len(files) > 0 && !exists
			}
			if len(result.Locations) == 0 || slices.ContainsFunc(append(result.Locations, result.RelatedLocations...), isNowhere) {
				t.Errorf("%s: a result has the locations %v and %v", why, result.Locations, result.RelatedLocations)
			}
		}
		if len(run.Results) == 0 {
			t.Errorf("%s: there is no result", why)
		}
	}
}
