package patch

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// Compose returns one list of edits that does what several steps did, from before to after.
// It follows each byte through them, and so holds no text that they did not write.
func Compose(before, after string, steps [][]udiff.Edit) []udiff.Edit {
	if len(steps) == 1 {
		return steps[0]
	}
	const written = -1
	origins := make([]int32, len(before)+1) // of each byte so far, and of the end
	for i := range origins {
		origins[i] = int32(i)
	}
	for _, step := range steps {
		next, done := make([]int32, 0, len(origins)), 0
		for _, e := range step {
			next = append(append(next, origins[done:e.Start]...), slices.Repeat([]int32{written}, len(e.New))...)
			done = e.End
		}
		origins = append(next, origins[done:]...)
	}
	var edits []udiff.Edit
	was, now := 0, 0 // how far the two texts are accounted for
	for i, origin := range origins {
		if origin == written {
			continue
		}
		if before[was:origin] != after[now:i] {
			edits = append(edits, udiff.Edit{Start: was, End: int(origin), New: after[now:i]})
		}
		was, now = int(origin)+1, i+1
	}
	return edits
}
