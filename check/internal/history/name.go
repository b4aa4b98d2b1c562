package history

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/toolcall"
)

// This file names the resources of past calls. A call may hold a password anywhere,
// so a name is made only of the words that say what kind of call it is.

// A naming is the pattern under which a resource is grouped.
type naming struct {
	Pattern string
	// fits means that the pattern matches the resource, and so could be a rule for it.
	fits bool
	// narrower is a pattern for the resource that leaves no room for an operand, or "".
	narrower string
}

// hidden stands in a name for what is left out.
const hidden = secret.Hidden

// nameOf names one resource of a request.
func nameOf(r toolcall.Request, i int) naming {
	resource := r.Resources[i]
	switch r.Action {
	case "shell":
		saved := ""
		if len(r.Save) == len(r.Resources) {
			saved = r.Save[i]
		}
		return nameCommand(resource, saved)
	case "read", "edit":
		return nameFile(resource)
	case project.ExternalDirectory:
		return nameFolder(strings.TrimSuffix(resource, "/*"))
	case "webfetch":
		return nameURL(resource)
	case "skill", "subagent":
		if isTame(resource) {
			return naming{Pattern: resource, fits: true}
		}
		return naming{Pattern: hidden}
	}
	return naming{Pattern: "*", fits: true}
}

// programSet returns the set of the names in a list.
func programSet(list string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(list) {
		set[name] = true
	}
	return set
}

// These lists are model-written.
var (
	// dispatchers do whatever their next word says, though "always" may save their name alone.
	dispatchers = programSet(`make gmake just task mise rake npm pnpm yarn bun bunx npx deno uv poetry pdm hatch rye pixi pipenv
		go cargo git gh docker dotnet mix bundle composer nx turbo gradle gradlew mvn mvnw bazel swift nix brew`)
	// relays are the subcommands after which another name is needed to say what runs.
	relays = programSet("run exec x dlx tool -m")
	// scriptRunners take the path of a script.
	scriptRunners = programSet("bash sh zsh python python3 py node tsx ts-node bun ruby perl php pwsh")
	// hasNoSubcommand holds the programs for which "always" keeps a word that is data.
	hasNoSubcommand = programSet("mysql psql mongosh redis-cli")
)

// nameCommand names a simple command by its program and subcommands. Saved is what "always" would save for it.
func nameCommand(command, saved string) naming {
	const mostWords = 5
	words := strings.SplitN(command, " ", mostWords+1)
	if name, _, assigns := strings.Cut(words[0], "="); assigns && isTame(name) {
		return naming{Pattern: name + "=" + hidden + " *"}
	}
	if !isTamePath(words[0]) {
		return naming{Pattern: hidden}
	}
	usual := strings.Count(saved, " ")
	if hasNoSubcommand[words[0]] {
		usual = 1
	}
	n := 1
	for n < min(len(words), mostWords) && (n < usual || isOpenEnded(words[:n])) && continues(words[:n], words[n]) {
		n++
	}
	if n == len(words) && (n < usual || isOpenEnded(words)) {
		return naming{Pattern: command, fits: true}
	}
	start := strings.Join(words[:n], " ")
	name := naming{Pattern: start + " *", fits: true}
	if rest := command[len(start):]; onlyOptions.MatchString(rest) {
		name.narrower = start + digit.ReplaceAllString(rest, "?")
	}
	return name
}

var (
	// onlyOptions matches a few plain options and small numbers, which can hold no path and no secret.
	onlyOptions = regexp.MustCompile(`^(?: -[A-Za-z]{1,3}| --[a-z][a-z-]{0,20}| (?:-[nc]?)?[1-9]\d{0,3}){0,4}$`)
	digit       = regexp.MustCompile(`\d`)
)

// isOpenEnded reports whether the start of a command does not yet say what runs.
func isOpenEnded(words []string) bool {
	program, last := path.Base(words[0]), words[len(words)-1]
	switch {
	case len(words) == 1:
		return dispatchers[program] || scriptRunners[program]
	case last == "run" && (program == "cargo" || program == "gh"):
		return program == "gh"
	case scriptRunners[last]:
		return relays[words[len(words)-2]]
	}
	return relays[last] && (dispatchers[program] || scriptRunners[program])
}

// continues reports whether the next word of a command names a subcommand or a script.
func continues(words []string, next string) bool {
	last := path.Base(words[len(words)-1])
	isScript := isTamePath(next) && path.Ext(next) != "" && next[0] != '-'
	switch {
	case strings.HasPrefix(last, "py") && next == "-m":
		return true
	case scriptRunners[last] && last != "bun":
		return isScript
	case isScript && strings.Contains(next, "/"):
		return last == "bun" || last == "run"
	}
	return isTame(next) && 'a' <= next[0] && next[0] <= 'z'
}

func nameFile(file string) naming {
	first, _, nested := strings.Cut(file, "/")
	switch {
	case (!nested || strings.Contains(path.Base(file), ".env")) && isTamePath(file):
		return naming{Pattern: file, fits: true}
	case nested && isTame(first) && first != ".." && !strings.HasSuffix(first, ":"):
		return naming{Pattern: first + "/*", fits: true}
	case nested:
		return nameFolder(path.Dir(file))
	}
	return naming{Pattern: hidden}
}

// nameFolder names all that lies in a folder.
func nameFolder(folder string) naming {
	parts := strings.Split(folder, "/")
	wild := slices.IndexFunc(parts, func(part string) bool { return part != "" && !isTame(strings.ReplaceAll(part, " ", "-")) })
	if wild >= 0 {
		return naming{Pattern: strings.Join(append(parts[:wild], hidden), "/")}
	}
	return naming{Pattern: strings.TrimSuffix(folder, "/") + "/*", fits: true}
}

func nameURL(address string) naming {
	u, err := url.Parse(address)
	if err != nil || !isTame(u.Host) || !isTame(u.Scheme) {
		return naming{Pattern: hidden}
	}
	site := u.Scheme + "://" + u.Host
	if address == site {
		return naming{Pattern: site, fits: true}
	}
	return naming{Pattern: site + "/*", fits: strings.HasPrefix(address, site+"/")}
}

func isTamePath(p string) bool {
	const longest = 200
	for part := range strings.SplitSeq(strings.TrimPrefix(hostfs.Slashes(p), "/"), "/") {
		if !isTame(part) {
			return false
		}
	}
	return len(p) <= longest
}

// isTame reports whether a word has nothing that a shell or a pattern reads, and is no token.
func isTame(word string) bool {
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !strings.ContainsRune("0123456789._-:+[", r)
	}
	return word != "" && !strings.ContainsFunc(word, isOdd) && !secret.Looks(word)
}
