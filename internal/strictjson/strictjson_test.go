package strictjson_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
)

type sample struct {
	Name  string   `json:"name"`
	Count int      `json:"count,omitempty"`
	Tags  []string `json:"tags" strict:"optional"`
	Next  *sample  `json:"next,omitempty"`
}

var cases = []struct {
	text, err string // no err: the result is encoding/json's
	known     bool   // UnmarshalKnown accepts it all the same
}{
	{text: ` {"name" : "a\"\\" ,"count":-12,"tags":["x","\ud83d\ude00\\ud800"],"next":{"n\u0061me":"","tags":[],"next":null}}` + "\r\n"},
	{text: `{"name":"a","extra":[{"]":"}"},1e3,true],"count":1}`, err: "extra: unknown key: want name, count, tags or next", known: true},
	{text: `{"name":"a","\u001b":0}`, err: `"\x1b": unknown key: want name, count, tags or next`, known: true},
	{text: `{"name":"a","NAME":"b"}`, err: "NAME: unknown key: want name, count, tags or next"},
	{text: `{"name":"a","n\u0061me":"b"}`, err: "name: key is repeated"},
	{text: `{"name":"a","next":{"next":{"name":"c"}}}`, err: "next.name: missing field"},
	{text: `{"name":"a","count":null}`, err: "count: got null, want a value"},
	{text: `{"name":"a","tags":["x",7]}`, err: "tags[1]: got a number, want a string"},
	{text: `{"name":"\ude00\ud83d"}`, err: "name: text holds half a surrogate pair, which a Go string cannot"},
	{text: "{\"name\":\"\xff\"}", err: "name: text is not valid UTF-8"},
	{text: `[]`, err: "got an array, want an object"},
	{text: "{\"name\":\"é\"}\n {}", err: "line 2, column 2: invalid character '{' after top-level value"},
	{text: `{"name":"a`, err: "line 1, column 10: unexpected end of JSON input"},
	{text: ``, err: "line 1, column 1: unexpected end of JSON input"},
}

func TestUnmarshal(t *testing.T) {
	for _, tt := range cases {
		got := sample{Name: "before"}
		err := strictjson.Unmarshal([]byte(tt.text), &got)
		if tt.err == "" && err != nil || tt.err != "" && (err == nil || err.Error() != tt.err || got.Name != "before") {
			t.Errorf("Unmarshal(%s) = %+v, %v, want error %q", tt.text, got, err, tt.err)
		}
		if _, ok := errors.AsType[*rulespool.JSONError](err); err != nil && !ok {
			t.Errorf("Unmarshal(%s) gives a %T, want a JSONError", tt.text, err)
		}
		if err := strictjson.UnmarshalKnown([]byte(tt.text), &got); (err == nil) != (tt.err == "" || tt.known) {
			t.Errorf("UnmarshalKnown(%s) = %v", tt.text, err)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	text := `{"name":"a","extra":` + strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20) + "}"
	if err := strictjson.UnmarshalKnown([]byte(text), new(sample)); err == nil {
		t.Error("got no error")
	}
}

// Whatever strictjson accepts, encoding/json reads the same way.
func FuzzUnmarshal(f *testing.F) {
	for _, tt := range cases {
		f.Add(tt.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, want sample
		if strictjson.UnmarshalKnown([]byte(text), &got) != nil {
			return
		}
		if err := json.Unmarshal([]byte(text), &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %+v, want %+v, %v", text, got, want, err)
		}
	})
}

func TestMarshal(t *testing.T) {
	const want = `"a && <é>\u001b\u007f\u009b\u202e😀"` + "\n"
	if got, err := strictjson.Marshal("a && <é>\x1b\x7f\u009b\u202e😀", ""); err != nil || string(got) != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}
