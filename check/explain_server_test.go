package check_test

import (
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

func TestExplainVerdictWithoutTheServersDisk(t *testing.T) {
	const agents = `[{"id": "build", "mode": "primary", "permissions": [
		{"action": "*", "resource": "*", "effect": "ask"},
		{"action": "read", "resource": "*.pem", "effect": "deny"},
		{"action": "shell", "resource": "git push *", "effect": "deny"}]}]`
	for _, tt := range []struct{ shell, action, resource, want string }{
		{"", "shell", "git -C . push", "The shell is not known"},
		{"bash", "shell", "git -C . push", "It goes around a deny"},
		{"bash", "shell", "cat a.pem > b", `ask: shell "cat a.pem > b"`},
		{"", "edit", "a.go", `ask: edit "a.go"`},
	} {
		host := opencode.Host{Directory: "/work", Shell: tt.shell}
		project, err := opencode.FromExports(host, opencode.Exports{Agents: []byte(agents)})
		if err != nil {
			t.Fatal(err)
		}
		s, err := session.New(project, "build")
		if err != nil {
			t.Fatal(err)
		}
		v, err := s.TraceRequest(toolcall.Request{Request: rulespool.Request{Action: tt.action, Resources: []string{tt.resource}}})
		if err != nil {
			t.Fatal(err)
		}
		x, err := check.ExplainVerdict(t.Context(), s, v)
		if err != nil || !strings.Contains(x.String(), tt.want) {
			t.Errorf("%s: got error %v and\n%v\nwant %q", tt.resource, err, x, tt.want)
		}
	}
}
