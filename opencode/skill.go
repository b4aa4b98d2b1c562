package opencode

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/tree"
)

// A Skill is something that the skill tool can load.
type Skill struct {
	ID     string
	Origin Origin // its file
	// Absent says, for people, why the skill cannot be loaded. It is "" if it can.
	Absent string
}

// Skills returns the skills, by ID: the built-in ones, and those in the usual
// folders and in the folders of the "skills" setting. Skills from a URL are not
// among them. The folders are read on the first call, within the limits of [Load].
func (p *Project) Skills() ([]Skill, error) {
	skills, err := p.skills()
	return slices.Clone(skills), err
}

func (p *Project) findSkills() ([]Skill, error) {
	byID := map[string]Skill{}
	builtIn := map[string]string{"opencode": "opencode.skill", "report": "opencode.skill", "browser": browserPlugin}
	for id, plugin := range builtIn {
		byID[id] = Skill{ID: id, Origin: Origin{BuiltIn: true}, Absent: p.loaded.whyOff(plugin)}
	}
	var l *loader
	for _, f := range p.loaded.skillFolders() {
		if l == nil || l.confined != f.disk.confined {
			l = f.open()
		}
		for _, skill := range l.skillsIn(f.name) {
			if earlier, seen := byID[skill.ID]; !seen || skill.Absent == "" || earlier.Absent != "" {
				byID[skill.ID] = skill
			}
		}
		if l.err != nil {
			return nil, l.err
		}
	}
	skills := slices.SortedFunc(maps.Values(byID), func(a, b Skill) int { return strings.Compare(a.ID, b.ID) })
	removal := p.remover(skillUse)
	for i := range skills {
		skills[i].Absent = cmp.Or(skills[i].Absent, removal(skills[i].ID))
	}
	return skills, nil
}

// skillFolders returns every folder that OpenCode searches for skills.
func (l *loader) skillFolders() []folder {
	var folders []folder
	own := l.folderAt(l.directory).disk
	if l.switchedOff("opencode.config.compatibility") == nil {
		kinds := []string{".claude/skills", ".agents/skills"}
		if isTrue(l.setting("OPENCODE_DISABLE_CLAUDE_CODE")) || isTrue(l.setting("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")) {
			kinds = kinds[1:]
		}
		for _, kind := range kinds {
			for _, dir := range append([]string{l.join(".", l.Home)}, l.walk...) {
				folders = append(folders, folder{own, path.Join(dir, kind)})
			}
		}
	}
	if l.switchedOff("opencode.config.skill") != nil {
		return folders
	}
	for _, f := range l.folders {
		folders = append(folders, folder{f.disk, path.Join(f.name, "skill")}, folder{f.disk, path.Join(f.name, "skills")})
	}
	for _, s := range l.sources {
		list := s.settings.Get("skills").Value
		if list.Is(tree.Object) {
			list = list.Get("paths").Value
		}
		if !list.Is(tree.Array) {
			continue
		}
		for _, m := range list.Members {
			if !m.Is(tree.String) {
				continue
			}
			dir := m.Text
			if rest, ok := strings.CutPrefix(dir, "~/"); ok {
				dir = l.Home + "/" + rest
			}
			folders = append(folders, folder{own, l.join(l.directory, dir)})
		}
	}
	return folders
}

// maxSkillDepth is how many folders deep OpenCode looks for a SKILL.md.
const maxSkillDepth = 6

// skillsIn returns the skills under top: each folder that has a SKILL.md, and
// each markdown file in top itself.
func (l *loader) skillsIn(top string) []Skill {
	start, err := l.find(top)
	if !l.searchable(top, err) {
		return nil
	}
	type visit struct {
		name   string
		folder *hostfs.File
		depth  int
	}
	var skills []Skill
	for queue := []visit{{top, start, 0}}; len(queue) > 0 && l.err == nil; queue = queue[1:] {
		at := queue[0]
		files, folders := l.skillEntries(at.name, at.folder)
		if slices.Contains(files, "SKILL.md") {
			skills = append(skills, l.readSkill(path.Base(at.name), at.name+"/SKILL.md"))
			continue
		}
		for _, name := range files {
			if id, ok := strings.CutSuffix(name, ".md"); ok && at.depth == 0 {
				skills = append(skills, l.readSkill(id, path.Join(at.name, name)))
			}
		}
		if at.depth == maxSkillDepth {
			continue
		}
		for _, entry := range folders {
			name := path.Join(at.name, entry)
			folder, err := l.finder().Enter(at.folder, entry)
			if l.searchable(name, cmp.Or(l.spendOnName(name), err)) {
				queue = append(queue, visit{name, folder, at.depth + 1})
			}
		}
	}
	return skills
}

// searchable reports whether the use of name, which gave err, succeeded. The search
// for skills passes over what it cannot read, and fails only at a limit of the load.
func (l *loader) searchable(name string, err error) bool {
	ofOneFile := errors.Is(err, hostfs.ErrLinkLoop) || errors.Is(err, tree.ErrTooLarge)
	if errors.Is(err, rulespool.ErrLimit) && !ofOneFile {
		l.fail(Origin{File: l.show(name)}, err)
	}
	return err == nil && l.err == nil
}

// skillEntries returns what the search for skills sees in the folder f, which is called dir.
func (l *loader) skillEntries(dir string, f *hostfs.File) (files, folders []string) {
	entries, err := l.finder().List(f)
	if !l.searchable(dir, err) {
		return nil, nil
	}
	for _, e := range entries {
		name := e.Name()
		if strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "venv", "__pycache__"}, name) {
			continue
		}
		entry, err := l.finder().Enter(f, name)
		switch {
		case !l.searchable(dir, err):
		case entry.Mode.IsDir():
			folders = append(folders, name)
		case entry.Mode.IsRegular():
			files = append(files, name)
		}
	}
	return files, folders
}

func (l *loader) readSkill(id, name string) Skill {
	skill := Skill{ID: id, Origin: Origin{File: l.show(name)}}
	if why := l.skillFlaw(name); why != "" {
		skill.Absent = why + " (" + skill.Origin.String() + ")"
	}
	return skill
}

// skillFlaw says why a file gives no skill, or returns "" if it gives one.
func (l *loader) skillFlaw(name string) string {
	content, err := l.read(name)
	delete(l.texts, l.show(name))
	if !l.searchable(name, err) || content == "" {
		return "its file is empty, or cannot be read"
	}
	front := tree.ReadFrontmatter(content)
	l.countFrontmatter(Origin{File: l.show(name)}, front)
	if front.Err != nil {
		return "its frontmatter cannot be read"
	}
	for _, key := range []string{"name", "description"} {
		if m := front.Value.Get(key); m.Value != nil && m.Kind != tree.String {
			return "its " + key + " is not text"
		}
	}
	return ""
}
