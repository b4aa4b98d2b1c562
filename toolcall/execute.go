package toolcall

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// The execute tool runs JavaScript, and never asks. Each tool that the code calls
// asks for itself, so the requests are known only for code that can call none, or
// that makes plain calls one after another.
type executeInput struct {
	Code string `json:"code"`
}

// The pieces of JavaScript that a plain call is made of, as regular expressions.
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
	// unlikeJSON finds those, and a comma after the last item of an object or an array.
	unlikeJSON = regexp.MustCompile(stringOrKey.String() + `|,\s*[}\]]`)
)

func (in executeInput) addTo(p *plan) error {
	code := in.Code
	for calls, returned := 0, false; !returned; calls++ {
		m := plainCall.FindStringSubmatch(code)
		part := func(name string) string { return m[plainCall.SubexpIndex(name)] }
		if m == nil || reachesTools.MatchString(stringOrKey.ReplaceAllString(part("arguments"), "")) {
			break
		}
		if calls == limit.LayerRules { // each could save an approval
			return fmt.Errorf("the number of calls in the code is %w of %d", rulespool.ErrLimit, limit.LayerRules)
		}
		if err := p.addInnerCall(part("members"), asJSON(part("arguments"))); err != nil {
			return err
		}
		code, returned = code[len(m[0]):], part("return") != ""
	}

	// The rest counts even after a return, whose expression can go on in the next line.
	if reachesTools.MatchString(code) {
		return cause.Unsupported("which tools this code calls is known only by running it: ask about each by its own name")
	}
	return nil
}

// addInnerCall adds one call in the code: of the tool that members name, or of fetch if there are none.
func (p *plan) addInnerCall(members, arguments string) error {
	if members == "" {
		return p.addFetch(arguments)
	}
	name := strings.Join(memberName.FindAllString(members, -1), "_")
	server, ofServer := p.catalog().server(name)
	tool, own := action.Named(name)
	switch {
	case ofServer && !server.Direct: // no rule sees its arguments
		return p.addCall(name, []byte("{}"))
	case ofServer || own && !tool.InExecute:
		return cause.Refused("the tool %.80q is not inside execute", name)
	case arguments == "":
		return p.addCall(name, []byte("{}"))
	case !json.Valid([]byte(arguments)):
		return cause.Unsupported("the code does not give the tool %.80q plain arguments", name)
	}
	return p.addCall(name, []byte(arguments))
}

// addFetch adds a call of fetch, whose first argument must be just a string.
func (p *plan) addFetch(arguments string) error {
	quoted, _ := strconv.QuotedPrefix(arguments)
	url, err := strconv.Unquote(quoted)
	rest := strings.TrimSpace(arguments[len(quoted):])
	standsAlone := rest == "" || rest[0] == ','
	if err != nil || !standsAlone || strings.Contains(quoted, `\`) || checkURL(url) != nil {
		return cause.Unsupported("the code does not give fetch a plain URL")
	}
	p.askAbout("webfetch", url)
	return nil
}

// requote turns the inside of single quotes into the inside of double quotes.
var requote = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, `"`, `\"`)

// asJSON puts the keys and the strings of a JavaScript value in double quotes, and drops its final commas.
func asJSON(value string) string {
	return unlikeJSON.ReplaceAllStringFunc(strings.TrimSpace(value), func(token string) string {
		last := len(token) - 1
		switch token[0] {
		case '"':
			return token
		case '\'':
			return `"` + requote.Replace(token[1:last]) + `"`
		case ',':
			return token[last:]
		}
		return `"` + strings.TrimSpace(token[:last]) + `":`
	})
}
