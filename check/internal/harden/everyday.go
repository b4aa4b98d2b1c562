package harden

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
)

// This file lists the work that runs with no prompt. The table of programs says which asks each pattern needs.
// A program whose options would need many is allowed only in its usual forms, to keep the list short.

var commentFor = map[program.Use]string{
	program.Looks:    "Commands that only look.",
	program.LocalGit: "Local git work, which loses nothing.",
	program.Builds:   "The project's own tests, build and lint.",
}

const (
	looksPOSIX      = "ls *, pwd, which *, echo *, cat *, head *, tail *, wc *, grep *, rg *, find *, diff *, jq *, sort *, base64 *, true"
	looksPowerShell = "Get-ChildItem *, ls *, dir *, Get-Content *, cat *, Select-String *, Select-Object *, Sort-Object *, " +
		"Measure-Object *, Test-Path *, Get-Location, Get-Command *, Write-Output *, echo *, rg *"
	looksGit = "git status *, git diff *, git log *, git show *, git rev-parse *, git merge-base *, git ls-files *, git ls-tree *, " +
		"git branch, git branch -?, git branch --show-current, gh pr view *, gh pr diff *, gh pr list *, gh api *"
	localGit = "git add *, git commit *, git fetch *, git checkout -b *, git stash, git stash pop"
)

// everydayWork returns the allows that a new project gets.
func (g *guide) everydayWork() (all lines) {
	add := func(comment string, patterns ...string) {
		all = append(all, linesOf(rulespool.Allow, comment, patterns...)...)
	}
	looks := looksPOSIX
	if g.shell.PowerShell {
		looks = looksPowerShell
	}
	add(commentFor[program.Looks], strings.Split(looks+", "+looksGit, ", ")...)
	add(commentFor[program.LocalGit], strings.Split(localGit, ", ")...)
	own := g.stack.commands()
	add(commentFor[program.Builds], own...)
	add("Left as it was.", g.kept(own)...)
	return all
}

// kept returns allows for the dangers that are to stay: their usual programs, and those of the project's stack.
func (g *guide) kept(stack []string) (patterns []string) {
	kept := program.All &^ g.dangers
	for d := range (kept &^ (program.Secrets | program.Outside | program.OwnRules)).Each() { // those only lack their asks
		for _, command := range g.shell.Commands(d) {
			patterns = append(patterns, g.shell.Read(command).Runs[0].Name+" *")
		}
	}
	for _, row := range g.shell.Programs() {
		name, _, _ := strings.Cut(row.Name, " ")
		isUsed := name == "git" || slices.ContainsFunc(stack, func(pattern string) bool { return strings.HasPrefix(pattern, name+" ") })
		if isUsed && row.Dangers != 0 && row.Dangers&^kept == 0 {
			patterns = append(patterns, row.Name+" *")
		}
	}
	return patterns
}
