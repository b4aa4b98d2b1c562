package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/review"
)

func TestWriteThenCheck(t *testing.T) {
	replay := filepath.Join(t.TempDir(), "signup.json")
	var written, checked strings.Builder
	if err := errors.Join(run(&written, replay, "", "text"), run(&checked, "", replay, "text")); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(written.String(), "3 cases: 1 changed effect") || checked.String() != written.String() {
		t.Errorf("wrote\n%s\nand then checked\n%s", &written, &checked)
	}

	data, err := os.ReadFile(replay)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ old, edited, want string }{
		{`"expect":"allow"`, `"expect":"deny"`, `case "signup": expected deny, got allow`},
		{`"resource":"*"`, `"resource":"x"`, review.ErrResultDiffers.Error()},
	} {
		if err := os.WriteFile(replay, bytes.ReplaceAll(data, []byte(tt.old), []byte(tt.edited)), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := run(io.Discard, "", replay, "json"); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("with %s: got error %v, want %s", tt.edited, err, tt.want)
		}
	}
}
