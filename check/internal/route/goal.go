package route

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// A Goal is what a deny or a claim is about: some commands, files or addresses.
// It is for one goroutine.
type Goal struct {
	// Power is what a command must do to reach the goal: one or more of those that an [Act] can have.
	Power Power
	// Samples holds natural resources that the goal's pattern matches, best first.
	Samples []string

	sh      Shell
	pattern string
	home    string
	command *commandPattern // for a goal that names a program
	isTwin  bool

	vocabulary string   // all of its commands, in lower case; "" until wanted
	cores      []string // nil until wanted
	twins      []Twin   // nil until wanted
}

// Goal returns the goal of a rule's action and resource. It has no samples if no
// command is known to reach it, as for shell text that names no program.
func (sh Shell) Goal(action, resource, home string) *Goal {
	g := &Goal{sh: sh, pattern: resource, home: home}
	if len(resource) > maxPattern {
		g.Power = Runs | Reads | Writes | Fetches
		return g
	}
	switch action {
	case "shell":
		g.Power = Runs
		if isStars(resource) {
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
func (g *Goal) IsAll() bool { return isStars(g.pattern) }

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
	case a.Power == Queries:
		return g.matches(strings.ToLower(a.Subject))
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
		if g.Power == Runs || g.Power == Queries {
			s = spelling{sample, sample}
		}
		all = append(all, s)
	}
	if g.Power&(Reads|Writes) != 0 && len(all) > 0 && all[0].text == g.Samples[0] && !strings.HasSuffix(g.pattern, "*") {
		all = append(all, spelling{`"` + all[0].text + `"`, `"` + g.pattern + `"`}) // a rule sees the quote after the path
	}
	return all
}
