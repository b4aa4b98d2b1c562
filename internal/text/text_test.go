package text

import "testing"

func TestRendering(t *testing.T) {
	for _, tt := range []struct{ in, word, line, code string }{
		{"shell", `shell`, `shell`, "`shell`"},
		{"", `""`, ``, "`\"\"`"},
		{"a <b>|c", `"a <b>|c"`, `a <b>|c`, "`a <b>|c`"},
		{"`a``", "`a``", "`a``", "``` `a`` ```"},
		{" a ", `" a "`, ` a `, "`  a  `"},
		{"a\x1b\n\u202e", `"a\x1b\n\u202e"`, `"a\x1b\n\u202e"`, "`\"a\\x1b\\n\\u202e\"`"},
		{"\xff", `"\xff"`, `"\xff"`, "`\"\\xff\"`"},
	} {
		if word, line, code := Word(tt.in), Line(tt.in), Code(tt.in); word != tt.word || line != tt.line || code != tt.code {
			t.Errorf("%q: got %s, %s and %s, want %s, %s and %s", tt.in, word, line, code, tt.word, tt.line, tt.code)
		}
	}
}
