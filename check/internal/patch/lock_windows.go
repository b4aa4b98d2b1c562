package patch

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// lockedByAnother locks a file until it is closed, unless another holds it.
// Nobody can read what Windows has locked, so the lock is on a byte far past the end.
func lockedByAnother(file *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1})
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}
