package code

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file finds the tasks that a command runs by name: the scripts of
// package.json and pyproject.toml, the targets of make and the recipes of just.

// A task is shell text with a name, and the tasks that run before it.
type task struct {
	text  string
	needs []string
}

// visitTasks visits the tasks that a program's arguments name, in the nearest file that defines any.
func (r *scriptReader) visitTasks(dir, program string, arguments []string) {
	for _, base := range taskFiles[program] {
		for file, f := range r.above(dir, base) {
			if program == "make" || program == "just" {
				r.visitGoals(file, f, arguments)
				return
			}
			if f.tasks == nil { // it is broken, or too large to read
				r.visit(dir, file, false)
			}
			previous := program
			for _, name := range arguments {
				r.visitTask(file, f, "pre"+name)
				r.visitTask(file, f, name)
				r.visitTask(file, f, "post"+name)
				if endsRunner(previous, name) {
					break
				}
				previous = name
			}
			return
		}
	}
}

// visitTask visits one task of a file, and reports whether it is there and had not been visited.
func (r *scriptReader) visitTask(file string, f *scriptFile, name string) bool {
	t, ok := f.tasks[name]
	if !ok || !r.isFirst(file, name) {
		return false
	}
	r.found = append(r.found, script{r.Show(file), digest(append([]string{t.text}, t.needs...)...)})
	r.visitText(path.Dir(file), t.text)
	return true
}

// visitGoals visits what make or just runs. All of the file counts if a goal is neither a rule nor a file.
func (r *scriptReader) visitGoals(file string, f *scriptFile, arguments []string) {
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") || strings.Contains(word, "=") }
	goals := slices.DeleteFunc(slices.Clone(arguments), isOption)
	if len(goals) == 0 {
		goals = []string{defaultGoal}
	}
	goals = append(goals, everyGoal, path.Base(file)) // make first brings its own file up to date
	for ; len(goals) > 0 && r.afford(file, 1); goals = goals[1:] {
		t, known := f.tasks[goals[0]]
		if r.visitTask(file, f, goals[0]) {
			goals = append(goals, t.needs...)
		}
		if !known && r.file(r.Join(path.Dir(file), goals[0])) == nil {
			r.visit(path.Dir(file), file, false)
		}
	}
}

// The tasks of a Makefile that have no name there.
const (
	defaultGoal = ".DEFAULT_GOAL"
	everyGoal   = "" // all that is not a plain rule, such as variables and pattern rules
)

var (
	plainRule   = regexp.MustCompile(`^@?(\w[\w./ \t*+-]*)::?([^=;#]*)(#.*)?$`)
	conditional = regexp.MustCompile(`^ *(ifn?eq|ifn?def|else|endif)\b`)
	recipeStart = regexp.MustCompile(`^[ \t]+[@+-]*`)
)

// parseRules returns the tasks of a Makefile or a justfile.
func parseRules(content string) map[string]task {
	// A rule with several targets is kept once, under a name of its own, and each of them needs it.
	texts, needs := map[string][]string{}, map[string][]string{}
	current, hasConditionals := everyGoal, false
	for _, line := range strings.Split(strings.ReplaceAll(content, "\\\n", " "), "\n") {
		rule := plainRule.FindStringSubmatch(line)
		switch {
		case strings.TrimSpace(line) == "" || line[0] == '#' || strings.HasPrefix(line, ".PHONY"):
		case rule != nil:
			targets := strings.Fields(rule[1])
			current = "rule " + digest(rule[1])
			needs[current] = append(needs[current], strings.Fields(rule[2])...)
			for _, target := range targets {
				needs[target] = append(needs[target], current)
			}
			if needs[defaultGoal] == nil {
				needs[defaultGoal] = targets[:1]
			}
		case conditional.MatchString(line): // it may stand within a recipe, which then goes on
			texts[everyGoal], hasConditionals = append(texts[everyGoal], line), true
		case recipeStart.MatchString(line) && (line[0] == '\t' || !hasConditionals): // make indents variables by spaces
			texts[current] = append(texts[current], recipeStart.ReplaceAllString(line, ""))
		default:
			current = everyGoal
			texts[current] = append(texts[current], line)
			if strings.HasPrefix(line, defaultGoal) {
				needs[defaultGoal] = strings.Fields(strings.TrimLeft(line[len(defaultGoal):], " \t:?="))
			}
		}
	}
	tasks := map[string]task{everyGoal: {text: strings.Join(texts[everyGoal], "\n")}}
	for name := range needs {
		tasks[name] = task{strings.Join(texts[name], "\n"), needs[name]}
	}
	return tasks
}

var entryPoint = regexp.MustCompile(`(?m)^"?([\w.-]+)"?[ \t]*=[ \t]*["']([\w.]+):([\w.]+)["']`)

// parseEntryPoints returns the scripts of a pyproject.toml, as commands that import the same modules.
func parseEntryPoints(content string) map[string]task {
	tasks := map[string]task{}
	for _, m := range entryPoint.FindAllStringSubmatch(content, -1) {
		tasks[m[1]] = task{text: "python -m " + m[2] + " " + m[3]}
	}
	return tasks
}
