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
	"github.com/rulespool/rulespool/opencode/internal/config"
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
	switch {
	case p.cache == nil:
		return nil, errZeroProject
	case p.upgraded != nil:
		skills, err := p.upgraded.Skills()
		return slices.DeleteFunc(skills, func(s Skill) bool { return s.Origin.File == "" }), err // those are built into 2.2.5
	case p.listedSkills != nil:
		return slices.Clone(p.listedSkills), nil
	case p.host.FS == nil:
		return nil, errors.New("opencode: the host has no FS, so its skills are known only from Exports.Skills")
	}
	skills, err := p.cache.skills()
	return slices.Clone(skills), err
}

// A skillReader looks for the skills on one disk.
type skillReader struct{ *config.Reader }

func (p *Project) findSkills() ([]Skill, error) {
	byID := map[string]Skill{}
	builtIn := map[string]string{"opencode": "opencode.skill", "report": "opencode.skill", "browser": browserPlugin}
	for id, plugin := range builtIn {
		byID[id] = Skill{ID: id, Origin: Origin{BuiltIn: true}, Absent: p.whyOff(plugin)}
	}
	var r skillReader
	for _, f := range p.skillFolders() {
		if r.Reader == nil || r.Checkout != f.Disk.Checkout {
			r = skillReader{f.Reader()}
		}
		for _, skill := range r.skillsIn(f.Name) {
			if earlier, seen := byID[skill.ID]; !seen || skill.Absent == "" || earlier.Absent != "" {
				byID[skill.ID] = skill
			}
		}
		if r.Err != nil {
			return nil, loadError(r.Err)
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
func (p *Project) skillFolders() []config.Folder {
	var folders []config.Folder
	add := func(disk hostfs.Disk, name string) { folders = append(folders, config.Folder{Disk: disk, Name: name}) }
	own := p.files.Here.Disk
	if p.files.SwitchedOff("opencode.config.compatibility") == nil {
		kinds := []string{".claude/skills", ".agents/skills"}
		if isTrue(p.host.setting("OPENCODE_DISABLE_CLAUDE_CODE")) || isTrue(p.host.setting("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")) {
			kinds = kinds[1:]
		}
		for _, kind := range kinds {
			for _, dir := range append([]string{own.Join(".", p.host.Home)}, p.walk...) {
				add(own, path.Join(dir, kind))
			}
		}
	}
	if p.files.SwitchedOff("opencode.config.skill") != nil {
		return folders
	}
	for _, f := range p.files.Folders {
		add(f.Disk, path.Join(f.Name, "skill"))
		add(f.Disk, path.Join(f.Name, "skills"))
	}
	for _, s := range p.sources {
		list := s.Settings.Get("skills").Value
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
				dir = p.host.Home + "/" + rest
			}
			add(own, own.Join(p.directory(), dir))
		}
	}
	return folders
}

// maxSkillDepth is how many folders deep OpenCode looks for a SKILL.md.
const maxSkillDepth = 6

// skillsIn returns the skills under top: each folder that has a SKILL.md, and
// each markdown file in top itself.
func (r skillReader) skillsIn(top string) []Skill {
	start, err := r.Find(top)
	if !r.searchable(top, err) {
		return nil
	}
	type visit struct {
		name   string
		folder *hostfs.File
		depth  int
	}
	var skills []Skill
	for queue := []visit{{top, start, 0}}; len(queue) > 0 && r.Err == nil; queue = queue[1:] {
		at := queue[0]
		files, folders := r.skillEntries(at.name, at.folder)
		if slices.Contains(files, "SKILL.md") {
			skills = append(skills, r.readSkill(path.Base(at.name), at.name+"/SKILL.md"))
			continue
		}
		for _, name := range files {
			if id, ok := strings.CutSuffix(name, ".md"); ok && at.depth == 0 {
				skills = append(skills, r.readSkill(id, path.Join(at.name, name)))
			}
		}
		if at.depth == maxSkillDepth {
			continue
		}
		for _, entry := range folders {
			name := path.Join(at.name, entry)
			folder, err := r.Enter(at.folder, entry)
			if r.searchable(name, cmp.Or(r.Spend(len(name)), err)) {
				queue = append(queue, visit{name, folder, at.depth + 1})
			}
		}
	}
	return skills
}

// searchable reports whether the use of name, which gave err, succeeded. The search
// for skills passes over what it cannot read, and fails only at a limit of the load.
func (r skillReader) searchable(name string, err error) bool {
	ofOneFile := errors.Is(err, hostfs.ErrLinkLoop) || errors.Is(err, tree.ErrTooLarge)
	if errors.Is(err, rulespool.ErrLimit) && !ofOneFile {
		r.Fail(r.Place(name), err)
	}
	return err == nil && r.Err == nil
}

// skillEntries returns what the search for skills sees in the folder f, which is called dir.
func (r skillReader) skillEntries(dir string, f *hostfs.File) (files, folders []string) {
	entries, err := r.List(f)
	if !r.searchable(dir, err) {
		return nil, nil
	}
	for _, e := range entries {
		name := e.Name()
		if strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "venv", "__pycache__"}, name) {
			continue
		}
		entry, err := r.Enter(f, name)
		switch {
		case !r.searchable(dir, err):
		case entry.Mode.IsDir():
			folders = append(folders, name)
		case entry.Mode.IsRegular():
			files = append(files, name)
		}
	}
	return files, folders
}

func (r skillReader) readSkill(id, name string) Skill {
	skill := Skill{ID: id, Origin: Origin{File: r.Show(name)}}
	if why := r.skillFlaw(name); why != "" {
		skill.Absent = why + " (" + skill.Origin.String() + ")"
	}
	return skill
}

// skillFlaw says why a file gives no skill, or returns "" if it gives one.
func (r skillReader) skillFlaw(name string) string {
	content, err := r.ReadText(name)
	if !r.searchable(name, err) || content == "" {
		return "its file is empty, or cannot be read"
	}
	front := r.Frontmatter(r.Show(name), content)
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
