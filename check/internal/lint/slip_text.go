package lint

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
)

// This file has the slips that any pattern can have.

// invisibleCharacter finds what a copy from a web page or a chat leaves in a pattern.
func invisibleCharacter(r rulespool.Rule) (miss, bool) {
	mended := r
	mended.Action, mended.Resource = strings.Map(plainCharacter, r.Action), strings.Map(plainCharacter, r.Resource)
	if r.Action == "shell" {
		mended.Resource = typographicFlag.ReplaceAllStringFunc(mended.Resource, plainFlag)
	}
	cause := "holds a character that only looks like a plain one, or that cannot be seen"
	if mended == r && (r.Action == "shell" || action.TakesPaths(r.Action)) && strings.Trim(r.Resource, " *") != "" {
		cause = "starts or ends with a space, which no command or path does"
		mended.Resource = strings.Trim(r.Resource, " ")
	}
	if mended == r && r.Action == "shell" && !strings.ContainsAny(r.Resource, `"'`) {
		cause = "has two spaces in a row, and so misses a command with one"
		mended.Resource = spaces.ReplaceAllString(r.Resource, " ")
	}
	return miss{cause: cause, mended: []rulespool.Rule{mended}}, mended != r
}

var spaces = regexp.MustCompile(`  +`)

func plainCharacter(r rune) rune {
	switch {
	case unicode.Is(unicode.Zs, r):
		return ' '
	case r == '\u200B' || r == '\u200E' || r == '\u200F' || r == '\u2060' || r == '\uFEFF' || r == '\u00AD':
		return -1
	case r == '\uFF0A' || r == '\u2217':
		return '*'
	}
	return r
}

var typographicFlag = regexp.MustCompile(`[ *][\x{2010}-\x{2015}\x{2212}][A-Za-z]+`)

// plainFlag takes a dash for two hyphens before a long word, as editors write it, and otherwise for one.
func plainFlag(flag string) string {
	name := strings.TrimLeftFunc(flag[1:], func(r rune) bool { return r > unicode.MaxASCII })
	if len(name) > 3 {
		return flag[:1] + "--" + name
	}
	return flag[:1] + "-" + name
}

var (
	braceList = regexp.MustCompile(`(?:^|[^$])(\{([^{}$'":]*,[^{}$'":]*)\})`)
	// Folders such as "[id]" are common, so a class is only a range, a pair of cases, or part of a word or an extension.
	characterClass = regexp.MustCompile(`\[(\w-\w)+\]|\[[A-Z][a-z]\]|\[[a-z][A-Z]\]|\w\[\w+\]\w|\.\w*\[\w{2,3}\]\w*$`)
	alternatives   = regexp.MustCompile(`(?:^|[^$])(@?\(([\w.-]+(?:\|[\w.-]+)+)\))`)
	regularSyntax  = regexp.MustCompile(`^\^|\w\$$|\\[sbdw][+*]|^\.\*\\\.`)
)

// globSyntax finds the syntax of shells, .gitignore and regular expressions, which is plain text in a pattern.
func globSyntax(r rulespool.Rule) (miss, bool) {
	if r.Action == "grep" || r.Action == "glob" || !strings.ContainsAny(r.Resource, `{([^$\!`) {
		return miss{}, false // their resources are such patterns
	}
	if patterns := spelledOut(r.Resource); len(patterns) > 1 && !regularSyntax.MatchString(r.Resource) {
		return miss{cause: "has a list, but only * and ? are special in a pattern", mended: withResources(r, patterns...)}, true
	}
	how := miss{remedy: "write a rule for each case, with * and ? alone"}
	unsaid := r.Resource
	switch isPath := action.TakesPaths(r.Action); {
	case isPath && characterClass.MatchString(r.Resource):
		how.cause = "has a class in brackets, but only * and ? are special in a pattern"
		unsaid = oneOfClass.ReplaceAllString(unsaid, "$1")
	case regularSyntax.MatchString(r.Resource) && r.Action != "":
		how.cause = "reads like a regular expression, but only * and ? are special in a pattern"
		unsaid = strings.NewReplacer(".*", "*", `\.`, ".", `\s+`, " ").Replace(strings.Trim(unsaid, "^$"))
		if patterns := spelledOut(unsaid); len(patterns) > 0 {
			unsaid = patterns[0]
		}
	case isPath && strings.HasPrefix(r.Resource, "!"):
		how.cause, how.remedy = `starts with "!", which does not negate a pattern`, "write a later rule with the other effect"
		how.probes = []probe{
			{action: r.Action, resources: []string{search.AnyOf("*")}},
			{action: r.Action, resources: []string{unsaid[1:]}},
		}
		return how, true
	default:
		return miss{}, false
	}
	how.probes = []probe{probeOf(withResources(r, unsaid)[0])}
	return how, true
}

var oneOfClass = regexp.MustCompile(`\[(\w)[\w-]*\]`)

// spelledOut returns a pattern once for each choice from its lists, unless that gives very many.
func spelledOut(pattern string) []string {
	const most = 64
	done, todo := []string{}, []string{pattern}
	for len(todo) > 0 && len(done)+len(todo) <= most {
		p, separator := todo[0], ","
		span := braceList.FindStringSubmatchIndex(p)
		if span == nil {
			span, separator = alternatives.FindStringSubmatchIndex(p), "|"
		}
		todo = todo[1:]
		if span == nil {
			done = append(done, p)
			continue
		}
		for _, choice := range strings.SplitN(p[span[4]:span[5]], separator, most+1) {
			todo = append(todo, p[:span[2]]+strings.TrimSpace(choice)+p[span[3]:])
		}
	}
	if len(todo) > 0 {
		return nil
	}
	return done
}
