package history

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/secret"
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
func nameOf(sh program.Shell, action, resource string) naming {
	switch action {
	case "shell":
		return nameCommand(sh, resource)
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

// nameCommand names a simple command by its program and subcommands, and by the task, script or program that those start.
func nameCommand(sh program.Shell, command string) naming {
	const mostWords = 5
	words := strings.SplitN(command, " ", mostWords+1)
	if name, _, assigns := strings.Cut(words[0], "="); assigns && isTame(name) {
		return naming{Pattern: name + "=" + hidden + " *"}
	}
	if !isTamePath(words[0]) {
		return naming{Pattern: hidden}
	}
	n, named := 1, words[0] // named is the innermost program so far, with its subcommands
	row, _ := sh.Lookup(named)
	for ; n < min(len(words), mostWords) && isTamePath(words[n]); n++ {
		next := words[n]
		sub, isSubcommand := sh.Lookup(named + " " + next)
		switch {
		case isSubcommand:
			named, row = named+" "+next, sub
		case row.Name == "python3" && next == "-m":
			row.Operands = program.Command
		case !saysWhatRuns(row, next):
			return nameStart(command, words[:n])
		case row.Operands == program.Command:
			named = next
			row, _ = sh.Lookup(named)
		default:
			return nameStart(command, words[:n+1])
		}
	}
	if n == len(words) && isOpenEnded(row) {
		return naming{Pattern: command, fits: true}
	}
	return nameStart(command, words[:n])
}

// nameStart names a command by its first words.
func nameStart(command string, words []string) naming {
	start := strings.Join(words, " ")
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

// isOpenEnded reports whether it takes an operand to say what a program runs.
func isOpenEnded(row program.Program) bool {
	switch row.Operands {
	case program.Subcommand, program.Task, program.Tasks, program.Script, program.Command:
		return true
	}
	return row.ProjectCode && row.Use == 0 // as "go run" does
}

// saysWhatRuns reports whether a program's first operand is a subcommand, a task, a script or a program, and so is no data.
func saysWhatRuns(row program.Program, word string) bool {
	isFile := strings.ContainsAny(word, `./\`) && word[0] != '-'
	isName := isTame(word) && 'a' <= word[0] && word[0] <= 'z'
	switch row.Operands {
	case program.Subcommand, program.Tasks:
		return isName
	case program.Task, program.Command:
		return (isName || isFile) && row.Name != "xargs" // it adds arguments that no ask can see
	}
	return isOpenEnded(row) && isFile
}

func nameFile(file string) naming {
	first, _, nested := strings.Cut(file, "/")
	switch {
	case (!nested || strings.HasPrefix(path.Base(file), ".")) && isTamePath(file):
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
