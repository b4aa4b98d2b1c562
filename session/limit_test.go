//go:build !race

package session_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/cheap"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

func TestEmptyCallsStayCheap(t *testing.T) {
	many := func(item string, n int) string { return strings.Repeat(item+",", n-1) + item }
	execute := func(n int) string {
		return `{"type":"tool","name":"execute","state":{"metadata":{"toolCalls":[` + many("{}", n) + `]}}}`
	}
	for name, content := range map[string]string{
		"calls":                 many(`{"type":"tool"}`, 999_000),
		"calls of one execute":  execute(3_000_000),
		"calls of many of them": many(execute(90_000), 30),
	} {
		t.Run(name, func(t *testing.T) {
			text := exportText(atTop, `{"type":"assistant","agent":"build","content":[`+content+`]}`)
			cheap.Check(t, len(text), func() {
				if _, err := session.ReadExport(bytes.NewReader(text)); !errors.Is(err, rulespool.ErrLimit) {
					t.Errorf("ReadExport gives %v, want ErrLimit", err)
				}
			})
		})
	}
}

func TestUnknownAgentsStayCheap(t *testing.T) {
	var agents, messages []string
	for i := range 2000 {
		agents = append(agents, fmt.Sprintf(`"known%d":{}`, i))
	}
	for i := range 20_000 {
		messages = append(messages, fmt.Sprintf(`{"type":"assistant","agent":"a%d","content":[{"type":"tool"}]}`, i))
	}
	s := startIn(t, "/p", map[string]string{"/p/opencode.json": `{"agent":{` + strings.Join(agents, ",") + `}}`})
	text := exportText(atTop, messages...)
	cheap.Check(t, len(text), func() {
		for r := range s.Replay(mustRead(t, text)) {
			if _, err := r.Evaluate(); !errors.Is(err, opencode.ErrUnknownAgent) {
				t.Fatalf("a call of %s gives %v, want ErrUnknownAgent", r.Call.Agent, err)
			}
		}
	})
}

func TestReplayLoadsOnlySoMuch(t *testing.T) {
	files := map[string]string{"/p/opencode.json": `{"x":[` + strings.Repeat("2,", 100_000) + `2]}`}
	var messages []string
	for i := range 10 {
		files[fmt.Sprintf("/p/%d/a", i)] = ""
		moved := fmt.Sprintf(`{"type":"location-switched","previous":{"location":{"directory":"/p/%d"},"subpath":"%[1]d"}}`, i)
		messages = append(messages, callText("read", `{"path": "a"}`), moved)
	}
	var errs []error
	for r := range startIn(t, "/p", files).Replay(mustRead(t, exportText(atTop, messages...))) {
		_, err := r.Evaluate()
		errs = append(errs, err)
	}
	if len(errs) != 10 || errs[0] != nil || !errors.Is(errs[9], rulespool.ErrLimit) {
		t.Errorf("the calls give %v, want an answer for the first and ErrLimit for the tenth", errs)
	}
}
