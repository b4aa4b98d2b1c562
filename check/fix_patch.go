package check

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
)

// contextLines is how many unchanged lines a patch shows around a change, if none of them is private.
const contextLines = 3

// Patch returns the edits as a patch that "git apply" takes in the project's folder, or "" if there are none.
//
// Configuration holds API keys, so a line that may hold one is not shown as context. If git
// would need such a line, as in a file of one line, the file gets a binary patch that only has the new text.
func (p *Plan) Patch() string {
	var patch strings.Builder
	byFile := editsByFile(p.Edits)
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		before, exists := p.before.text(name)
		var private map[int]bool
		if s := p.before.reader(name); s != nil {
			private = s.Project.PrivateLines(s.originName(name))
		}
		relative, inRepository := p.patchNames(name)
		hunks, ok := textHunks(before, byFile[name], private)
		switch {
		case !exists:
			fmt.Fprintf(&patch, "--- /dev/null\n+++ %s\n%s", gitName("b/"+relative), hunks)
		case ok:
			fmt.Fprintf(&patch, "--- %s\n+++ %s\n%s", gitName("a/"+relative), gitName("b/"+relative), hunks)
		default:
			patch.WriteString(binaryPatch(inRepository, before, p.after.texts[name], byFile[name]))
		}
	}
	return patch.String()
}

// patchNames returns a file's path from the project's folder, which a plain patch
// uses, and from the top of its repository, which git wants in a binary one.
func (p *Plan) patchNames(name string) (relative, inRepository string) {
	host := p.before.scenes[0].Host
	if host.Checkout {
		return name, name
	}
	syntax := hostfs.SyntaxOf(host.Directory)
	directory := syntax.Resolve("", host.Directory)
	file, top := syntax.Resolve(directory, name), directory
	for dir := directory; ; dir = syntax.Dir(dir) {
		if _, err := fs.Lstat(host.FS, path.Join(syntax.Name(dir), ".git")); err == nil {
			top = dir
			break
		}
		if dir == syntax.Dir(dir) {
			break
		}
	}
	return syntax.Relative(directory, file), syntax.Relative(top, file)
}

// gitName quotes a file's name as git does, if it is not plain.
func gitName(name string) string {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"\#`, r) }
	if !strings.ContainsFunc(name, odd) {
		return name
	}
	var b strings.Builder
	for _, c := range []byte(name) {
		if c != ' ' && odd(rune(c)) {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

// A swap replaces the lines from one index up to another.
type swap struct {
	from, to int
	lines    []string
}

// swapsOf widens edits to whole lines.
func swapsOf(before string, lines []string, edits []udiff.Edit) []swap {
	starts := make([]int, len(lines)+1)
	for i, line := range lines {
		starts[i+1] = starts[i] + len(line)
	}
	lineOf := func(offset int) int {
		i, _ := slices.BinarySearch(starts, offset+1)
		return max(min(i, len(lines))-1, 0)
	}
	var swaps []swap
	for len(edits) > 0 {
		s := swap{from: lineOf(edits[0].Start)}
		var after strings.Builder
		done := starts[s.from]
		for first := true; len(edits) > 0 && (first || lineOf(edits[0].Start) < s.to); first, edits = false, edits[1:] {
			after.WriteString(before[done:edits[0].Start] + edits[0].New)
			done, s.to = edits[0].End, min(lineOf(edits[0].End)+1, len(lines))
		}
		changed := after.String() + before[done:starts[s.to]]
		// Within these lines, some may have stayed the same.
		old := before[starts[s.from]:starts[s.to]]
		for _, e := range udiff.Lines(old, changed) {
			from, _ := slices.BinarySearch(starts, starts[s.from]+e.Start)
			to, _ := slices.BinarySearch(starts, starts[s.from]+e.End)
			swaps = append(swaps, swap{from, to, slices.Collect(strings.Lines(e.New))})
		}
	}
	return swaps
}

// textHunks returns the hunks of a unified diff, and whether they are fit to be shown.
func textHunks(before string, edits []udiff.Edit, private map[int]bool) (string, bool) {
	lines := slices.Collect(strings.Lines(before))
	hidden := func(i int) bool { return private[i+1] || !isShowable(lines[i]) }
	var out strings.Builder
	fit, grown, done := true, 0, 0
	for swaps := swapsOf(before, lines, edits); len(swaps) > 0; {
		start := swaps[0].from
		for start > max(done, swaps[0].from-contextLines) && !hidden(start-1) {
			start--
		}
		var body strings.Builder
		at, growth := start, 0
		for more := true; more; {
			s := swaps[0]
			swaps = swaps[1:]
			writeLines(&body, " ", lines[at:s.from])
			writeLines(&body, "-", lines[s.from:s.to])
			writeLines(&body, "+", s.lines)
			fit = fit && !slices.ContainsFunc(s.lines, func(line string) bool { return !isShowable(line) })
			at, growth = s.to, growth+len(s.lines)-(s.to-s.from)

			// Without a line after it, git takes a hunk to end the file.
			done = min(at+1, len(lines))
			for done < min(at+contextLines, len(lines)) && !hidden(done) {
				done++
			}
			more = len(swaps) > 0 && swaps[0].from <= done
		}
		writeLines(&body, " ", lines[at:done])
		for i := start; i < done; i++ {
			fit = fit && !hidden(i)
		}
		fmt.Fprintf(&out, "@@ -%s +%s @@\n%s", lineRange(start, done-start), lineRange(start+grown, done-start+growth), body.String())
		grown += growth
	}
	return out.String(), fit
}

// isShowable reports whether a line can neither move a terminal's cursor nor command a CI runner.
func isShowable(line string) bool {
	line = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(line, "\uFEFF"), "\n"), "\r")
	line = strings.NewReplacer("\t", " ", "\u00a0", " ").Replace(line)
	return text.Line(line) == line
}

func writeLines(b *strings.Builder, mark string, lines []string) {
	for _, line := range lines {
		b.WriteString(mark + line)
		if !strings.HasSuffix(line, "\n") {
			b.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

func lineRange(start, count int) string {
	if count > 0 {
		start++
	}
	return fmt.Sprintf("%d,%d", start, count)
}

// binaryPatch returns a patch in git's delta form, which copies what stays by its offsets.
func binaryPatch(name, before, after string, edits []udiff.Edit) string {
	const copyAll, longestInsert = 0xff, 0x7f // with four bytes of offset and three of size
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(before))), uint64(len(after)))
	done := 0
	for _, e := range append(slices.Clip(edits), udiff.Edit{Start: len(before)}) {
		if size := e.Start - done; size > 0 {
			delta = binary.LittleEndian.AppendUint32(append(delta, copyAll), uint32(done))
			delta = append(delta, byte(size), byte(size>>8), byte(size>>16))
		}
		for chunk := range slices.Chunk([]byte(e.New), longestInsert) {
			delta = append(append(delta, byte(len(chunk))), chunk...)
		}
		done = e.End
	}
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, _ = packer.Write(delta) // a Buffer takes everything
	_ = packer.Close()

	blob := func(content string) [sha1.Size]byte {
		return sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))
	}
	return fmt.Sprintf("diff --git %s %s\nindex %x..%x\nGIT binary patch\ndelta %d\n%s\n",
		gitName("a/"+name), gitName("b/"+name), blob(before), blob(after), len(delta), gitBase85(packed.Bytes()))
}

// gitBase85 returns data as the lines of a binary patch, each of which starts with a letter for its length.
func gitBase85(data []byte) string {
	const (
		letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + letters + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	var b strings.Builder
	for line := range slices.Chunk(data, len(letters)) {
		b.WriteByte(letters[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			n := binary.BigEndian.Uint32(padded[:])
			for weight := uint32(85 * 85 * 85 * 85); weight > 0; weight /= 85 {
				b.WriteByte(digits[n/weight%85])
			}
		}
		b.WriteByte('\n')
	}
	return b.String()
}
