package opencode_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/opencode"
)

const (
	v1Rules  = `[{"permission": "bash", "pattern": "é *", "action": "deny"}]`
	v1Object = `{"name": "a (b)", "mode": "all", "options": {}, "permission": ` + v1Rules + "}\n"
	v1List   = "a (b) (all)\n  " + v1Rules + "\n"
)

func TestReadV1(t *testing.T) {
	want := []opencode.V1Agent{{Name: "a (b)", Mode: "all", Rules: []rulespool.Rule{{Action: "bash", Resource: "é *", Effect: rulespool.Deny}}}}
	for _, export := range []string{v1Object, "[" + v1Object + "]", v1List} {
		crlf := strings.ReplaceAll(export, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		for _, saved := range []string{export, "\ufeff" + crlf, wide, strings.ReplaceAll(export, "\n", " \n")} {
			got, err := opencode.ReadV1(strings.NewReader(saved))
			if err != nil || !reflect.DeepEqual(got.Agents, want) || got.Partial != (export == v1Object) {
				t.Errorf("%q: got %v, %v", saved, got, err)
			}
		}
		for n := range len(strings.TrimSpace(export)) {
			if _, err := opencode.ReadV1(strings.NewReader(export[:n])); err == nil {
				t.Errorf("%q is cut off, and was read", export[:n])
			}
		}
	}
}

func TestReadV1Refuses(t *testing.T) {
	for export, want := range map[string]string{
		`[{"id": "build", "permissions": []}]`:           "comes from OpenCode 2",
		`{"location": {}, "data": []}`:                   "comes from OpenCode 2",
		`{"data": [{"id": "build", "permissions": []}]}`: "comes from OpenCode 2",
		`{"name": "ConfigInvalidError"}`:                 "is not the output",
		"Error: no such agent":                           "is not the output",
		"[]":                                             "no agents",
		v1List + v1List:                                  "twice",
		v1List + "pla":                                   "cut off",
		strings.Replace(v1List, "deny", "Deny", 1):       "[0].action",
		strings.Replace(v1Object, `"all"`, `"x"`, 1):     "mode",
	} {
		if _, err := opencode.ReadV1(strings.NewReader(export)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", export, err, want)
		}
	}
	for _, export := range []string{
		strings.Repeat(" ", limit.ExportBytes+1), "[" + strings.Repeat("{},", 3_000_000) + "{}]",
	} {
		if _, err := opencode.ReadV1(strings.NewReader(export)); !errors.Is(err, rulespool.ErrLimit) {
			t.Errorf("%.20q: got %v, want ErrLimit", export, err)
		}
	}
}

func FuzzReadV1(f *testing.F) {
	for _, seed := range []string{v1Object, "[" + v1Object + "]", v1List} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, export string) {
		e, err := opencode.ReadV1(strings.NewReader(export))
		if err == nil && (len(e.Agents) == 0 || len(e.Agents[0].Rules) == 0) {
			t.Errorf("got %v, which has no rules", e)
		}
	})
}
