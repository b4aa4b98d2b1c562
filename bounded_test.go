//go:build !race

// The race detector changes what is allocated.

package rulespool_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
)

// cost returns the bytes that f allocates, and those of them that are still held afterwards.
func cost(f func()) (allocated, held int) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	f()
	runtime.GC()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc), int(after.HeapAlloc) - int(before.HeapAlloc)
}

func TestSmallLayersStaySmall(t *testing.T) {
	for _, tt := range []struct{ rules, calls, maxBytes int }{{3, 200, 4 << 10}, {3, 20_000, 4 << 10}, {12, 200, 8 << 10}} {
		layers := make([]rulespool.Layer, 50)
		r := run("git task2 --all")
		_, held := cost(func() {
			for i := range layers {
				rules := []rulespool.Rule{shell("*", ask), shell("*.env*", deny)}
				for len(rules) < tt.rules {
					rules = append(rules, shell(fmt.Sprint("git task", len(rules), " *"), allow))
				}
				layers[i] = rulespool.NewLayer(rules...)
				for range tt.calls {
					if d, err := rulespool.Evaluate(rulespool.Snapshot{Agent: layers[i]}, r); err != nil || d.Effect != allow {
						t.Fatalf("Evaluate(%v, %v) = %v, %v, want allow", layers[i], r, d, err)
					}
				}
			}
		})
		if each := held / len(layers); each > tt.maxBytes {
			t.Errorf("a layer of %d rules holds %d bytes after %d calls, want at most %d", tt.rules, each, tt.calls, tt.maxBytes)
		}
		runtime.KeepAlive(layers)
	}
}

func TestHotLayersDoNotAllocate(t *testing.T) {
	s := rulespool.Snapshot{Agent: rulespool.NewLayer(
		shell("*", ask), shell("git *", allow), shell("git * --force*", deny), shell("*.env*", deny), shell("ls", allow),
	)}
	r := run("git push --force", "cat café", "ls", strings.Repeat("long ", 40))
	evaluate := func() {
		if d, err := rulespool.Evaluate(s, r); err != nil || d.Effect != deny {
			t.Fatalf("Evaluate(%v, %v) = %v, %v, want deny", s, r, d, err)
		}
	}
	for range 100 {
		evaluate()
	}
	if n := testing.AllocsPerRun(1, evaluate); n != 0 {
		t.Errorf("a hot call allocates %v times, want 0", n)
	}
}

func TestTraceOfManyMatches(t *testing.T) {
	s := rulespool.Snapshot{Agent: rulespool.NewLayer(slices.Repeat([]rulespool.Rule{shell("*", allow)}, 801)...)}
	for _, tt := range []struct {
		resources, different, maxBytes int
		err                            error
	}{
		{625, 26, 2 << 20, nil},
		{626, 26, 2 << 20, rulespool.ErrLimit},
		{32_000, 26, 12 << 20, rulespool.ErrLimit},
		{32_000, 32_000, 64 << 20, rulespool.ErrLimit},
	} {
		r := run()
		for i := range tt.resources {
			r.Resources = append(r.Resources, fmt.Sprint(i%tt.different))
		}
		var x rulespool.Explanation
		var err error
		allocated, _ := cost(func() { x, err = rulespool.Trace(s, r) })
		if !errors.Is(err, tt.err) || allocated > tt.maxBytes {
			t.Errorf("%+v: Trace allocates %d bytes and gives %v", tt, allocated, err)
		}
		for i, trace := range x.Resources {
			n, want := len(trace.Overridden), r.Resources[i]
			if n != 800 || cap(trace.Overridden) != n || trace.Resource != want {
				t.Fatalf("%+v: resource %d is %q, with %d rules overridden, want %q and 800", tt, i, trace.Resource, n, want)
			}
		}
	}
}

func TestTraceAllocatesOnlyItsResult(t *testing.T) {
	rules := []rulespool.Rule{shell("*", ask)}
	for i := range 800 {
		rules = append(rules, shell(fmt.Sprintf([]string{"git task%d *", "*secret%d*"}[i%2], i), allow))
	}
	s := rulespool.Snapshot{Agent: rulespool.NewLayer(rules...), Session: rulespool.EmptyLayer(), Saved: rulespool.EmptyLayer()}
	r := run("git task2 --all", "ls")
	trace := func() {
		if _, err := rulespool.Trace(s, r); err != nil {
			t.Fatal(err)
		}
	}
	for range 20 {
		trace()
	}
	if n := testing.AllocsPerRun(10, trace); n > 3 {
		t.Errorf("Trace allocates %v times, want 3: the resources, the coverage and one list of overridden rules", n)
	}
}
