package check

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file notes what follows from the folder in which OpenCode works. Its paths are names in the host's FS.

// noteRulesFromAbove names a rule that would match a path if OpenCode worked at the top of the project.
func (e explainer) noteRulesFromAbove() {
	here, top := project.DirectoryName(e.project.Host), e.repository()
	rules := e.agent.Rules().Rules
	for _, reason := range e.Reasons {
		if reason.Action != "read" && reason.Action != "edit" || project.IsAbsolute(reason.Resource) {
			continue
		}
		for _, r := range slices.Backward(rules) {
			if !e.project.Matches(r.Action, reason.Action) || r.Origin.BuiltIn {
				continue
			}
			if e.project.Matches(r.Resource, reason.Resource) {
				break // it would win over any earlier one
			}
			for _, folder := range []string{e.folderOf(r.Origin), top} {
				below, isAbove := strings.CutPrefix(here, strings.TrimPrefix(folder+"/", "./"))
				fromTop := path.Join(below, hostfs.Slashes(reason.Resource))
				if isAbove && folder != "" && r.Effect != reason.Effect && e.project.Matches(r.Resource, fromTop) {
					e.note(fmt.Sprintf("%v would match %s, but OpenCode works in %s and sends a path relative to that: %s.",
						e.cited(r), text.Brief(fromTop), text.Brief(below), text.Brief(reason.Resource)))
					return
				}
			}
		}
	}
}

// cited returns a rule, and its place if it has one.
func (e explainer) cited(r opencode.Rule) string {
	if r.Origin.File == "" {
		return fmt.Sprintf("The rule %v", r.Rule)
	}
	return fmt.Sprintf("The rule %v (%v)", r.Rule, e.project.Position(r.Origin))
}

// folderOf returns the folder that a file of configuration is for.
func (e explainer) folderOf(at opencode.Origin) string {
	name := at.File
	if !e.project.Host.Checkout {
		name = hostfs.SyntaxOf(name).Name(name)
	}
	if before, _, found := strings.Cut("/"+name, "/.opencode/"); found {
		return path.Clean("." + before)
	}
	return path.Dir(name)
}

// repository returns the nearest folder that holds ".git", or "".
func (e explainer) repository() string {
	host := e.project.Host
	for folder := project.DirectoryName(host); host.FS != nil; folder = path.Dir(folder) {
		if _, err := fs.Lstat(host.FS, path.Join(folder, ".git")); err == nil {
			return folder
		}
		if folder == path.Dir(folder) {
			break
		}
	}
	return ""
}

// noteWorktree names the configuration that the main checkout has and a linked worktree lacks.
func (e explainer) noteWorktree() {
	host, top := e.project.Host, e.repository()
	main := e.mainCheckout(top)
	if main == "" || strings.HasPrefix(top, main+"/") { // OpenCode reads the folders above it
		return
	}
	exists := func(folder, name string) bool {
		_, err := fs.Stat(host.FS, path.Join(folder, name))
		return err == nil
	}
	var missing []string
	below := path.Clean("." + strings.TrimPrefix(project.DirectoryName(host), top))
	for folder, last := below, ""; folder != last; folder, last = path.Dir(folder), folder {
		for _, name := range configurationNames() {
			if name = path.Join(folder, name); exists(main, name) && !exists(top, name) {
				missing = append(missing, name)
			}
		}
	}
	if missing != nil {
		syntax := hostfs.SyntaxOf(host.Directory)
		e.note(fmt.Sprintf("This is a linked worktree. It lacks %s, which OpenCode reads in the main checkout %s: git brings only what is committed.",
			text.Names(missing), text.Word(syntax.Native(syntax.Path(main)))))
	}
}

// configurationNames returns the files and folders that can hold a folder's rules.
func configurationNames() []string {
	names := slices.Clone(schema.Files)
	for _, name := range slices.Concat(schema.Files, []string{"agent", "agents", "mode", "modes"}) {
		names = append(names, ".opencode/"+name)
	}
	return names
}

// mainCheckout returns the checkout that the worktree at top is linked to, or "".
func (e explainer) mainCheckout(top string) string {
	const longest = 4096
	host, name := e.project.Host, path.Join(top, ".git")
	if top == "" || host.Checkout {
		return ""
	}
	if info, err := fs.Lstat(host.FS, name); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return ""
	}
	link, _ := fs.ReadFile(host.FS, name) // what cannot be read names no checkout
	syntax := hostfs.SyntaxOf(host.Directory)
	gitDir := syntax.Resolve(syntax.Path(top), strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	main, isLinked := strings.CutSuffix(path.Dir(gitDir), "/.git/worktrees")
	if !isLinked {
		return ""
	}
	return syntax.Name(main)
}
