package conformance_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/testkit"
)

// TestLiveCases puts every case that does not rest on RuleSpool's own contract
// to the real server. A Windows server gets the Windows cases as they are, and no
// others. Any other server gets them all, those folded by the recorded classes.
func TestLiveCases(t *testing.T) {
	cases := conformance.Cases()
	if runtime.GOOS == "windows" {
		cases = slices.DeleteFunc(cases, func(c conformance.Case) bool { return c.Source != "classes" })
	}
	o := startOracle(t, cases)
	checked := map[string]int{}
	for _, c := range cases {
		want := decode[wanted](c.Want)
		switch {
		case c.Source == "rulespool":
			continue
		case want.Error != "":
			if !o.refuses(c.Input) {
				t.Errorf("%s: the server accepts this input", c.Name)
			}
		case want.Effect == 0:
			if in := onThisSystem(c); o.matches(rulespool.Rule{Action: "*", Resource: in.Pattern}, "shell", in.Value) != want.Match {
				t.Errorf("%s: the server says match %v", c.Name, !want.Match)
			}
		default:
			in := onThisSystem(c)
			d := judge(o.effect).decide(in.snapshot(), in.Request)
			if d.Effect != want.Effect || d.Possible != want.Possible {
				t.Errorf("%s: the server says %v, want %s", c.Name, d, c.Want)
			}
			if got := o.winners(in.snapshot(), in.Request, d.Effect); !slices.Equal(got, c.Winners) {
				t.Errorf("%s: the last rules that the server matches are %v, want %v", c.Name, got, c.Winners)
			}
		}
		checked[c.Source]++
	}
	t.Logf("cases checked, by source: %v", checked)
}

// onThisSystem returns the input that asks a valid case's question of a server here.
func onThisSystem(c conformance.Case) validInput {
	in := decode[validInput](c.Input)
	if in.Platform == rulespool.POSIX || runtime.GOOS == "windows" {
		return in
	}
	in.Pattern, in.Value, in.Request.Action = fold(in.Pattern), fold(in.Value), fold(in.Request.Action)
	for i, resource := range in.Request.Resources {
		in.Request.Resources[i] = fold(resource)
	}
	for _, l := range []*rulespool.Layer{&in.Agent, &in.Session, &in.Saved} {
		if rules := l.Rules(); rules != nil {
			for i, r := range rules {
				rules[i].Action, rules[i].Resource = fold(r.Action), fold(r.Resource)
			}
			*l = rulespool.NewLayer(rules...)
		}
	}
	return in
}

// An oracle is a real server with an agent for each agent layer of the suite.
type oracle struct {
	*testkit.Server
	t         *testing.T
	directory string
	agents    []rulespool.Layer // an agent's id is agentID of its index
	saved     rulespool.Layer   // the approvals that the server now holds
}

// agentsPlugin gives agents exactly these rules. A configuration file would put
// the built-in "* * allow" first, and so hide what happens when no rule matches.
const agentsPlugin = `export default {
  id: "rulespool.conformance",
  setup: (ctx) => ctx.agent.transform((agents) => {
    %s.forEach((rules, i) => agents.update("case-" + i, (agent) => { agent.permissions = rules }))
  }),
}`

func startOracle(t *testing.T, cases []conformance.Case) *oracle {
	o := &oracle{t: t, directory: t.TempDir(), agents: []rulespool.Layer{rulespool.EmptyLayer()}, saved: rulespool.EmptyLayer()}
	o.Server = testkit.Start(t, t.TempDir())
	for _, c := range cases {
		if decode[wanted](c.Want).Effect == 0 {
			continue
		}
		for _, s := range fillings(onThisSystem(c).snapshot()) {
			if !slices.ContainsFunc(o.agents, s.Agent.Equal) {
				o.agents = append(o.agents, s.Agent)
			}
		}
	}
	if err := os.CopyFS(o.directory, fstest.MapFS{
		"opencode.json":               {Data: []byte(`{"plugins": ["-opencode.browser"]}`)}, // it appends rules to every agent
		".opencode/plugins/agents.js": {Data: fmt.Appendf(nil, agentsPlugin, must(json.Marshal(o.agents)))},
	}); err != nil {
		t.Fatal(err)
	}

	type agent struct {
		ID          string
		Permissions rulespool.Layer
	}
	loaded := decode[struct{ Data []agent }](o.Agents(o.directory)).Data
	for _, l := range o.agents {
		if !slices.ContainsFunc(loaded, func(a agent) bool { return a.ID == o.agentID(l) && a.Permissions.Equal(l) }) {
			t.Fatalf("the server has no agent %s with exactly the rules %v", o.agentID(l), l)
		}
	}
	return o
}

func (o *oracle) agentID(l rulespool.Layer) string {
	return "case-" + strconv.Itoa(slices.IndexFunc(o.agents, l.Equal))
}

type sessionBody struct {
	Location    map[string]string `json:"location"`
	Agent       string            `json:"agent,omitempty"`
	Permissions json.RawMessage   `json:"permissions"`
}

func (o *oracle) sessionBody(agent rulespool.Layer, rules []byte) sessionBody {
	return sessionBody{map[string]string{"directory": o.directory}, o.agentID(agent), rules}
}

// A reply holds the fields of the server's answers that these tests read.
type reply struct {
	ID, ProjectID string
	Effect        rulespool.Effect
}

// session starts a session, and returns the route for its requests.
func (o *oracle) session(agent, rules rulespool.Layer) string {
	s := testkit.Call[reply](o.Server, http.MethodPost, "/api/session", o.sessionBody(agent, must(json.Marshal(rules))))
	return "/api/session/" + s.ID + "/permission"
}

// effect returns the server's verdict for a snapshot with no Unknown layer.
func (o *oracle) effect(s rulespool.Snapshot, r rulespool.Request) rulespool.Effect {
	o.save(s.Saved)
	route := o.session(s.Agent, s.Session)
	got := testkit.Call[reply](o.Server, http.MethodPost, route, r)
	if got.Effect == rulespool.Ask { // leave nothing waiting
		testkit.Call[reply](o.Server, http.MethodPost, route+"/"+got.ID+"/reply", map[string]string{"decision": "once"})
	}
	return got.Effect
}

// save replaces the server's approvals. One can be made only by answering a
// request that asks, so it makes placeholders and then edits them.
func (o *oracle) save(approvals rulespool.Layer) {
	if approvals.Equal(o.saved) {
		return
	}
	o.saved = approvals
	asking := sessionBody{Location: map[string]string{"directory": o.directory}, Permissions: must(json.Marshal(everything(rulespool.Ask)))}
	s := testkit.Call[reply](o.Server, http.MethodPost, "/api/session", asking)
	route, project := "/api/session/"+s.ID+"/permission", s.ProjectID
	list := func() []reply {
		return testkit.Call[[]reply](o.Server, http.MethodGet, "/api/permission/saved?projectID="+project, "")
	}
	for _, old := range list() {
		testkit.Call[reply](o.Server, http.MethodDelete, "/api/permission/saved/"+old.ID, "")
	}
	rules := approvals.Rules()
	for i := range rules {
		name := []string{strconv.Itoa(i)}
		asked := testkit.Call[reply](o.Server, http.MethodPost, route, struct {
			Action    string   `json:"action"`
			Resources []string `json:"resources"`
			Save      []string `json:"save"`
		}{"placeholder", name, name})
		testkit.Call[reply](o.Server, http.MethodPost, route+"/"+asked.ID+"/reply", map[string]string{"decision": "always"})
	}
	made := list()
	if len(made) != len(rules) {
		o.t.Fatalf("the server holds %d approvals, want %d", len(made), len(rules))
	}
	for i, r := range rules {
		testkit.Call[reply](o.Server, http.MethodPatch, "/api/permission/saved/"+made[i].ID, map[string]string{"action": r.Action, "resource": r.Resource})
	}
}

// matches asks through a session whose only rule is r, made a deny.
func (o *oracle) matches(r rulespool.Rule, action, resource string) bool {
	r.Effect = rulespool.Deny
	s := rulespool.Snapshot{Agent: rulespool.EmptyLayer(), Session: rulespool.NewLayer(r), Saved: o.saved}
	return o.effect(s, rulespool.Request{Action: action, Resources: []string{resource}}) == rulespool.Deny
}

// winners returns the last rule that matches each resource. The server names no
// winners, so it is asked about each rule alone.
func (o *oracle) winners(s rulespool.Snapshot, r rulespool.Request, effect rulespool.Effect) (places []string) {
	refs := append(s.Refs(rulespool.Agent), s.Refs(rulespool.Session)...)
	if effect != rulespool.Deny {
		refs = append(refs, s.Refs(rulespool.Saved)...)
	}
	for _, resource := range r.Resources {
		var winner rulespool.RuleRef
		for _, ref := range refs {
			if o.matches(ref.Rule, r.Action, resource) {
				winner = ref
			}
		}
		places = append(places, place(winner))
	}
	return places
}

// refuses reports whether the server calls the request, or the agent's or
// session's rules when sent as a session's, a bad request.
func (o *oracle) refuses(input []byte) bool {
	bad := func(route string, body []byte) bool {
		_, err := o.Do(http.MethodPost, route, body)
		return err != nil && strings.Contains(err.Error(), "400 Bad Request")
	}
	badRules := func(rules []byte) bool {
		return bad("/api/session", must(json.Marshal(o.sessionBody(rulespool.EmptyLayer(), rules))))
	}
	in := decode[struct{ Agent, Session, Request json.RawMessage }](input)
	route := o.session(rulespool.EmptyLayer(), everything(rulespool.Deny))
	return badRules(in.Agent) || badRules(in.Session) || bad(route, in.Request)
}
