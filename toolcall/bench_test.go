package toolcall_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/toolcall"
)

func BenchmarkShell(b *testing.B) {
	for _, bb := range [][2]string{
		{"simple", "git status"},
		{"pipeline", `cd src && go test -run 'TestA|TestB' ./... 2>&1 | grep -v "^ok" | tail -20`},
		{"commit", "git add -A && git commit -m \"$(cat <<'EOF'\nFix the parser\n\nIt's done.\nEOF\n)\""},
		{"loop", `for f in $(git ls-files '*.go'); do [ -s "$f" ] && echo "${f%.go}: $(wc -l < "$f")"; done`},
	} {
		b.Run(bb[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := toolcall.Shell(project, bb[1]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// Each operation is one of a dialect's recorded everyday commands, in turn.
func BenchmarkEveryday(b *testing.B) {
	for _, name := range []string{"everyday", "zsh", "posix", "powershell"} {
		calls := testkit.Records[call]("testdata/" + name + ".jsonl.gz")[:170]
		w := in(calls[0].Shell)
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				_, _ = toolcall.Requests(w, "shell", calls[i%len(calls)].Input) // some are refused
			}
		})
	}
}

// The two sizes of each shape should have about the same throughput.
func BenchmarkLongCommand(b *testing.B) {
	for _, bb := range []struct{ shell, name, head, unit, tail string }{
		{"bash", "list", "", "git status; ", ""},
		{"bash", "chain", "", "make all&&", "a"},
		{"bash", "words", "echo", ` "$a"`, ""},
		{"bash", "redirections", "a", " >b", ""},
		{"bash", "directories", "", "cd a;", ""},
		{"bash", "declarations", "export", " a=$(b)", ""},
		{"bash", "body", "cat <<E\n", "a $b `c`\n", "E"},
		{"bash", "bodies", "", "cat <<E\na\nE\n", ""},
		{"bash", "sum", "echo $((", "1000000+", "1))"},
		{"bash", "test", "[[ ", "-f a.txt && ", "a ]]"},
		{"bash", "else", "if a; then b; ", "elif a; then b; ", "fi"},
		{"bash", "keywords", "echo", " time !", ""},
		{"bash", "nested", "", "$(", ""},
		{"zsh", "subscripts", "echo", " $a[1]", ""},
		{"zsh", "variables", "echo ", "$a", ""},
		{"zsh", "qualifiers", "ls", " *(N)", ""},
		{"sh", "arithmetic", "", "((n++));", ""},
		{"pwsh", "list", "", "git status; ", ""},
		{"pwsh", "words", "echo", ` "$a"`, ""},
		{"pwsh", "calls", "", "$a.b(1);", ""},
		{"pwsh", "expressions", "", "-1;", ""},
		{"pwsh", "redirections", "a", " 2>b", ""},
		{"pwsh", "directories", "", "cd a;", ""},
		{"pwsh", "else", "if (a) {b}", " elseif (a) {b}", ""},
		{"pwsh", "nested", "", "$(", ""},
	} {
		for _, size := range []int{6500, 65000} {
			command := bb.head + strings.Repeat(bb.unit, size/len(bb.unit)) + bb.tail
			b.Run(fmt.Sprint(bb.shell, "/", bb.name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(command)))
				for b.Loop() {
					if _, err := toolcall.Shell(in(bb.shell), command); (err != nil) != (bb.name == "nested") {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkTrace(b *testing.B) {
	s := known(b, strings.Repeat("shell|npm run *|allow,read|*.env|ask,", 25)+"shell|git push *|deny")
	var files strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&files, "*** Add File: src/%d.go\n+package a\n", i)
	}
	patch, err := json.Marshal(map[string]string{"patchText": "*** Begin Patch\n" + files.String() + "*** End Patch"})
	must(b, err)
	read := call{Tool: "read", Input: []byte(`{"path": "src/main.go"}`)}
	for _, c := range []call{shellCall("git status && make a"), read, {Tool: "patch", Input: patch}} {
		b.Run(c.Tool, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := toolcall.Trace(s, project, c.Tool, c.Input); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
