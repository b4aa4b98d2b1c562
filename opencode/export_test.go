package opencode_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sampleExport(name string) []byte { return must(os.ReadFile("testdata/exports/" + name + ".json")) }

var readers = map[string]func([]byte) (rulespool.Layer, error){
	"agent":   func(b []byte) (rulespool.Layer, error) { return opencode.AgentLayer(b, "build") },
	"default": func(b []byte) (rulespool.Layer, error) { return opencode.AgentLayer(b, "") },
	"session": opencode.SessionLayer,
	"saved":   opencode.SavedLayer,
}

// Every reader meets every recorded export, in each way that people save one.
func TestRecordedExports(t *testing.T) {
	var build struct {
		Data struct{ Permissions rulespool.Layer }
	}
	if err := json.Unmarshal(sampleExport("api-agent-build"), &build); err != nil {
		t.Fatal(err)
	}
	agent, session := build.Data.Permissions.String(), `[edit "docs/*" deny, read "~/x" ask]`
	holds := map[string]string{
		"agent api-agent": agent, "agent api-agent-build": agent, "agent cli-debug-agents": agent,
		"default api-agent": agent, "default api-agent-build": agent,
		"session api-session": session, "session api-session-child": session, "session api-session-export": session,
		"session cli-session-export": session, "session cli-session-export-sanitized": session,
		"session api-session-no-rules": "empty",
		"saved api-permission-saved":   `[shell "curl *" allow, shell "npm *" allow]`,
	}
	for _, file := range must(filepath.Glob("testdata/exports/*.json")) {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		clean := sampleExport(name)
		crlf := bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))
		for form, data := range map[string][]byte{
			"clean":    clean,
			"BOM":      append([]byte("\uFEFF"), crlf...),
			"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)),
			"UTF-16BE": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(clean)),
			"cut off":  clean[:len(clean)-3],
		} {
			for reader, read := range readers {
				want, ok := holds[reader+" "+name]
				if ok = ok && form != "cut off"; !ok {
					want = "unknown"
				}
				if got, err := read(data); got.String() != want || ok != (err == nil) {
					t.Errorf("%s layer of %s (%s) = %v, %v; want %s", reader, name, form, got, err, want)
				}
			}
		}
	}
}

func TestExportShapes(t *testing.T) {
	const allow, deny = `{"action":"a","resource":"r","effect":"allow"}`, `{"action":"a","resource":"r","effect":"deny"}`
	for _, tt := range []struct {
		reader, export, want string
		is                   error
	}{
		{"agent", "[" + deny + "]", `[a "r" deny]`, nil},
		{"session", "[" + deny + "]", `[a "r" deny]`, nil},
		{"saved", "[" + allow + "]", `[a "r" allow]`, nil},
		{"default", "[]", "empty", nil},
		{"session", "[]", "empty", nil},
		{"saved", `{"data":[]}`, "empty", nil},
		{"agent", `{"id":"build","permissions":[]}`, "empty", nil},
		{"agent", "[]", "there are no agents", opencode.ErrUnknownAgent},
		{"agent", `[{"id":"a","permissions":[]},{"id":"b\n","permissions":[]}]`, `"build": want a or "b\n"`, opencode.ErrUnknownAgent},
		{"agent", `{"data":[{"id":"build","mode":"all"}]}`, "data[0].permissions", rulespool.ErrMissingField},
		{"agent", `{"data":[{"id":"build","permissions":[{"action":"a","resource":"r","effect":"Deny"}]}]}`, "data[0].permissions[0].effect", rulespool.ErrInvalidEffect},
		{"agent", `[{"action":"a","effect":"deny"}]`, "[0].resource", rulespool.ErrMissingField},
		{"agent", `{"permissions":[` + deny + `]}`, "got configuration", nil},
		{"agent", string(sampleExport("api-agent-not-found")), "got an error reply", nil},
		{"agent", `[{"action":"a","effect":"deny","resource":"` + strings.Repeat("x", 131073) + `"}]`, "rule 0", rulespool.ErrLimit},
		{"session", `{"data":{"id":"ses_1","permissions":null}}`, "data.permissions: got null", nil},
		{"session", `{"id":"ses_1","Permissions":[` + deny + `]}`, "Permissions: unknown key", nil},
		{"session", `{"id":"ses_1","agent":7}`, "agent: got a number", nil},
		{"session", `[{"action":"a","resource":"r","effect":"deny","effect":"allow"}]`, "repeated", nil},
		{"session", `{"data":[]}`, "want one session", nil},
		{"session", `{}`, "want a session", nil},
		{"session", `null`, "got null", nil},
		{"session", ``, "unexpected end", nil},
		{"saved", "[" + allow + "," + deny + "]", "saved rule 1", rulespool.ErrSavedNotAllow},
		{"saved", `{"location":{},"data":[]}`, "pending requests", nil},
		{"saved", `{"data":[{"projectID":"1","action":"a","resource":"r"},{"projectID":"2","action":"a","resource":"r"}]}`, "several projects", nil},
	} {
		layer, err := readers[tt.reader]([]byte(tt.export))
		got := layer.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tt.want) || tt.is != nil && !errors.Is(err, tt.is) {
			t.Errorf("%s layer of %.100s = %s, want %s (%v)", tt.reader, tt.export, got, tt.want, tt.is)
		}
	}
	if _, err := opencode.SavedLayer(make([]byte, 256<<20+1)); !errors.Is(err, rulespool.ErrLimit) {
		t.Errorf("a huge export gave %v, want ErrLimit", err)
	}
}

func FuzzExports(f *testing.F) {
	for _, name := range []string{"api-agent-build", "api-session-export", "api-permission-saved"} {
		f.Add(sampleExport(name))
	}
	f.Fuzz(func(t *testing.T, export []byte) {
		for name, read := range readers {
			if layer, err := read(export); (err != nil) != (layer.State() == rulespool.Unknown) {
				t.Errorf("%s layer = %v, %v", name, layer, err)
			}
		}
	})
}

func BenchmarkAgentLayer(b *testing.B) {
	for _, n := range []int{800, 80_000} {
		rules := strings.Repeat(`,{"action":"shell","resource":"git push *","effect":"deny"}`, n)[1:]
		export := []byte(`{"data":[{"id":"build","permissions":[` + rules + `]}]}`)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(export)))
			for b.Loop() {
				must(opencode.AgentLayer(export, "build"))
			}
		})
	}
}
