package review

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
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
	// A file can be too large to hold beside its report, so it is tried out first.
	for _, to := range []io.Writer{new(trialFile), w} {
		buffer := bufio.NewWriter(to)
		file := replayWriter{buffer: buffer, encoder: strictjson.NewEncoder(buffer)}
		file.report(r)
		if err := cmp.Or(buffer.Flush(), file.err); err != nil {
			return fmt.Errorf("review: writing replay: %w", err)
		}
	}
	return nil
}

// A trialFile keeps nothing, and fails once it would be too large for a replay.
type trialFile struct{ size int }

func (f *trialFile) Write(data []byte) (int, error) {
	if len(data) > limit.ExportBytes-f.size {
		return 0, errTooLarge
	}
	f.size += len(data)
	return len(data), nil
}

// A replayWriter lays a replayFile out with one rule or case on a line, so that
// it reads and diffs well. It keeps the first error.
type replayWriter struct {
	buffer  *bufio.Writer
	encoder *json.Encoder
	room    [32]byte // for a place
	err     error
}

func (w *replayWriter) report(r Report) {
	fmt.Fprintf(w.buffer, "{\n  \"format\": %q,\n  \"version\": %d,\n  \"opencode\": %q,\n",
		replayFormat, replayVersion, rulespool.OpenCodeVersion)
	w.snapshot("before", r.Before)
	w.snapshot("after", r.After)
	w.put(`  "cases": `)
	writeLines(w, "  ", "cases", r.Cases, w.result)
	w.put("\n}\n")
}

func (w *replayWriter) snapshot(side string, s rulespool.Snapshot) {
	fmt.Fprintf(w.buffer, "  %q: {\n    \"platform\": %q", side, s.Platform)
	for name := rulespool.Agent; name <= rulespool.Saved; name++ {
		fmt.Fprintf(w.buffer, ",\n    %q: ", name)
		if s.Layer(name).State() == rulespool.Unknown {
			w.put("null")
			continue
		}
		writeLines(w, "    ", side+"."+name.String(), s.Refs(name), w.rule)
	}
	w.put("\n  },\n")
}

// writeLines writes the array at path.
func writeLines[Item any](w *replayWriter, indent, path string, items []Item, write func(*Item)) {
	if w.err != nil {
		return
	}
	w.put("[")
	start := "\n  " + indent
	for i := range items {
		w.separate(i)
		w.put(start)
		write(&items[i])
		if w.err != nil {
			w.err = fmt.Errorf("%s[%d]: %w", path, i, w.err)
			return
		}
	}
	if len(items) > 0 {
		w.put("\n" + indent)
	}
	w.put("]")
}

// put writes JSON as it is. The buffer keeps any error for its Flush.
func (w *replayWriter) put(s string) { _, _ = w.buffer.WriteString(s) }

// separate writes the comma before item i of an array.
func (w *replayWriter) separate(i int) {
	if i > 0 {
		w.put(",")
	}
}

func (w *replayWriter) rule(ref *rulespool.RuleRef) {
	w.checkText(ref.Rule.Action, ref.Rule.Resource, ref.Origin)
	w.value("", replayRule{ref.Rule, ref.Origin})
}

// result writes a replayCase, one resource at a time, as it can have millions.
func (w *replayWriter) result(c *Result) {
	w.checkText(c.Name, c.Request.Action)
	w.checkText(c.Request.Resources...)
	w.value(`{"name":`, &c.Name)
	w.value(`,"request":{"action":`, &c.Request.Action)
	w.put(`,"resources":[`)
	for i := range c.Request.Resources {
		w.separate(i)
		w.value("", &c.Request.Resources[i])
	}
	w.put("]}")
	if c.Expect != 0 {
		w.value(`,"expect":`, c.Expect)
	}
	w.decision(`,"before":`, c.Before, c.BeforeWinners)
	w.decision(`,"after":`, c.After, c.AfterWinners)
	w.put("}")
}

// decision writes a lead-in and a replayResult.
func (w *replayWriter) decision(lead string, d rulespool.Decision, winners []rulespool.RuleRef) {
	w.put(lead)
	w.value(`{"effect":`, d.Effect)
	w.value(`,"possible":`, d.Possible)
	w.put(`,"winners":[`)
	for i, winner := range winners {
		w.separate(i)
		w.put(`"`)
		_, _ = w.buffer.Write(placeOf(winner).appendTo(w.room[:0]))
		w.put(`"`)
	}
	w.put("]}")
}

// value writes a lead-in, and then v as JSON.
func (w *replayWriter) value(lead string, v any) {
	if w.err == nil {
		w.put(lead)
		w.err = w.encoder.Encode(v)
	}
}

func (w *replayWriter) checkText(texts ...string) {
	for _, s := range texts {
		if w.err == nil && !utf8.ValidString(s) {
			w.err = fmt.Errorf("%s is not valid UTF-8, so JSON would alter it", quote(s))
		}
	}
}
