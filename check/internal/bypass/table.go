package bypass

import (
	"strings"

	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// A table keeps the answers of package program. They depend on no rule, so all the
// agents of a run share them, in every folder and in every draft of a fix.
type table struct {
	program.Shell
	meter   *project.Meter
	allows  map[string]*program.Allow
	targets map[string]target
	powers  map[question][]program.Power
}

type target struct {
	*program.Target
	twins []program.Twin
}

// A question asks what one allow can do about a danger, a goal or a target.
type question struct {
	allow   *program.Allow
	danger  program.Danger
	act     program.Act
	subject string
}

// stepsPerAnswer is the price of an answer that is not yet kept.
const stepsPerAnswer = 300

type tableKey struct{}

func tableOf(p *project.Project) *table {
	return project.Memo(p, tableKey{}, func() *table {
		name, err := p.Config.Shell()
		p.Fail(err)
		shell := program.NewShell(name)
		if !p.Host.Checkout {
			shell.Root = hostfs.Slashes(p.Host.Directory)
		}
		return project.RunMemo(p.Meter, shell, func() *table {
			return &table{shell, p.Meter, map[string]*program.Allow{}, map[string]target{}, map[question][]program.Power{}}
		})
	})
}

// Allow returns what the pattern of a shell rule lets through in a project.
func Allow(p *project.Project, pattern string) *program.Allow { return tableOf(p).allow(pattern) }

// IsProgram reports whether a name is that of a program in the table.
func IsProgram(p *project.Project, name string) bool {
	_, known := tableOf(p).Lookup(name)
	return known
}

func (t *table) allow(pattern string) *program.Allow {
	if t.allows[pattern] == nil {
		t.meter.Spend(stepsPerAnswer + len(pattern))
		t.allows[pattern] = t.Allow(pattern)
	}
	return t.allows[pattern]
}

func (t *table) target(pattern string) target {
	if t.targets[pattern].Target == nil {
		t.meter.Spend(stepsPerAnswer + len(pattern))
		read := t.Target(pattern)
		t.targets[pattern] = target{read, read.Twins()}
	}
	return t.targets[pattern]
}

func (t *table) answer(q question, compute func() []program.Power) []program.Power {
	powers, known := t.powers[q]
	if !known && t.meter.Spend(stepsPerAnswer+len(q.allow.Pattern)) {
		powers = compute()
		t.powers[q] = powers
	}
	return powers
}

func (t *table) dangers(a *program.Allow, d program.Danger) []program.Power {
	return t.answer(question{allow: a, danger: d}, func() []program.Power { return a.PowersFor(d) })
}

func (t *table) ways(a *program.Allow, g program.Goal) []program.Power {
	if g.Act != program.Write && !a.Can(g.Act) {
		return nil
	}
	subject := strings.Join(g.Subjects, "\n") + "\n\n" + strings.Join(g.Texts, "\n")
	return t.answer(question{allow: a, act: g.Act, subject: subject}, func() []program.Power { return a.Ways(g) })
}

// spells returns the ways in which an allow lets one command of a target through under another spelling.
func (t *table) spells(a *program.Allow, about *program.Target, command string) []program.Power {
	if !a.MaySpell(about) {
		return nil
	}
	return t.answer(question{allow: a, subject: about.Pattern + "\n" + command}, func() []program.Power {
		return a.Spells(about, about.Spellings(command))
	})
}
