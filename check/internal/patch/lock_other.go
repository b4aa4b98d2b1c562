//go:build !windows && (!unix || aix || solaris)

package patch

import "os"

// lockedByAnother reports false, as this system has no lock that ends with its process.
func lockedByAnother(*os.File) bool { return false }
