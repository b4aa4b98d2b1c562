package code

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// This file finds the items in commands and skills.

// addSkills adds the skills whose frontmatter OpenCode would run. The load takes those for absent.
func (v *inventory) addSkills() {
	for _, file := range v.AbsentSkills {
		if content, err := v.here.ReadText(v.here.Join(".", file)); err == nil {
			v.addFrontmatter(file, content)
		}
	}
}

func (v *inventory) addFrontmatter(file, content string) {
	h, _ := tree.HeadOf(withLineFeeds(content))
	if h.IsScript() {
		v.add(Item{Kind: Frontmatter, At: tree.Place{File: file}}, h.Matter, nil)
	}
}

var snippet = regexp.MustCompile("!`([^`]+)`")

// addCommands adds the shell snippets of commands. One that a later command hides counts too.
func (v *inventory) addCommands() {
	for _, s := range v.documents {
		for _, m := range s.Commands() {
			template := m.Get("template")
			unseen := "" // a token without a value may stand in any of the snippets
			if s.Tokens.Unseen(template.Value) {
				unseen = s.spell(template.Value)
			}
			for _, found := range snippet.FindAllStringSubmatch(template.Text, -1) {
				v.addSnippet(m.Key, s.At(m.KeyAt), found[1]+unseen, found[1])
			}
		}
	}
	for _, f := range v.Folders {
		r := v.reader(f)
		var missed []string
		r.Missed = func(name string, _ error) { missed = append(missed, name) }
		for c := range r.CommandFiles(f.Name) {
			v.addCommandFile(c)
		}
		for _, name := range missed {
			if r.Checkout {
				v.addLink(name)
			}
		}
	}
}

func (v *inventory) addCommandFile(c config.CommandFile) {
	v.addFrontmatter(c.File, c.Content)
	body := 0
	if _, hasHead := tree.HeadOf(c.Content); hasHead {
		body = strings.Index(c.Content, "\n"+tree.Fence) + 1
	}
	at, counted := tree.Place{File: c.File, Pos: tree.FileStart}, 0
	for _, span := range snippet.FindAllStringSubmatchIndex(c.Content[body:], -1) {
		start, command := body+span[0], c.Content[body+span[2]:body+span[3]]
		at.Line, counted = at.Line+strings.Count(c.Content[counted:start], "\n"), start
		v.addSnippet(c.Command, at, command, command)
	}
}

func (v *inventory) addSnippet(name string, at tree.Place, setting, command string) {
	scripts := v.here.ofCommand(v.here.directory, command)
	item := Item{Kind: Snippet, Name: name, At: at}
	if setting == command {
		item.Command = command
	}
	v.add(item, withLineFeeds(setting), scripts)
}
