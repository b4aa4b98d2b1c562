package rulespool_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/rulespool/rulespool"
)

func roundTrip[T any](t *testing.T, v T) (read T) {
	t.Helper()
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil {
		t.Fatalf("%v as %s: %v", v, data, err)
	}
	return read
}

func sameSnapshot(a, b rulespool.Snapshot) bool {
	return a.Platform == b.Platform && a.Agent.Equal(b.Agent) && a.Session.Equal(b.Session) && a.Saved.Equal(b.Saved)
}

func TestRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		s, r := randomQuestion(rng)
		x, err := rulespool.Trace(s, r)
		if err != nil {
			t.Fatal(err)
		}
		if !sameSnapshot(roundTrip(t, s), s) || !reflect.DeepEqual(roundTrip(t, r), r) ||
			!reflect.DeepEqual(roundTrip(t, x), x) || roundTrip(t, x.Decision) != x.Decision {
			t.Fatalf("JSON alters %v, %v or their trace", s, r)
		}
		if winners, _ := rulespool.Winners(s, r); !reflect.DeepEqual(roundTrip(t, winners), winners) {
			t.Fatalf("JSON alters %v", winners)
		}
	}
}

func decodeError[T any](text string) error { return json.Unmarshal([]byte(text), new(T)) }

func TestJSONErrors(t *testing.T) {
	const ok = `{"action":"a","resource":"b","effect":"allow"}`
	rule, snapshot, request := decodeError[rulespool.Rule], decodeError[rulespool.Snapshot], decodeError[rulespool.Request]
	for _, tt := range []struct {
		err, cause error
		want       string
	}{
		{rule(`{"action":"a","resource":"b","effect":"Deny"}`), rulespool.ErrInvalidEffect, `effect: invalid effect "Deny": want allow, ask or deny`},
		{rule(`{"action":"a","effect":"deny"}`), rulespool.ErrMissingField, `resource: missing field`},
		{rule(`{"action":"a","resource":null,"effect":"deny"}`), nil, `resource: got null, want a string`},
		{rule(`{"action":"a","resource":"b","effect":"deny","effect":"allow"}`), nil, `effect: key is repeated`},
		{rule(`{"action":"a","resource":"b","effect":"deny","EFFECT":"allow"}`), nil, `EFFECT: unknown key: want action, resource or effect`},
		{rule(`{"action":"a","resource":"\ud800","effect":"deny"}`), nil, `resource: text holds half a surrogate pair, which a Go string cannot`},
		{snapshot(`{"session":[` + ok + `,{"action":"a","resource":"b"}]}`), rulespool.ErrMissingField, `session[1].effect: missing field`},
		{snapshot(`{"agent":[null]}`), nil, `agent[0]: got null, want an object`},
		{snapshot(`{"agent":{}}`), nil, `agent: got an object, want an array`},
		{snapshot(`{"sesion":[]}`), nil, `sesion: unknown key: want platform, agent, session or saved`},
		{snapshot(`{"platform":"linux"}`), rulespool.ErrInvalidPlatform, `platform: invalid platform "linux": want posix or windows`},
		{
			snapshot(`{"saved":[` + ok + `,{"action":"a","resource":"b","effect":"ask"}]}`), rulespool.ErrSavedNotAllow,
			`rulespool: saved rule 1: effect is ask, but a saved approval can only allow`,
		},
		{request(`{"action":"a","resources":[]}`), rulespool.ErrNoResources, `rulespool: request has no resources`},
		{request(`{"action":"a","resources":["b",null]}`), nil, `resources[1]: got null, want a string`},
		{decodeError[rulespool.Decision](`{"effect":"ask","possible":["ask",""]}`), rulespool.ErrInvalidEffect, `possible[1]: invalid effect "": want allow, ask or deny`},
		{decodeError[rulespool.Explanation](`{"platform":"posix","action":"a"}`), rulespool.ErrMissingField, `decision: missing field`},
	} {
		if _, located := errors.AsType[*rulespool.JSONError](tt.err); !located || tt.err.Error() != tt.want || tt.cause != nil && !errors.Is(tt.err, tt.cause) {
			t.Errorf("got error %v, want %s", tt.err, tt.want)
		}
	}
}

func TestInvalidLayerIsNotWritten(t *testing.T) {
	data, err := json.Marshal(rulespool.NewLayer(shell("a", ask), shell("b", 0)))
	if !errors.Is(err, rulespool.ErrInvalidEffect) {
		t.Errorf("got %s, %v, want ErrInvalidEffect", data, err)
	}
}

func FuzzSnapshotJSON(f *testing.F) {
	f.Add(`{"platform":"windows","agent":[{"action":"*","resource":"\ud83d\ude00 *","effect":"deny"}],"session":null,"saved":[]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var s rulespool.Snapshot
		if s.UnmarshalJSON([]byte(text)) != nil {
			return
		}
		if _, err := rulespool.Trace(s, run("ls")); err != nil || !sameSnapshot(roundTrip(t, s), s) {
			t.Fatalf("%s was read, but cannot be used or written again: %v", text, err)
		}
	})
}
