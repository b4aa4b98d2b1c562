package analysis

import (
	"errors"
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/witness"
)

// The causes of this package's errors, for [errors.Is].
var (
	// ErrUnknownLayer means a snapshot with a layer that nobody has read.
	ErrUnknownLayer = errors.New("layer is unknown")
	// ErrPlatformMismatch means two snapshots on different platforms.
	ErrPlatformMismatch = errors.New("snapshots are on different platforms")
	// ErrBudget means that the question is still open, because answering it
	// would take too much work. It wraps [rulespool.ErrLimit].
	ErrBudget = fmt.Errorf("search is %w of its work budget: "+
		"look for rules with many wildcards, or for very many rules and agents", rulespool.ErrLimit)
)

// checkProvable returns an error if nothing can be proved of s.
func checkProvable(s rulespool.Snapshot) error {
	for name := rulespool.Agent; name <= rulespool.Saved; name++ {
		if s.Layer(name).State() == rulespool.Unknown {
			return fmt.Errorf("%v %w: use rulespool.EmptyLayer() to assume that it has no rules", name, ErrUnknownLayer)
		}
	}
	return s.Validate()
}

// stopped returns the reason that space stopped work, if it did.
func stopped(space *witness.Space) error {
	err := space.Err()
	if errors.Is(err, witness.ErrExhausted) {
		return ErrBudget
	}
	return err
}

// fail marks an error as this package's.
func fail(err error) error { return fmt.Errorf("analysis: %w", err) }
