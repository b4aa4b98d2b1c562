package slip

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
)

// This file has the slips that any pattern can have.

// noBreakSpace is the case of invisibleCharacter that has a reason of its own.
func noBreakSpace(r rulespool.Rule, f *Facts) *Miss {
	if !strings.ContainsAny(r.Resource, "\u00a0\u2007\u202f") {
		return nil
	}
	return invisibleCharacter(r, f)
}

// invisibleCharacter finds what a copy from a web page or a chat leaves in a pattern.
func invisibleCharacter(r rulespool.Rule, _ *Facts) *Miss {
	meant := r
	meant.Action, meant.Resource = strings.Map(plainCharacter, r.Action), strings.Map(plainCharacter, r.Resource)
	if r.Action == "shell" && strings.ContainsAny(r.Resource, dashes) {
		meant.Resource = typographicFlag.ReplaceAllStringFunc(meant.Resource, plainFlag)
	}
	cause := "holds a character that only looks like a plain one, or that cannot be seen"
	if meant == r && (r.Action == "shell" || action.TakesPaths(r.Action)) && strings.Trim(r.Resource, " *") != "" {
		cause = "starts or ends with a space, which no command or path does"
		meant.Resource = strings.Trim(r.Resource, " ")
	}
	if meant == r && r.Action == "shell" && strings.Contains(r.Resource, "  ") && !strings.ContainsAny(r.Resource, `"'`) {
		cause = "has two spaces in a row, and so misses a command with one"
		meant.Resource = spaces.ReplaceAllString(r.Resource, " ")
	}
	if meant == r {
		return nil
	}
	return &Miss{Cause: cause, Meant: []rulespool.Rule{meant}}
}

const dashes = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212"

var (
	spaces          = regexp.MustCompile(`  +`)
	typographicFlag = regexp.MustCompile(`[ *][` + dashes + `][A-Za-z]+`)
)

func plainCharacter(r rune) rune {
	switch {
	case r <= unicode.MaxASCII:
	case unicode.Is(unicode.Zs, r):
		return ' '
	case strings.ContainsRune("\u200B\u200E\u200F\u2060\uFEFF\u00AD", r):
		return -1
	case r == '\uFF0A' || r == '\u2217':
		return '*'
	}
	return r
}

// plainFlag takes a dash for two hyphens before a long word, as editors write it, and otherwise for one.
func plainFlag(flag string) string {
	name := strings.TrimLeft(flag[1:], dashes)
	if len(name) > 3 {
		return flag[:1] + "--" + name
	}
	return flag[:1] + "-" + name
}

var (
	braceList = regexp.MustCompile(`(?:^|[^$])(\{([^{}$'":]*,[^{}$'":]*)\})`)
	// Folders such as "[id]" are common, so a class is only a range, a pair of cases, or part of a word or an extension.
	characterClass = regexp.MustCompile(`\[(\w-\w)+\]|\[[A-Z][a-z]\]|\[[a-z][A-Z]\]|\w\[\w+\]\w|\.\w*\[\w{2,3}\]\w*$`)
	anyClass       = regexp.MustCompile(`\[(\w)[\w-]*\]`)
	alternatives   = regexp.MustCompile(`(?:^|[^$])(@?\(([\w.-]+(?:\|[\w.-]+)+)\))`)
	regularSyntax  = regexp.MustCompile(`^\^|\w\$$|\\[sbdw][+*]|^\.\*\\\.`)
	betweenSlashes = regexp.MustCompile(`^/((?:[^/\\]|\\.)+)/i?$`)
	fromRegular    = strings.NewReplacer(".*", "*", `\.`, ".", `\s+`, " ", `\/`, "/")
)

// searchesByPattern reports whether the resources of a rule are themselves patterns, of a richer syntax.
func searchesByPattern(r rulespool.Rule) bool { return r.Action == "grep" || r.Action == "glob" }

// asRegular returns the regular expression that a rule's pattern reads like, or "".
// Between slashes, a plain name may be a folder's, but is no command.
func asRegular(r rulespool.Rule) string {
	inner := betweenSlashes.FindStringSubmatch(r.Resource)
	switch {
	case inner != nil && (r.Action == "shell" || strings.ContainsAny(inner[1], `^$|\`) && !variable.MatchString(r.Resource)):
		return inner[1]
	case regularSyntax.MatchString(r.Resource):
		return r.Resource
	}
	return ""
}

// choices finds a list in braces or in parentheses.
func choices(r rulespool.Rule, _ *Facts) *Miss {
	if !strings.ContainsAny(r.Resource, "{(") || asRegular(r) != "" {
		return nil
	}
	patterns := spelledOut(r.Resource)
	if len(patterns) < 2 {
		return nil
	}
	const cause = "has a list, but only * and ? are special in a pattern"
	return &Miss{Cause: cause, Meant: With(r, patterns...), Unsure: searchesByPattern(r)}
}

// foreignSyntax finds the rest of the syntax of shells, .gitignore and regular expressions.
func foreignSyntax(r rulespool.Rule, _ *Facts) *Miss {
	if searchesByPattern(r) || !strings.ContainsAny(r.Resource, `[^$\!`) && !strings.HasPrefix(r.Resource, "/") {
		return nil
	}
	m := &Miss{Mend: ByHand, Remedy: "write a rule for each case, with * and ? alone"}
	switch isPath := action.TakesPaths(r.Action); {
	case isPath && characterClass.MatchString(r.Resource):
		m.Cause = "has a class in brackets, but only * and ? are special in a pattern"
		asList := func(class string) string {
			return "{" + strings.Join(strings.Split(class[1:len(class)-1], ""), ",") + "}"
		}
		m.Meant = With(r, spelledOut(anyClass.ReplaceAllStringFunc(r.Resource, asList))...)
		m.Probes = probe(r, anyClass.ReplaceAllString(r.Resource, "$1"))
	case asRegular(r) != "" && r.Action != "":
		m.Cause = "reads like a regular expression, but only * and ? are special in a pattern"
		plain := fromRegular.Replace(strings.Trim(asRegular(r), "^$"))
		m.Meant = With(r, spelledOut(plain)...)
		m.Probes = probe(r, append(spelledOut(plain), plain)[0])
	case isPath && strings.HasPrefix(r.Resource, "!"):
		m.Cause, m.Remedy = `starts with "!", which does not negate a pattern`, "write a later rule with the other effect"
		m.Probes = []Probe{ // it may be meant for all else, or as an exception: no one call shows that
			{Like: rulespool.Rule{Action: r.Action}, Resources: []string{"\uE000"}},
			{Like: rulespool.Rule{Action: r.Action}, Resources: []string{r.Resource[1:]}},
		}
	default:
		return nil
	}
	return m
}

// spelledOut returns a pattern once for each choice from its lists, unless that gives very many or it is very long.
func spelledOut(pattern string) []string {
	const most, longest = 64, 4096
	done, todo := []string{}, []string{pattern}
	for len(todo) > 0 && len(done)+len(todo) <= most && len(pattern) <= longest {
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
