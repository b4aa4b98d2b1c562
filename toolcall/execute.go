package toolcall

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// The execute tool runs JavaScript, and never asks. Each tool that the code calls
// asks for itself, so the requests are known only for code that can call none, or
// that makes plain calls one after another.
type executeInput struct {
	Code string `json:"code"`
}

const (
	jsName   = `[A-Za-z_$][\w$]*`
	jsString = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`
	// jsValue is the text of a value that runs nothing: it has no call, operator or comment.
	jsValue  = `(?:` + jsString + `|[\w\s{}\[\]:,.-])*`
	jsMember = `\.(` + jsName + `)|\["([\w-]+)"\]|\['([\w-]+)'\]`
)

var (
	plainCall = regexp.MustCompile(`^\s*(return[ \t]+|(?:const|let|var)\s+` + jsName + `\s*=\s*)?(?:await\s+)?` +
		`(?:fetch|tools((?:` + jsMember + `){2,3}))\((?P<arguments>` + jsValue + `)\)[ \t]*(?:;|\r?\n|$)`)
	member = regexp.MustCompile(jsMember)
	// reachesTools finds the ways in which code can come by a tool or by fetch.
	reachesTools = regexp.MustCompile(`\b(?:tools|fetch|globalThis|global|self|window|this|eval|Function|constructor|import|arguments)\b|\\u`)
	valueToken   = regexp.MustCompile(jsString + `|` + jsName + `\s*:`)
)

func (in executeInput) requests(w Workspace) ([]Request, error) {
	p, err := in.plan(w)
	return p.requests, err
}

func (in executeInput) plan(w Workspace) (plan, error) {
	var all plan
	code := in.Code
	for m := plainCall.FindStringSubmatch(code); m != nil; m = plainCall.FindStringSubmatch(code) {
		arguments := m[plainCall.SubexpIndex("arguments")]
		if reachesTools.MatchString(valueToken.ReplaceAllString(arguments, "")) {
			break
		}
		inner, err := planInner(w, m[2], arguments)
		if err != nil {
			return plan{}, err
		}
		all.needs, all.requests = append(all.needs, inner.needs...), append(all.requests, inner.requests...)
		if strings.HasPrefix(m[1], "return") {
			return all, nil
		}
		code = code[len(m[0]):]
	}
	if reachesTools.MatchString(code) {
		return plan{}, cause.Unsupported("which tools this code calls is known only by running it: ask about each by its own name")
	}
	return all, nil
}

// planInner plans one call in the code: of the tool that members name, or of fetch if there are none.
func planInner(w Workspace, members, arguments string) (plan, error) {
	arguments = asJSON(arguments)
	if members == "" {
		quoted, _ := strconv.QuotedPrefix(arguments)
		url, err := strconv.Unquote(quoted)
		if err != nil || strings.Contains(quoted, `\`) || checkURL(url) != nil {
			return plan{}, cause.Unsupported("the code does not give fetch a plain URL")
		}
		return plan{requests: []Request{newRequest("webfetch", []string{url}, "*")}}, nil
	}

	var parts []string
	for _, m := range member.FindAllStringSubmatch(members, -1) {
		parts = append(parts, m[1]+m[2]+m[3])
	}
	name := strings.Join(parts, "_")
	if server, ok := w.catalog().server(name); ok && !server.Direct {
		return planCall(w, name, []byte("{}"))
	} else if t, _ := action.Named(name); ok || t.Name != "" && !t.InExecute {
		return plan{}, cause.Refused("the tool %.80q is not inside execute", name)
	}
	if arguments == "" {
		arguments = "{}"
	}
	return planCall(w, name, []byte(arguments))
}

// asJSON puts the keys and the strings of a JavaScript value in double quotes.
func asJSON(value string) string {
	return valueToken.ReplaceAllStringFunc(strings.TrimSpace(value), func(token string) string {
		switch {
		case token[0] == '"':
			return token
		case token[0] == '\'':
			return `"` + token[1:len(token)-1] + `"`
		}
		return `"` + strings.TrimSpace(token[:len(token)-1]) + `":`
	})
}
