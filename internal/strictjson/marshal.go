package strictjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// Marshal returns v as JSON that ends in a newline, with "&", "<" and ">" left
// readable and every control character escaped. An empty indent puts it on one line.
func Marshal[T any](v T, indent string) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	// A CI runner obeys "##[" anywhere in a log. In JSON it can only be in a string.
	data, mark := escapeControls(b.Bytes()), []byte("##[")
	if bytes.Contains(data, mark) {
		data = bytes.ReplaceAll(data, mark, []byte(`##\u005b`))
	}
	return data, nil
}

// escapeControls escapes the control characters that JSON allows in a string,
// but that a terminal or an editor would act on.
func escapeControls(data []byte) []byte {
	const del = 0x7F
	var escaped []byte
	copied := 0
	for i, c := range data {
		if c < del {
			continue
		}
		if r, size := utf8.DecodeRune(data[i:]); unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			escaped, copied = fmt.Appendf(append(escaped, data[copied:i]...), `\u%04x`, r), i+size
		}
	}
	if escaped == nil {
		return data
	}
	return append(escaped, data[copied:]...)
}
