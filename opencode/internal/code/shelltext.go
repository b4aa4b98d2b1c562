package code

import (
	"regexp"
	"slices"
	"strings"
)

// This file takes shell text apart. It need only find the files that the text runs, and errs towards too many.

// nested matches the text within a pair of brackets, which may hold other pairs.
const nested = `([^()\n]|\([^()\n]*\))*`

var (
	shellToken = regexp.MustCompile("(?m)\"[^\"\n]*\"|'[^'\n]*'|^[ \t]*#.*|[;&|\n`]|[^\\s;&|()`\"']+")
	// shellVariable matches a variable of the shell or of make, and the usual ways to ask for a folder.
	shellVariable = regexp.MustCompile(`\$(\{[^{}\n]*\}|\((\w+|(dirname|git rev-parse) ` + nested + `|cd ` + nested + `pwd( -P)?)\))`)
	quotedFolder  = regexp.MustCompile(`"(\$\w+)"/`)
	notInName     = regexp.MustCompile(`\W`)
	plainSpelling = strings.NewReplacer("\\\n", " ", "$(MAKE)", "make")
)

var (
	// shellData matches a list of words, or a message of several lines, in which no command is substituted.
	shellData = regexp.MustCompile("(?m)^[ \t]*(?:\\w+=\\([^()`]*\\)|echo (?:-e )?\"[^\"(`\\\\]*\")")
	// message matches a line that shows a here-document. Its group ends that.
	message = regexp.MustCompile(`^\s*cat (?:>&2 )?<<-?\s*['"]?(\w+)['"]?(?: >&2)?\s*$`)
)

// withoutMessages returns shell text without the lines that cat only shows, such as those of a help text.
func withoutMessages(text string) string {
	var kept strings.Builder
	end := ""
	for line := range strings.Lines(text) {
		if end == "" || strings.Contains(line, "$(") {
			kept.WriteString(line)
		}
		if end != "" && strings.TrimSpace(line) == end {
			end = ""
		} else if m := message.FindStringSubmatch(line); end == "" && m != nil {
			end = m[1]
		}
	}
	return kept.String()
}

// splitCommands returns the words of each command in shell text, near enough to find the files among them.
func splitCommands(text string) (commands [][]string) {
	text = plainSpelling.Replace(withoutMessages(text))
	text = shellData.ReplaceAllString(text, "")
	text = shellVariable.ReplaceAllStringFunc(text, func(v string) string { return "$" + notInName.ReplaceAllString(v, "") })
	text = quotedFolder.ReplaceAllString(text, "$1/")
	var words []string
	for _, token := range append(shellToken.FindAllString(text, -1), ";") {
		switch {
		case strings.HasPrefix(strings.TrimSpace(token), "#"):
		case !slices.Contains([]string{";", "&", "|", "\n", "`"}, token):
			words = append(words, strings.Trim(token, `"'`))
		case len(words) > 0:
			commands, words = append(commands, words), nil
		}
	}
	return commands
}
