package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/check"
)

// withPackages adds some folders, each with rules of its own.
func (files tree) withPackages(n int) tree {
	for i := range n {
		files = files.with(fmt.Sprintf("p%d/opencode.json", i), fmt.Sprintf(`{"permission": {"bash": {"make deploy%d *": "deny"}}}`, i))
	}
	return files
}

// Among many folders a fix is first verified in its own alone. That must not change what is mended.
func TestManyFoldersAreMendedAsFewAre(t *testing.T) {
	t.Parallel()
	top := permission(`"bash": {"git push *": "deny", "git *": "allow"}, "webfetch": {"*.test/*": "deny", "*": "allow"}`)
	for _, tt := range []struct {
		why   string
		files tree
		mends int
	}{
		{"both fixes hold everywhere", top, 2},
		{"one folder's agent would override the first deny", top.with("z/opencode.json", `{"agent": {"a": {"permission": {"bash": {"*": "allow"}}}}}`), 1},
		{"one folder's agent would override the second", top.with("z/opencode.json", `{"agent": {"a": {"permission": {"webfetch": {"*": "allow"}}}}}`), 1},
		{"a folder has a mistake of its own", top.with("z/opencode.json", `{"permission": {"bash": {"rm -r *": "deny", "rm *": "ask"}}}`), 3},
	} {
		t.Run(tt.why, func(t *testing.T) {
			few := planOf(t, tt.files.withPackages(1).host(), check.MendOptions{})
			many := planOf(t, tt.files.withPackages(8).host(), check.MendOptions{})
			if len(many.Mends) != tt.mends || !slices.Equal(many.Mends, few.Mends) || many.Patch() != few.Patch() {
				t.Errorf("many folders give\n%s\nand few give\n%s\nwant %d mended in both", textOf(t, many), textOf(t, few), tt.mends)
			}
			for _, f := range withCode(many.Findings, "dead-deny") {
				isLeft := slices.ContainsFunc(f.Related, func(r check.Related) bool { return strings.HasPrefix(r.Message, "not mended") })
				if isMended := slices.Contains(many.Mends, f.ID); isLeft == isMended || (f.Fix != nil) != isMended {
					t.Errorf("%s has the fix %v and the remarks %v, want a fix if it is mended and else a reason", f.ID, f.Fix, f.Related)
				}
			}
		})
	}
}
