package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// limitMemory makes the collector work harder before the program passes 200 MiB, or
// else a few times what it holds already. It leaves a limit of the user's alone.
func limitMemory() {
	const least, headroom = 170 << 20, 4
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(least, headroom*int64(live[0].Value.Uint64())))
}
