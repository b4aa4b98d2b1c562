package testkit

import (
	"io/fs"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// CheckMemory fails t if f is on its way to exhausting memory: if the heap
// grows by more than 1 GiB plus ten times size, the bytes of f's input.
func CheckMemory(t *testing.T, size int, f func()) {
	t.Helper()
	runtime.GC()
	before := heapBytes()
	done, peak := make(chan struct{}), make(chan int64, 1)
	go func() { peak <- peakHeapUntil(done) }()
	func() {
		defer close(done) // f may end the test
		f()
	}()
	got, most := <-peak-before, 1<<30+10*int64(size)
	t.Logf("%d bytes of input take %d MiB", size, got>>20)
	if got > most {
		t.Errorf("want at most %d MiB", most>>20)
	}
}

func peakHeapUntil(done <-chan struct{}) (peak int64) {
	for {
		select {
		case <-done:
			return max(peak, heapBytes())
		case <-time.After(time.Millisecond):
			peak = max(peak, heapBytes())
		}
	}
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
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
