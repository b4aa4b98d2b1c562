package review

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// WriteReplay writes r as one JSON file that holds both snapshots, with their
// rules' origins, and the cases with their results. Equal reports give equal bytes.
//
// It writes nothing if r holds what [Compare] refuses or text that is not valid
// UTF-8, or if the file would pass 256 MiB.
func WriteReplay(w io.Writer, r Report) error {
	cases := make([]Case, len(r.Cases))
	for i, c := range r.Cases {
		cases[i] = c.Case
	}
	if err := validate(r.Before, r.After, cases); err != nil {
		return err
	}
	var file replayWriter
	file.report(r)
	err := file.err
	if err == nil {
		_, err = file.WriteTo(w)
	}
	if err != nil {
		return fmt.Errorf("review: writing replay: %w", err)
	}
	return nil
}

// A replayWriter lays a replayFile out with one rule or case on a line, so that
// it reads and diffs well. It keeps the first error.
type replayWriter struct {
	bytes.Buffer
	err error
}

func (w *replayWriter) report(r Report) {
	fmt.Fprintf(w, "{\n  \"format\": %q,\n  \"version\": %d,\n  \"opencode\": %q,\n",
		replayFormat, replayVersion, rulespool.OpenCodeVersion)
	w.snapshot("before", r.Before)
	w.snapshot("after", r.After)
	w.WriteString(`  "cases": `)
	writeLines(w, "  ", "cases", r.Cases, func(c Result) (replayCase, []string) {
		return replayCase{c.Case, newReplayResult(c.Before, c.BeforeWinners), newReplayResult(c.After, c.AfterWinners)},
			append([]string{c.Name, c.Request.Action}, c.Request.Resources...)
	})
	w.WriteString("\n}\n")
	w.checkRoom(0)
}

// checkRoom notes an error if n more bytes would make the file too large.
func (w *replayWriter) checkRoom(n int) {
	if w.err == nil && w.Len()+n > maxReplayBytes {
		w.err = errTooLarge
	}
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
		w.checkRoom(len(line))
		if w.err != nil {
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
