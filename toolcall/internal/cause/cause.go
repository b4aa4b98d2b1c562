// Package cause holds the reasons that a tool call has no answer.
package cause

import (
	"errors"
	"fmt"

	"github.com/rulespool/rulespool"
)

// Package toolcall exports and documents these.
var (
	ErrRefused     = errors.New("OpenCode fails the call")
	ErrSyntax      = errors.New("the command does not parse")
	ErrUnsupported = errors.New("no exact answer")
	ErrWorkspace   = errors.New("the workspace does not say enough")
)

// Refused returns an error that wraps [ErrRefused].
func Refused(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRefused, fmt.Errorf(format, args...))
}

// Unsupported returns an error that wraps [ErrUnsupported].
func Unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrUnsupported, fmt.Errorf(format, args...))
}

// Workspace returns an error that wraps [ErrWorkspace].
func Workspace(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrWorkspace, fmt.Errorf(format, args...))
}

// Misread returns an error that wraps [ErrUnsupported], for a piece of a command.
func Misread(what string) error { return Unsupported("OpenCode may refuse or misread %s", what) }

// Syntax returns an error that wraps [ErrSyntax].
func Syntax(why string) error { return fmt.Errorf("%w: %s", ErrSyntax, why) }

// TooDeep returns an error that wraps [rulespool.ErrLimit], for a command that nests past a number of levels.
func TooDeep(levels int) error {
	return fmt.Errorf("nesting is %w of %d levels", rulespool.ErrLimit, levels)
}
