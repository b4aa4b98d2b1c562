package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

func TestRepeatedCommandsAreJudgedOnce(t *testing.T) {
	const rounds = 400
	calls := slices.Repeat([]string{"ls", "git status"}, rounds)
	h := history{saved: rulespool.EmptyLayer()}
	for _, id := range []string{"ses_1", "ses_2", "ses_3"} {
		e, err := session.ReadExport(strings.NewReader(exportText(id, calls...)))
		if err != nil {
			t.Fatal(err)
		}
		h.exports = append(h.exports, e)
	}
	h.exports[2].Rules = rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "ls", Effect: rulespool.Deny})
	loaded, err := load(historyHost(`{"permission": {"bash": {"git *": "ask"}}}`))
	if err != nil {
		t.Fatal(err)
	}

	replay, err := h.calls(loaded)
	if err != nil {
		t.Fatal(err)
	}
	var got []rulespool.Effect
	judged := map[*opencode.Origin]bool{} // repeats share what was made of them
	err = past.Judge(t.Context(), replay, 0, func(_ session.Replayed, o past.Outcome) {
		got, judged[&o.Used[0]] = append(got, o.Effect), true
	})
	want := slices.Concat(
		slices.Repeat([]rulespool.Effect{rulespool.Allow, rulespool.Ask}, 2*rounds),
		slices.Repeat([]rulespool.Effect{rulespool.Deny, rulespool.Ask}, rounds),
	)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the effects are not those of each call in order, or the error %v is not nil", err)
	}
	if len(judged) != 4 {
		t.Errorf("%d calls were judged, want 4: two commands under two sets of rules", len(judged))
	}
}
