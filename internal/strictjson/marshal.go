package strictjson

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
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
	count := 0
	for rest := data; len(rest) > 0; {
		i, size := nextControl(rest)
		count += min(size, 1)
		rest = rest[i+size:]
	}
	if count == 0 {
		return data
	}
	escaped := make([]byte, 0, len(data)+count*len(`u0000`)) // growing by steps would take far more
	for range count {
		i, size := nextControl(data)
		r, _ := utf8.DecodeRune(data[i:])
		escaped = append(append(escaped, data[:i]...), `\u`...)
		escaped = hex.AppendEncode(escaped, []byte{byte(r >> 8), byte(r)})
		data = data[i+size:]
	}
	return append(escaped, data...)
}

// nextControl returns the offset and size of the first such character, or the length of data and 0.
func nextControl(data []byte) (offset, size int) {
	const del = 0x7F // encoding/json has escaped those below it
	for i, c := range data {
		if c < del {
			continue
		}
		r, size := utf8.DecodeRune(data[i:])
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return i, size
		}
	}
	return len(data), 0
}
