package opencode

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/tree"
)

// A flaw is a reason for OpenCode to drop something.
type flaw struct {
	at            tree.Pos
	cause, remedy string
}

func (s sourceReader) drop(what string, f flaw) {
	s.report(Dropped, s.at(f.at), f.cause, "OpenCode drops "+what, f.remedy)
}

// respell gives its mend to the diagnostic that was just reported.
func (s sourceReader) respell(at tree.Pos, text string) {
	if s.Err == nil {
		s.diagnostics[len(s.diagnostics)-1].Respelling = Respelling{s.at(at), text}
	}
}

// mean says which rule the diagnostics from an index on are about.
func (s sourceReader) mean(from int, r rulespool.Rule) {
	for i := from; i < len(s.diagnostics); i++ {
		s.diagnostics[i].Meant = r
	}
}

const wholeFile = "the whole file"

// notUTF8 is the flaw of a file for which [isUTF16] holds.
var notUTF8 = flaw{cause: "the file is UTF-16", remedy: "save it as UTF-8"}

// isUTF16 reports whether content is what UTF-16 looks like when read as UTF-8.
func isUTF16(content string) bool {
	return strings.HasPrefix(content, "\uFFFD\uFFFD") && strings.Contains(content, "\x00")
}

// dropUnparsed deals with the error of a parser for the named language.
func (s sourceReader) dropUnparsed(language string, err *tree.Error) {
	if err.Refused {
		s.fail(s.at(err.At), err.Err)
	} else {
		s.drop(wholeFile, flaw{err.At, fmt.Sprintf("the %s is broken (%v)", language, err.Err), "correct the syntax"})
	}
}

func wrongKind(what string, v *tree.Value, want string) flaw {
	return flaw{v.At, what + " is " + v.Kind.String(), "write " + want}
}
