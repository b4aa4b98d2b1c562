package code

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// This file finds the files that an item runs. No reading can find them all: it
// follows what people plainly write, and errs towards including a file.

// A script is a file that is run, or the part of one.
type script struct{ file, digest string }

// A scriptReader reads the scripts on one disk.
type scriptReader struct {
	*config.Reader
	directory string                 // where OpenCode works
	files     map[string]*scriptFile // by name; nil for one that is not a file
	missing   map[string]bool        // the names that lead nowhere
	found     []script               // by the search that is under way
	seen      map[string]bool        // likewise
}

func newScriptReader(f config.Folder) *scriptReader {
	return &scriptReader{Reader: f.Reader(), directory: f.Name, files: map[string]*scriptFile{}, missing: map[string]bool{}}
}

// afford counts n looks near the file called name, and reports whether the search may go on.
// Scripts can name each other so often that even this work needs a limit.
func (r *scriptReader) afford(name string, n int) bool {
	const bytesPerLook = 32
	return r.Exists(name, r.Spend(n*(bytesPerLook+len(name))))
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

// ofProgram is ofCommand for a program and its arguments. A script among those is seldom mere data.
func (r *scriptReader) ofProgram(dir string, words []string) []script {
	return r.search(func() {
		r.visitCommand(dir, words)
		for _, word := range words {
			if isScript(word) {
				r.visit(dir, r.Join(dir, word), false)
			}
		}
	})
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
	return r.ofModule(r.Join(dir, name))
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
	// installed are the folders that a package manager fills, and that are no part of a project.
	installed = setOf("node_modules .venv venv __pycache__ .git")
)

func isScript(name string) bool { return scriptExtensions[path.Ext(name)] }

// isFirst reports whether the search that is under way has not yet come to something, and notes that it has.
func (r *scriptReader) isFirst(key ...string) bool {
	joined := strings.Join(key, "\x00")
	first := !r.seen[joined]
	r.seen[joined] = true
	return first && r.Exists(key[0], r.Spend(len(joined)))
}

// above yields the files called base in the folder called dir and in those above it, the nearest first.
func (r *scriptReader) above(dir, base string) iter.Seq2[string, *scriptFile] {
	return func(yield func(string, *scriptFile) bool) {
		for ; r.afford(dir, 1); dir = path.Dir(dir) {
			name := path.Join(dir, base)
			if f := r.file(name); f != nil && !yield(name, f) || dir == path.Dir(dir) {
				return
			}
		}
	}
}

// visit adds a file and what it names, or with folders set also the scripts in a
// folder. It reports whether name is one. The working directory is called dir.
func (r *scriptReader) visit(dir, name string, folders bool) bool {
	if r.files[name] != nil && r.seen[name] { // many scripts import the same ones, so this takes no steps
		return true
	}
	isInstalled := func(step string) bool { return installed[step] }
	if r.Err != nil || r.missing[name] || slices.ContainsFunc(strings.Split(name, "/"), isInstalled) {
		return false
	}
	at, err := r.Find(name)
	if errors.Is(err, rulespool.ErrLimit) && !errors.Is(err, hostfs.ErrLinkLoop) {
		r.Fail(r.Place(name), err)
	}
	r.missing[name] = errors.Is(err, fs.ErrNotExist)
	switch {
	case errors.Is(err, hostfs.ErrOutside):
		way := r.wayOut(name)
		if way != "" {
			r.found = append(r.found, script{r.Show(name), digest(way)})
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
		r.found = append(r.found, script{r.Show(name), f.digest})
		r.visitNamed(dir, at.Name, f)
	}
	return f != nil
}

func (r *scriptReader) visitFolder(dir string, f *hostfs.File) {
	entries, err := r.List(f)
	if !r.Exists(f.Name, err) {
		return
	}
	for _, e := range entries {
		if isScript(e.Name()) && !strings.HasSuffix(e.Name(), "_test.go") || e.Name() == "package.json" || !e.Type().IsRegular() {
			r.visit(dir, path.Join(f.Name, e.Name()), true)
		}
	}
}

// visitNamed visits the files that the script called name imports or runs.
func (r *scriptReader) visitNamed(dir, name string, f *scriptFile) {
	if !r.afford(name, len(f.pythonImports)+len(f.imports)) {
		return
	}
	r.visitCommands(dir, path.Dir(name), f.commands)
	for _, module := range f.pythonImports {
		r.visitPython(dir, path.Dir(name), module)
	}
	for _, module := range f.imports {
		r.visitImport(dir, path.Dir(name), module)
	}
}

// file returns a regular file, or nil if name is none.
func (r *scriptReader) file(name string) *scriptFile {
	f, known := r.files[name]
	if known {
		return f
	}
	at, err := r.Find(name)
	if err == nil && at.Mode.IsRegular() {
		f = r.parse(name, at)
	}
	r.files[name] = f
	return f
}

// parse reads the script called name, or returns nil if it cannot.
func (r *scriptReader) parse(name string, at *hostfs.File) *scriptFile {
	content, err := r.Read(at, limit.LoadBytes)
	if len(content) > limit.LoadBytes {
		err = fmt.Errorf("the size of this script is %w of %d MiB", rulespool.ErrLimit, limit.LoadBytes>>20)
	}
	if !r.Exists(name, err) {
		return nil
	}
	f := parseScript(name, withLineFeeds(content))
	// Only a digest of the content is kept, so its bytes count for less.
	if !r.Exists(name, r.Spend(len(content)/4+f.searched*bytesPerSearched)) {
		return nil
	}
	return f
}
