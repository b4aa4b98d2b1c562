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
// To make the base of a change, copy the checkout's host and set its FS to a Revision.
type Revision interface {
	fs.ReadLinkFS
	io.Closer
}

// OpenRevision returns folder as it was in the commit that ref names, such as
// "origin/main". The folder may lie anywhere in a work tree, and is empty if the
// commit lacks it. A submodule is empty unless it is checked out.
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
