package opencode_test

import (
	"errors"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

const (
	allowAll = `[{"action": "*", "resource": "*", "effect": "allow"}]`
	denyRm   = `"policies": [{"action": "tool.use", "resource": "shell:rm *", "effect": "deny"}]`
)

func effectOfRm(p *opencode.Project, agent string) rulespool.Effect {
	return must(p.Decide(must(p.Snapshot(agent)), rulespool.Request{Action: "shell", Resources: []string{"rm x"}})).Effect
}

// The real server denies this call.
func TestPoliciesHoldBesideAnAgentThatMustBeRun(t *testing.T) {
	host := machine(files{"opencode.json": "{" + denyRm + "}", agentFile: "---js\n{mode: \"all\"}\n---\nx\n"})
	p := must(opencode.FromExports(host, opencode.Exports{Agents: []byte(allowAll)}))
	if got := effectOfRm(p, "a"); got != rulespool.Deny {
		t.Errorf("rm x gets %v, want deny", got)
	}
}

func TestHiddenPoliciesNeedTheConfig(t *testing.T) {
	host := machine(config(`{"__proto__": {` + denyRm + `}}`))
	e := opencode.Exports{Agents: []byte(allowAll)}
	if _, err := opencode.FromExports(host, e); !errors.Is(err, opencode.ErrUnknowable) {
		t.Errorf("without Config, FromExports gives %v, want ErrUnknowable", err)
	}
	e.Config = []byte(`[{"info": {` + denyRm + `}}]`)
	if got := effectOfRm(must(opencode.FromExports(host, e)), ""); got != rulespool.Deny {
		t.Errorf("with Config, rm x gets %v, want deny", got)
	}
}

func TestEveryExportMayBeUTF16(t *testing.T) {
	utf16 := func(text string) []byte {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text)))
	}
	list := utf16(`{"data": [{"id": "a", "name": "a"}]}`)
	p := must(opencode.FromExports(opencode.Host{Directory: "/p"}, opencode.Exports{
		Agents: utf16(allowAll), Config: utf16(`[{"info": {` + denyRm + `}}]`), Skills: list, Servers: list, Plugins: list,
	}))
	if len(p.PolicyRules()) != 1 || len(must(p.Skills())) != 1 || len(p.Servers()) != 1 || !p.HasPlugins() {
		t.Errorf("got %v, %v and %v, want a policy, a skill, a server and a plugin", p.PolicyRules(), must(p.Skills()), p.Servers())
	}
}

func TestWithoutFilesNothingIsGuessed(t *testing.T) {
	const unusedShell = `[{"info": {"shell": "zsh", "plugins": ["-opencode.config.shell"]}}]`
	p := must(opencode.FromExports(opencode.Host{Directory: "/p"}, opencode.Exports{Agents: []byte(allowAll), Config: []byte(unusedShell)}))
	_, skills := p.Skills()
	_, shell := p.Shell()
	_, code := p.Code()
	for method, err := range map[string]error{"Skills": skills, "Shell": shell, "Code": code, "Editable": p.Editable("/p/opencode.json")} {
		if err == nil {
			t.Errorf("%s gives no error on a host without an FS", method)
		}
	}
}
