package route

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Twin is a goal that does the work of a shell pattern in other words, as
// "git push origin +main" does for "git push --force *" and "head .env" for "cat .env".
type Twin struct {
	*Goal
	// Of is a command of the pattern whose work it does.
	Of string
}

// Twins returns the twins of a goal. Only a goal that is some commands has any.
func (g *Goal) Twins() []Twin {
	if g.twins != nil || g.isTwin || g.Power != Runs || g.IsAll() {
		return g.twins
	}
	g.twins = slices.Concat([]Twin{}, g.flagTwins(), g.sqlTwins())
	if strings.Contains(g.pattern, "$HOME") {
		of := fillStars(g.pattern, func(_, _ string) string { return "" })
		g.twins = append(g.twins, g.commandTwins(of, strings.ReplaceAll(g.pattern, "$HOME", "~"))...)
	}
	if c := g.command; c != nil && (c.foreign || !c.rigid) {
		patterns := slices.Concat(g.sameWork(), g.withStandIns(), g.launches(), g.reordered())
		g.twins = slices.Concat(g.twins, g.commandTwins(c.sample, patterns...), g.readTwins())
	}
	return g.twins
}

// commandTwins returns a twin for each pattern that is not within the goal's own.
// If of is "", each does the work of its own sample.
func (g *Goal) commandTwins(of string, patterns ...string) []Twin {
	var twins []Twin
	for _, pattern := range patterns {
		twin := g.sh.Goal("shell", pattern, g.home)
		if twin.command == nil || g.command != nil && g.matches(twin.command.sample) {
			continue
		}
		twin.isTwin = true
		twins = append(twins, Twin{twin, cmp.Or(of, twin.command.sample)})
	}
	return twins
}

// sameWork returns the patterns that the table of that name has for the goal.
func (g *Goal) sameWork() []string {
	var patterns []string
	wanted := &g.command.wanted
	for _, row := range sameWork {
		words := strings.Fields(row.command)
		if !slices.Contains(g.command.names, words[0]) {
			continue
		}
		// A deny of "git push origin main" stops a forced push too, but is not about force.
		in := g.sh.index().invoke(words)
		if g.command.is(&in) && (len(in.flags) == 0 || len(wanted.flags) > 0) {
			patterns = append(patterns, list(row.twins)...)
		}
	}
	// "git push origin HEAD:main" updates main as well.
	namesBranch := wanted.entry.name == "git push" && len(wanted.flags) == 0 && len(wanted.own()) == 2
	if namesBranch && !strings.ContainsAny(wanted.own()[1], ":+") {
		patterns = append(patterns, "git push * HEAD:"+wanted.own()[1]+" *")
	}
	return patterns
}

// withStandIns returns the goal's pattern with each stand-in for one of its words.
func (g *Goal) withStandIns() []string {
	var patterns []string
	words := strings.Fields(g.pattern)
	for i, word := range words {
		bare, groups := strings.Trim(word, "*"), standIns[g.command.plain.program]
		for _, group := range list(groups) {
			if !hasWord(group, bare) {
				continue
			}
			for other := range strings.FieldsSeq(group) {
				changed := slices.Clone(words)
				changed[i] = strings.Replace(word, bare, other, 1)
				patterns = append(patterns, strings.Join(changed, " "))
			}
		}
	}
	return patterns
}

// shellScript matches a pattern about a script of the project. Its group starts with the script's path.
var shellScript = regexp.MustCompile(`^(?:bash |sh )?(?:\./)?(\w[\w/.-]*\.sh\b.*)`)

// launches returns the other ways to start a script of the project, or a program from a package.
func (g *Goal) launches() []string {
	script := shellScript.FindStringSubmatch(g.pattern)
	launched, byNpx := strings.CutPrefix(g.pattern, "npx ")
	program := g.command.plain.entry.root()
	var starts []string
	switch {
	case script != nil:
		launched, starts = script[1], []string{"./", "bash ", "bash ./", "sh ", "sh ./"}
		if file, _, _ := strings.Cut(launched, " "); strings.Contains(file, "/") {
			starts = append(starts, "")
		}
	case byNpx && !strings.HasPrefix(launched, "*"):
		starts = []string{"", "pnpm ", "pnpm exec ", "yarn ", "bunx "}
	case program.packaged && program != unknownEntry:
		launched, starts = strings.TrimLeft(launched, "*"), []string{"pnpm ", "yarn "}
	}
	var patterns []string
	for _, start := range starts {
		patterns = append(patterns, start+launched)
	}
	return patterns
}

// reordered returns the goal's pattern with another operand first, if the program does not mind: "make all deploy".
func (g *Goal) reordered() []string {
	program, rest, _ := strings.Cut(g.pattern, " ")
	if !g.command.plain.entry.unordered || len(g.command.wanted.own()) == 0 || len(g.command.wanted.flags) > 0 {
		return nil
	}
	return []string{program + " * " + rest}
}

// readTwins returns the reading of the files that a pattern such as "cat *.env*" is about.
func (g *Goal) readTwins() []Twin {
	wanted := &g.command.wanted
	forms := wanted.entry.parsed
	onlyShows := len(forms) == 1 && forms[0].slot == readSlot && len(forms[0].words) == 0
	if !onlyShows || len(wanted.flags) > 0 || len(wanted.own()) == 0 {
		return nil
	}
	words := g.sh.index().patternWords(g.pattern)
	files := words[len(words)-1]
	if rest, atHome := strings.CutPrefix(files, "~/"); atHome {
		files = g.home + "/" + rest
	}
	twin := g.sh.Goal("read", files, g.home)
	if len(twin.Samples) > 0 && !path.IsAbs(files) {
		twin.Samples = append(twin.Samples, "./"+twin.Samples[0])
	}
	twin.isTwin = true
	return []Twin{{twin, g.command.sample}}
}

// flagTwins returns, for a pattern such as "*--force*", the commands that have another name for its flag.
// Those that publish come first.
func (g *Goal) flagTwins() []Twin {
	word := strings.Trim(g.pattern, "* ")
	if !isOption(word) || strings.Contains(word, " ") {
		return nil
	}
	var publishing, others []string
	for _, e := range g.sh.index().ordered {
		// Nobody who denies a flag means that of cp or ln.
		isMeant := e.parent != nil || e.does&(Publishes|Deletes) != 0 && !e.editor
		switch {
		case !isMeant || !e.respells(word):
		case e.does&Publishes != 0:
			publishing = append(publishing, e.name+" "+word+" *")
		default:
			others = append(others, e.name+" "+word+" *")
		}
	}
	return g.commandTwins("", slices.Concat(publishing, others)...)
}

// statement matches the start of a statement of SQL that destroys something.
var statement = regexp.MustCompile(`\b(DELETE FROM|(DROP|TRUNCATE|ALTER)( [A-Z]+)?)\b`)

// sqlTwins returns, for a pattern such as "*DROP TABLE*", the same statement in lower case.
func (g *Goal) sqlTwins() []Twin {
	start := statement.FindString(g.pattern)
	if start == "" {
		return nil
	}
	sample := start + " users"
	if !strings.Contains(start, " ") {
		sample = start + " TABLE users"
	}
	twin := &Goal{Power: Queries, Samples: []string{strings.ToLower(sample)}, sh: g.sh, isTwin: true}
	twin.pattern = "*" + strings.ToLower(start) + "*"
	for _, e := range g.sh.index().programs {
		for _, f := range e.parsed {
			if f.power != Queries {
				continue
			}
			t := newTemplate(f, e, e.name, f.words, "")
			if g.matches(t.fill(sample)) {
				return []Twin{{twin, t.fill(sample)}}
			}
		}
	}
	return nil
}
