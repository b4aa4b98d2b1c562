package review

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// ErrResultDiffers means that a replay's recorded result is not what its rules give.
var ErrResultDiffers = errors.New("recorded result differs")

// ReadReplay reads what [WriteReplay] wrote, and compares the cases again.
//
// If any decision or winning rule is not the recorded one, the error wraps
// [ErrResultDiffers] and names each, up to 1,000. A failed expectation is not an
// error here: see [Report.Err].
func ReadReplay(r io.Reader) (Report, error) {
	file, err := readReplayFile(r)
	if err != nil {
		return Report{}, fmt.Errorf("review: reading replay: %w", err)
	}
	cases := make([]Case, len(file.Cases))
	for i, c := range file.Cases {
		// A resource takes three bytes of a file and far more of a report. Its two winners make up for that.
		n := len(c.Request.Resources)
		if len(c.Before.Winners) != n || len(c.After.Winners) != n {
			return Report{}, fmt.Errorf("review: case %s: %w: want a winner before and after for each of its %s",
				quote(c.Name), ErrResultDiffers, text.Count(n, "resource"))
		}
		cases[i] = c.Case
	}
	report, err := compare(file.Before.snapshot(), file.After.snapshot(), cases)
	if err != nil {
		return Report{}, err
	}
	if err := file.checkResults(report); err != nil {
		return Report{}, err
	}
	return report, nil
}

// checkResults returns an error that names the recorded results which are not those of report.
func (file replayFile) checkResults(report Report) error {
	const maxNamed, maxWinners = 1000, 20
	var named []error
	unnamed := 0
	for i, c := range report.Cases {
		check := func(side string, recorded replayResult, d rulespool.Decision, winners []rulespool.RuleRef) {
			same := 0
			for same < len(winners) && recorded.Winners[same] == placeOf(winners[same]) {
				same++
			}
			if recorded.Decision == d && same == len(winners) {
				return
			}
			if len(named) == maxNamed {
				unnamed++
				return
			}
			from, to := 0, len(winners)
			if to > maxWinners { // so show those from the first that differs
				from = min(same, to-maxWinners)
				to = from + maxWinners
				side = fmt.Sprintf("%s, resources %d to %d", side, from, to-1)
			}
			says, gives := replayResult{recorded.Decision, recorded.Winners[from:to]}, newReplayResult(d, winners[from:to])
			named = append(named, fmt.Errorf("review: case %s, %s: %w: the file says %v, but its rules give %v",
				quote(c.Name), side, ErrResultDiffers, says, gives))
		}
		check("before", file.Cases[i].Before, c.Before, c.BeforeWinners)
		check("after", file.Cases[i].After, c.After, c.AfterWinners)
	}
	if unnamed > 0 {
		named = append(named, fmt.Errorf("review: and %s", text.Count(unnamed, "more result")))
	}
	return errors.Join(named...)
}

func readReplayFile(r io.Reader) (replayFile, error) {
	var file replayFile
	data, err := io.ReadAll(io.LimitReader(r, limit.ExportBytes+1))
	switch {
	case err != nil:
		return file, err
	case len(data) > limit.ExportBytes:
		return file, errTooLarge
	case !utf8.Valid(data):
		return file, errors.New("file is not UTF-8 text: if PowerShell saved it as UTF-16, save it again as UTF-8")
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))

	// Another format or version may fail in any way, and its header explains that best.
	err = strictjson.Unmarshal(data, &file)
	if err != nil {
		if err := strictjson.UnmarshalKnown(data, &file.replayHeader); err != nil {
			return file, fmt.Errorf("not one whole replay file: %w", err)
		}
	}
	switch {
	case file.Format != replayFormat:
		return file, fmt.Errorf("format is %s, want %q", quote(file.Format), replayFormat)
	case file.Version > replayVersion:
		return file, fmt.Errorf("version %d is newer than %d, the last that this RuleSpool reads: upgrade it",
			file.Version, replayVersion)
	case file.Version < 1:
		return file, fmt.Errorf("there is no version %d", file.Version)
	case err == nil && file.OpenCode != rulespool.OpenCodeVersion:
		return file, fmt.Errorf("recorded for OpenCode %s, but this RuleSpool reproduces %s",
			quote(file.OpenCode), rulespool.OpenCodeVersion)
	}
	return file, err
}
