package check_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool/check"
)

// accepted returns the files after Accept, which it applies on disk.
func accepted(t *testing.T, files tree, o check.Options, reason string) (tree, *check.Acceptance) {
	t.Helper()
	name := filepath.Join(t.TempDir(), check.ExpectationsFile)
	if content, exists := files[check.ExpectationsFile]; exists {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	a, err := check.Accept(t.Context(), files.host(), o, reason)
	if err != nil {
		t.Fatal(err)
	}
	if err := a.Apply(filepath.Dir(name)); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return files, a
	}
	return files.with(check.ExpectationsFile, string(content)), a
}

func TestAcceptKeepsTheFileAsItWasSaved(t *testing.T) {
	t.Parallel()
	const reason = "a \"quote\", a \\, a line\nand */ {env:HOME} é \u202e 🙂"
	const commented = "// ours\n{\n  \"cases\": [], // none yet\n  \"waivers\": [\n    // see the wiki\n  ],\n}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(commented)
	before, after := withRules("deny shell git push *", "deny shell rm *"), withRules("ask shell git push *", "ask shell rm *")
	o := check.Options{Base: new(before.host())}
	for _, tt := range []struct{ why, file string }{
		{"there is none", ""},
		{"it is empty", "{}"},
		{"it has comments", commented},
		{"it has no waivers", "{\n\t\"claims\": [] // later\n}"},
		{"it has one for an audit", `{"waivers": [{"id": "shell-gap-0123456789ab", "because": "{env:X}"} /* kept */]}`},
		{"it is from Windows", "\uFEFF" + strings.ReplaceAll(commented, "\n", "\r\n")},
		{"it is from PowerShell", utf16},
	} {
		files := after
		if tt.file != "" {
			files = after.with(check.ExpectationsFile, tt.file)
		}
		once, a := accepted(t, files, o, reason)
		got := once[check.ExpectationsFile]
		r := runOf(t, once.host(), o)
		if len(r.Findings) > 0 || len(a.Added) != 2 || !slices.Equal(idsOf(r.Waived), a.Added) || r.Waived[0].Because != reason {
			t.Errorf("%s: %q leaves:%s\nand waives %+v", tt.why, got, listFindings(r.Findings), r.Waived)
		}
		if !isSubsequence(tt.file, got) || strings.Contains(tt.file, "\r\n") && regexp.MustCompile(`[^\r]\n`).MatchString(got) {
			t.Errorf("%s: %q became %q", tt.why, tt.file, got)
		}
		if twice, _ := accepted(t, once, o, "another reason"); twice[check.ExpectationsFile] != got {
			t.Errorf("%s: a second run changes %q to %q", tt.why, got, twice[check.ExpectationsFile])
		}
	}
}

// isSubsequence reports whether whole is part with some bytes put in.
func isSubsequence(part, whole string) bool {
	for i := range len(whole) {
		part = strings.TrimPrefix(part, whole[i:i+1])
	}
	return part == ""
}

func TestAcceptDropsOnlyWhatNothingNeeds(t *testing.T) {
	t.Parallel()
	const (
		noBase   = iota
		unmerged // the base lacks the waiver
		merged
		subfolder // likewise, with OpenCode working in a subfolder
	)
	for _, tt := range []struct {
		why, code       string
		mode            int
		warned, dropped bool
	}{
		{"its change is merged", "loosened", merged, false, true},
		{"that is so from any folder", "new-code", subfolder, false, true},
		{"the change no longer needs it", "loosened", unmerged, true, true},
		{"a check with a base may need it", "loosened", noBase, false, false},
		{"a base may be unreadable", "unreadable", noBase, false, false},
		{"the mistake is mended", "dead-deny", noBase, true, true},
		{"another folder may have the mistake", "dead-deny", subfolder, false, false},
		{"an audit may need it", "shell-gap", merged, false, false},
		{"a caller's claim may", "claim-fails", merged, false, false},
	} {
		id := tt.code + "-0123456789ab"
		base := settings().with("a/x", "")
		files := base.with(check.ExpectationsFile, "{\"waivers\": [\n// a note\n{\"id\": \""+id+"\", \"because\": \"x\"}\n]}")
		host, o := files.host(), check.Options{Base: new(files.host())}
		switch tt.mode {
		case noBase:
			o.Base = nil
		case unmerged:
			o.Base = new(base.host())
		case subfolder:
			host.Directory, o.Base.Directory = "a", "a"
		}
		a, err := check.Accept(t.Context(), host, o, "y")
		if err != nil {
			t.Fatal(err)
		}
		if found := runOf(t, host, o).Findings; len(found) > 0 != tt.warned || slices.Contains(a.Removed, id) != tt.dropped {
			t.Errorf("%s: it removes %q, and a check finds:%s", tt.why, a.Removed, listFindings(found))
		}
		if tt.mode == merged && tt.dropped {
			after, _ := accepted(t, files, o, "y")
			if got := after[check.ExpectationsFile]; strings.Contains(got, id) || !strings.Contains(got, "// a note") {
				t.Errorf("%s: the file becomes %q", tt.why, got)
			}
		}
	}
}

func TestAcceptKeepsTheWaiverOfAnOldMistake(t *testing.T) {
	t.Parallel()
	dead := "{" + permit("deny shell git push *", "allow shell git *") + "}"
	files, first := accepted(t, configured(dead).with("a/opencode.json", strings.ReplaceAll(dead, "git", "hg")), check.Options{}, "known")
	_, second := accepted(t, files, check.Options{Base: new(files.host())}, "x")
	if len(first.Added) != 2 || len(second.Added)+len(second.Removed) > 0 {
		t.Errorf("without a base it gives %+v, and then with one %+v", first, second)
	}
}

func TestAcceptRefuses(t *testing.T) {
	t.Parallel()
	host := withRules("deny shell git push *", "allow shell git *").host()
	if _, err := check.Accept(t.Context(), host, check.Options{}, " \n"); err == nil {
		t.Error("a blank reason is taken")
	}
	a, err := check.Accept(t.Context(), host, check.Options{}, "known")
	dir := t.TempDir()
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, check.ExpectationsFile), []byte("{}"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := a.Apply(dir); !errors.Is(err, check.ErrChanged) {
		t.Errorf("over a file that has appeared meanwhile, Apply gives %v", err)
	}
}
