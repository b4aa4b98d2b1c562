// Package enum gives small enumerations their text forms.
package enum

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/internal/text"
)

// Names spells the values of T.
type Names[T ~uint8] struct {
	Type    string   // the Go name of T
	Words   []string // by value; "" marks an invalid one
	Invalid error    // what Marshal and Unmarshal wrap
}

// Valid reports whether v has a name.
func (n *Names[T]) Valid(v T) bool {
	return int(v) < len(n.Words) && n.Words[v] != ""
}

// String returns the name of v, or a form such as "Effect(7)" if it has none.
func (n *Names[T]) String(v T) string {
	if !n.Valid(v) {
		return fmt.Sprintf("%s(%d)", n.Type, uint8(v))
	}
	return n.Words[v]
}

// Check returns an error if v has no name.
func (n *Names[T]) Check(v T) error {
	if !n.Valid(v) {
		return n.refuse(n.String(v))
	}
	return nil
}

// Marshal returns the name of v.
func (n *Names[T]) Marshal(v T) ([]byte, error) {
	if err := n.Check(v); err != nil {
		return nil, err
	}
	return []byte(n.Words[v]), nil
}

// Unmarshal sets *v to the value whose name is exactly name.
func (n *Names[T]) Unmarshal(name []byte, v *T) error {
	i := slices.Index(n.Words, string(name))
	if i < 0 || len(name) == 0 {
		return n.refuse(text.Start(string(name), 40))
	}
	*v = T(i)
	return nil
}

func (n *Names[T]) refuse(got string) error {
	words := slices.DeleteFunc(slices.Clone(n.Words), func(w string) bool { return w == "" })
	return fmt.Errorf("%w %s: want %s", n.Invalid, got, text.List(words, "or"))
}
