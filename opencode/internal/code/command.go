package code

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file finds the scripts that a command line runs.

var (
	// runners are the programs that run a file which their arguments name.
	runners = setOf(`sh bash zsh dash ksh source . pwsh powershell cmd node nodejs bun deno tsx ts-node
		python python3 py uv poetry ruby perl php java`)
	// relays are the subcommands of a runner after which it is still to be said what runs.
	relays = setOf("run run-script exec watch serve")
	// taskFiles has the programs that run a task by its name, and the names of the file that defines it.
	taskFiles = map[string][]string{
		"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
		"uv": {"pyproject.toml"}, "poetry": {"pyproject.toml"},
		"make": {"GNUmakefile", "makefile", "Makefile"}, "just": {"justfile", "Justfile", ".justfile"},
	}
	// folderOptions send one of those programs to a folder, or to a package of the workspace.
	folderOptions = setOf("-C --prefix --dir --directory --cwd --project -w --workspace workspace -F --filter")

	// prefixWord matches what may come before a program: a keyword, a wrapper, its option or an assignment.
	prefixWord = regexp.MustCompile(`^(if|then|else|do|!|\{|exec|env|time|timeout|nice|nohup|sudo|xargs|\d+[smh]?|-.*|\w+=.*)$`)
	// topVariable matches a variable that is named for the top of a project, and not for a script's folder.
	topVariable = regexp.MustCompile(`(?i)root|toplevel`)
)

// visitText is visitCommands for shell text that is in no script.
func (r *scriptReader) visitText(dir, text string) {
	if r.Exists(dir, r.Spend(len(text)*bytesPerSearched)) {
		r.visitCommands(dir, dir, splitCommands(text))
	}
}

// visitCommands visits what some commands run. They are in a script in the folder called own.
func (r *scriptReader) visitCommands(dir, own string, commands [][]string) {
	for _, words := range commands {
		if !r.afford(dir, len(words)) {
			return
		}
		words = slices.Clone(words)
		for i, word := range words {
			isFolder := i > 0 && (words[i-1] == "cd" || folderOptions[words[i-1]])
			if strings.HasPrefix(word, "$") && (isFolder || strings.Contains(word, "/")) {
				words[i] = r.expand(dir, own, word)
			}
		}
		if len(words) == 2 && words[0] == "cd" {
			dir = r.Join(dir, words[1])
		}
		r.visitCommand(dir, words)
	}
}

// expand returns a path that starts with a variable as a path from dir. The variable
// stands for the first folder in which the rest exists: the script's own, or a working directory.
func (r *scriptReader) expand(dir, own, word string) string {
	variable, rest, _ := strings.Cut(word, "/")
	folders := []string{own, dir, r.directory}
	if topVariable.MatchString(variable) {
		slices.Reverse(folders)
	}
	for _, folder := range folders {
		name := path.Join(folder, rest)
		if _, err := r.Find(name); err != nil {
			continue
		}
		if dir == "." {
			return "./" + name
		}
		return strings.Repeat("../", 1+strings.Count(dir, "/")) + name
	}
	return word
}

// visitCommand visits a program, the tasks that it is given, and the file that it is given to run.
func (r *scriptReader) visitCommand(dir string, words []string) {
	for len(words) > 0 && prefixWord.MatchString(words[0]) {
		words = words[1:]
	}
	if len(words) > 0 && (words[0] == "npx" || words[0] == "bunx") {
		words = slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word == "-y" || word == "--yes" })
		if len(words) > 0 && !runners[words[0]] {
			return // a package, whose arguments are data
		}
	}
	if len(words) > 0 && taskFiles[words[0]] != nil {
		folder, rest := r.enterFolder(dir, words)
		r.visitTasks(folder, rest[0], rest[1:])
		if !slices.Contains(words, "--project") { // which only says where uv finds its tasks
			dir, words = folder, rest
		}
	}
	r.visitArguments(dir, words)
}

// visitArguments visits the words of a command that name what it runs.
func (r *scriptReader) visitArguments(dir string, words []string) {
	running := false // the next file is run
	started := false // the next script is, as after "fastmcp run" or "$PYTHON"
	for i, word := range words {
		program := strings.TrimSuffix(path.Base(word), ".exe")
		previous := ""
		if i > 0 {
			previous = words[i-1]
		}
		isProgram := i == 0 && strings.ContainsAny(word, `/\`)
		isModule := strings.HasPrefix(words[0], "node") || words[0] == "tsx" || words[0] == "bun" && strings.ContainsAny(word, "./")
		switch {
		case r.Err != nil:
			return
		case running && previous == "-m":
			r.visitPython(dir, dir, word)
			running, started = false, false
		case running && strings.HasPrefix(previous, "-") && strings.HasSuffix(previous, "c"):
			r.visitText(dir, word)
		case i == 2 && words[0] == "go" && previous == "run":
			r.visit(dir, r.Join(dir, word), true)
		case (running || isProgram || started && isScript(word)) && r.visit(dir, r.Join(dir, word), false):
			running, started = strings.HasPrefix(previous, "-"), false // the value of an option, such as --require
		case running && isModule && r.visitEntry(dir, r.Join(dir, word)):
			running = strings.HasPrefix(previous, "-")
		case running && isModule && strings.Contains(word, "/") && r.visit(dir, r.Join(dir, word), true):
			running = false // a folder with no entry, as of tests
		case i > 0 && endsRunner(previous, word):
			running, started = false, false
		}
		running = running || runners[program] && (word != "." || i == 0)
		started = started || word == "run" || i == 0 && strings.HasPrefix(word, "$")
	}
}

// endsRunner reports whether a word that names no script is what a runner runs, such as the "mypy" of
// "uv run mypy app". The words after it are then that program's data.
func endsRunner(previous, word string) bool {
	return !strings.HasPrefix(word, "-") && !strings.HasPrefix(previous, "-") && !relays[word]
}

// enterFolder returns the folder that a command's options send it to, and the command without those options.
func (r *scriptReader) enterFolder(dir string, words []string) (string, []string) {
	for i := 1; i < len(words) && words[i] != "--" && !isScript(words[i]); i++ {
		option, value, joined := strings.Cut(words[i], "=")
		rest := words[i+1:]
		if !joined && len(rest) > 0 {
			value, rest = rest[0], rest[1:]
		}
		if !folderOptions[option] {
			continue
		}
		folder := r.Join(dir, value)
		if at, err := r.Find(folder); err != nil || !at.Mode.IsDir() {
			folder = r.workspace(dir, value)
		}
		if folder != "" {
			return folder, slices.Concat(words[:i], rest)
		}
	}
	return dir, words
}
