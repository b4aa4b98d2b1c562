package opencode

import (
	"errors"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/tree"
)

// This file finds the Code in commands and skills.

// addSkills adds the skills whose frontmatter OpenCode would run.
func (v *inventory) addSkills() error {
	skills, err := v.project.skills()
	for _, skill := range skills {
		if skill.Absent == "" || skill.Origin.File == "" { // such frontmatter makes a skill absent
			continue
		}
		content, err := v.here.read(v.here.join(".", skill.Origin.File))
		if err == nil {
			v.addFrontmatter(skill.Origin.File, content)
		}
	}
	return err
}

func (v *inventory) addFrontmatter(file, content string) {
	h, _ := tree.HeadOf(withLineFeeds(content))
	if h.IsScript() {
		v.add(Code{Kind: Frontmatter, Origin: Origin{File: file}}, h.Matter, nil)
	}
}

var snippet = regexp.MustCompile("!`([^`]+)`")

// addCommands adds the shell snippets of commands. One that a later command hides counts too.
func (v *inventory) addCommands() {
	l := v.project.loaded
	for _, s := range v.documents {
		for _, m := range slices.Concat(s.settings.Get("command").Entries(), s.settings.Get("commands").Entries()) {
			template := m.Get("template")
			if !template.Is(tree.String) {
				continue
			}
			unseen := "" // a token without a value may stand in any of the snippets
			if s.tokens.unseen(template.Value) {
				unseen = s.spell(template.Value)
			}
			for _, found := range snippet.FindAllStringSubmatch(template.Text, maxCode+1) {
				v.addSnippet(m.Key, s.at(m.KeyAt), found[1]+unseen, found[1])
			}
		}
	}
	for _, f := range l.folders {
		v.addCommandFiles(v.reader(f), path.Join(f.name, "command"))
		v.addCommandFiles(v.reader(f), path.Join(f.name, "commands"))
	}
}

func (v *inventory) addSnippet(name string, at Origin, setting, command string) {
	scripts := v.here.ofCommand(v.here.directory, command)
	v.add(Code{Kind: Snippet, Name: name, Origin: at}, withLineFeeds(setting), scripts)
}

// commandFiles yields the name and the content of each markdown file below top.
func (l *loader) commandFiles(top string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		f, err := l.find(top)
		if !l.exists(top, err) {
			return
		}
		for _, name := range l.markdownFiles(nil, top, f, true, nil) {
			content, err := l.read(name)
			if l.exists(name, err) && !yield(name, content) {
				return
			}
		}
	}
}

func (v *inventory) addCommandFiles(r *scriptReader, top string) {
	r.diagnostics = nil
	for name, content := range r.commandFiles(top) {
		v.addFrontmatter(r.show(name), content)
		body := 0
		if _, hasHead := tree.HeadOf(content); hasHead {
			body = strings.Index(content, "\n"+tree.Fence) + 1
		}
		line := 1 + strings.Count(content[:body], "\n")
		for rest := content[body:]; v.here.err == nil; {
			span := snippet.FindStringSubmatchIndex(rest)
			if span == nil {
				break
			}
			command := rest[span[2]:span[3]]
			at := Origin{File: r.show(name), Line: line + strings.Count(rest[:span[0]], "\n"), Column: 1}
			v.addSnippet(strings.TrimSuffix(name[len(top)+1:], ".md"), at, command, command)
			line, rest = line+strings.Count(rest[:span[1]], "\n"), rest[span[1]:]
		}
	}
	for _, d := range r.diagnostics {
		if _, err := r.find(d.Origin.File); errors.Is(err, hostfs.ErrOutside) {
			v.addLink(d.Origin.File)
		}
	}
}
