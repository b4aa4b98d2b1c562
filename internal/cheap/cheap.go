// Package cheap lets tests hold an entry point to the module's bounds on memory and time.
package cheap

import (
	"io/fs"
	"runtime"
	"testing"
)

// Check fails t if f allocates more than 200 MiB plus ten times size, the bytes of its
// input. That counts garbage too, so it is stricter than the bound, and no clock decides it.
func Check(t *testing.T, size int, f func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	got, most := after.TotalAlloc-before.TotalAlloc, uint64(200<<20+10*size)
	t.Logf("%d bytes of input allocate %d MiB", size, got>>20)
	if got > most {
		t.Errorf("want at most %d MiB", most>>20)
	}
}

// A CountingFS counts the times that it is asked for a file.
type CountingFS struct {
	Files fs.FS
	Opens int
}

// Open implements [fs.FS].
func (c *CountingFS) Open(name string) (fs.File, error) {
	c.Opens++
	return c.Files.Open(name)
}
