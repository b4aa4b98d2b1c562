package wildcard

import "encoding/binary"

// An actionTable holds the step that each action name ends on, which spares
// reading the same few names on every call. It is a hash table with open
// addressing, and takes the first maxActions names that come.
type actionTable [1 << actionBits]knownAction

const (
	actionBits    = 7
	maxActions    = 1 << actionBits / 2
	maxActionName = 256
)

type knownAction struct {
	key   uint64
	name  string // empty in a free slot
	start cell
}

// actionKey returns the first and last four bytes of name, and the slot to try first.
func actionKey(name string) (key, slot uint64) {
	if len(name) >= 4 {
		first, last := []byte(name[:4]), []byte(name[len(name)-4:])
		key = uint64(binary.LittleEndian.Uint32(first))<<32 | uint64(binary.LittleEndian.Uint32(last))
	}
	return key, key * 0x9E3779B97F4A7C15 >> (64 - actionBits)
}

// keyIsWhole reports whether the key and the length of name tell it from every other.
func keyIsWhole(name string) bool { return 4 <= len(name) && len(name) <= 8 }

// find returns the slot that holds name, or else the free one that would.
func (t *actionTable) find(name string) *knownAction {
	for key, slot := actionKey(name); ; slot++ {
		if a := &t[slot%uint64(len(t))]; a.key == key && a.name == name || a.name == "" {
			return a
		}
	}
}
