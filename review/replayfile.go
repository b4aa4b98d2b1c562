package review

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// The types here are the replay format, which docs/review.md describes. Stored
// files depend on them: a change needs a new version and a migration.

const (
	replayFormat  = "rulespool-replay"
	replayVersion = 1
)

type replayHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type replayFile struct {
	replayHeader
	OpenCode string         `json:"opencode"`
	Before   replaySnapshot `json:"before"`
	After    replaySnapshot `json:"after"`
	Cases    []replayCase   `json:"cases"`
}

// In a replaySnapshot a nil layer is Unknown.
type replaySnapshot struct {
	Platform rulespool.Platform `json:"platform"`
	Agent    *[]replayRule      `json:"agent"`
	Session  *[]replayRule      `json:"session"`
	Saved    *[]replayRule      `json:"saved"`
}

type replayRule struct {
	rulespool.Rule
	Origin string `json:"origin,omitempty"`
}

type replayCase struct {
	Case
	Before replayResult `json:"before"`
	After  replayResult `json:"after"`
}

type replayResult struct {
	rulespool.Decision
	Winners []string `json:"winners"` // by resource: "agent[3]", or "none"
}

func newReplayResult(d rulespool.Decision, winners []rulespool.RuleRef) replayResult {
	r := replayResult{d, make([]string, len(winners))}
	for i, w := range winners {
		r.Winners[i] = placeOf(w).String()
	}
	return r
}

func (s replaySnapshot) snapshot() rulespool.Snapshot {
	layer := func(stored *[]replayRule) rulespool.Layer {
		if stored == nil {
			return rulespool.UnknownLayer()
		}
		rules := make([]rulespool.Rule, len(*stored))
		for i, r := range *stored {
			rules[i] = r.Rule
		}
		return rulespool.NewLayer(rules...).WithOrigins(func(i int) string { return (*stored)[i].Origin })
	}
	return rulespool.Snapshot{Platform: s.Platform, Agent: layer(s.Agent), Session: layer(s.Session), Saved: layer(s.Saved)}
}

// A replayWriter lays a replayFile out with one rule or case on a line, so that
// it reads and diffs well. It keeps the first error.
type replayWriter struct {
	bytes.Buffer
	err error
}

func (w *replayWriter) report(r Report) {
	fmt.Fprintf(w, "{\n  \"format\": %q,\n  \"version\": %d,\n  \"opencode\": %q,\n", replayFormat, replayVersion, rulespool.OpenCodeVersion)
	w.snapshot("before", r.Before)
	w.snapshot("after", r.After)
	w.WriteString(`  "cases": `)
	writeLines(w, "  ", "cases", r.Cases, func(c Result) (replayCase, []string) {
		return replayCase{c.Case, newReplayResult(c.Before, c.BeforeWinners), newReplayResult(c.After, c.AfterWinners)},
			append([]string{c.Name, c.Request.Action}, c.Request.Resources...)
	})
	w.WriteString("\n}\n")
}

func (w *replayWriter) snapshot(side string, s rulespool.Snapshot) {
	fmt.Fprintf(w, "  %q: {\n    \"platform\": %q", side, s.Platform)
	for name := rulespool.Agent; name <= rulespool.Saved; name++ {
		fmt.Fprintf(w, ",\n    %q: ", name)
		if s.Layer(name).State() == rulespool.Unknown {
			w.WriteString("null")
			continue
		}
		writeLines(w, "    ", side+"."+name.String(), s.Refs(name), func(ref rulespool.RuleRef) (replayRule, []string) {
			return replayRule{ref.Rule, ref.Origin}, []string{ref.Rule.Action, ref.Rule.Resource, ref.Origin}
		})
	}
	w.WriteString("\n  },\n")
}

// writeLines writes the array at path. store returns an item's stored form, and the users' text in it.
func writeLines[Item, Stored any](w *replayWriter, indent, path string, items []Item, store func(Item) (Stored, []string)) {
	w.WriteByte('[')
	for i, item := range items {
		stored, texts := store(item)
		line, err := strictjson.Marshal(stored, "")
		for _, s := range texts {
			if !utf8.ValidString(s) {
				err = fmt.Errorf("%s is not valid UTF-8, so JSON would alter it", quote(s))
			}
		}
		if err != nil {
			w.err = cmp.Or(w.err, fmt.Errorf("%s[%d]: %w", path, i, err))
			return
		}
		if i > 0 {
			w.WriteByte(',')
		}
		w.WriteString("\n  " + indent)
		w.Write(bytes.TrimSpace(line))
	}
	if len(items) > 0 {
		w.WriteString("\n" + indent)
	}
	w.WriteByte(']')
}
