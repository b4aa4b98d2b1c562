//go:build !race

package session_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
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
			testkit.CheckMemory(t, len(text), func() {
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
	testkit.CheckMemory(t, len(text), func() {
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
	const folders = 100
	for i := range folders {
		files[fmt.Sprintf("/p/%d/a", i)] = ""
		moved := fmt.Sprintf(`{"type":"location-switched","previous":{"location":{"directory":"/p/%d"},"subpath":"%[1]d"}}`, i)
		messages = append(messages, callText("read", `{"path": "a"}`), moved)
	}
	var errs []error
	testkit.CheckMemory(t, 0, func() {
		for r := range startIn(t, "/p", files).Replay(mustRead(t, exportText(atTop, messages...))) {
			_, err := r.Evaluate()
			errs = append(errs, err)
		}
	})
	if len(errs) != folders || errs[0] != nil || !errors.Is(errs[folders-1], rulespool.ErrLimit) {
		t.Errorf("the calls give %v, want an answer for the first and ErrLimit for the last", errs)
	}
}

const askAll = `{"action":"*","resource":"*","effect":"ask"}`

func TestReplaysStayCheap(t *testing.T) {
	const call = `{"type":"assistant","agent":"%s","content":[{"type":"tool","name":"%s","state":{"input":{"path":"a"}%s}}]}`
	inner := `,"metadata":{"toolCalls":[` + numbered(`{"tool":"read","input":{"path":"#"}}`, 20_000) + `]}`
	for _, tt := range []struct{ name, config, messages string }{
		{"one execute of many calls", `{"permissions":[` + numbered(askAll, 800) + `]}`, fmt.Sprintf(call, "build", "execute", inner)},
		{
			"many agents that share many rules",
			`{"permission":{"bash":{` + numbered(`"a#":"ask"`, 5000) + `}},"agent":{` + numbered(`"a#":{}`, 2000) + `}}`,
			numbered(fmt.Sprintf(call, "a#", "read", ""), 2000),
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s, text := startIn(t, "/p", map[string]string{"/p/opencode.json": tt.config}), exportText(atTop, tt.messages)
			testkit.CheckMemory(t, len(tt.config)+len(text), func() {
				var err error
				for r := range s.Replay(mustRead(t, text)) {
					_, err = r.Trace()
				}
				if !errors.Is(err, rulespool.ErrLimit) {
					t.Errorf("the last call gives %v, want ErrLimit", err)
				}
			})
		})
	}
}

func TestDeepDirectoriesStayCheap(t *testing.T) {
	exportAt := func(depth int) []byte {
		subpath := "a" + strings.Repeat("/a", depth)
		info := fmt.Sprintf(`"location":{"directory":"/old/%s"},"subpath":%[1]q`, subpath)
		return exportText(info, callText("read", `{"path":"a"}`))
	}

	disk := &testkit.CountingFS{Files: fstest.MapFS{"p/a/opencode.json": {Data: []byte(`{"permission":"deny"}`)}}}
	p, loadErr := opencode.Load(opencode.Host{FS: disk, Home: "/h", Directory: "/p"})
	s, err := session.New(p, "")
	if err != nil {
		t.Fatal(loadErr, err)
	}
	for _, depth := range []int{2000, 200_000} {
		disk.Opens = 0
		for r := range s.Replay(mustRead(t, exportAt(depth))) {
			d, err := r.Evaluate()
			if d.Effect != rulespool.Deny && !errors.Is(err, rulespool.ErrLimit) || disk.Opens > 200 {
				t.Errorf("%d deep: got %v, %.200v and %d looks at the disk, want the deny of /p/a in a few", depth, d, err, disk.Opens)
			}
		}
	}
}

func TestServersStayCheap(t *testing.T) {
	const request = `{"id":"#","sessionID":"ses_1","action":"a","resources":["a"],"save":["a"]}`
	list := func(item string, n int) string { return `{"data":[` + numbered(item, n) + `]}` }
	subagents := numbered(`{"type":"synthetic","metadata":{"childID":"ses_#"}}`, 30_000)
	for name, replies := range map[string]map[string]string{
		"many rules match many requests": {
			"request": list(request, 10_000),
			"agent":   list(`{"id":"build","permissions":[`+numbered(askAll, 800)+`]}`, 1),
		},
		"many approvals for many requests": {
			"request": list(request, 10_000),
			"saved":   list(`{"id":"#","action":"b","resource":"#"}`, 10_000),
		},
		"many sessions": {"request": list(strings.Replace(request, "ses_1", "ses_#", 1), 20_000)},
		"many subagents": {
			"location": `{"project":{"id":"p","directory":"/p"}}`,
			"session":  list(`{"id":"ses_#","location":{"directory":"/p"}}`, 1),
			"export":   string(exportText(atTop, subagents)),
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := session.Server{Get: func(_ context.Context, route string) ([]byte, error) {
				route, _, _ = strings.Cut(route, "?")
				switch name := path.Base(route); {
				case replies[name] != "":
					return []byte(replies[name]), nil
				case name == "agent":
					return []byte(`[{"id":"build","permissions":[]}]`), nil
				case name == "config":
					return []byte(`[]`), nil
				case strings.HasPrefix(name, "ses_"):
					return []byte(`{"id":"ses_1","location":{"directory":"/p"}}`), nil
				}
				return []byte(`{"data":[]}`), nil
			}}
			testkit.CheckMemory(t, 0, func() {
				_, err := server.Pending(t.Context(), "/p")
				if replies["export"] != "" {
					_, err = server.Recent(t.Context(), "/p", 1, nil)
				}
				if !errors.Is(err, rulespool.ErrLimit) {
					t.Errorf("got %v, want ErrLimit", err)
				}
			})
		})
	}
}
