package toolcall

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

type skillInput struct {
	ID string `json:"id"`
}

func (in skillInput) requests(w Workspace) ([]Request, error) {
	requests := []Request{newRequest("skill", []string{in.ID}, in.ID)}
	if slices.Contains([]string{"browser", "opencode", "report"}, in.ID) { // built in
		return requests, nil
	}
	if w.Home == "" || w.Directory == "" {
		return nil, cause.Workspace("Home and Directory are needed to find a skill")
	}
	for _, dir := range w.skillFolders() {
		files, err := w.skillFiles(dir, in.ID)
		if err != nil {
			return nil, err
		}
		for _, name := range files {
			if content, err := w.contents(name); err != nil || loadsAsSkill(content) {
				return requests, err
			}
		}
	}
	return nil, cause.Unsupported("no usual folder has a valid skill %.80q, and OpenCode fails the call unless it has another source", in.ID)
}

func (w Workspace) skillFolders() []string {
	var dirs []string
	add := func(base string, names ...string) {
		for _, name := range names {
			dirs = append(dirs, path.Join(base, name))
		}
	}
	for at := w.Directory; ; at = path.Dir(at) {
		add(at, ".opencode/skill", ".opencode/skills", ".claude/skills", ".agents/skills")
		if at == "/" {
			break
		}
	}
	add(w.Home, ".config/opencode/skill", ".config/opencode/skills", ".claude/skills", ".agents/skills")
	return dirs
}

// The limits on the search for a skill: OpenCode's on its depth, and one against links that loop.
const (
	maxSkillDepth   = 6
	maxSkillFolders = 10_000
)

// skillFiles finds the SKILL.md of each folder named id under top, and id.md in top itself.
func (w Workspace) skillFiles(top, id string) (found []string, err error) {
	queue := []string{top}
	for i := 0; i < len(queue) && i < maxSkillFolders; i++ {
		dir := queue[i]
		if k, _ := w.kind(dir + "/SKILL.md"); k == file {
			if path.Base(dir) == id {
				found = append(found, dir+"/SKILL.md")
			}
			continue
		}
		entries, err := w.list(dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			name := e.Name()
			if strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "venv", "__pycache__"}, name) {
				continue
			}
			switch k, _ := w.kind(dir + "/" + name); { // OpenCode passes over a broken link
			case k == file && dir == top && name == id+".md":
				found = append(found, dir+"/"+name)
			case k == folder && strings.Count(dir[len(top):], "/") < maxSkillDepth:
				queue = append(queue, dir+"/"+name)
			}
		}
	}
	return found, nil
}

var (
	frontmatter = regexp.MustCompile(`^\x{FEFF}?---[ \t]*\r?(\n(?s:.*?))??\n---`)
	// OpenCode puts up with a colon in a description, which YAML does not.
	looseDescription = regexp.MustCompile(`(?m)^description: +\w.*: .*\S`)
)

// loadsAsSkill reports whether OpenCode is sure to accept the text of a skill.
func loadsAsSkill(content string) bool {
	m := frontmatter.FindStringSubmatch(content)
	if m == nil {
		return strings.TrimPrefix(content, "\uFEFF") != "" && !strings.HasPrefix(strings.TrimPrefix(content, "\uFEFF"), "---")
	}
	repaired := looseDescription.ReplaceAllString(m[1], "description: text")
	var fields map[string]yaml.Node
	if yaml.Unmarshal([]byte(repaired), &fields) != nil {
		return false
	}
	for _, key := range []string{"name", "description"} {
		if n, given := fields[key]; given && n.ShortTag() != "!!str" {
			return false
		}
	}
	return true
}
