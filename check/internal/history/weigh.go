package history

import (
	"io/fs"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall"
)

// This file says what an allow permits, and which asks make it safe.

// A weight is what the table of programs makes of an allow.
type weight struct {
	refusal string // why it must not be suggested, or ""
	note    string // what else it permits
	// asks holds the patterns that take its dangers away, which other allows share.
	// Those of within do the same, and match nothing but the allow's own requests.
	asks, within []string
}

var (
	notKnown  = weight{refusal: "nothing is known of what it does"}
	notShared = weight{refusal: "it names a place outside the project, which does not belong in a shared file"}
)

func refusalFor(d program.Danger) weight { return weight{refusal: "it can " + d.Phrase()} }

// weigh weighs each allow once.
func (a *adviser) weigh(r rulespool.Rule) weight {
	return project.Memo(a.Project, weightKey(r), func() weight { return a.weighAnew(r) })
}

type weightKey rulespool.Rule

func (a *adviser) weighAnew(r rulespool.Rule) weight {
	switch r.Action {
	case "shell":
		return a.weighCommand(r.Resource)
	case "read":
		return a.weighPath(r.Resource, program.Secrets, "reads any other file below it")
	case "edit":
		return a.weighPath(r.Resource, program.OwnRules, "changes or removes any other file below it")
	case project.ExternalDirectory:
		return notShared
	case "webfetch":
		return weighSite(r.Resource)
	case "websearch":
		return weight{note: "sends any query to the search service"}
	case "grep":
		return weight{note: "shows the content of any file in the project, .env too"}
	case "subagent":
		return a.weighSubagent(r.Resource)
	}
	if _, own := action.Named(r.Action); own {
		return weight{}
	}
	for _, server := range a.Config.Servers() {
		if tool, found := strings.CutPrefix(r.Action, action.ServerPrefix(server.Name)); found && program.ToolLooks(tool) {
			return weight{note: "takes any arguments; only its name says that it reads"}
		}
	}
	return weight{refusal: "its name does not show that the tool only reads, and reads no secret"}
}

func (a *adviser) weighCommand(pattern string) weight {
	start, takesMore := strings.CutSuffix(hostfs.Slashes(pattern), " *")
	words := strings.Split(start, " ")
	if slices.ContainsFunc(words, isOutside) {
		return notShared
	}
	var w weight
	allow := bypass.Allow(a.Project, pattern)
	for _, p := range allow.Powers() {
		if slices.Contains(p.Asks, pattern) || slices.Contains(p.Within, pattern) {
			return refusalFor(p.Danger)
		}
		w.asks, w.within = append(w.asks, p.Asks...), append(w.within, p.Within...)
	}
	w.asks, w.within = program.Fewest(w.asks), program.Fewest(w.within)

	row, hasRow := a.shell.Lookup(allow.Name)
	switch {
	case takesMore && hasRow && isOpenEnded(row) && (!allow.Known || strings.HasSuffix(start, row.Name)):
		return weight{refusal: "it does not say what runs"}
	case !allow.Known && (hasRow || !allow.ProjectCode):
		return notKnown
	case allow.ProjectCode && slices.ContainsFunc(scriptsIn(allow, words), a.isScratch):
		return weight{refusal: "it looks like a scratch script: gone, temporary, or written by the agent"}
	case allow.ProjectCode:
		w.note = "runs the project's code"
	case row.Use == program.LocalGit:
		w.note = "changes the repository"
	case row.Use == 0 && takesMore:
		return weight{refusal: "it does more than look, build or work in the local repository"}
	}
	return w
}

// namesFile matches a path, or a name with an ending such as ".go". A task may be called "test.unit".
var namesFile = regexp.MustCompile(`/|\.\w{1,3}$`)

// scriptsIn returns the files and folders of the project that an allow names as code to run.
func scriptsIn(allow *program.Allow, words []string) []string {
	if !allow.Known {
		return []string{allow.Name}
	}
	return list.Filter(words[1:], namesFile.MatchString)
}

func isOutside(file string) bool {
	return project.IsAbsolute(file) || slices.Contains(strings.Split(file, "/"), "..")
}

var temporary = regexp.MustCompile(`(?i)(^|[^a-z])(tmp|temp|scratch)([^a-z]|$)`)

// isScratch reports whether a script seems to be no lasting part of the project.
func (a *adviser) isScratch(script string) bool {
	script = path.Clean(strings.TrimSuffix(script, "...")) // Go's "./..."
	_, err := fs.Stat(a.Host.FS, path.Join(project.DirectoryName(a.Host), script))
	if err != nil || temporary.MatchString(script) {
		return true
	}
	isScript := func(file string) bool { return strings.HasSuffix("/"+hostfs.Slashes(file), "/"+script) }
	for _, e := range a.exports {
		for _, past := range e.Calls {
			if !strings.Contains(string(past.Input), path.Base(script)) {
				continue
			}
			tool, subject := past.Tool, past.Subject()
			writes := tool == "write" && isScript(subject) || tool == "patch" && strings.Contains(subject, "Add File: "+script)
			if writes || tool == "shell" && strings.Contains(subject, ">") && slices.ContainsFunc(a.shell.Read(subject).Writes, isScript) {
				return true
			}
		}
	}
	return false
}

// weighPath weighs an allow for a file or a folder, in which the places of one danger must go on asking.
func (a *adviser) weighPath(pattern string, d program.Danger, note string) weight {
	folder, isFolder := strings.CutSuffix(pattern, "/*")
	switch {
	case isOutside(pattern):
		return notShared
	case strings.HasPrefix(pattern, ".") || strings.Contains(pattern, "/."):
		return weight{refusal: "hidden files often hold settings or keys"}
	case d == program.OwnRules && pattern == project.ExpectationsFile:
		return refusalFor(d)
	}
	w := weight{note: note}
	for _, place := range program.Places(d) {
		for _, ask := range place.Rules {
			if a.Matches(ask, pattern) {
				return refusalFor(d)
			}
			if rest, isAnywhere := strings.CutPrefix(ask, "*"); isAnywhere {
				w.asks, w.within = append(w.asks, ask), append(w.within, folder+"/*"+strings.TrimPrefix(rest, "/"))
			}
		}
	}
	if !isFolder {
		return weight{}
	}
	return w
}

func weighSite(pattern string) weight {
	site, err := url.Parse(strings.TrimSuffix(pattern, "/*"))
	if err != nil {
		return notKnown
	}
	host := strings.TrimSuffix(strings.ToLower(site.Hostname()), ".")
	_, notAddress := netip.ParseAddr(host)
	if notAddress == nil || slices.Contains([]string{"", ".local", ".localhost", ".internal"}, path.Ext(host)) {
		return weight{refusal: "it may be a service of this machine or its network, which can hold secrets"}
	}
	return weight{note: "can send data to that site in an address"}
}

// weighSubagent refuses a subagent that reaches a danger with no prompt, where the agent that starts it does not.
func (a *adviser) weighSubagent(id string) weight {
	for _, parent := range a.Distinct() {
		child := parent.Child(id)
		if child == nil {
			continue
		}
		for d := range program.All.Each() {
			calls := program.ToolCalls(d)
			for _, command := range a.shell.Commands(d) {
				calls = append(calls, toolcall.Command(command))
			}
			isNew := func(c toolcall.Call) bool {
				effect, _ := child.Evaluate(c) // an error allows nothing
				return effect == rulespool.Allow && parent.Effect(c) != rulespool.Allow
			}
			if slices.ContainsFunc(calls, isNew) {
				return refusalFor(d)
			}
		}
	}
	return weight{note: "starts that agent, which works under its own rules"}
}
