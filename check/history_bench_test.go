package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/session"
)

// BenchmarkHistory reads and replays 100,000 calls, each with a command of its own and 1 kB of output.
func BenchmarkHistory(b *testing.B) {
	commands := []string{"git status", "go test ./... 2>&1 | tail -5", "ls -la src && cat", "git push origin", "grep -rn 'a b' ."}
	var calls []string
	for i := range 100_000 {
		calls = append(calls, fmt.Sprintf("%s x%d", commands[i%len(commands)], i))
	}
	export := strings.ReplaceAll(exportText("ses_1", calls...), "OUTPUT", strings.Repeat(`a line of \"output\"\n`, 50))
	host := historyHost(askAll)
	b.SetBytes(int64(len(export)))
	for b.Loop() {
		e, err := session.ReadExport(strings.NewReader(export))
		if err != nil {
			b.Fatal(err)
		}
		if _, err := History(b.Context(), host, []*session.Export{e}, HistoryOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}
