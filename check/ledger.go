package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
)

// A ledger is what the comparisons of all the directories of a checkout share.
type ledger struct {
	bothWays     bool                     // what is not looser is wanted too
	literal      bool                     // a call counts even if only a misspelt rule would name it
	reported     map[shift]bool           // in an earlier directory
	reportedCode map[opencode.Origin]bool // likewise
	comparedCode map[opencode.Origin]bool // likewise, whether or not it was reported
	budget       *analysis.Budget         // of the searches
	work, loads  int
	runsCode     bool // some directory has code that OpenCode runs
}

func newLedger() *ledger {
	return &ledger{reported: map[shift]bool{}, reportedCode: map[opencode.Origin]bool{}, comparedCode: map[opencode.Origin]bool{}}
}

// assumed returns what the comparisons take for granted.
func (l *ledger) assumed() []string {
	if !l.runsCode {
		return nil
	}
	return []string{"the project's code runs no changed file beyond those that were seen"}
}

// maxWork bounds the rules in all the lists that one check builds, which is what its time and memory follow.
const maxWork = 400_000

var errWork = fmt.Errorf("check: the number of rules to compare, over all agents and folders, is %w of %d",
	rulespool.ErrLimit, maxWork)

func (l *ledger) spend(rules int) error {
	l.work += rules
	if l.work > maxWork {
		return errWork
	}
	return nil
}

// load loads a project, and counts the work, as each folder reads again all that is above it.
func (l *ledger) load(host opencode.Host) (*target, error) {
	loaded, err := load(host)
	if err != nil {
		return nil, err
	}
	l.loads++
	l.budget = cmp.Or(l.budget, loaded.Budget)
	loaded.Budget = l.budget
	if l.loads <= 2 { // the limits of Load bound the first folder
		return loaded, nil
	}
	const bytesPerRule = 50
	size := 0
	for _, content := range loaded.texts() {
		size += bytesPerRule + len(content)
	}
	return loaded, l.spend(size / bytesPerRule)
}

// loadBase loads the project that the one in a place is measured by.
// A folder that was moved with its configuration is measured by its old self.
func (l *ledger) loadBase(p place, after *target) (*target, error) {
	var alike *target // in its own files, though not in those above it
	for _, dir := range p.movedFrom {
		host := *p.before
		host.Directory = dir
		moved, err := l.load(host)
		switch {
		case errors.Is(err, errWork):
			return nil, err
		case err != nil:
		case slices.Equal(moved.texts(), after.texts()):
			return moved, nil
		case alike == nil && slices.Equal(ownTexts(moved), ownTexts(after)):
			alike = moved
		}
	}
	if alike != nil {
		return alike, nil
	}
	return l.load(*p.before)
}

// ownTexts returns the configuration that lies in the directory of t.
func ownTexts(t *target) (texts []string) {
	for _, file := range t.Project.Sources() {
		if strings.HasPrefix(file, t.Host.Directory+"/") {
			content, _ := t.Project.Text(file)
			texts = append(texts, content)
		}
	}
	return texts
}
