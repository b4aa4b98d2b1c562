package opencode

import (
	"fmt"

	"github.com/rulespool/rulespool"
)

// The limits on one call of Amend. A value of a sheet takes half a kilobyte, and
// finding the place for a rule can take a look at all the others of its holder.
const (
	maxSheetValues   = 50_000
	maxAmendedValues = 100_000 // in all files
	maxAmendedRules  = 20_000  // that are written or moved, each of which can take four values
	maxAmendWorkMiB  = 256

	// bytesPerRule is what a short rule takes in a file.
	bytesPerRule = 16
)

var (
	errLargeSheet  = fmt.Errorf("the number of values in a file to change is %w of %d", rulespool.ErrLimit, maxSheetValues)
	errManySheets  = fmt.Errorf("the number of values in all files to change is %w of %d", rulespool.ErrLimit, maxAmendedValues)
	errManyRules   = fmt.Errorf("the number of rules to write is %w of %d", rulespool.ErrLimit, maxAmendedRules)
	errTooMuchWork = fmt.Errorf("the number of rules to write, times the size of those around them, is %w of %d MiB",
		rulespool.ErrLimit, maxAmendWorkMiB)
)

// hold counts a sheet that the amender is to keep.
func (a *amender) hold(s *sheet) error {
	a.values += s.values
	if a.values > maxAmendedValues {
		return errManySheets
	}
	return nil
}

// spend counts bytes that may have to be looked at.
func (a *amender) spend(bytes int) error {
	a.work += bytes
	if a.work > maxAmendWorkMiB<<20 {
		return errTooMuchWork
	}
	return nil
}

// spendOnRules counts some rules, and the work of finding places for them in h, which each makes larger.
func (a *amender) spendOnRules(h holder, rules ...ruleText) error {
	a.rules += len(rules)
	if a.rules > maxAmendedRules {
		return errManyRules
	}
	written := len(h.text)
	if h.node.Owner != nil {
		written = len(h.Source(h.node.Owner))
	}
	for _, r := range rules {
		a.added[h.node] += bytesPerRule + len(r.action) + len(r.resource)
		if err := a.spend(written + a.added[h.node]); err != nil {
			return err
		}
	}
	return nil
}
