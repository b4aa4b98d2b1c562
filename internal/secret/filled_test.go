package secret_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/text"
)

func TestHide(t *testing.T) {
	type answer struct {
		File, Message string
		Input         json.RawMessage
		More          []*answer
	}
	long := strings.Repeat("0123456789", 30)
	filled := []secret.Filling{{Token: "{env:A}", Value: `hunter\2`}, {Token: "{file:b}", Value: long}}
	shared := []*answer{{Message: "cut: " + text.Brief("curl "+long)}, nil}
	got := answer{File: `hunter\2`, Message: `hunter\2 ` + text.Quote(`hunter\2`), Input: []byte(`"hunter\\2"`), More: shared}
	secret.Hide(&got, filled)
	want := answer{
		File: `hunter\2`, Message: `{env:A} "{env:A}"`, Input: []byte(`"{env:A}"`),
		More: []*answer{{Message: `cut: "curl {file:b}"...`}, nil},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !strings.Contains(shared[0].Message, "0123") {
		t.Error("what the answer shared has changed")
	}
}
