package secret

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
)

// A Filling is a token such as {env:NAME}, and the value that OpenCode puts in its place.
type Filling struct{ Token, Value string }

// Hide puts the tokens back for their values, in all the exported text that an answer holds.
// What the answer shares with others is copied first. Fields called File, ID or Edits stay, as programs act on them.
func Hide[T any](answer *T, filled []Filling) {
	if len(filled) > 0 {
		hide(reflect.ValueOf(answer).Elem(), filled)
	}
}

func hide(v reflect.Value, filled []Filling) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(hidden(v.String(), filled))
	case v.IsZero():
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(hidden(string(v.Bytes()), filled)))
	case kind == reflect.Pointer:
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		hide(own.Elem(), filled)
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			hide(v.Index(i), filled)
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "File" && field.Name != "ID" && field.Name != "Edits" {
				hide(value, filled)
			}
		}
	}
}

func hidden(s string, filled []Filling) string {
	for _, f := range filled {
		s = strings.NewReplacer(f.Value, f.Token, escaped(f.Value), escaped(f.Token)).Replace(s)

		// A message cuts a very long pattern short, perhaps within the value.
		const telling = 8
		before, _, isCut := strings.Cut(s, `"`+Hidden)
		for i := 0; isCut && i <= len(before)-telling; i++ {
			if strings.HasPrefix(f.Value, before[i:]) {
				s, isCut = before[:i]+f.Token+s[len(before):], false
			}
		}
	}
	return s
}

// escaped returns s as it stands between quotes.
func escaped(s string) string {
	quoted := strconv.Quote(s)
	return quoted[1 : len(quoted)-1]
}
