package toolcall

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// The execute tool runs JavaScript, and never asks. Each tool that the code calls
// asks for itself, so the requests are known only for code that can call none, or
// that makes plain calls one after another.
type executeInput struct {
	Code string `json:"code"`
}

// The pieces of JavaScript that a plain call is made of, as regular expressions.
const maxInnerCalls = 10_000

const (
	jsName   = `[A-Za-z_$][\w$]*`
	jsString = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`
	// jsValue is the text of a value that runs nothing: it has no call, operator or comment.
	jsValue = `(?:` + jsString + `|[\w\s{}\[\]:,.-])*`
	// jsMember is .name, ["name"] or ['name'].
	jsMember = `\.` + jsName + `|\["[\w-]+"\]|\['[\w-]+'\]`

	jsUse       = `(?P<return>return[ \t]+)|(?:const|let|var)\s+` + jsName + `\s*=\s*` // of the result
	jsCallee    = `fetch|tools(?P<members>(?:` + jsMember + `){2,3})`
	jsArguments = `\((?P<arguments>` + jsValue + `)\)`
	jsEnd       = `[ \t]*(?:;|\r?\n|$)`

	// jsWaysToTools are the names by which code can come by a tool or by fetch.
	jsWaysToTools = `tools|fetch|globalThis|global|self|window|this|eval|Function|constructor|import|arguments`
)

var (
	// plainCall matches a first statement such as: const page = await tools.hub.get({id: 1});
	plainCall = regexp.MustCompile(`^\s*(?:` + jsUse + `)?(?:await\s+)?(?:` + jsCallee + `)` + jsArguments + jsEnd)
	// memberName finds each name in a run of members.
	memberName = regexp.MustCompile(`[\w$-]+`)
	// reachesTools finds one of jsWaysToTools, or an escape that could spell one.
	reachesTools = regexp.MustCompile(`\b(?:` + jsWaysToTools + `)\b|\\u`)
	// stringOrKey finds the parts of a value that are only text.
	stringOrKey = regexp.MustCompile(jsString + `|` + jsName + `\s*:`)
)

func (in executeInput) requests(w Workspace) ([]Request, error) {
	p, err := in.plan(w)
	return p.requests, err
}

func (in executeInput) plan(w Workspace) (plan, error) {
	var all plan
	code, calls := in.Code, 0
	for m := plainCall.FindStringSubmatch(code); m != nil; m = plainCall.FindStringSubmatch(code) {
		part := func(name string) string { return m[plainCall.SubexpIndex(name)] }
		if reachesTools.MatchString(stringOrKey.ReplaceAllString(part("arguments"), "")) {
			break
		}
		calls++
		if calls > maxInnerCalls {
			return plan{}, fmt.Errorf("the number of calls in the code is %w of %d", rulespool.ErrLimit, maxInnerCalls)
		}
		inner, err := planInner(w, part("members"), part("arguments"))
		if err != nil {
			return plan{}, err
		}
		all.needs, all.requests = append(all.needs, inner.needs...), append(all.requests, inner.requests...)
		if part("return") != "" {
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

	name := strings.Join(memberName.FindAllString(members, -1), "_")
	server, ofServer := w.catalog().server(name)
	tool, own := action.Named(name)
	switch {
	case ofServer && !server.Direct:
		return planCall(w, name, []byte("{}"))
	case ofServer || own && !tool.InExecute:
		return plan{}, cause.Refused("the tool %.80q is not inside execute", name)
	}
	if arguments == "" {
		arguments = "{}"
	}
	return planCall(w, name, []byte(arguments))
}

// asJSON puts the keys and the strings of a JavaScript value in double quotes.
func asJSON(value string) string {
	return stringOrKey.ReplaceAllStringFunc(strings.TrimSpace(value), func(token string) string {
		switch token[0] {
		case '"':
			return token
		case '\'':
			return `"` + token[1:len(token)-1] + `"`
		}
		return `"` + strings.TrimSpace(token[:len(token)-1]) + `":`
	})
}
