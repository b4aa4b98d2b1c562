package hostfs

import (
	"errors"
	"io/fs"
)

// Cause returns err without the operation and the path of an [fs.PathError], for a
// message that names the file in its own way. Any other error comes back as it is.
func Cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
