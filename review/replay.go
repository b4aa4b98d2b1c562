package review

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// ErrResultDiffers means that a replay's recorded result is not what its rules give.
var ErrResultDiffers = errors.New("recorded result differs")

const maxReplayBytes = 256 << 20

var errTooLarge = fmt.Errorf("file is %w of 256 MiB", rulespool.ErrLimit)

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
	if file.Len() > maxReplayBytes {
		err = errTooLarge
	}
	if err == nil {
		_, err = file.WriteTo(w)
	}
	if err != nil {
		return fmt.Errorf("review: writing replay: %w", err)
	}
	return nil
}

// ReadReplay reads what [WriteReplay] wrote, and compares the cases again.
//
// If any decision or winning rule is not the recorded one, the error wraps
// [ErrResultDiffers] and names each. A failed expectation is not an error here:
// see [Report.Err].
func ReadReplay(r io.Reader) (Report, error) {
	file, err := readReplayFile(r)
	if err != nil {
		return Report{}, fmt.Errorf("review: reading replay: %w", err)
	}
	cases := make([]Case, len(file.Cases))
	for i, c := range file.Cases {
		// A resource takes three bytes of a file and far more of a report. Its two winners make up for that.
		n := len(c.Request.Resources)
		if !c.Before.covers(n) || !c.After.covers(n) {
			return Report{}, fmt.Errorf("review: case %s: %w: want a winner before and after for each of its %s",
				quote(c.Name), ErrResultDiffers, text.Count(n, "resource"))
		}
		cases[i] = c.Case
	}
	report, err := Compare(file.Before.snapshot(), file.After.snapshot(), cases)
	if err != nil {
		return Report{}, err
	}
	var differences []error
	for i, c := range report.Cases {
		check := func(side string, recorded replayResult, d rulespool.Decision, winners []rulespool.RuleRef) {
			if recorded.Decision != d || !slices.EqualFunc(recorded.Winners, winners, isPlace) {
				differences = append(differences, fmt.Errorf("review: case %s, %s: %w: the file says %v, but its rules give %v",
					quote(c.Name), side, ErrResultDiffers, recorded, newReplayResult(d, winners)))
			}
		}
		check("before", file.Cases[i].Before, c.Before, c.BeforeWinners)
		check("after", file.Cases[i].After, c.After, c.AfterWinners)
	}
	if differences != nil {
		return Report{}, errors.Join(differences...)
	}
	return report, nil
}

func isPlace(recorded string, ref rulespool.RuleRef) bool { return recorded == placeOf(ref).String() }

// covers reports whether r has what could be a winner for each of n resources.
func (r replayResult) covers(n int) bool {
	return len(r.Winners) == n && !slices.ContainsFunc(r.Winners, func(w string) bool { return len(w) < len("none") })
}

func (r replayResult) String() string {
	return text.Defuse(fmt.Sprintf("%v (possible: %v; winners: %.40q)", r.Effect, r.Possible, r.Winners))
}

func readReplayFile(r io.Reader) (file replayFile, err error) {
	data, err := io.ReadAll(io.LimitReader(r, maxReplayBytes+1))
	switch {
	case err != nil:
		return file, err
	case len(data) > maxReplayBytes:
		return file, errTooLarge
	case !utf8.Valid(data):
		return file, errors.New("file is not UTF-8 text: if PowerShell saved it as UTF-16, save it again as UTF-8")
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))

	// Another format or version may fail in any way, and its header explains that best.
	if err = strictjson.Unmarshal(data, &file); err != nil {
		if err := strictjson.UnmarshalKnown(data, &file.replayHeader); err != nil {
			return file, fmt.Errorf("not one whole replay file: %w", err)
		}
	}
	switch {
	case file.Format != replayFormat:
		return file, fmt.Errorf("format is %s, want %q", quote(file.Format), replayFormat)
	case file.Version > replayVersion:
		return file, fmt.Errorf("version %d is newer than %d, the last that this RuleSpool reads: upgrade it", file.Version, replayVersion)
	case file.Version < 1:
		return file, fmt.Errorf("there is no version %d", file.Version)
	case err == nil && file.OpenCode != rulespool.OpenCodeVersion:
		return file, fmt.Errorf("recorded for OpenCode %s, but this RuleSpool reproduces %s",
			quote(file.OpenCode), rulespool.OpenCodeVersion)
	}
	return file, err
}
