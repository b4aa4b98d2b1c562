package check_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// These tests hold the search for calls to what an agent can really do. They ask through Diff and through claims.

// hostOf returns a checkout from lines such as "deny shell git push *", "policy deny tool.use shell:rm *",
// "in src/app" for the directory, "on windows", and fields of opencode.json.
func hostOf(lines ...string) opencode.Host {
	var fields, rules, policyRules []string
	host := tree{}.host()
	for _, line := range lines {
		switch first, rest, _ := strings.Cut(line, " "); {
		case strings.HasPrefix(line, `"`):
			fields = append(fields, line)
		case first == "in":
			host.Directory = rest
		case first == "on":
			host.Platform = rulespool.Windows
		case first == "policy":
			policyRules = append(policyRules, rest)
		default:
			rules = append(rules, line)
		}
	}
	host.FS = settings(append(fields, permit(rules...), policies(policyRules...))...).with("src/app/main.go", "").disk()
	return host
}

const (
	hubServer = `"mcp": {"hub": {"type": "remote", "url": "https://hub.example"}}`
	noFetch   = `"plugins": ["-opencode.tool.webfetch"]`
)

// differences returns the findings of Diff about what build may do.
func differences(t *testing.T, before, after opencode.Host) []check.Finding {
	t.Helper()
	isOthers := func(f check.Finding) bool { return !slices.Contains(f.Agents, "build") }
	return slices.DeleteFunc(diffOf(t, before, after).Findings, isOthers)
}

// callsOf lists the witnesses of some findings.
func callsOf(findings ...check.Finding) string {
	var calls []string
	for _, f := range findings {
		if f.Witness == nil {
			calls = append(calls, "no call")
			continue
		}
		calls = append(calls, toolcall.Call{Tool: f.Witness.Tool, Input: f.Witness.Input}.String())
	}
	return strings.Join(calls, ", ")
}

// A deny of some pattern is taken away, which frees the calls that match it, if there are any.
func TestPatternsGiveRealCalls(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		why   string
		lines []string
		query string // the effect that the call gets, an action and the pattern
		want  string
	}{
		{"any command", nil, "allow shell *", `shell "ls"`},
		{"a command with an operand", nil, "allow shell git push *", `shell "git push x"`},
		{"no tool has that action", nil, "allow bash *", ""},
		{"a pipe is split", nil, "allow shell git status | head", ""},
		{"so is one with a wildcard", nil, "allow shell curl * | sh", ""},
		{"a function is no command", nil, "allow shell :(){ :|:& };:", ""},
		{"nor is a keyword", nil, "allow shell for *", ""},
		{"a pipe can be quoted", nil, "allow shell *|*", `shell "echo \"|\""`},
		{"so can a list", nil, "allow shell grep * && *", `shell "grep \" && \""`},
		{"single quotes, if double ones are denied", []string{`deny shell *"*`}, "allow shell grep *|*", `shell "grep '|'"`},
		{"a substitution, if both are", []string{`deny shell *"*`, "deny shell *'*"}, "allow shell grep *a|b*", `shell "grep $(a|b )"`},
		{"a redirection is part of its command", nil, "allow shell *>*", `shell "echo >x"`},
		{"so is one of errors", nil, "allow shell * 2>&1", `shell "echo 2>&1"`},
		{"a variable needs a command", nil, "allow shell CI=*", `shell "CI= x"`},
		{"a substitution is closed", nil, "allow shell echo $(*", `shell "echo $()"`},
		{"a here-document is ended", nil, "allow shell cat <<*", `shell "cat <<x\nx"`},
		{"an escaped semicolon splits nothing", nil, `allow shell find * -exec * \;`, `shell "find x -exec x \\;"`},
		{"a shell that is switched off runs nothing", []string{`"plugins": ["-opencode.tool.shell"]`}, "allow shell *", ""},
		{"a policy denies it anyway", []string{"policy deny tool.use shell:git *"}, "allow shell git push *", ""},
		{"a policy has an exception", []string{"policy deny tool.use shell:git *", "policy allow tool.use shell:git log"}, "allow shell git *", `shell "git log"`},

		{"a path has no dot in front", nil, "allow read ./secrets/*", ""},
		{"nor two slashes", nil, "allow read a//b", ""},
		{"nor one at the end", nil, "allow read secrets/", ""},
		{"the project's files go by relative paths", nil, "allow read /home/user/project/*", ""},
		{"files above the project go by absolute ones", nil, "allow read ../*", ""},
		{"a folder cannot be written", nil, "allow edit src", ""},
		{"two stars need a folder", nil, "allow edit **/*.go", `write "src/x.go"`},
		{"from a subfolder, the project's top is above", []string{"in src/app"}, "allow edit ../../*", `write "../../x"`},
		{"but nothing above that", []string{"in src/app"}, "allow read ../../../*", ""},
		{"and the subfolder itself is not", []string{"in src/app"}, "allow read ../app/*", ""},
		{"patch stands in for write", []string{`"plugins": ["-opencode.tool.write"]`}, "allow edit a", `patch "*** Begin Patch\n*** Add File: a\n+\n*** End Patch"`},
		{"a file outside", nil, "allow edit /etc/*", `write "/etc/x"`},
		{"an allowed file asks for its folder", []string{"ask external_directory *"}, "ask edit /etc/*d", `write "/etc/d"`},
		{"only one outside folder is open", []string{"deny external_directory *", "allow external_directory /srv/data/*"}, "allow read /*.csv", `read "/srv/data/.csv"`},
		{"a policy closes them all", []string{"policy deny tool.use external_directory:*"}, "allow read /etc/*", ""},
		{"an outside folder is shown by a read", nil, "allow external_directory /srv/*", `read "/srv/notes.txt"`},
		{"its resource ends in a star", nil, "allow external_directory /srv", ""},
		{"no tool is left to go outside", []string{"deny * *", "allow external_directory *"}, "allow external_directory *", ""},
		{"cd goes there", []string{"deny * *", "allow external_directory *", "allow shell ls"}, "allow external_directory *", `shell "cd '/tmp/'"`},
		{"a read of one file does", []string{"deny * *", "allow external_directory *", "allow read /a/b"}, "allow external_directory *", `read "/a/b"`},

		{"Windows has no path without a drive", []string{"on windows"}, "allow edit /etc/*", ""},
		{"the project's path ignores case there", []string{"on windows"}, `allow edit c:\users\user\project\*`, ""},
		{"a path on another drive", []string{"on windows"}, `allow edit D:\Data\*`, `write "D:\\Data\\x"`},
		{"the first drive is denied", []string{"on windows", "deny edit C:/*"}, "allow edit *:/Data/*", `write "D:/Data/x"`},
		{"an outside folder on Windows", []string{"on windows"}, "allow external_directory *", `read "C:/Temp/notes.txt"`},
		{"PowerShell quotes a pipe", []string{"on windows"}, "allow shell Remove-Item *|*", `shell "Remove-Item \"|\""`},
		{"a backslash escapes nothing there", []string{"on windows"}, `allow shell dir C:\`, `shell "dir C:\\"`},
		{"the call operator is part of a command", []string{"on windows"}, "allow shell & git *", `shell "& git x"`},
		{"PowerShell splits a pipe too", []string{"on windows"}, "allow shell ls | rm", ""},

		{"any URL", nil, "allow webfetch *", `webfetch "https://example.com"`},
		{"a URL has a scheme", nil, "allow webfetch example.com/*", ""},
		{"a port is a number", nil, "allow webfetch http://host.example:*", `webfetch "http://host.example:8"`},
		{"code can fetch too", []string{noFetch}, "allow webfetch *", `execute "return await fetch(\"https://example.com\")"`},
		{"unless that is denied as well", []string{noFetch, "deny execute *"}, "allow webfetch *", ""},
		{"no such server", nil, "allow hub_* *", ""},
		{"a server's tool", []string{hubServer}, "allow hub_* *", "hub_tool"},
		{"its resource is always a star", []string{hubServer}, "allow hub_* issues/*", ""},
		{"its name has no dot", []string{hubServer}, "allow hub_get.issue *", ""},
		{"a pattern for the tool's name", []string{hubServer}, "allow *_delete *", "hub_x_delete"},
		{"a policy takes the server away", []string{hubServer, "policy deny mcp.use hub"}, "allow hub_* *", ""},
		{"a subagent that exists", nil, "allow subagent gen*", `subagent "general"`},
		{"plan is no subagent", nil, "allow subagent plan", ""},
		{"a skill that does not exist", nil, "allow skill no-such", ""},
		{"a move of the session", []string{"ask * *"}, "allow opencode_session_move *", `opencode_session_move ".."`},
		{"a move that is denied", []string{"deny opencode_session_move *"}, "allow opencode_session_move *", ""},
	} {
		query := ruleOf(tt.query)
		before := append(slices.Clone(tt.lines), "deny "+query.Action+" "+query.Resource)
		found := differences(t, hostOf(before...), hostOf(tt.lines...))
		if got := callsOf(found...); got != tt.want || got != "" && found[0].Witness.Effect != query.Effect {
			t.Errorf("%s: got %s, want %s to get %v", tt.why, got, tt.want, query.Effect)
		}
	}
}

func TestDifferencesAreRealCalls(t *testing.T) {
	t.Parallel()
	const pushPolicy = "policy deny tool.use shell:git push *"
	for _, tt := range []struct {
		why                 string
		before, after, want []string
	}{
		{"a deny goes", []string{"deny shell git push *"}, nil, []string{`shell "git push x" deny to allow`}},
		{"a path is mended", []string{"deny edit ./secrets/*"}, []string{"deny edit secrets/*"}, []string{`write "secrets/x" allow to deny`}},
		{"an action is mended", []string{"deny bash rm *"}, []string{"deny shell rm *"}, []string{`shell "rm x" allow to deny`}},
		{"the deny matched no command", []string{"deny shell git status | head"}, nil, nil},
		{"it matched a quoted pipe", []string{"deny shell *|*"}, nil, []string{`shell "echo \"|\"" deny to allow`}},
		{"a cd with a variable raises a request", nil, []string{"deny shell cd ?*"}, []string{`shell "cd $x" allow to deny`}},
		{"so does an export with a redirection", nil, []string{"deny shell export *"}, []string{`shell "export >x" allow to deny`}},
		{"an outside file gets no more than its folder", []string{"ask external_directory *", "deny read /etc/*"},
			[]string{"ask external_directory *"}, []string{`read "/etc/x" deny to ask`}},
		{"a policy still denies it", []string{"deny shell git push *", pushPolicy}, []string{pushPolicy}, nil},
		{"a rule still does", []string{"deny shell git push *", pushPolicy}, []string{"deny shell git push *"}, nil},
		{"a policy goes", []string{pushPolicy}, nil, []string{`shell "git push x" deny to allow`}},
		{"a later rule brings back a withheld shell, and cd with it", []string{"deny shell *"}, []string{"deny shell *", "deny shell rm *"}, []string{`shell "cd src" deny to allow`}},
		{"execute never asks", []string{"deny execute *"}, []string{"ask execute *"}, []string{`execute "return 1" deny to allow`}},
		{"so its ask meant nothing", []string{"ask execute *"}, nil, nil},
		{"code can run, and so fetch", []string{noFetch, "deny execute *"}, []string{noFetch},
			[]string{`execute "return 1" deny to allow`}},
		{"the older form adds the star", []string{hubServer, `"permission": {"hub_get *": "deny"}`}, []string{hubServer}, []string{"hub_get deny to allow"}},
		{"no tool has a dot in its name", []string{hubServer, "deny hub_get.issue *"}, []string{hubServer}, nil},
		{"there is no such server", []string{"deny hub_* *"}, nil, nil},
		{"there is one", []string{hubServer, "deny hub_* *"}, []string{hubServer}, []string{"hub_tool deny to allow"}},
		{"the folder still asks", []string{"ask external_directory *", "deny edit /etc/*"}, []string{"ask external_directory *"},
			[]string{`write "/etc/x" deny to ask`}},
		{"the folder is still denied", []string{"deny external_directory *", "deny edit /etc/*"}, []string{"deny external_directory *"}, nil},
		{"an outside folder opens", []string{"deny external_directory /srv/*"}, nil, []string{`read "/srv/notes.txt" deny to allow`}},
		{"the project's files go by relative paths", []string{"deny edit /home/user/project/*"}, nil, nil},
		{"the tool is off", []string{"deny experimental_image_generate *"}, nil, nil},
	} {
		before := hostOf(tt.before...)
		var got []string
		for _, f := range differences(t, before, hostOf(tt.after...)) {
			got = append(got, fmt.Sprintf("%s %v to %v", callsOf(f), replay(t, before, *f.Witness), f.Witness.Effect))
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.why, diff)
		}
	}
}

func TestToolThatIsSwitchedOnHasARealCall(t *testing.T) {
	t.Parallel()
	if got := callsOf(differences(t, hostOf(`"websearch": false`), hostOf())...); got != `websearch "release notes"` {
		t.Errorf("got %s, want a search", got)
	}
}

// The edit tool needs a file that exists, so there is no witness. The change must fail all the same.
func TestLooseningWithNoCallIsKept(t *testing.T) {
	t.Parallel()
	const onlyEdit = `"plugins": ["-opencode.tool.write", "-opencode.tool.patch"]`
	found := differences(t, hostOf(onlyEdit, "deny edit not-yet-there"), hostOf(onlyEdit))
	if len(found) != 1 || found[0].Severity != check.Error || found[0].Witness != nil || !namesLine(found[0], "opencode.json", 3) {
		t.Errorf("want one error with no witness, at the deny, got:%s", listFindings(found))
	}
}

func isOwnResource(shell, line string) bool {
	requests, _ := toolcall.Shell(toolcall.Workspace{Shell: shell}, line) // a line that is refused has none
	return len(requests) > 0 && slices.Contains(requests[0].Resources, line)
}

// TestCommandsAreThoseOfTheScanner expects a deny of some text to matter if, and only if, that text is one of its own resources.
func TestCommandsAreThoseOfTheScanner(t *testing.T) {
	t.Parallel()
	for shell, lines := range map[string][]string{
		"bash": {
			"ls", "ls ", " ls", "ls  -l", "ls | wc", "ls;", "a && b", "sleep 1 &", "(ls)", "{ ls; }", "! ls", "ls # x", "ls a#b",
			`grep "a|b" x`, `grep 'a;b`, `echo "a\"|"`, `echo a\|b`, `echo \`, "echo $(a | b)", "echo `a | b`", `echo "$(a ")")"`,
			"echo ${a:-b;c}", "diff <(a) <(b)", "ls !(a)", "cat a(b)", "echo $",
			"ls > a", "ls >", "ls 2>&1", "ls &> a", "ls >| a", "> a", "cat < a", "cat <<A\n|\nA", "cat <<< a",
			"A=1", "A=1 B=2", `A="b c" make`, "A=1 export B", "export", "export A=1", "export A > b", "exporter a",
			"cd", "cd a", "cd -", "cd $a", "cd `a`", "cd {a,b}", "cdk a", "if a", "for", "format a", "time ls",
		},
		"pwsh": {
			`dir C:\`, "ls | rm", "echo a`|b", "& git push", "select -First 3", "where { $_ -gt 1; b }", "(Get-Date).AddDays(1)",
			"Set-Location a", "Set-Location (pwd)", "export A=1", "git log 2>&1",
		},
	} {
		for _, line := range lines {
			text := strings.ReplaceAll(line, `\`, "/") // a pattern takes the one for the other
			want := isOwnResource(shell, line) || isOwnResource(shell, text)
			field := `"shell": "` + shell + `"`
			found := differences(t, hostOf(field, "deny shell "+line), hostOf(field))
			if got := len(found) > 0; got != want {
				t.Errorf("%s: a deny of %q stops %q, want it to stop a call: %v", shell, line, callsOf(found...), want)
			}
		}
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

// generatedLines returns the lines of a project for [hostOf].
func generatedLines(r *rand.Rand) []string {
	lines := []string{hubServer, []string{"in .", "in src"}[r.IntN(2)]}
	for range r.IntN(10) {
		lines = append(lines, sampleRule(r))
	}
	return lines
}

// eachSampleCall calls f with each call, and the effect that it gets.
func eachSampleCall(t *testing.T, s session.Session, f func(toolcall.Call, rulespool.Effect)) {
	for tool, subjects := range sampleCalls {
		for _, subject := range subjects {
			call := callOf(tool, subject)
			d, err := s.Evaluate(call)
			if err != nil {
				t.Fatal(err)
			}
			f(call, d.Effect)
		}
	}
}

// TestDiffMissesNoCall holds Diff to calls that are simply tried.
func TestDiffMissesNoCall(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		lines := generatedLines(r)
		edited := slices.Insert(slices.Clone(lines), 2+r.IntN(len(lines)-1), sampleRule(r))
		before, after := hostOf(lines...), hostOf(edited...)
		found := differences(t, before, after)
		for _, f := range found {
			if f.Witness == nil {
				t.Errorf("%v has no witness", f)
			} else if was := replay(t, before, *f.Witness); was == f.Witness.Effect || (was < f.Witness.Effect) != (f.Code == "tightened") {
				t.Errorf("%v: its witness got %v before", f, was)
			}
		}
		old := sessionOf(t, projectOf(t, before), "")
		eachSampleCall(t, sessionOf(t, projectOf(t, after), ""), func(call toolcall.Call, now rulespool.Effect) {
			was, _ := old.Evaluate(call) // both sides have the same tools
			sameWay := func(f check.Finding) bool { return (f.Code == "tightened") == (now > was.Effect) }
			if was.Effect != now && !slices.ContainsFunc(found, sameWay) {
				t.Errorf("missed the change of %v from %v to %v", call, was.Effect, now)
			}
		})
		if t.Failed() {
			t.Fatalf("from %q\nto %q", lines, edited)
		}
	}
}

// TestClaimsMissNoCall wants a claim to fail whenever a call that is simply tried breaks it.
func TestClaimsMissNoCall(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	actions := []string{"shell", "read", "edit", "subagent", "hub_*", "webfetch", "grep", "external_directory"}
	broken := 0
	for range 150 {
		lines := generatedLines(r)
		action := actions[r.IntN(len(actions))]
		pattern := sampleRules[action][r.IntN(len(sampleRules[action]))]
		claim := check.Claim{Action: action, Resource: pattern, AtLeast: rulespool.Ask + rulespool.Effect(r.IntN(2))}
		claim.Agents = []string{"build"}
		isClaimed := func(request toolcall.Request) bool {
			matches := func(resource string) bool { return rulespool.Match(pattern, resource, rulespool.POSIX) }
			return rulespool.Match(action, request.Action, rulespool.POSIX) && slices.ContainsFunc(request.Resources, matches)
		}
		host := hostOf(append(lines, "deny opencode_session_move *", "deny edit *opencode*")...) // or these would break every claim
		f, s := answerTo(t, host, claim), sessionOf(t, projectOf(t, host), "")
		eachSampleCall(t, s, func(call toolcall.Call, effect rulespool.Effect) {
			requests, _ := s.Requests(call) // it has an effect, so it has no error
			if effect >= claim.AtLeast || !slices.ContainsFunc(requests, isClaimed) {
				return
			}
			broken++
			if f.Code != "claim-fails" {
				t.Fatalf("with %q, %v gets %v, and yet %v", lines, call, effect, f)
			}
		})
	}
	if broken < 150 {
		t.Errorf("only %d calls break a claim", broken)
	}
}

// FuzzWitnesses checks that any pattern gets an answer, and only witnesses that it stopped.
func FuzzWitnesses(f *testing.F) {
	for _, seed := range []string{"git push *", `grep "a|b" *`, "./a/*", "/etc/*", "https://*.example:8/*", "cd *", "*<<*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		if len(pattern) > 40 || !utf8.ValidString(pattern) || strings.Contains(pattern, "{env:") || strings.Contains(pattern, "{file:") {
			t.Skip()
		}
		for _, action := range []string{"shell", "read", "webfetch"} {
			before := hostOf("allow * *", "deny "+action+" "+pattern)
			for _, f := range differences(t, before, hostOf("allow * *")) {
				if f.Witness != nil && (f.Witness.Effect != rulespool.Allow || replay(t, before, *f.Witness) != rulespool.Deny) {
					t.Errorf("%s %q never stopped %v", action, pattern, f.Witness)
				}
			}
		}
	})
}
