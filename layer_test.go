package rulespool_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
)

func TestLayerIsImmutable(t *testing.T) {
	rules := []rulespool.Rule{shell("a", deny), shell("b", ask)}
	want := slices.Clone(rules)
	l := rulespool.NewLayer(rules...)
	rules[0].Effect = allow
	l.Rules()[1].Effect = allow
	if _, err := l.Move(0, 1); err != nil {
		t.Fatal(err)
	}
	if got := l.Rules(); !slices.Equal(got, want) {
		t.Errorf("Rules() = %v, want %v", got, want)
	}
}

func TestMove(t *testing.T) {
	l := rulespool.NewLayer(shell("a", ask), shell("b", ask), shell("c", ask), shell("d", ask)).
		WithOrigins(func(i int) string { return "abcd"[i : i+1] })
	for _, tt := range []struct {
		from, to int
		want     string // empty for an error
	}{
		{0, 3, "bcda"}, {3, 0, "dabc"}, {1, 2, "acbd"}, {2, 2, "abcd"},
		{-1, 0, ""}, {0, -1, ""}, {4, 0, ""}, {0, 4, ""},
	} {
		moved, err := l.Move(tt.from, tt.to)
		var resources, origins string
		for _, ref := range (rulespool.Snapshot{Agent: moved}).Refs(rulespool.Agent) {
			resources, origins = resources+ref.Rule.Resource, origins+ref.Origin
		}
		if (err != nil) != (tt.want == "") || err == nil && resources != tt.want || origins != resources {
			t.Errorf("Move(%d, %d) = %s from %s, %v, want %q", tt.from, tt.to, resources, origins, err, tt.want)
		}
	}
	for _, l := range []rulespool.Layer{rulespool.UnknownLayer(), rulespool.EmptyLayer()} {
		if _, err := l.Move(0, 0); err == nil {
			t.Errorf("moved a rule in an %v layer", l)
		}
	}
}

func TestEqual(t *testing.T) {
	a, b := shell("a", ask), shell("b", ask)
	alike := [][]rulespool.Layer{
		{{}, rulespool.UnknownLayer()},
		{rulespool.EmptyLayer(), rulespool.NewLayer()},
		{rulespool.NewLayer(a, b), rulespool.NewLayer(a, b).WithOrigins(func(int) string { return "x" })},
		{rulespool.NewLayer(b, a), rulespool.NewLayer(b, a)},
	}
	for i := range alike {
		for j := range alike {
			if l, other := alike[i][0], alike[j][1]; l.Equal(other) != (i == j) {
				t.Errorf("%v.Equal(%v) = %v", l, other, i != j)
			}
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const nasty = "\x1b[2J\r\n\u202e\xff"
	l := rulespool.NewLayer(rulespool.Rule{Action: nasty, Resource: nasty, Effect: deny}).WithOrigins(func(int) string { return nasty })
	r := rulespool.Request{Action: nasty, Resources: []string{nasty}}
	x, err := rulespool.Trace(rulespool.Snapshot{Agent: l}, r)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range []string{x.String(), l.String(), r.String()} {
		if strings.ContainsAny(s, "\x1b\r\u202e\ufffd") || !strings.Contains(s, `"\x1b[2J\r\n\u202e\xff"`) {
			t.Errorf("control characters are not quoted in %q", s)
		}
	}
}

func TestWithOriginsKeepsFaults(t *testing.T) {
	labelled := func(effect rulespool.Effect) rulespool.Layer {
		return rulespool.NewLayer(shell("a", effect)).WithOrigins(func(int) string { return "x" })
	}
	for _, s := range []rulespool.Snapshot{{Agent: labelled(0)}, {Saved: labelled(deny)}} {
		if s.Validate() == nil {
			t.Errorf("%v is valid once labelled", s)
		}
	}
}
