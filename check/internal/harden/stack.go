package harden

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/text"
)

// This file tells from a project's files which commands test, build and lint it. What it misses will only ask.

// A stack reads the files of one folder.
type stack struct {
	project *project.Project
	files   fs.FS
	dir     string
	shell   program.Shell
}

// commands returns the patterns for the project's own tests, build and lint.
func (s stack) commands() []string {
	return slices.Concat(s.golang(), s.node(), s.python(), s.rust(), s.taskRunners())
}

// rarePlaces are files and folders that earn a rule only in a project that has them.
var rarePlaces = map[program.Danger][]string{
	program.Secrets: {
		".npmrc", ".dev.vars", "credentials.json", "service-account.json", "id_ed25519",
		"secrets.json", "secrets.yaml", "secrets.yml", "terraform.tfstate",
	},
	program.OwnRules: {".husky/", ".githooks/", "lefthook.yml", ".pre-commit-config.yaml"},
}

// places returns patterns for those of a danger's rare places that the project has.
func (s stack) places(d program.Danger) (patterns []string) {
	for _, name := range rarePlaces[d] {
		if s.has(name) {
			patterns = append(patterns, "*"+name+"*")
		}
	}
	return patterns
}

func (s stack) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := fs.Stat(s.files, path.Join(s.dir, name))
		return err == nil
	})
}

// text returns the start of each of some files, one after the other.
func (s stack) text(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		name = path.Join(s.dir, name)
		if info, err := fs.Stat(s.files, name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := s.files.Open(name); err == nil {
			content, _ := io.ReadAll(transform.NewReader(io.LimitReader(file, limit.FileBytes), unicode.BOMOverride(transform.Nop)))
			all.Write(append(content, '\n'))
			file.Close()
		}
	}
	return all.String()
}

func (s stack) golang() []string {
	if !s.has("go.mod", "go.work") {
		return nil
	}
	return []string{"go test *", "go build *", "go vet *", "go fmt *", "go doc *", "go mod tidy", "golangci-lint run *"}
}

func (s stack) rust() []string {
	if !s.has("Cargo.toml") {
		return nil
	}
	return []string{"cargo test *", "cargo build *", "cargo check *", "cargo clippy *", "cargo fmt *"}
}

func (s stack) python() (patterns []string) {
	if !s.has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt", "pytest.ini", "tox.ini", "Pipfile") {
		return nil
	}
	runner := ""
	if s.has("uv.lock") {
		runner = "uv run "
	} else if s.has("poetry.lock") {
		runner = "poetry run "
	}
	for _, tool := range []string{"pytest *", "ruff check *", "ruff format .", "mypy *"} {
		patterns = append(patterns, runner+tool)
	}
	return append(patterns, "pytest *", "python -m pytest *", "python3 -m pytest *")
}

func (s stack) node() (patterns []string) {
	if !s.has("package.json") {
		return nil
	}
	var manifest struct {
		PackageManager                         string
		Scripts, Dependencies, DevDependencies map[string]string
	}
	content := cmp.Or(strings.TrimSpace(s.text("package.json")), "{}")
	plain, _ := jsonc.Plain(content) // bun takes comments
	if !json.Valid(plain) {
		s.project.Fail(fmt.Errorf("check: %s is not JSON, so its scripts are not known", text.Word(path.Join(s.dir, "package.json"))))
	}
	_ = json.Unmarshal(plain, &manifest) // a field of another type names no script
	manager, _, _ := strings.Cut(manifest.PackageManager, "@")
	switch {
	case manager == "pnpm" || s.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		manager = "pnpm"
	case manager == "yarn" || s.has("yarn.lock"):
		manager = "yarn"
	case manager == "bun" || s.has("bun.lock", "bun.lockb"):
		manager = "bun"
	default:
		manager = "npm"
	}
	isGrave := func(name string) bool {
		script := manifest.Scripts["pre"+name] + "\n" + manifest.Scripts[name] + "\n" + manifest.Scripts["post"+name]
		return s.shell.Read(script).Dangers&program.Publish != 0
	}
	if !isGrave("test") {
		patterns = append(patterns, manager+" test *")
	}
	for _, task := range harmlessTasks(slices.Sorted(maps.Keys(manifest.Scripts)), isGrave) {
		patterns = append(patterns, manager+" run "+task)
		if manager == "pnpm" || manager == "yarn" {
			patterns = append(patterns, manager+" "+task)
		}
	}
	// For a package that is not installed, npx would fetch one.
	runner := "npx "
	if manager == "bun" {
		runner = "bunx "
	}
	for _, tool := range [][2]string{{"typescript", "tsc"}, {"vitest", "vitest"}, {"jest", "jest"}} {
		if manifest.Dependencies[tool[0]]+manifest.DevDependencies[tool[0]] != "" {
			patterns = append(patterns, runner+tool[1]+" *")
		}
	}
	return patterns
}

var (
	// target matches the name that starts a rule of make, or a recipe of just.
	target = regexp.MustCompile(`(?m)^@?([\w-]+)(?: [^:=\n]*(?:=[^:\n]*)?)?:(?:[^=]|$)`)
	// miseTask matches the heading of a task, and any key, as those of the table [tasks] are.
	miseTask = regexp.MustCompile(`(?m)^\s*(?:\[tasks\.["']?([\w:-]+)|["']?([\w:-]+)["']?\s*=)`)
)

func (s stack) taskRunners() (patterns []string) {
	for _, runner := range [][]string{{"make", "Makefile", "makefile", "GNUmakefile"}, {"just", "justfile", "Justfile", ".justfile"}} {
		// These take more tasks after the first, so no star can follow it.
		for _, name := range namesIn(s.text(runner[1:]...), target) {
			if slices.Contains(stems, name) {
				patterns = append(patterns, runner[0]+" "+name, runner[0]+" "+name+" 2>&1")
			}
		}
	}
	files := []string{"mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml"}
	if !s.has(files...) {
		return patterns
	}
	tasks := namesIn(s.text(files...), miseTask)
	for _, folder := range []string{"mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"} {
		top := path.Join(s.dir, folder)
		_ = fs.WalkDir(s.files, top, func(name string, _ fs.DirEntry, _ error) error {
			tasks = append(tasks, strings.ReplaceAll(strings.TrimPrefix(name, top+"/"), "/", ":"))
			return nil
		})
	}
	for _, task := range harmlessTasks(tasks, func(string) bool { return false }) {
		patterns = append(patterns, "mise run "+task)
	}
	return patterns
}

// namesIn returns what the groups of an expression match in a text.
func namesIn(text string, expression *regexp.Regexp) (names []string) {
	for _, match := range expression.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.Join(match[1:], ""))
	}
	return names
}

// stems are how the names of harmless tasks start.
var stems = []string{"test", "build", "lint", "typecheck", "type-check", "check", "fmt", "format"}

var plainName = regexp.MustCompile(`^[\w:.-]+$`)

// harmlessTasks returns patterns for the tasks that start with a stem, and for their arguments.
// One such as "test*" serves for all of a stem, unless one of them is grave or has a name such as "build:deploy".
func harmlessTasks(names []string, isGrave func(string) bool) (patterns []string) {
	for _, stem := range stems {
		var harmless []string
		all := 0
		for _, name := range names {
			if !strings.HasPrefix(name, stem) {
				continue
			}
			all++
			if rest := name[len(stem):]; plainName.MatchString(name) && (rest == "" || strings.ContainsAny(rest[:1], ":-_.s")) &&
				program.NameDanger(name) == 0 && !isGrave(name) {
				harmless = append(harmless, name+" *")
			}
		}
		if len(harmless) == all && all > 1 {
			harmless = []string{stem + "*"}
		}
		patterns = append(patterns, harmless...)
	}
	return patterns
}
