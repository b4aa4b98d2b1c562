//go:build !race

package jsonc_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/testkit"
)

func TestValuesAreCountedBeforeParsing(t *testing.T) {
	const size = 2 << 20
	for _, tt := range []struct {
		item string
		err  error
	}{
		{`2,`, rulespool.ErrLimit},
		{`[[[[[[[[]]]]]]]],`, rulespool.ErrLimit},
		{`{"action":"","resource":"","effect":"ask"},`, nil},
		{`",,,,,,,,,,[{",`, nil},
		{`/*,[{*/`, nil},
	} {
		testkit.CheckMemory(t, size, func() {
			var err error
			if _, flaw := jsonc.Parse("[" + strings.Repeat(tt.item, size/len(tt.item)) + "]"); flaw != nil {
				err = flaw.Err
			}
			if !errors.Is(err, tt.err) {
				t.Errorf("2 MiB of %s give %v, want %v", tt.item, err, tt.err)
			}
		})
	}
}
