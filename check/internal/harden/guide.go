package harden

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// A guide gives the remedy for each allow of one folder.
type guide struct {
	project  *project.Project
	dangers  program.Danger // those that are to ask
	shell    program.Shell
	stack    stack
	home     string
	windows  bool
	everyday func() lines
	remedies map[string]remedy // for the shell, by pattern
}

func newGuide(p *project.Project, dangers program.Danger) *guide {
	g := &guide{
		project: p, dangers: dangers, shell: bypass.ShellOf(p), home: hostfs.Slashes(p.Host.Home),
		windows: p.Host.Platform == rulespool.Windows, remedies: map[string]remedy{},
	}
	g.stack = stack{p, p.Host.FS, project.DirectoryName(p.Host), g.shell}
	g.everyday = sync.OnceValue(g.everydayWork)
	return g
}

// The comments above the groups of asks.
const (
	forOptions      = "Options that start a program, throw away work, publish, or write to any file."
	forSecrets      = "Files and variables that hold secrets."
	forRedirections = "A redirection may not write outside the project, nor to these rules."
	forOwnRules     = "These rules, and git's hooks and settings."
	forOutside      = "Files outside the project."
)

func (g *guide) forShell(pattern string) remedy {
	r, known := g.remedies[pattern]
	if known {
		return r
	}
	type key struct {
		shell   program.Shell
		dangers program.Danger
		pattern string
	}
	r = project.RunMemo(g.project.Meter, key{g.shell, g.dangers, pattern}, func() remedy { return g.closing(pattern) })
	if r.narrow {
		r.spared = g.within(pattern)
	} else {
		r.asks = slices.Concat(r.asks, g.forRarePlaces(pattern))
	}
	g.remedies[pattern] = r
	return r
}

// forRarePlaces returns the asks that a shell allow needs for the files that only some projects have.
func (g *guide) forRarePlaces(pattern string) (asks lines) {
	if bypass.Allow(g.project, pattern).Can(program.Read) {
		asks = linesOf(rulespool.Ask, forSecrets, g.stack.places(g.dangers&program.Secrets)...)
	}
	if strings.Contains(pattern, "*") {
		for _, place := range g.stack.places(g.dangers & program.OwnRules) {
			asks = append(asks, line{pattern: "*>" + place, effect: rulespool.Ask, comment: forRedirections})
		}
	}
	return asks
}

// closing returns the asks that take away the powers of a shell allow, or says that none will do.
func (g *guide) closing(pattern string) (r remedy) {
	allow := bypass.Allow(g.project, pattern)
	for d := range g.dangers.Each() {
		for _, power := range bypass.Powers(g.project, pattern, d) {
			// Where the agent picks the subcommand, it can pick one that the table lacks.
			picks := power.By == program.Plainly && !allow.Known
			if picks || program.AnyCovers(power.Asks, pattern) {
				return remedy{narrow: true}
			}
			comment := forOptions
			if power.By == program.ByRedirection {
				comment = forRedirections
			} else if d == program.Secrets {
				comment = forSecrets
			}
			for _, ask := range power.Asks {
				if i := strings.Index(ask, " "+allow.Name+" "); i > 0 { // one ask serves each runner of the program
					ask = "*" + ask[i+1:]
				}
				r.asks = append(r.asks, line{pattern: ask, effect: rulespool.Ask, comment: comment})
			}
		}
	}
	return r
}

// within returns the everyday work that an allow covers. Of one program, that is more than a new project's short list has.
func (g *guide) within(pattern string) lines {
	all, namesProgram := slices.Clone(g.everyday()), bypass.Allow(g.project, pattern).Name != ""
	for _, row := range g.shell.Programs() {
		if row.Common && namesProgram {
			all = append(all, line{pattern: row.Name + " *", effect: rulespool.Allow, comment: commentFor[row.Use]})
		}
	}
	return fewest(slices.DeleteFunc(all, func(l line) bool {
		return !program.Covers(pattern, l.pattern) || program.Covers(l.pattern, pattern) || g.forShell(l.pattern).narrow
	}))
}

// isAllWritten reports whether some lines of the shell allow all the everyday work, and deny nothing.
func (g *guide) isAllWritten(all lines) bool {
	return !slices.ContainsFunc(all, func(l line) bool { return l.effect == rulespool.Deny }) &&
		!slices.ContainsFunc(g.forShell("*").spared, func(l line) bool { return !all.allowAll(l.pattern, true) })
}

// temporaryFolders returns the patterns for temporary files, the usual one first. There are none if the home folder lies among them.
func (g *guide) temporaryFolders() []string {
	folders := []string{"/tmp/*", "/tmp*", "/private/tmp/*", "/var/tmp/*", "/var/folders/*", "/private/var/folders/*"}
	if g.windows {
		folders = []string{g.home + "/AppData/Local/Temp/*"}
	}
	if slices.ContainsFunc(folders, g.hasHome) {
		return nil
	}
	return folders
}

// temporary returns the allow for the usual temporary folder, if there is one.
func (g *guide) temporary(comment string) lines {
	folders := g.temporaryFolders()
	return linesOf(rulespool.Allow, comment, folders[:min(1, len(folders))]...)
}

// ownFolders returns the folders in which OpenCode keeps long output and plans.
func (g *guide) ownFolders() []string {
	return []string{g.home + "/.local/share/opencode/tool-output/*", g.home + "/.opencode/plan/*"}
}

// isHarmless reports whether a pattern is only for temporary files, long output or plans.
func (g *guide) isHarmless(pattern string) bool {
	pattern = hostfs.Slashes(pattern)
	return strings.Contains(pattern, ".opencode/plan") || program.AnyCovers(append(g.temporaryFolders(), g.ownFolders()...), pattern)
}

func (g *guide) hasHome(pattern string) bool {
	return program.Overlap(pattern, g.home+"/.bashrc") && program.Overlap(pattern, g.home+"/x")
}

// forFolder narrows an allow that takes in the home folder. Otherwise a command could first go there, and then write.
func (g *guide) forFolder(pattern string) remedy {
	if g.dangers&program.Outside == 0 || !g.hasHome(pattern) {
		return remedy{}
	}
	const comment = "Temporary files, long output and plans."
	harmless := g.temporary(comment)
	if program.Covers(pattern, "/*") || strings.HasPrefix(hostfs.Slashes(pattern), g.home) { // it has every user's home, wherever that lies
		harmless = append(harmless, linesOf(rulespool.Allow, comment, g.ownFolders()...)...)
	}
	return remedy{narrow: true, spared: slices.DeleteFunc(harmless, func(l line) bool { return !program.Covers(pattern, l.pattern) })}
}

// leadsOutside reports whether one of the lines for outside folders lets the tools reach a folder that matters.
func (g *guide) leadsOutside(l line, all lines) bool {
	return l.effect == rulespool.Allow && !g.isHarmless(l.pattern) && !all[slices.Index(all, l)+1:].cover(l.pattern)
}

// forRead closes the files that hold secrets. Those outside the project need a rule only if the agent can leave it.
func (g *guide) forRead(canLeave bool) func(string) remedy {
	var asks lines
	for _, place := range program.Places(g.dangers & program.Secrets) {
		if canLeave || !strings.ContainsAny(place.Sample[:1], "~/") {
			asks = append(asks, linesOf(rulespool.Ask, forSecrets, place.Rules...)...)
		}
	}
	asks = append(asks, linesOf(rulespool.Ask, forSecrets, g.stack.places(g.dangers&program.Secrets)...)...)
	if i := slices.IndexFunc(asks, func(l line) bool { return l.pattern == "*.env.*" }); i >= 0 {
		asks = slices.Insert(asks, i+1, line{pattern: "*.env.example", effect: rulespool.Allow, comment: forSecrets})
	}
	return func(pattern string) remedy {
		if slices.Contains([]string{".example", ".sample", ".template"}, path.Ext(pattern)) {
			return remedy{}
		}
		return forPaths(pattern, asks)
	}
}

// forEdit closes an agent's own rules and, if it can leave the project, the files outside.
func (g *guide) forEdit(canLeave bool) func(string) remedy {
	var asks lines
	if canLeave && g.dangers&program.Outside != 0 {
		absolute := "/*"
		if g.windows {
			absolute = "?:/*"
		}
		asks = append(linesOf(rulespool.Ask, forOutside, absolute), g.temporary(forOutside)...)
	}
	for _, place := range program.Places(g.dangers & program.OwnRules) {
		if canLeave || !strings.HasPrefix(place.Sample, "~") {
			asks = append(asks, linesOf(rulespool.Ask, forOwnRules, place.Rules...)...)
		}
	}
	asks = append(asks, linesOf(rulespool.Ask, forOwnRules, g.stack.places(g.dangers&program.OwnRules)...)...)
	return func(pattern string) remedy {
		if g.isHarmless(pattern) {
			return remedy{}
		}
		return forPaths(pattern, asks)
	}
}

// forPaths returns those of some asks that an allow of paths needs.
func forPaths(pattern string, asks lines) (r remedy) {
	for _, ask := range asks {
		if program.Overlap(ask.pattern, pattern) {
			r.narrow = r.narrow || ask.effect == rulespool.Ask && program.Covers(ask.pattern, pattern)
			r.asks = append(r.asks, ask)
		}
	}
	return r
}
