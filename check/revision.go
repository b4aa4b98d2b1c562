package check

import (
	"context"
	"fmt"
	"io"
	"io/fs"

	"github.com/rulespool/rulespool/check/internal/gitfs"
)

// A Revision is a folder as it was in one commit of a git repository. It reads each
// file when it is asked for, and is safe to share between goroutines. It reports links,
// and Open does not follow them. After Close it can read no more.
//
// To make the base of a change, copy the checkout's host and set its FS to a Revision,
// with nothing wrapped around it.
type Revision interface {
	fs.ReadLinkFS
	io.Closer
}

// OpenRevision returns folder as it was in the commit that ref names, such as
// "origin/main". The folder may lie anywhere in a work tree, and is empty if the
// commit lacks it. For a branch that may be behind, get the ref from [MergeBase].
//
// Files are as git stores them. Reading what the clone lacks, such as a submodule that is
// not checked out, is an error. [Run] and [Diff] make a finding of that only where it matters.
//
// It runs the git program, which neither touches the work tree or the index, nor
// uses the network, nor runs anything that the repository configures. Close ends it.
func OpenRevision(ctx context.Context, folder, ref string) (Revision, error) {
	revision, err := gitfs.Open(ctx, folder, ref)
	if err != nil {
		return nil, fmt.Errorf("check: %w", err)
	}
	return revision, nil
}

// MergeBase returns the ID of the last commit that ref, such as "origin/main", shares with
// the work tree of folder. As a base, it blames a branch for nothing that happened on ref
// since. If a shallow clone lacks it, the error says how to fetch it.
func MergeBase(ctx context.Context, folder, ref string) (string, error) {
	id, err := gitfs.MergeBase(ctx, folder, ref)
	if err != nil {
		return "", fmt.Errorf("check: %w", err)
	}
	return id, nil
}
