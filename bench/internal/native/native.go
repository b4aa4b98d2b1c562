//go:build native

// Package native runs Hyperscan and RE2::Set on sets of regular expressions over bytes.
package native

// #cgo pkg-config: libhs re2
// #cgo CXXFLAGS: -O2 -std=c++17
// #cgo noescape last_match
// #cgo nocallback last_match
// #include "native.h"
import "C"

import (
	"fmt"
	"strings"
	"unsafe"
)

// An Engine names a library.
type Engine string

// The two engines. RE2 anchors each expression at the start of the text, and Hyperscan does not.
const (
	Hyperscan Engine = "hyperscan"
	RE2       Engine = "re2set"
)

// Sets are compiled sets of expressions. They hold memory until Close.
type Sets []*C.Set

// Compile makes a set of each list of expressions. An empty list never reaches the engine.
func (e Engine) Compile(lists [][]string) (Sets, error) {
	sets := make(Sets, len(lists))
	for i, list := range lists {
		if len(list) == 0 {
			continue
		}
		joined := chars([]byte(strings.Join(list, "\x00") + "\x00"))
		if e == Hyperscan {
			sets[i] = C.new_hyperscan(joined, C.int(len(list)))
		} else {
			sets[i] = C.new_re2(joined, C.int(len(list)))
		}
		if sets[i] == nil {
			sets.Close()
			return nil, fmt.Errorf("%s cannot compile %.200q", e, list)
		}
	}
	return sets, nil
}

// Last returns the last expression of a set that matches text, or -1.
func (s Sets) Last(set int, text string) int {
	return int(C.last_match(s[set], (*C.char)(unsafe.Pointer(unsafe.StringData(text))), C.int(len(text))))
}

// Close frees the sets.
func (s Sets) Close() {
	for _, set := range s {
		C.free_set(set)
	}
}

// A Batch is queries that cross into C together, so that they do not pay for cgo.
// The zero Batch is empty.
type Batch struct {
	text    []byte
	queries []C.Query
	last    []C.int
}

// Add appends a query that puts text to the set at the given index.
func (b *Batch) Add(set int, text string) {
	b.queries = append(b.queries, C.Query{set: C.int(set), start: C.int(len(b.text)), end: C.int(len(b.text) + len(text))})
	b.text = append(b.text, text...)
	b.last = append(b.last, -1)
}

// Run answers every query. The batch must not be empty.
func (b *Batch) Run(s Sets) {
	C.last_matches(&s[0], chars(b.text), &b.queries[0], C.int(len(b.queries)), &b.last[0])
}

// Last returns what [Sets.Last] gives for query i, once the batch has run.
func (b *Batch) Last(i int) int { return int(b.last[i]) }

func chars(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }
