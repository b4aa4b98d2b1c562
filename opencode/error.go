package opencode

import (
	"errors"
	"fmt"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// ErrUnknowable means configuration whose meaning cannot be told without running
// it, such as "---js" frontmatter. An export still gives the rules: see [AgentLayer].
var ErrUnknowable = tree.ErrUnknowable

// A LoadError reports a file that [Load] cannot or will not read.
type LoadError struct {
	Origin Origin
	Err    error // the cause, for [errors.Is]
}

// Error returns the place, then the cause.
func (e *LoadError) Error() string {
	message := fmt.Sprintf("opencode: %v: %v", e.Origin, e.Err)
	if errors.Is(e.Err, ErrUnknowable) {
		message += `: read the output of "opencode debug agents" with AgentLayer instead`
	}
	return message
}

// Unwrap returns the cause.
func (e *LoadError) Unwrap() error { return e.Err }

// failure returns a LoadError that names no path but at's.
func failure(at Origin, err error) error {
	return &LoadError{at, hostfs.Cause(err)}
}
