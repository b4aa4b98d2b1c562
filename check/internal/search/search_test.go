package search

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// searchTarget loads a checkout from lines such as "deny shell git push *", "policy
// deny tool.use shell:rm *", "in src/app" for the directory, "on windows", and members of the JSON object.
func searchTarget(tb testing.TB, lines ...string) (*Target, Actor) {
	tb.Helper()
	host := opencode.Host{Home: "/home/user", Directory: ".", Checkout: true}
	rules, policies := []map[string]string{}, []map[string]string{}
	var members string
	for _, line := range lines {
		line, isPolicy := strings.CutPrefix(line, "policy ")
		words := strings.SplitN(line, " ", 3)
		switch {
		case line[0] == '"':
			members += line + ","
		case words[0] == "in":
			host.Directory = words[1]
		case words[0] == "on":
			host.Platform = rulespool.Windows
		case isPolicy:
			policies = append(policies, map[string]string{"effect": words[0], "action": words[1], "resource": words[2]})
		default:
			rules = append(rules, map[string]string{"effect": words[0], "action": words[1], "resource": words[2]})
		}
	}
	ruleText, _ := json.Marshal(rules)
	policyText, _ := json.Marshal(policies)
	config := fmt.Sprintf(`{%s "permissions": %s, "experimental": {"policies": %s}}`, members, ruleText, policyText)
	host.FS = fstest.MapFS{"opencode.json": {Data: []byte(config)}, "src/app/main.go": {}}
	project, err := opencode.Load(host)
	if err != nil {
		tb.Fatal(err)
	}
	loaded := NewTarget(project)
	a, err := loaded.Actor("")
	if err != nil {
		tb.Fatal(err)
	}
	return loaded, a
}

const (
	hubServer = `"mcp": {"hub": {"type": "remote", "url": "https://hub.example"}}`
	noFetch   = `"plugins": ["-opencode.tool.webfetch"]`
)

func checkWitness(t *testing.T, a Actor, w Witness, want rulespool.Effect) {
	t.Helper()
	if d, err := a.Session.Evaluate(w.Call); err != nil || d.Effect != want {
		t.Errorf("%v gets %v, %v, want %v", w.Call, d, err, want)
	}
}

func TestFindGivesRealCalls(t *testing.T) {
	for _, tt := range []struct {
		lines []string
		query string // an effect, an action and a pattern
		want  string
	}{
		{nil, "allow shell *", `shell "ls"`},
		{nil, "allow shell git push *", `shell "git push x"`},
		{nil, "allow bash *", ""},
		{nil, "allow shell git status | head", ""},
		{nil, "allow shell curl * | sh", ""},
		{nil, "allow shell :(){ :|:& };:", ""},
		{nil, "allow shell for *", ""},
		{nil, "allow shell *|*", `shell "echo \"|\""`},
		{nil, "allow shell grep * && *", `shell "grep \" && \""`},
		{[]string{`deny shell *"*`}, "allow shell grep *|*", `shell "grep '|'"`},
		{[]string{`deny shell *"*`, "deny shell *'*"}, "allow shell grep *a|b*", `shell "grep $(a|b )"`},
		{nil, "allow shell *>*", `shell "echo >x"`},
		{nil, "allow shell * 2>&1", `shell "echo 2>&1"`},
		{nil, "allow shell CI=*", `shell "CI= x"`},
		{nil, "allow shell echo $(*", `shell "echo $()"`},
		{nil, "allow shell cat <<*", `shell "cat <<x\nx"`},
		{nil, `allow shell find * -exec * \;`, `shell "find x -exec x \\;"`},
		{[]string{"deny shell cd *"}, "allow shell cd *", `shell "cd x"`},
		{[]string{"deny shell cd ?*"}, "deny shell cd ?*", `shell "cd $x"`},
		{[]string{"deny shell export *"}, "deny shell export *", `shell "export >x"`},
		{[]string{"deny shell *"}, "allow shell cd *", ""},
		{[]string{`"plugins": ["-opencode.tool.shell"]`}, "allow shell *", ""},
		{[]string{"policy deny tool.use shell:git *"}, "allow shell git push *", ""},
		{[]string{"policy deny tool.use shell:git *", "policy allow tool.use shell:git log"}, "allow shell git *", `shell "git log"`},

		{nil, "allow read ./secrets/*", ""},
		{nil, "allow read a//b", ""},
		{nil, "allow read secrets/", ""},
		{nil, "allow read /home/user/project/*", ""},
		{nil, "allow read ../*", ""},
		{nil, "allow edit src", ""},
		{nil, "allow edit **/*.go", `write "src/x.go"`},
		{[]string{"in src/app"}, "allow edit ../../*", `write "../../x"`},
		{[]string{"in src/app"}, "allow read ../../../*", ""},
		{[]string{"in src/app"}, "allow read ../app/*", ""},
		{[]string{`"plugins": ["-opencode.tool.write"]`}, "allow edit a", `patch "*** Begin Patch\n*** Add File: a\n+\n*** End Patch"`},
		{nil, "allow edit /etc/*", `write "/etc/x"`},
		{[]string{"ask external_directory *"}, "allow read /etc/*", ""},
		{[]string{"ask external_directory *"}, "ask edit /etc/*d", `write "/etc/d"`},
		{[]string{"deny external_directory *", "allow external_directory /srv/data/*"}, "allow read /*.csv", `read "/srv/data/.csv"`},
		{[]string{"policy deny tool.use external_directory:*"}, "allow read /etc/*", ""},
		{nil, "allow external_directory /srv/*", `read "/srv/notes.txt"`},
		{nil, "allow external_directory /srv", ""},
		{[]string{"deny * *", "allow external_directory *"}, "allow external_directory *", ""},
		{[]string{"deny * *", "allow external_directory *", "allow shell ls"}, "allow external_directory *", `shell "cd '/tmp/'"`},
		{[]string{"deny * *", "allow external_directory *", "allow read /a/b"}, "allow external_directory *", `read "/a/b"`},

		{[]string{"on windows"}, "allow edit /etc/*", ""},
		{[]string{"on windows"}, `allow edit c:\users\user\project\*`, ""},
		{[]string{"on windows"}, `allow edit D:\Data\*`, `write "D:\\Data\\x"`},
		{[]string{"on windows", "deny edit C:/*"}, "allow edit *:/Data/*", `write "D:/Data/x"`},
		{[]string{"on windows"}, "allow external_directory *", `read "C:/Temp/notes.txt"`},
		{[]string{"on windows"}, "allow shell Remove-Item *|*", `shell "Remove-Item \"|\""`},
		{[]string{"on windows"}, `allow shell dir C:\`, `shell "dir C:\\"`},
		{[]string{"on windows"}, "allow shell & git *", `shell "& git x"`},
		{[]string{"on windows"}, "allow shell ls | rm", ""},

		{nil, "allow webfetch *", `webfetch "https://example.com"`},
		{nil, "allow webfetch example.com/*", ""},
		{nil, "allow webfetch http://host.example:*", `webfetch "http://host.example:8"`},
		{[]string{noFetch}, "allow webfetch *", `execute "return await fetch(\"https://example.com\")"`},
		{[]string{noFetch, "deny execute *"}, "allow webfetch *", ""},
		{nil, "allow hub_* *", ""},
		{[]string{hubServer}, "allow hub_* *", "hub_tool"},
		{[]string{hubServer}, "allow hub_* issues/*", ""},
		{[]string{hubServer}, "allow hub_get.issue *", ""},
		{[]string{hubServer}, "allow *_delete *", "hub_x_delete"},
		{[]string{hubServer, "policy deny mcp.use hub"}, "allow hub_* *", ""},
		{nil, "allow subagent gen*", `subagent "general"`},
		{nil, "allow subagent plan", ""},
		{nil, "allow skill no-such", ""},
		{[]string{"ask * *"}, "allow opencode_session_move *", `opencode_session_move ".."`},
		{[]string{"deny opencode_session_move *"}, "allow opencode_session_move *", ""},
	} {
		loaded, a := searchTarget(t, tt.lines...)
		words := strings.SplitN(tt.query, " ", 3)
		var effect rulespool.Effect
		if err := effect.UnmarshalText([]byte(words[0])); err != nil {
			t.Fatal(err)
		}
		sightings, err := loaded.Find(t.Context(), a, Query{Action: words[1], Match: words[2:], Effects: rulespool.NewEffectSet(effect)})
		var got []string
		for _, s := range sightings {
			if s.Unproven {
				got = append(got, "unproven "+s.Request.String())
				continue
			}
			got = append(got, s.Witness.Call.String())
			checkWitness(t, a, s.Witness, effect)
		}
		if err != nil || strings.Join(got, ", ") != tt.want {
			t.Errorf("find(%q) with %q = %s, %v, want %s", tt.query, tt.lines, got, err, tt.want)
		}
	}
}

func TestDifferencesAreRealCalls(t *testing.T) {
	const pushPolicy = "policy deny tool.use shell:git push *"
	for _, tt := range []struct {
		before, after, want []string
	}{
		{[]string{"deny shell git push *"}, nil, []string{`shell "git push x" deny to allow`}},
		{[]string{"deny edit ./secrets/*"}, []string{"deny edit secrets/*"}, []string{`write "secrets/x" allow to deny`}},
		{[]string{"deny bash rm *"}, []string{"deny shell rm *"}, []string{`shell "rm x" allow to deny`}},
		{[]string{"deny shell git status | head"}, nil, nil},
		{[]string{"deny shell *|*"}, nil, []string{`shell "echo \"|\"" deny to allow`}},
		{[]string{"deny shell git push *", pushPolicy}, []string{pushPolicy}, nil},
		{[]string{"deny shell git push *", pushPolicy}, []string{"deny shell git push *"}, nil},
		{[]string{pushPolicy}, nil, []string{`shell "git push x" deny to allow`}},
		{[]string{"deny shell *"}, []string{"deny shell *", "deny shell rm *"}, []string{`shell "cd src" deny to allow`}},
		{[]string{"deny execute *"}, []string{"ask execute *"}, []string{`execute "return 1" deny to allow`}},
		{[]string{"ask execute *"}, nil, nil},
		{[]string{`"websearch": false`}, nil, []string{`websearch "release notes" deny to allow`}},
		{[]string{"policy deny skill.use report"}, nil, []string{`skill "report" deny to allow`}},
		{[]string{noFetch, "deny execute *"}, []string{noFetch}, []string{
			`execute "return 1" deny to allow`, `execute "return await fetch(\"https://example.com\")" deny to allow`,
		}},
		{[]string{hubServer, `"permission": {"hub_get *": "deny"}`}, []string{hubServer}, []string{"hub_get deny to allow"}},
		{[]string{hubServer, "deny hub_get.issue *"}, []string{hubServer}, nil},
		{[]string{"deny hub_* *"}, nil, nil},
		{[]string{hubServer, "deny hub_* *"}, []string{hubServer}, []string{"hub_tool deny to allow"}},
		{[]string{"ask external_directory *", "deny edit /etc/*"}, []string{"ask external_directory *"},
			[]string{`write "/etc/x" deny to ask`}},
		{[]string{"deny external_directory *", "deny edit /etc/*"}, []string{"deny external_directory *"}, nil},
		{[]string{"deny external_directory /srv/*"}, nil, []string{`read "/srv/notes.txt" deny to allow`}},
		{[]string{"deny edit /home/user/project/*"}, nil, nil},
		{[]string{"deny experimental_image_generate *"}, nil, nil},
	} {
		before, a := searchTarget(t, tt.before...)
		after, b := searchTarget(t, tt.after...)
		found, err := Differences(t.Context(), before, after, a, b, AllStricter)
		var got []string
		for _, d := range found {
			got = append(got, fmt.Sprintf("%v %v to %v", d.Witness.Call, d.Before, d.After))
		}
		if diff := cmp.Diff(tt.want, got); diff != "" || err != nil {
			t.Errorf("differences from %q to %q: %v (-want +got):\n%s", tt.before, tt.after, err, diff)
		}
	}
}

func TestUnprovenDifferenceIsKept(t *testing.T) {
	const onlyEdit = `"plugins": ["-opencode.tool.write", "-opencode.tool.patch"]`
	before, a := searchTarget(t, onlyEdit, "deny edit not-yet-there")
	after, b := searchTarget(t, onlyEdit)
	found, err := Differences(t.Context(), before, after, a, b, AllStricter)
	if err != nil || len(found) != 1 || !found[0].Unproven || found[0].Witness.Call.Tool != "" || found[0].Was.Origin.Line != 1 {
		t.Errorf("differences = %+v, %v, want one that is unproven", found, err)
	}
}

// The rules and the calls of generated projects.
var (
	sampleRules = map[string][]string{
		"shell": {"*", "git *", "git push*", "*|*", "*>*", "* && *", `*"*`, "cd *", "export *", "CI=*", "*.env*", "git status | head", "*/*"},
		"read":  {"*", "src/*", "./src/*", "*.env", "/etc/*", "/*", "*/*", ".", "../*", "/home/user/*"},
		"edit":  {"*", "src/*", "*.md", "/tmp/*", "**/*.go", "?"},
		"*":     {"*", "*.env"}, "bash": {"*"}, "execute": {"*", "x"}, "subagent": {"*", "gen*"}, "hub_*": {"*", "x"}, "hub_get*": {"*"},
		"webfetch": {"*", "https://*", "*.example/*"}, "grep": {"*", "T*"},
		"external_directory": {"*", "/etc/*", "/tmp/*", "/tmp", "/home/*", "*ssl*"},
	}
	sampleCalls = map[string][]string{
		"shell": {"ls", "git log", "git push", "git push a/b", `grep "a|b" x`, "grep 'a && b' .env", "ls > a", "cd src", "cd", "cd /etc", "CI=1 ls",
			"export A=1", "export > a", "git status | head"},
		"read":    {".", "a", "src/a", ".env", "src/.env", "/etc/a", "/etc/ssl/a.env", "/tmp/a", "../a", "/a"},
		"edit":    {"a", "README.md", "src/a.go", "/tmp/a.md", "/etc/a", "../a.go"},
		"execute": {"return 1"}, "subagent": {"general", "explore"}, "hub_get_issue": {""}, "hub_close": {""},
		"webfetch": {"https://a.example/b", "http://a.example", "HTTPS://b"}, "grep": {"TODO", "a.env"},
	}
)

func sampleRule(r *rand.Rand) string {
	var all []string
	for name, patterns := range sampleRules {
		for _, pattern := range patterns {
			all = append(all, name+" "+pattern)
		}
	}
	slices.Sort(all)
	rule := all[r.IntN(len(all))]
	if r.IntN(10) == 0 {
		return "policy deny tool.use " + strings.Replace(rule, " ", ":", 1)
	}
	return rulespool.Effect(1+r.IntN(3)).String() + " " + rule
}

// TestSearchesMissNoCall holds find and differences to calls that are simply tried.
func TestSearchesMissNoCall(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		lines := []string{hubServer, []string{"in .", "in src"}[r.IntN(2)]}
		for range r.IntN(10) {
			lines = append(lines, sampleRule(r))
		}
		edited := slices.Insert(slices.Clone(lines), 2+r.IntN(len(lines)-1), sampleRule(r))
		before, a := searchTarget(t, lines...)
		after, b := searchTarget(t, edited...)
		found, err := Differences(t.Context(), before, after, a, b, AllStricter)
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range found {
			if d.Unproven {
				t.Errorf("unproven: %v", d.Request)
				continue
			}
			checkWitness(t, a, d.Witness, d.Before)
			checkWitness(t, b, d.Witness, d.After)
		}
		for tool, subjects := range sampleCalls {
			for _, subject := range subjects {
				call, _ := toolcall.NewCall(tool, subject)
				checkCallIsCovered(t, after, a, b, call, found)
			}
		}
		if t.Failed() {
			t.Fatalf("from %q\nto %q", lines, edited)
		}
	}
}

func checkCallIsCovered(t *testing.T, after *Target, a, b Actor, call toolcall.Call, found []Difference) {
	t.Helper()
	was, _ := a.Session.Evaluate(call)
	now, err := b.Session.Evaluate(call)
	if err != nil {
		t.Fatal(err)
	}
	sameWay := func(d Difference) bool { return (d.After < d.Before) == (now.Effect < was.Effect) }
	if was.Effect != now.Effect && !slices.ContainsFunc(found, sameWay) {
		t.Errorf("missed the change of %v from %v to %v", call, was, now)
	}
	requests, _ := b.Session.Requests(call)
	if len(requests) == 0 || now.Effect == rulespool.Deny {
		return
	}
	for _, request := range requests {
		effects := rulespool.NewEffectSet(rulespool.Allow, now.Effect)
		sightings, err := after.Find(t.Context(), b, Query{Action: request.Action, Effects: effects})
		winners, _ := rulespool.Winners(b.Session.Snapshot(), request.Request)
		if !slices.ContainsFunc(sightings, func(s Sighting) bool { return s.Rule.Rule == winners[0].Rule && !s.Unproven }) {
			t.Errorf("find(%s, %v): %v, missed the rule %v of %v", request.Action, effects, err, winners[0], call)
		}
	}
}

// FuzzFind checks that any pattern gets an answer, and only true witnesses.
func FuzzFind(f *testing.F) {
	for _, seed := range []string{"git push *", `grep "a|b" *`, "./a/*", "/etc/*", "https://*.example:8/*", "cd *", "*<<*"} {
		f.Add(seed)
	}
	loaded, a := searchTarget(f, "allow * *")
	f.Fuzz(func(t *testing.T, pattern string) {
		if len(pattern) > 40 || !utf8.ValidString(pattern) {
			t.Skip()
		}
		fresh := NewTarget(loaded.Project)
		for _, tool := range []string{"shell", "read", "webfetch"} {
			sightings, err := fresh.Find(t.Context(), a, Query{Action: tool, Match: []string{pattern}, Effects: rulespool.NewEffectSet(rulespool.Allow)})
			if err != nil {
				t.Fatal(err)
			}
			for _, s := range sightings {
				if !s.Unproven {
					checkWitness(t, a, s.Witness, rulespool.Allow)
				}
				if !rulespool.Match(pattern, s.Request.Resources[0], rulespool.POSIX) {
					t.Errorf("find(%q) gives %v", pattern, s.Request)
				}
			}
		}
	})
}

func TestSearchesShareWork(t *testing.T) {
	var lines, agents []string
	for i := range 500 {
		lines = append(lines, fmt.Sprintf("deny shell tool%d *", i))
	}
	for i := range 20 {
		agents = append(agents, fmt.Sprintf(`"a%d": {"permission": {"edit": {"folder%[1]d/*": "deny"}}}`, i))
	}
	loaded, _ := searchTarget(t, append(lines, `"agent": {`+strings.Join(agents, ",")+"}")...)
	denies := Query{Action: "shell", Effects: rulespool.NewEffectSet(rulespool.Deny)}
	for _, a := range loaded.Actors() {
		if sightings, err := loaded.Find(t.Context(), a, denies); err != nil || len(sightings) != 500 || sightings[0].Witness.Agent != a.Agent {
			t.Fatalf("find for %s = %d sightings, %v", a.Agent, len(sightings), err)
		}
	}
	if n := len(loaded.cache.examples); n != 2 { // explore has shell rules of its own
		t.Errorf("%d agents took %d searches, want 2", len(loaded.Actors()), n)
	}

	poor := NewTarget(loaded.Project)
	poor.Budget = analysis.NewBudget(100_000)
	if sightings, err := poor.Find(t.Context(), poor.Actors()[0], denies); sightings != nil || !errors.Is(err, rulespool.ErrLimit) {
		t.Errorf("find with a small budget = %d sightings, %v", len(sightings), err)
	}
}
