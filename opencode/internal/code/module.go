package code

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file finds the scripts behind an import. The script that has it lies in the folder called from.

// visitPython visits a module, and the package that it is part of.
func (r *scriptReader) visitPython(dir, from, module string) {
	roots := []string{from, dir, path.Join(dir, "src")}
	if name := strings.TrimLeft(module, "."); name != module { // each dot after the first leads up
		roots, module = []string{r.Join(from, strings.Repeat("../", len(module)-len(name)-1))}, name
	}
	top, _, _ := strings.Cut(module, ".")
	for _, root := range roots {
		if !r.isFirst(root, "python", module) {
			continue
		}
		name := r.Join(root, strings.ReplaceAll(module, ".", "/"))
		if !r.visit(dir, name+".py", false) && (r.file(name+"/__init__.py") != nil || r.file(name+"/__main__.py") != nil) {
			r.visit(dir, name, true)
		}
		if top != module {
			r.visit(dir, r.Join(root, top+"/__init__.py"), false)
		}
	}
}

// visitImport visits what JavaScript imports.
func (r *scriptReader) visitImport(dir, from, module string) {
	if strings.HasPrefix(module, ".") {
		r.visitModule(dir, r.Join(from, module))
	} else if r.isFirst(from, "import", module) && !r.visitAlias(dir, from, module) {
		r.visitDependency(dir, from, module)
	}
}

var (
	moduleExtensions = []string{"", ".ts", ".js", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".json", "/index.ts", "/index.js"}
	outputFolder     = regexp.MustCompile(`(^|/)(dist|build)/`)
)

// visitModule visits the file that a path stands for, and reports whether there is one.
// TypeScript goes by the name of its output, which a checkout seldom holds.
func (r *scriptReader) visitModule(dir, name string) bool {
	if !r.afford(name, 1) {
		return false
	}
	source := strings.TrimSuffix(name, ".js") + ".ts"
	return slices.ContainsFunc(moduleExtensions, func(ext string) bool { return r.visit(dir, name+ext, false) }) ||
		r.visit(dir, source, false) || r.visit(dir, outputFolder.ReplaceAllString(source, "${1}src/"), false)
}

// visitEntry is visitModule for a path that may be a package's folder.
func (r *scriptReader) visitEntry(dir, name string) bool {
	if f := r.file(path.Join(name, "package.json")); f != nil && r.visitModule(dir, r.Join(name, f.fields.Get("main").AsText())) {
		return true
	}
	return r.visitModule(dir, name)
}

// visitAlias visits a module by the "paths" or "baseUrl" of the nearest tsconfig.json, and reports whether it is there.
func (r *scriptReader) visitAlias(dir, from, module string) bool {
	const mostExtended = 5
	for file, f := range r.above(from, "tsconfig.json") {
		for i := 0; f != nil && i <= mostExtended; i++ {
			options := f.fields.Get("compilerOptions")
			base := r.Join(path.Dir(file), options.Get("baseUrl").AsText())
			visits := func(name string) bool { return r.visitModule(dir, r.Join(base, name)) }
			if !r.Exists(file, r.Spend(len(options.Get("paths").Entries())*bytesPerSearched)) {
				return false
			}
			for _, alias := range options.Get("paths").Entries() {
				prefix, isPattern := strings.CutSuffix(alias.Key, "*")
				rest, fits := strings.CutPrefix(module, prefix)
				leadsThere := func(target string) bool { return visits(strings.Replace(target, "*", rest, 1)) }
				if fits && (isPattern || rest == "") && slices.ContainsFunc(wordsOf(alias.Value), leadsThere) {
					return true
				}
			}
			if options.Get("baseUrl").Value != nil && visits(module) {
				return true
			}
			file = r.Join(path.Dir(file), f.fields.Get("extends").AsText())
			f = r.file(file)
		}
		break
	}
	return false
}

var (
	packageName = regexp.MustCompile(`^(@[^/]*/)?[^/]*`)
	// release matches the end of a dependency that chooses among the releases of one source.
	release = regexp.MustCompile(`^[^:/]*$|^(catalog|workspace):.*|@[^@:/]*$|#(semver:.*|v?\d+\.[\d.]+)$`)
)

// visitDependency visits a package that lies in the checkout. Of any other, only its source counts, and not its version.
func (r *scriptReader) visitDependency(dir, from, module string) {
	name := packageName.FindString(module)
	for file, f := range r.above(from, "package.json") {
		for _, spec := range f.dependencies[name] {
			folder := ""
			switch protocol, rest, _ := strings.Cut(spec, ":"); {
			case protocol == "file" || protocol == "link":
				folder = r.Join(path.Dir(file), rest)
			case strings.HasPrefix(spec, "."):
				folder = r.Join(path.Dir(file), spec)
			case protocol == "workspace" || spec == "*":
				folder = r.workspace(from, name)
			}
			source := release.ReplaceAllString(spec, "")
			if r.Exists(file, r.Spend((1+len(spec))*bytesPerSearched)) && source != "" {
				r.found = append(r.found, script{r.Show(file), digest(name, source)})
			}
			if folder != "" && !r.visitEntry(dir, folder+module[len(name):]) {
				r.visit(dir, folder, true)
			}
		}
	}
}

// workspace returns the folder of the package called name in the workspace around dir, or "".
func (r *scriptReader) workspace(dir, name string) string {
	const deepest = 3
	for file, f := range r.above(dir, "package.json") {
		if f.fields.Get("workspaces").Value != nil || r.file(path.Join(path.Dir(file), "pnpm-workspace.yaml")) != nil {
			if f.members == nil {
				f.members = map[string]string{}
				r.findPackages(path.Dir(file), deepest, f.members)
			}
			return f.members[name]
		}
	}
	return ""
}

// findPackages notes the folder of each package below dir by its name, down to some depth.
func (r *scriptReader) findPackages(dir string, depth int, folders map[string]string) {
	at, err := r.Find(dir)
	if err != nil || depth == 0 {
		return
	}
	entries, err := r.List(at)
	if !r.Exists(dir, err) {
		return
	}
	for _, e := range entries {
		folder := path.Join(dir, e.Name())
		if !e.IsDir() || installed[e.Name()] {
			continue
		}
		if f := r.file(folder + "/package.json"); f != nil {
			folders[f.fields.Get("name").AsText()] = folder
		} else {
			r.findPackages(folder, depth-1, folders)
		}
	}
}
