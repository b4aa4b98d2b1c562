package powershell

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

// A Lookup returns the value of a variable: "HOME", "PWD", "PSHOME", or "env:" and a name.
type Lookup func(name string) (string, error)

var (
	parameter  = regexp.MustCompile(`^(-[A-Za-z_?][\w?-]*)(?::|$)`)
	namesStack = regexp.MustCompile(`^(?i:-st|-stack(?:n|na|nam|name)?)$`)
)

// directories returns the directories among the arguments of Set-Location, as far
// as OpenCode can tell. It also reports whether they are all that there is to it.
// The value of any parameter counts, as in "-ErrorAction Stop".
func (s *scanner) directories(arguments []span) (known []shell.Directory, whole bool) {
	whole = true
	options, wantsPath := true, false
	for _, argument := range arguments {
		raw := s.text(argument)
		if options && unquote.Replace(raw) == "--" {
			options = false
			continue
		}
		if m := parameter.FindStringSubmatch(raw); m != nil {
			if !options || wantsPath {
				s.pos = argument.from
				s.unsupported("a parameter where a directory belongs")
			}
			if namesStack.MatchString(m[1]) {
				return known, false
			}
			wantsPath, raw = namesPath(strings.ToLower(m[1])), raw[len(m[0]):]
			if raw == "" {
				continue
			}
		}
		path, err := directory(raw, wantsPath || !options, s.lookup)
		if err != nil {
			s.fail(argument.from, err)
		}
		if path == "" {
			whole = false
		} else {
			known = append(known, shell.Directory{Path: path})
		}
		wantsPath = false
	}
	return known, whole && len(known) > 0
}

// namesPath reports whether a parameter, in lower case and perhaps cut short, takes a path.
func namesPath(name string) bool {
	abbreviates := func(full string) bool { return strings.HasPrefix(full, name) }
	return name == "-lp" || abbreviates("-path") || abbreviates("-literalpath") || name != "-ps" && abbreviates("-pspath")
}

const (
	barePart   = "(?:[^'\"`{@\\[]|`[ ()]|" + `\$\{[\w:()]+\})`
	quotedPart = "(?:'[^'\"`]+'|\"[^'\"`]+\")"
)

var (
	// plainPath matches a word whose quotes and escapes can simply be left out: it has none, or at most one string.
	plainPath = regexp.MustCompile("^(?:[^'\"`{@][^'\"`]*|" + barePart + "*" + quotedPart + "?" + barePart + "*)$")
	// apostrophe matches a path in double quotes with an apostrophe inside.
	apostrophe = regexp.MustCompile("^\"[^'\"`][^\"`]*\"$")
	// hiddenGlob matches a glob on a name that starts with a dot, which could match "..".
	hiddenGlob = regexp.MustCompile(`(?:^|[/\\])['"]?\.[^/\\]*[*?\[]`)

	// OpenCode fills variables in by their text, even within single quotes, one kind after another.
	// Each pattern has two groups: the name, and the text after it that is to stay.
	variables = []*regexp.Regexp{
		regexp.MustCompile(`(?i)\$\{(env:[^}]+)\}()`),
		regexp.MustCompile(`(?i)\$(env:[A-Z_]\w*)()`),
		regexp.MustCompile(`(?i)\$\{(HOME|PWD|PSHOME)\}()`),
		regexp.MustCompile(`(?i)\$(HOME|PWD|PSHOME)([/\\]|$)`),
	}
)

// directory returns the path that a word stands for, or "" if OpenCode cannot tell.
func directory(raw string, named bool, lookup Lookup) (string, error) {
	var path string
	computed := strings.HasPrefix(raw, "(") || strings.Contains(raw, "$(") && !strings.Contains(raw, "${")
	switch {
	case computed || !named && (raw == "-" || raw == "+"):
		return "", nil
	case apostrophe.MatchString(raw):
		path = raw[1 : len(raw)-1]
	case plainPath.MatchString(raw):
		path = unquote.Replace(raw)
	}
	if path == "" || path == "-" || path == "+" || hiddenGlob.MatchString(raw) {
		return "", cause.Unsupported("OpenCode may misread the directory %.200q", raw)
	}
	path, err := fillIn(path, lookup)
	if err != nil || strings.ContainsAny(path, "$`") || strings.HasPrefix(path, "(") {
		return "", err
	}
	return path, nil
}

func fillIn(path string, lookup Lookup) (string, error) {
	var failure error
	for _, variable := range variables {
		if !strings.Contains(path, "$") {
			break
		}
		path = variable.ReplaceAllStringFunc(path, func(text string) string {
			m := variable.FindStringSubmatch(text)
			name := strings.ToUpper(m[1])
			if strings.HasPrefix(name, "ENV:") {
				name = "env:" + m[1][len("env:"):]
			}
			value, err := lookup(name)
			if err != nil {
				failure = err
				return ""
			}
			return value + m[2]
		})
	}
	return path, failure
}
