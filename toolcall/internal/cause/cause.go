// Package cause holds the reasons that a tool call has no answer.
package cause

import (
	"errors"
	"fmt"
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
