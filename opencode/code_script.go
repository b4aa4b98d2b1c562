package opencode

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// This file finds the files that some Code runs. No reading can find them all: it
// follows what people plainly write, and errs towards including a file.

// A script is a file that is run, or the part of one.
type script struct{ file, digest string }

// A scriptReader reads the scripts on one disk.
type scriptReader struct {
	*loader
	files map[string]*scriptFile // by name; nil for one that is not a file
	found []script               // by the search that is under way
	seen  map[string]bool        // likewise
}

func newScriptReader(f folder) *scriptReader {
	return &scriptReader{loader: f.open(), files: map[string]*scriptFile{}}
}

func (r *scriptReader) search(visit func()) []script {
	r.found, r.seen = nil, map[string]bool{}
	visit()
	return r.found
}

// ofCommand returns the scripts of shell text that runs in the folder called dir.
func (r *scriptReader) ofCommand(dir, text string) []script {
	return r.search(func() { r.visitText(dir, text) })
}

// ofProgram is ofCommand for a program and its arguments.
func (r *scriptReader) ofProgram(dir string, words []string) []script {
	return r.search(func() { r.visitCommand(dir, words) })
}

// ofModule returns the scripts of a JavaScript file or folder.
func (r *scriptReader) ofModule(name string) []script {
	return r.search(func() { r.visit(r.directory, name, true) })
}

// ofPackage returns the scripts of a package that is named by its path, and none for one from a registry.
func (r *scriptReader) ofPackage(dir, name string) []script {
	name, isURL := strings.CutPrefix(name, "file://")
	name = strings.TrimPrefix(name, "file:")
	if !isURL && !strings.HasPrefix(name, ".") && !path.IsAbs(name) {
		return nil
	}
	return r.ofModule(r.join(dir, name))
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	scriptExtensions = setOf(`.js .mjs .cjs .jsx .ts .mts .cts .tsx .node .wasm
		.py .rb .pl .php .go .jar .sh .bash .zsh .ps1 .cmd .bat`)
	moduleExtensions = []string{"", ".ts", ".js", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".json", "/index.ts", "/index.js"}
	// runners are the programs that run a file which their arguments name.
	runners = setOf(`sh bash zsh dash ksh source . pwsh powershell cmd node nodejs bun deno tsx ts-node
		python python3 py uv poetry ruby perl php java`)
	packageManagers = setOf("npm pnpm yarn bun")
	// installed are the folders that a package manager fills, and that are no part of a project.
	installed = setOf("node_modules .venv venv __pycache__ .git")

	// prefixWord matches what may come before a program: a keyword, a wrapper, its option or an assignment.
	prefixWord = regexp.MustCompile(`^(if|then|else|do|!|\{|exec|env|time|timeout|nice|nohup|sudo|xargs|\d+[smh]?|-.*|\w+=.*)$`)
)

// searchedPerStep is how much text a regular expression reads in the time of one step through a folder.
const searchedPerStep = 4

// visitText is visitCommands for shell text.
func (r *scriptReader) visitText(dir, text string) {
	if r.exists(dir, r.spend(len(text)/searchedPerStep, 0)) {
		r.visitCommands(dir, splitCommands(text))
	}
}

// visitCommands visits the programs of some commands, and the files that they give to a runner.
func (r *scriptReader) visitCommands(dir string, commands [][]string) {
	for _, words := range commands {
		if len(words) == 2 && words[0] == "cd" {
			dir = r.join(dir, words[1])
		}
		if r.exists(dir, r.spend(len(words), len(dir))) {
			r.visitCommand(dir, words)
		}
	}
}

func (r *scriptReader) visitCommand(dir string, words []string) {
	for len(words) > 0 && prefixWord.MatchString(words[0]) {
		words = words[1:]
	}
	running := false // the next file is run
	for i, word := range words {
		program := strings.TrimSuffix(path.Base(word), ".exe")
		previous := ""
		if i > 0 {
			previous = words[i-1]
		}
		if i == 1 && (words[0] == "npx" || words[0] == "bunx") && !runners[program] {
			return // a package, whose arguments are data
		}
		isProgram := i == 0 && strings.ContainsAny(word, `/\`)
		switch {
		case r.err != nil:
			return
		case running && previous == "-m":
			r.visitPython(dir, dir, word)
			running = false
		case running && strings.HasPrefix(previous, "-") && strings.HasSuffix(previous, "c"):
			r.visitText(dir, word)
		case i == 2 && words[0] == "go" && previous == "run":
			r.visit(dir, r.join(dir, word), true)
		case (running || isProgram) && r.visit(dir, r.join(dir, word), false):
			running = strings.HasPrefix(previous, "-") // the value of an option, such as --require
		case running && (packageManagers[words[0]] || strings.HasPrefix(words[0], "node")) && strings.Contains(word, "/"):
			running = !r.visit(dir, r.join(dir, word), true)
		}
		if i > 0 && packageManagers[words[0]] {
			r.visitPackageScript(dir, word)
		}
		if i == 0 && program == "make" {
			r.visit(dir, r.join(dir, "Makefile"), false)
		}
		running = running || runners[program] && (word != "." || i == 0)
	}
}

// visitPackageScript visits the script called name in package.json, if there is one.
func (r *scriptReader) visitPackageScript(dir, name string) {
	file := r.join(dir, "package.json")
	key := file + "\x00" + name
	f := r.file(file)
	if f == nil || r.seen[key] {
		return
	}
	r.seen[key] = true
	for _, stage := range []string{"pre" + name, name, "post" + name} {
		text, ok := f.tasks[stage]
		if ok && r.exists(file, r.spend(len(text), 0)) {
			r.found = append(r.found, script{r.show(file), digest(text)})
			r.visitText(dir, text)
		}
	}
}

// visitPython visits a module that is looked for in the folder called from.
func (r *scriptReader) visitPython(dir, from, module string) {
	name := r.join(from, strings.ReplaceAll(module, ".", "/"))
	if !r.visit(dir, name+".py", false) && (r.file(name+"/__init__.py") != nil || r.file(name+"/__main__.py") != nil) {
		r.visit(dir, name, true)
	}
}

// visit adds a file and what it names, or with folders set also the scripts in a
// folder. It reports whether name is one. The working directory is called dir.
func (r *scriptReader) visit(dir, name string, folders bool) bool {
	if r.err != nil || slices.ContainsFunc(strings.Split(name, "/"), func(step string) bool { return installed[step] }) {
		return false
	}
	at, err := r.find(name)
	if errors.Is(err, rulespool.ErrLimit) && !errors.Is(err, hostfs.ErrLinkLoop) {
		r.fail(Origin{File: r.show(name)}, err)
	}
	switch {
	case errors.Is(err, hostfs.ErrOutside):
		way := r.wayOut(name)
		if way != "" {
			r.found = append(r.found, script{r.show(name), digest(way)})
		}
		return way != ""
	case err != nil || at.Mode.IsDir() && !folders:
		return false
	case r.seen[at.Name]:
		return true
	}
	r.seen[at.Name] = true
	if at.Mode.IsDir() {
		r.visitFolder(dir, at)
		return true
	}
	f := r.file(at.Name)
	if f != nil {
		r.found = append(r.found, script{r.show(name), f.digest})
		r.visitNamed(dir, at.Name, f)
	}
	return f != nil
}

func (r *scriptReader) visitFolder(dir string, f *hostfs.File) {
	entries, err := r.finder().List(f)
	if !r.exists(f.Name, err) {
		return
	}
	for _, e := range entries {
		if scriptExtensions[path.Ext(e.Name())] || e.Name() == "package.json" || !e.Type().IsRegular() {
			r.visit(dir, path.Join(f.Name, e.Name()), true)
		}
	}
}

// visitNamed visits the files that the script called name imports or runs.
func (r *scriptReader) visitNamed(dir, name string, f *scriptFile) {
	if !r.exists(name, r.spend(len(f.pythonImports)+len(f.imports), 0)) {
		return
	}
	r.visitCommands(dir, f.commands)
	for _, module := range f.pythonImports {
		r.visitPython(dir, path.Dir(name), module)
	}
	for _, module := range f.imports {
		module = r.join(path.Dir(name), module)
		if !slices.ContainsFunc(moduleExtensions, func(ext string) bool { return r.visit(dir, module+ext, false) }) {
			r.visit(dir, strings.TrimSuffix(module, ".js")+".ts", false) // TypeScript imports it by its output's name
		}
	}
}

// file returns a regular file, or nil if name is none.
func (r *scriptReader) file(name string) *scriptFile {
	f, known := r.files[name]
	if known {
		return f
	}
	at, err := r.find(name)
	if err == nil && at.Mode.IsRegular() {
		f = r.parse(name, at)
	}
	r.files[name] = f
	return f
}

// parse reads the script called name, or returns nil if it cannot.
func (r *scriptReader) parse(name string, at *hostfs.File) *scriptFile {
	content, err := readScript(r.FS, at.Name)
	if !r.exists(name, err) {
		return nil
	}
	f := parseScript(name, content)
	// A digest is quicker than a parse, so its bytes count for less.
	if !r.exists(name, r.spend(1+f.searched/searchedPerStep, len(content)/4)) {
		return nil
	}
	return f
}
