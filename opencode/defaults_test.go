package opencode_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

func TestPrintingShowsNoSecret(t *testing.T) {
	const secret = "QQQQQQQQ"
	host := machine(config(`{"provider": {"apiKey": "` + secret + `", "other": "{env:API_KEY}"}}`))
	host.Env = map[string]string{"API_KEY": secret}
	host.Global = opencode.Folder{FS: host.FS, Path: "/"}
	p := must(opencode.Load(host))
	type request struct{ Host opencode.Host }
	for _, v := range []any{host, &host, request{host}, []opencode.Host{host}, p.Host(), p, *p} {
		var out strings.Builder
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
			fmt.Fprintf(&out, verb+"\n", v)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
		out.Write(must(json.Marshal(v)))
		if got := out.String(); strings.Contains(got, secret) || !strings.Contains(got, "/home/user") {
			t.Errorf("want a %T with its home and without the key, got:\n%s", v, got)
		}
	}
}

func TestMissingDirectory(t *testing.T) {
	f := files{"opencode.json": askFor("a"), "file": ""}
	for _, host := range []opencode.Host{machine(f), checkout(f)} {
		top := must(opencode.Load(host))
		host.Directory = path.Join(top.Host().Directory, "file")
		if _, err := opencode.Load(host); err == nil {
			t.Errorf("Load takes the file %s for a folder", host.Directory)
		}
		host.Directory = path.Join(top.Host().Directory, "gone")
		if _, err := opencode.Load(host); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "gone") {
			t.Errorf("Load of %s gives %v, want an error that names it", host.Directory, err)
		}

		// A folder may exist on one side of a change alone, or on a server's machine alone.
		below := must(must(top.In(host.Directory)).WithTexts(nil))
		exported := must(opencode.FromExports(host, opencode.Exports{Agents: []byte(allowAll)}))
		if len(below.Written()) != 1 || len(exported.Written()) != 1 {
			t.Errorf("In gives %v and FromExports %v, want the rule from above", below.Written(), exported.Written())
		}
	}
	if _, err := must(opencode.Load(checkout(f))).In("../x"); err == nil {
		t.Error("In loads a folder outside the checkout")
	}
}

func TestZeroProject(t *testing.T) {
	p := reflect.ValueOf(new(opencode.Project))
	for i := range p.NumMethod() {
		name, method := p.Type().Method(i).Name, p.Method(i)
		var arguments []reflect.Value
		switch name {
		case "Format", "MarshalJSON":
			continue
		case "Amend":
			arguments = append(arguments, reflect.ValueOf(opencode.Amendment{Op: opencode.Append, Rules: []rulespool.Rule{ruleFrom("deny a b")}}))
		case "Decide", "Explain":
			request := rulespool.Request{Action: "a", Resources: []string{"b"}}
			arguments = append(arguments, reflect.ValueOf(must(shop().Snapshot(""))), reflect.ValueOf(request))
		case "WithTexts":
			arguments = append(arguments, reflect.ValueOf(map[string]string{"opencode.json": "{}"}))
		case "Setting":
			arguments = append(arguments, reflect.ValueOf("shell"))
		default:
			for in := range method.Type().Ins() {
				arguments = append(arguments, reflect.Zero(in))
			}
		}
		results := method.Call(arguments)
		if last := results[len(results)-1]; last.Type() == reflect.TypeFor[error]() && last.IsNil() {
			t.Errorf("%s gives no error", name)
		}
	}
	if got := fmt.Sprint(new(opencode.Project), string(must(json.Marshal(new(opencode.Project))))); strings.Contains(got, "PANIC") {
		t.Errorf("it prints as %s", got)
	}
}

func TestRuleReadsItsOwnJSON(t *testing.T) {
	rules := must(shop().Rules("plan"))
	var back []opencode.Rule
	if err := json.Unmarshal(must(json.Marshal(rules)), &back); err != nil || !slices.Equal(rules, back) {
		t.Errorf("%v came back as %v, %v", rules, back, err)
	}
	for text, valid := range map[string]bool{
		`{"action": "a", "resource": "b", "effect": "deny"}`:                    true,  // it need have no origin
		`{"action": "a", "effect": "deny"}`:                                     false, // a missing pattern is not the empty one
		`{"action": "a", "resource": "b", "effect": "deny", "EFFECT": "allow"}`: false,
	} {
		if err := json.Unmarshal([]byte(text), new(opencode.Rule)); (err == nil) != valid {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestAutoAccept(t *testing.T) {
	const (
		usual    = "home/user/.config/opencode/cli.json"
		on       = `{"session": {"permissions": "autoaccept"}}`
		off      = `{"session": {"permissions": "prompt"}}`
		variable = "OPENCODE_CLI_CONFIG_CONTENT"
	)
	type env = map[string]string
	for _, tt := range []struct {
		why   string
		files files
		env   env
		want  string // the origin, or "" for none
	}{
		{"the usual file", files{usual: on}, nil, "/" + usual + ":1:14"},
		{"as people save it", files{usual: "\uFEFF// mine\r\n" + on}, nil, "/" + usual + ":2:14"},
		{"the other value", files{usual: off}, nil, ""},
		{"no file", nil, nil, ""},
		{"OpenCode passes over a broken file", files{usual: on + "}"}, nil, ""},
		{"and one that it cannot read", files{usual + "/x": ""}, nil, ""},
		{"a project has no say", files{"cli.json": on, ".opencode/cli.json": on}, nil, ""},
		{"it moves with the global folder", files{"c/cli.json": on}, env{"OPENCODE_CONFIG_DIR": "/c"}, "/c/cli.json:1:14"},
		{"a variable switches it on", files{usual: off}, env{variable: on}, "$" + variable + ":1:14"},
		{"or off", files{usual: on}, env{variable: off}, ""},
		{"or says nothing of it", files{usual: on}, env{variable: `{"session": {}}`}, "/" + usual + ":1:14"},
	} {
		host := machine(tt.files)
		host.Env = tt.env
		if at, ok := must(opencode.Load(host)).AutoAccept(); ok != (tt.want != "") || at.String() != tt.want {
			t.Errorf("%s: got %v, %v, want %q", tt.why, at, ok, tt.want)
		}
	}
	host := checkout(files{"cli.json": on})
	host.Env = env{variable: on}
	if at, ok := must(opencode.Load(host)).AutoAccept(); ok {
		t.Errorf("a checkout has no user, but gives %v", at)
	}
	host.Global = opencode.Folder{FS: files{"c/cli.json": on}.disk(), Path: "/c"}
	if _, ok := must(opencode.Load(host)).AutoAccept(); !ok {
		t.Error("the global folder that comes with a checkout is not read")
	}
}
