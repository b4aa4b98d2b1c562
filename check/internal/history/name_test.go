package history

import (
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
)

func FuzzNameCommand(f *testing.F) {
	for _, command := range []string{"git status -s", "uv run python -m pytest", "A=1 ls", "make  x", "bun run ./a.ts"} {
		f.Add(command, "x y *")
	}
	f.Fuzz(func(t *testing.T, command, saved string) {
		n := nameCommand(command, saved)
		isOdd := strings.ContainsAny(strings.TrimSuffix(n.Pattern, " *"), "*?=@'")
		if n.fits && (isOdd || !rulespool.Match(n.Pattern, command, rulespool.POSIX)) {
			t.Errorf("%q is named %q", command, n.Pattern)
		}
	})
}
