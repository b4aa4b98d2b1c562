//go:build !race

package strictjson_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/testkit"
)

func TestListsTakeBoundedMemory(t *testing.T) {
	type large struct {
		Text string `json:"text,omitempty"`
		_    [200]byte
	}
	data := []byte("[" + strings.Repeat("[{},{},{},{}],", 200_000) + "[]]")
	testkit.CheckMemory(t, len(data), func() {
		if err := strictjson.Unmarshal(data, new([][]large)); !errors.Is(err, rulespool.ErrLimit) {
			t.Errorf("Unmarshal of 800,000 large structs gives %v, want ErrLimit", err)
		}
	})

	const n = 4_000_000
	data = []byte("[" + strings.Repeat(`"",`, n-1) + `""]`)
	testkit.CheckMemory(t, len(data), func() {
		var texts []string
		if err := strictjson.Unmarshal(data, &texts); err != nil || len(texts) != n {
			t.Errorf("Unmarshal of %d empty strings gives %d, %v", n, len(texts), err)
		}
	})
}
