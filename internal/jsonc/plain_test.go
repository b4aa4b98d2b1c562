package jsonc_test

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rulespool/rulespool/internal/jsonc"
)

func FuzzPlainAgreesWithParse(f *testing.F) {
	for _, text := range []string{
		``, `1`, `1,`, `[1,]`, `[,]`, `[ , ]`, `[1,,]`, `{,}`, `{"a":,}`, `{"a",}`, `{"a":[[],],}`, `[1,}`, `[1,]]`,
		`["[",]`, `[",]"]`, `["\",]"]`, "[1, /*\"*/ // ]\r]", `[1/**/2]`, `[01]`, `[tru]`, "[\"\t\"]", "[\"\xff\"]", "[1,\v]",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, wantFlaw := jsonc.Parse(text)
		var want []byte
		if wantFlaw == nil {
			root.Standardize()
			want = root.Pack()
		}
		got, flaw := jsonc.Plain(text)
		valid := flaw == nil && jsontext.Value(got).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		if valid != (wantFlaw == nil) || valid && !bytes.Equal(got, want) {
			t.Errorf("Plain(%q) = %q, %v, want %q, %v", text, got, flaw, want, wantFlaw)
		}
	})
}
