package toolcall_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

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

// Each operation is one of the recorded everyday commands, in turn.
func BenchmarkEveryday(b *testing.B) {
	calls := readCalls(b, "testdata/everyday.jsonl.gz")[:220]
	for i := 0; b.Loop(); i++ {
		_, _ = toolcall.Requests(project, "shell", calls[i%len(calls)].Input) // some are refused
	}
}

// The two sizes of each shape should have about the same throughput.
func BenchmarkLongCommand(b *testing.B) {
	for _, bb := range [][4]string{
		{"list", "", "git status; ", ""},
		{"chain", "", "make all&&", "a"},
		{"words", "echo", ` "$a"`, ""},
		{"redirections", "a", " >b", ""},
		{"directories", "", "cd a;", ""},
		{"declarations", "export", " a=$(b)", ""},
		{"body", "cat <<E\n", "a $b `c`\n", "E"},
		{"bodies", "", "cat <<E\na\nE\n", ""},
		{"sum", "echo $((", "1000000+", "1))"},
		{"test", "[[ ", "-f a.txt && ", "a ]]"},
		{"else", "if a; then b; ", "elif a; then b; ", "fi"},
		{"keywords", "echo", " time !", ""},
		{"nested", "", "$(", ""},
	} {
		for _, size := range []int{6500, 65000} {
			command := bb[1] + strings.Repeat(bb[2], size/len(bb[2])) + bb[3]
			b.Run(fmt.Sprint(bb[0], "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(command)))
				for b.Loop() {
					if _, err := toolcall.Shell(project, command); (err != nil) != (bb[0] == "nested") {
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
	for _, c := range []call{shellCall("git status && make a"), {Tool: "read", Input: []byte(`{"path": "src/main.go"}`)}, {Tool: "patch", Input: patch}} {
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
