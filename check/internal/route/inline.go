package route

import (
	"regexp"
	"strings"
)

// systemCall finds where inline code starts a command, and the text of its arguments.
var systemCall = regexp.MustCompile(`\b(system|exec|execute|execSync|spawnSync|run|call|[pP]open|check_\w+)` +
	`\(\s*(\[[^\]]*\]|"[^"]*"|'[^']*')`)

var codePunctuation = strings.NewReplacer("[", "", "]", "", `"`, "", "'", "", ",", " ")

// commandsIn returns the commands that some inline code plainly starts.
func commandsIn(code string) []string {
	var commands []string
	for _, match := range systemCall.FindAllStringSubmatch(code, -1) {
		commands = append(commands, codePunctuation.Replace(match[2]))
	}
	return commands
}
