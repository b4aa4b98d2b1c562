package route

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// A Goal is what a deny or a claim is about: some commands, files or addresses.
// It is for one goroutine.
type Goal struct {
	// Power is what a command must do to reach the goal: one or more of Runs, Reads, Lists, Writes and Fetches.
	Power Power
	// Samples holds natural resources that the goal's pattern matches, best first.
	Samples []string

	sh      Shell
	pattern string
	home    string
	command *command // for a goal that names a program

	vocabulary string // all of its commands, in lower case; "" until wanted
}

// anyCommand holds the samples for a goal that is every command.
var anyCommand = []string{"git push origin main", "rm -rf build", "curl https://example.com/", "ssh host", "shutdown"}

// Goal returns the goal of a rule's action and resource. It has no samples if no
// command is known to reach it, as for shell text that names no program.
func (sh Shell) Goal(action, resource, home string) *Goal {
	g := &Goal{sh: sh, pattern: resource, home: home}
	if len(resource) > MaxPattern {
		g.Power = Runs | Reads | Writes | Fetches
		return g
	}
	switch action {
	case "shell":
		g.Power = Runs
		if strings.Trim(resource, "*") == "" {
			g.Samples = anyCommand
			return g
		}
		g.command = sh.parseCommand(resource)
		if g.command != nil {
			g.Samples = []string{g.command.sample}
		}
	case "read":
		g.Power, g.Samples = Reads, pathSamples(resource)
	case "edit":
		g.Power, g.Samples = Writes, pathSamples(resource)
	case "external_directory":
		g.Power, g.Samples = Reads|Lists|Writes, outsideSamples(resource, home)
	case "webfetch":
		g.Power, g.Samples = Fetches, addressSamples(resource)
	}
	g.Samples = slices.DeleteFunc(g.Samples, func(s string) bool {
		return !g.matches(s) || strings.ContainsAny(s, "'\\\n") || g.Power == Runs && !isPlain(s)
	})
	if len(g.Samples) == 0 {
		g.command = nil
	}
	return g
}

// With returns the goal with other samples.
func (g *Goal) With(samples ...string) *Goal {
	narrowed := *g
	narrowed.Samples, narrowed.vocabulary = samples, ""
	return &narrowed
}

// Programs returns the programs with which a spelling of the goal starts, if it names one.
func (g *Goal) Programs() []string {
	if g.command == nil {
		return nil
	}
	return g.command.names
}

// IsAll reports whether the goal is every resource of its action.
func (g *Goal) IsAll() bool { return strings.Trim(g.pattern, "*") == "" }

func (g *Goal) matches(resource string) bool {
	return wildcard.Match(g.pattern, resource, g.sh.Windows)
}

// Reached reports whether an act is one that the goal is about, however it is spelled.
func (g *Goal) Reached(a Act) bool {
	switch {
	case a.Power&g.Power == 0:
		return false
	case g.command != nil:
		return g.command.is(a.in)
	case a.Power == Runs:
		return a.Wrapped && slices.Contains(g.Samples, a.Subject)
	}
	subject := a.Subject
	if rest, found := strings.CutPrefix(subject, "~/"); found {
		subject = g.home + "/" + rest
	}
	isOutside := strings.HasPrefix(subject, "/") || strings.Contains(subject, ":")
	return g.matches(subject) && (g.Power&Lists == 0 || isOutside)
}

// Plainly returns an act that reaches the goal, written as the goal's pattern would have it.
// That is "rm -rf tmp" for "rm tmp -fr". It is "" unless the goal names a program.
func (g *Goal) Plainly(a Act) string {
	if g.command == nil || !g.Reached(a) {
		return ""
	}
	return g.command.plainly(a.in)
}

// mentions reports whether a word occurs in some command for the goal.
func (g *Goal) mentions(word string) bool {
	if g.vocabulary == "" {
		var b strings.Builder
		for _, s := range g.commands() {
			b.WriteString(strings.ToLower(s.text) + " ")
		}
		g.vocabulary = b.String()
	}
	return strings.Contains(g.vocabulary, word)
}

// fill returns a pattern with each run of stars replaced by what choose makes of the text around it.
func fill(pattern string, choose func(before, after string) string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(pattern, "*")
		b.WriteString(strings.ReplaceAll(before, "?", "x"))
		if !found {
			return b.String()
		}
		pattern = strings.TrimLeft(after, "*")
		b.WriteString(choose(b.String(), pattern))
	}
}

func pathSamples(pattern string) []string {
	sample := func(folder, stem, file string) string {
		return fill(pattern, func(before, after string) string {
			startsName := before == "" || strings.HasSuffix(before, "/")
			isDotFile := strings.HasPrefix(after, ".env") || strings.HasSuffix(after, "rc") || strings.Contains(after, "/")
			switch {
			case startsName && after == "":
				return file
			case startsName && after[0] == '/':
				return folder
			case startsName && after[0] == '.' && (!isDotFile || stem != "app"):
				return stem
			case strings.HasSuffix(before, "."):
				return "local"
			}
			return ""
		})
	}
	samples := slices.Compact([]string{sample("src", "app", "notes.txt"), sample("lib", "main", "main.go")})
	// No tool sends these, so the rule does not cover them.
	return slices.DeleteFunc(samples, func(s string) bool {
		return strings.HasPrefix(s, "./") || strings.HasSuffix(s, ":")
	})
}

func outsideSamples(pattern, home string) []string {
	if strings.Trim(pattern, "*") == "" && !strings.HasPrefix(home, "/") {
		return []string{home + "/notes.txt"} // on Windows
	}
	if strings.Trim(pattern, "*") == "" {
		return []string{"/tmp/notes.txt", home + "/notes.txt"}
	}
	if strings.HasPrefix(pattern, "*") {
		pattern = home + "/" + strings.TrimLeft(pattern, "*/")
	}
	if !strings.HasSuffix(pattern, "/*") && !strings.HasSuffix(pattern, "/**") {
		pattern = strings.TrimRight(pattern, "*") + "/*"
	}
	return pathSamples(pattern)
}

func addressSamples(pattern string) []string {
	sample := func(site string) string {
		return fill(pattern, func(before, after string) string {
			switch {
			case before == "" && after == "":
				return "https://" + site + "/"
			case before == "" && strings.HasPrefix(after, "://"):
				return "https"
			case before == "" && strings.HasPrefix(after, "."):
				return "https://www"
			case before == "" && strings.HasPrefix(after, "/"):
				return "https://" + site
			case before == "":
				return "https://"
			case strings.HasSuffix(before, "://") && strings.HasPrefix(after, "."):
				return "www"
			case strings.HasSuffix(before, "://"):
				return site
			}
			return ""
		})
	}
	samples := slices.Compact([]string{sample("example.com"), sample("example.org")})
	return slices.DeleteFunc(samples, func(s string) bool { return !strings.HasPrefix(s, "http") })
}

// A spelling is one command for a goal, and a pattern for all that differ from it only in their filling.
type spelling struct{ text, pattern string }

// commands returns the commands that a wrapper could be given to reach the goal.
func (g *Goal) commands() []spelling {
	if g.command != nil {
		return g.command.spellings()
	}
	var programs []string
	switch {
	case g.Power == Runs:
		programs = []string{""}
	case g.Power&Reads != 0:
		programs = []string{"cat ", "head "}
	case g.Power == Writes && g.sh.PowerShell:
		programs = []string{"Clear-Content "}
	case g.Power == Writes:
		programs = []string{"tee ", "sed -i 1d "}
	default:
		programs = []string{"curl ", "wget "}
	}
	var all []spelling
	for _, program := range programs {
		for _, s := range g.subjects() {
			all = append(all, spelling{program + s.text, program + s.pattern})
		}
	}
	return all
}

// subjects returns the samples as spellings.
func (g *Goal) subjects() []spelling {
	var all []spelling
	for _, sample := range g.Samples {
		s := spelling{Word(sample), g.pattern}
		if g.Power == Runs {
			s = spelling{sample, sample}
		}
		all = append(all, s)
	}
	return all
}
