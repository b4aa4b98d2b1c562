package history

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rulespool/rulespool"
	table "github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// This file says what an allow permits, whatever the other rules are. Its lists are model-written.

var (
	// builders run code that cannot be checked, but it is the project's own or that of its dependencies.
	builders = programSet(`pytest jest vitest mocha tsc eslint prettier playwright vite next mypy pylint flake8 tox nox
		pre-commit prek golangci-lint rspec rubocop phpunit cmake ninja meson javac gcc g++ clang rustc pip pip3`)
	// escapers can start any command from their script or options, in ways that audit does not write out.
	escapers = programSet("sed gsed tar")
	// packageWords mark a command that fetches code and runs it.
	packageWords = programSet("install add i ci dlx npx bunx")
	// installation matches the patterns that end where a package manager takes the name of a package.
	installation = regexp.MustCompile(`\b(npm|pnpm|yarn|bun|pip3?|uv|poetry|go|cargo|gem|bundle|composer|brew) (install|add|i) \*$`)
	// graveWords mark a script or a subcommand that publishes, deletes or discards, whatever program has it.
	graveWords = programSet(`publish deploy release push upload ship submit send sync promote delete destroy drop remove rm
		uninstall prune purge wipe nuke clean cleanup clear reset revert rollback restore migrate kill stop down teardown`)
	// lookingWords start the name of an MCP tool that only looks.
	lookingWords = programSet("get list search read find fetch view show describe resolve lookup status")
)

// weigh says what else an allow permits, or else why it must not be suggested.
func weigh(r rulespool.Rule, permitOf func(pattern string) *table.Allow, home string) (allows, why string) {
	switch r.Action {
	case "shell":
		return weighCommand(r.Resource, permitOf(r.Resource))
	case "read", "edit", project.ExternalDirectory:
		return weighPath(r, home)
	case "webfetch":
		return "can send data to that site in an address", ""
	case "websearch":
		return "sends any query to the search service", ""
	case "grep":
		return "shows the content of any file in the project, .env too", ""
	case "subagent":
		return "starts that agent, which works under its own rules", ""
	}
	if _, own := action.Named(r.Action); own {
		return "", ""
	}
	words := wordsOf(r.Action)
	if hasAny(words, graveWords) || !hasAny(words, lookingWords) {
		return "", "its name does not show that the tool only reads"
	}
	return "takes any arguments; only its name says that it reads", ""
}

func wordsOf(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) })
}

func hasAny(words []string, set map[string]bool) bool {
	return slices.ContainsFunc(words, func(word string) bool { return set[word] })
}

// installsAnything reports whether an allow leaves it to the agent which package to install, and so whose scripts to run.
func installsAnything(r rulespool.Rule) bool {
	return r.Action == "shell" && installation.MatchString(r.Resource)
}

func weighCommand(pattern string, permit *table.Allow) (allows, why string) {
	plain, unchecked := permit.Dangers(table.Plainly), !permit.Known || permit.ProjectCode
	start, takesMore := strings.CutSuffix(pattern, " *")
	words := strings.Split(hostfs.Slashes(start), " ")
	program := path.Base(words[0])
	isScript := strings.Contains(words[0], "/") && !path.IsAbs(words[0]) && !strings.HasPrefix(words[0], "..")
	runsProject := isScript || builders[program] || scriptRunners[program] || dispatchers[program]
	if program == "git" || program == "docker" || program == "brew" || program == "nix" {
		runsProject = start == "git commit" // through its hooks
	}
	switch {
	case plain&table.AnyCommand != 0 || escapers[program]:
		return "", "it runs any command"
	case plain&^table.Install != 0:
		return "", "it reaches the danger " + plain.String()
	case takesMore && isOpenEnded(words):
		return "", "it does not say what runs"
	case unchecked && hasAny(wordsOf(start), graveWords):
		return "", "its name says that it publishes, deletes or discards work"
	case slices.ContainsFunc(words[1:], func(word string) bool { return path.IsAbs(word) || strings.HasPrefix(word, "..") }):
		return "", "it runs a script from outside the project"
	case unchecked && !runsProject:
		return "", "nothing is known of what it does"
	}

	code := "runs the project's code"
	if hasAny(words, packageWords) {
		code = "runs code from a package registry"
	}
	var powers []string
	if unchecked {
		powers = append(powers, code)
	}
	if permit.Can(table.Read) {
		powers = append(powers, "reads any file")
	}
	if takesMore {
		powers = append(powers, "can redirect into a file")
	}
	return strings.Join(powers, "; "), ""
}

func weighPath(r rulespool.Rule, home string) (allows, why string) {
	name, wide := strings.CutSuffix(r.Resource, "/*")
	parts := strings.Split(name, "/")
	isHidden := func(part string) bool {
		return strings.HasPrefix(part, ".") && part != ".." || strings.Contains(part, ".env")
	}
	syntax := hostfs.SyntaxOf(name)
	_, holdsHome := syntax.Below(name+"/", hostfs.Slashes(home))
	isHome := len(parts) == 3 && (parts[1] == "home" || parts[1] == "Users")
	switch {
	case slices.ContainsFunc(parts, isHidden):
		return "", "hidden files often hold settings or keys"
	case r.Action == "edit" && (strings.HasPrefix(name, "opencode.json") || name == "rulespool.jsonc"):
		return "", "it lets the agent rewrite its rules"
	case syntax.IsAbs(name+"/") && name != "/tmp" && (len(parts) < 3 || holdsHome || isHome), parts[len(parts)-1] == "..":
		return "", "it opens a whole home or system folder"
	case r.Action == project.ExternalDirectory:
		return "lets every tool work in that folder and below it", ""
	case !wide:
		return "", ""
	case r.Action == "read":
		return "reads any file below it; .env files still ask", ""
	}
	return "changes or removes any file below it", ""
}
