package patch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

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
