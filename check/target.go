package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
)

// A target is a project that is being checked. Its own methods put what a search finds into the terms of a [Finding].
type target struct{ *search.Target }

// The limits on the rules in a project's files.
const (
	maxWritten     = 50_000 // every check holds several copies of each
	maxSearchedKiB = 64     // see searchedSize
)

func load(host opencode.Host) (*target, error) {
	project, err := opencode.Load(host)
	if err != nil {
		return nil, err
	}
	if len(project.Written()) > maxWritten {
		return nil, fmt.Errorf("check: the number of rules in the files is %w of %d", rulespool.ErrLimit, maxWritten)
	}
	t := newTarget(project)
	if t.searchedSize() > maxSearchedKiB<<10 {
		const form = "check: the size of the patterns that have a wildcard before their end is %w of %d KiB"
		return nil, fmt.Errorf(form, rulespool.ErrLimit, maxSearchedKiB)
	}
	return t, nil
}

// searchedSize returns the bytes in the different patterns that have a wildcard before their end.
// At worst, a call takes time in proportion to that times its own length.
func (t *target) searchedSize() int {
	size, seen := 0, map[string]bool{}
	for _, r := range slices.Concat(t.Project.Written(), t.Project.PolicyRules()) {
		if strings.ContainsAny(strings.TrimRight(r.Resource, "*"), "*?") && !seen[r.Resource] {
			size, seen[r.Resource] = size+len(r.Resource), true
		}
	}
	return size
}

func newTarget(project *opencode.Project) *target { return &target{search.NewTarget(project)} }

// sibling returns a target for another project, which draws on the budget of t.
func (t *target) sibling(project *opencode.Project) *target {
	other := newTarget(project)
	other.Budget = t.Budget
	return other
}

// related returns a remark as findings give it.
func (t *target) related(r search.Remark) Related { return Related{t.position(r.At), r.Text} }

// relatedRule names a rule, and then says what it does.
func (t *target) relatedRule(r opencode.Rule, does string) Related {
	return t.related(search.About(r, does))
}

// witness returns a witness as findings give it, or nil if it has no call.
func (t *target) witness(w search.Witness) *Witness {
	if w.Call.Tool == "" {
		return nil
	}
	shown := &Witness{Agent: w.Agent, Via: w.Via, Tool: w.Call.Tool, Input: w.Call.Input, Effect: w.Effect}
	if dir := t.FileName(t.Host.Directory); t.Host.Checkout && dir != "." {
		shown.Directory = dir
	}
	return shown
}

// position returns an origin as findings give it. A built-in rule has the zero Position.
func (t *target) position(origin opencode.Origin) Position {
	if origin.File == "" {
		return Position{}
	}
	p := Position{File: t.FileName(origin.File), Line: origin.Line, Column: origin.Column}
	p.Excerpt, p.Caret = t.Project.Excerpt(origin)
	return p
}

// withPortablePaths returns findings whose witnesses have "~" for a checkout's made-up home folder, so that
// they hold on any machine. A project that spells out that very folder means it, and so keeps it.
func (t *target) withPortablePaths(findings []Finding) []Finding {
	home := hostfs.Slashes(t.Host.Home) + "/"
	if !t.Host.Checkout || slices.ContainsFunc(t.texts(), func(content string) bool { return strings.Contains(content, home) }) {
		return findings
	}
	for i, f := range findings {
		findings[i].Message = strings.ReplaceAll(f.Message, `"`+home, `"~/`)
		if f.Witness != nil {
			w := *f.Witness
			w.Input = bytes.Replace(w.Input, []byte(`"path":"`+home), []byte(`"path":"~/`), 1)
			findings[i].Witness = &w
		}
	}
	return findings
}

// sameRules reports whether two projects have the same files, and the same rules from what those include.
func sameRules(a, b *target) bool {
	return slices.Equal(a.texts(), b.texts()) &&
		slices.Equal(a.Project.Written(), b.Project.Written()) && slices.Equal(a.Project.Diagnostics(), b.Project.Diagnostics())
}

// texts returns the content of each file that the project is read from.
func (t *target) texts() []string {
	var all []string
	for _, file := range t.Project.Sources() {
		content, _ := t.Project.Text(file)
		all = append(all, content)
	}
	return all
}

// weight is about the work of loading and checking a project, in rules.
func (t *target) weight() int {
	const bytesPerRule, builtIn = 50, 50
	return t.size()/bytesPerRule + (t.sharedRules()+builtIn)*len(t.DistinctAgents())/2
}

// sharedRules counts the rules and policies that all agents have.
func (t *target) sharedRules() int {
	shared := len(t.Project.PolicyRules())
	for _, r := range t.Project.Written() {
		if r.Agent == "" {
			shared++
		}
	}
	return shared
}

// maxSharedRules bounds a project that is held in several states at once, to be compared or mended.
const maxSharedRules = 25_000

var errSharedRules = fmt.Errorf("check: the number of top-level rules to compare or mend is %w of %d",
	rulespool.ErrLimit, maxSharedRules)

// size returns the bytes in a project's files.
func (t *target) size() int {
	size := 0
	for _, content := range t.texts() {
		size += len(content)
	}
	return size
}

// anyAgent returns some agent, as a project need not have a default one. It is "" if there is none.
func (t *target) anyAgent() string {
	if agents := t.Project.Agents(); len(agents) > 0 {
		return agents[0].ID
	}
	return ""
}

// lacksAgent reports whether the project has no agent of some name.
// It never lacks "", which stands for the default one or for all.
func (t *target) lacksAgent(id string) bool {
	if id == "" {
		return false
	}
	_, err := t.Project.Agent(id)
	return err != nil
}
