package opencode_test

import (
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

// Written by hand, this rule would load as one on "echo " and the token's value.
func ExampleConfigText() {
	config, err := opencode.ConfigText(
		[]rulespool.Rule{{Action: "shell", Resource: "echo {env:TOKEN}", Effect: rulespool.Allow}},
		[]rulespool.Rule{{Action: "tool.use", Resource: "shell:git push *", Effect: rulespool.Deny}},
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("OPENCODE_CONFIG_CONTENT=" + config)
	// Output:
	// OPENCODE_CONFIG_CONTENT={"permissions":[{"action":"shell","resource":"echo \u007benv:TOKEN}","effect":"allow"}],"policies":[{"action":"tool.use","resource":"shell:git push *","effect":"deny"}]}
}

// awkwardRules returns rules and policies made of the texts that configuration treats specially.
func awkwardRules(n int) (rules, policies []rulespool.Rule) {
	rng := rand.New(rand.NewPCG(1, 0))
	pieces := []string{
		"{env:X}", "{file:a}", "{env:", "{", "}", `"`, `\`, `\u007b`, "//", "/*", "\n", "\x00", "\u2028", "\ufeff", "\ufffd",
		"😀", "a/~", "a$HOME", "*", " ", "__proto__", "bash", "1",
	}
	word := func() (s string) {
		for range rng.IntN(4) {
			s += pieces[rng.IntN(len(pieces))]
		}
		return s
	}
	for i := range n {
		name := []string{word(), "read", "shell"}[i%3]
		rules = append(rules, rulespool.Rule{Action: name, Resource: word(), Effect: rulespool.Effect(1 + rng.IntN(3))})
		policies = append(policies, rulespool.Rule{Action: "tool.use", Resource: word(), Effect: rulespool.Deny})
	}
	return append(rules, rulespool.Rule{Action: "shell", Resource: "~/bin/*", Effect: rulespool.Ask}), policies
}

func TestConfigTextLoadsBack(t *testing.T) {
	rules, policies := awkwardRules(2000)
	config, err := opencode.ConfigText(rules, policies)
	if err != nil {
		t.Fatal(err)
	}
	p, err := opencode.Load(opencode.Host{
		FS: fstest.MapFS{"p/a": {Data: []byte("file")}}, Home: "/h", Directory: "/p",
		Env: map[string]string{"OPENCODE_CONFIG_CONTENT": config, "X": "value"},
	})
	if err != nil {
		t.Fatal(err)
	}
	same := func(a opencode.Rule, b rulespool.Rule) bool { return a.Rule == b }
	if !slices.EqualFunc(p.Written(), rules, same) || !slices.EqualFunc(p.PolicyRules(), policies, same) {
		t.Errorf("other rules or policies load from\n%s", config)
	}
}

func TestConfigTextRefuses(t *testing.T) {
	one := func(action, resource string, effect rulespool.Effect) []rulespool.Rule {
		return []rulespool.Rule{{Action: action, Resource: resource, Effect: effect}}
	}
	for _, tt := range []struct {
		why             string
		rules, policies []rulespool.Rule
		want            string
	}{
		{"it would be dropped", one("shell", "*", 0), nil, "rule 0: invalid effect"},
		{"it would be expanded", one("read", "~/.ssh/*", rulespool.Deny), nil, "home folder"},
		{"so would this", one("edit", "$HOME", rulespool.Deny), nil, "home folder"},
		{"JSON cannot hold it", one("shell", "\xff", rulespool.Deny), nil, "UTF-8"},
		{"a policy allows or denies", nil, one("tool.use", "*", rulespool.Ask), "policy 0: a policy cannot ask"},
		{"a rule is no policy", nil, one("shell", "*", rulespool.Deny), `"tool.use"`},
		{"it could not be loaded", slices.Repeat(one("shell", strings.Repeat("a", 1000), rulespool.Deny), 3000), nil, "limit"},
	} {
		if _, err := opencode.ConfigText(tt.rules, tt.policies); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got the error %v, want %s", tt.why, err, tt.want)
		}
	}
}

func TestLiveConfigText(t *testing.T) {
	rules, policies := awkwardRules(300)
	config, err := opencode.ConfigText(rules, policies)
	if err != nil {
		t.Fatal(err)
	}
	directory := t.TempDir()
	server := testkit.Start(t, t.TempDir(), "OPENCODE_CONFIG_CONTENT="+config, "X=value")
	exports := opencode.Exports{Agents: server.Agents(directory)}
	exports.Config, err = server.Do(http.MethodGet, testkit.In(directory, "/api/config"), nil)
	if err != nil {
		t.Fatal(err)
	}
	p, err := opencode.FromExports(opencode.Host{Directory: directory}, exports)
	if err != nil {
		t.Fatal(err)
	}
	got, err := p.Rules("build")
	if err != nil {
		t.Fatal(err)
	}
	const builtInAfter = 2 // the rules for the browser
	got = got[max(0, len(got)-builtInAfter-len(rules)) : len(got)-builtInAfter]
	same := func(a opencode.Rule, b rulespool.Rule) bool { return a.Rule == b }
	if !slices.EqualFunc(got, rules, same) || !slices.EqualFunc(p.PolicyRules(), policies, same) {
		t.Errorf("the server loads other rules or policies from\n%s", config)
	}
}
