package conformance_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/rulespool/rulespool/conformance"
)

func TestChildrenAreStopped(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(0, syscall.Mkfifo(fifo, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- conformance.TestProgram(ctx, time.Minute, "sh", "-c", `sleep 60 >"$0" 2>&1 & wait`, fifo)
	}()

	held := must(os.Open(fifo)) // returns once the child has the other end
	defer held.Close()
	cancel()
	wantError(t, <-done, "context canceled")
	must(0, held.SetReadDeadline(time.Now().Add(20*time.Second)))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the child still runs: %v", err)
	}
}
