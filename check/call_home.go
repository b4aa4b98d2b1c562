package check

import (
	"bytes"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
)

// withPortablePaths returns findings whose witnesses have "~" for a checkout's made-up home folder, so that
// they hold on any machine. A project that spells out that very folder means it, and so keeps it.
func (t *target) withPortablePaths(findings []Finding) []Finding {
	home := hostfs.Slashes(t.host.Home) + "/"
	if !t.host.Checkout || slices.ContainsFunc(texts(t), func(content string) bool { return strings.Contains(content, home) }) {
		return findings
	}
	for i, f := range findings {
		findings[i].Message = strings.ReplaceAll(f.Message, `"`+home, `"~/`)
		if f.Witness != nil {
			w := *f.Witness
			w.Input = bytes.Replace(w.Input, []byte(`"path":"`+home), []byte(`"path":"~/`), 1)
			findings[i].Witness = &w
		}
	}
	return findings
}
