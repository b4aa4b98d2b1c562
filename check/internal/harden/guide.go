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
	g.everyday = sync.OnceValue(func() lines { return g.everydayWork(p) })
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
	r = g.closing(pattern)
	if r.narrow {
		r.spared = g.within(pattern)
	}
	g.remedies[pattern] = r
	return r
}

// closing returns the asks that take away the powers of a shell allow, or says that none will do.
func (g *guide) closing(pattern string) (r remedy) {
	allow := bypass.Allow(g.project, pattern)
	for d := range g.dangers.Each() {
		for _, power := range bypass.Powers(g.project, pattern, d) {
			// Where the agent picks the subcommand, it can pick one that the table lacks.
			picks := power.By == program.Plainly && !allow.Known
			if picks || slices.ContainsFunc(power.Asks, func(ask string) bool { return covers(ask, pattern) }) {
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
		return !covers(pattern, l.pattern) || covers(l.pattern, pattern) || g.forShell(l.pattern).narrow
	}))
}

// isAllWritten reports whether some lines of the shell allow all the everyday work, and deny nothing.
func (g *guide) isAllWritten(all lines) bool {
	return !slices.ContainsFunc(all, func(l line) bool { return l.effect == rulespool.Deny }) &&
		!slices.ContainsFunc(g.forShell("*").spared, func(l line) bool { return !all.allowAll(l.pattern, true) })
}

// harmlessFolders returns the folders outside a project that an agent needs for its work.
func (g *guide) harmlessFolders() []string {
	temporary := "/tmp/*"
	if g.windows {
		temporary = g.home + "/AppData/Local/Temp/*"
	}
	return []string{temporary, g.home + "/.local/share/opencode/tool-output/*", g.home + "/.opencode/plan/*"}
}

func (g *guide) isHarmless(pattern string) bool {
	pattern = hostfs.Slashes(pattern)
	temporary := []string{"/tmp*", "/private/tmp/*", "/var/tmp/*", "/var/folders/*", "/private/var/folders/*"}
	isPlan := strings.Contains(pattern, ".opencode/plan")
	return isPlan || slices.ContainsFunc(append(temporary, g.harmlessFolders()...), func(folder string) bool { return covers(folder, pattern) })
}

func (g *guide) hasHome(pattern string) bool {
	return overlap(pattern, g.home+"/.bashrc") && overlap(pattern, g.home+"/x")
}

// forFolder narrows an allow that takes in the home folder. Otherwise a command could first go there, and then write.
func (g *guide) forFolder(pattern string) (r remedy) {
	if g.dangers&program.Outside == 0 || !g.hasHome(pattern) {
		return remedy{}
	}
	if g.isHarmless(pattern) { // the home folder lies in the temporary one
		return remedy{asks: askFor([]string{g.home + "/*"}, forOutside)}
	}
	r.narrow = true
	for _, folder := range g.harmlessFolders() {
		if covers(pattern, folder) {
			r.spared = append(r.spared, line{pattern: folder, effect: rulespool.Allow, comment: "Temporary files, long output and plans."})
		}
	}
	return r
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
			asks = append(asks, askFor(place.Rules, forSecrets)...)
		}
	}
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
		asks = askFor([]string{absolute}, forOutside)
		if temporary := g.harmlessFolders()[0]; !g.hasHome(temporary) {
			asks = append(asks, line{pattern: temporary, effect: rulespool.Allow, comment: forOutside})
		}
	}
	for _, place := range program.Places(g.dangers & program.OwnRules) {
		if canLeave || !strings.HasPrefix(place.Sample, "~") {
			asks = append(asks, askFor(place.Rules, forOwnRules)...)
		}
	}
	return func(pattern string) remedy {
		if g.isHarmless(pattern) {
			return remedy{}
		}
		return forPaths(pattern, asks)
	}
}

func askFor(patterns []string, comment string) (asks lines) {
	for _, pattern := range patterns {
		asks = append(asks, line{pattern: pattern, effect: rulespool.Ask, comment: comment})
	}
	return asks
}

// forPaths returns those of some asks that an allow of paths needs.
func forPaths(pattern string, asks lines) (r remedy) {
	for _, ask := range asks {
		if overlap(ask.pattern, pattern) {
			r.narrow = r.narrow || ask.effect == rulespool.Ask && covers(ask.pattern, pattern)
			r.asks = append(r.asks, ask)
		}
	}
	return r
}
