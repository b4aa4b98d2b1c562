//go:build unix && !aix && !solaris

package patch

import (
	"errors"
	"os"
	"syscall"
)

// lockedByAnother locks a file until it is closed, unless another holds it.
// A file system that has no locks is written without one.
func lockedByAnother(file *os.File) bool {
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
