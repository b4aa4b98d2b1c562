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
	spelled map[[2]string][]string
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
			return &table{
				Shell: shell, meter: p.Meter, allows: map[string]*program.Allow{}, targets: map[string]target{},
				spelled: map[[2]string][]string{}, powers: map[question][]program.Power{},
			}
		})
	})
}

// Allow returns what the pattern of a shell rule lets through in a project.
func Allow(p *project.Project, pattern string) *program.Allow { return tableOf(p).allow(pattern) }

// Powers returns the ways in which the pattern of a shell rule reaches a danger.
func Powers(p *project.Project, pattern string, d program.Danger) []program.Power {
	t := tableOf(p)
	return t.dangers(t.allow(pattern), d)
}

// ShellOf returns how a project's commands are read.
func ShellOf(p *project.Project) program.Shell { return tableOf(p).Shell }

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
		return a.Spells(about, t.spellings(about, command))
	})
}

func (t *table) spellings(about *program.Target, command string) []string {
	key := [2]string{about.Pattern, command}
	if t.spelled[key] == nil {
		t.spelled[key] = about.Spellings(command)
	}
	return t.spelled[key]
}

func (t *table) runners(a *program.Allow) []program.Power {
	return t.answer(question{allow: a, act: program.Run}, a.Runners)
}

// running returns one of an allow's runners with examples that start a command.
func (t *table) running(a *program.Allow, runner program.Power, command string) []program.Power {
	return t.answer(question{allow: a, act: program.Run, subject: runner.Examples[0] + "\n" + command}, func() []program.Power {
		runner.Examples = a.Running(runner, command)
		return []program.Power{runner}
	})
}
