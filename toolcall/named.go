package toolcall

import (
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

type subagentInput struct {
	Agent       string  `json:"agent"`
	Description string  `json:"description"`
	Prompt      string  `json:"prompt"`
	Model       *string `json:"model,omitempty"`
	SessionID   *string `json:"sessionID,omitempty"`
	Background  *flag   `json:"background,omitempty"`
}

func (in subagentInput) requests(w Workspace) ([]Request, error) {
	if id := orEmpty(in.SessionID); id != "" && !strings.HasPrefix(id, "ses") {
		return nil, cause.Refused("%.80q is not the ID of a session", id)
	}
	if w.FS == nil || w.Home == "" || w.Directory == "" {
		return nil, cause.Workspace("FS, Home and Directory are needed to find an agent")
	}
	project, err := opencode.Load(opencode.Host{FS: w.FS, Home: w.Home, Directory: w.Directory})
	if err != nil {
		return nil, err
	}
	agents := project.Agents()
	switch i := slices.IndexFunc(agents, func(a opencode.Agent) bool { return a.ID == in.Agent }); {
	case i < 0:
		return nil, cause.Unsupported("no file defines the agent %.80q, and OpenCode fails the call unless it has another source", in.Agent)
	case agents[i].Mode == "primary":
		return nil, cause.Refused("%.80q is a primary agent", in.Agent)
	}
	return []Request{newRequest("subagent", []string{in.Agent}, in.Agent)}, nil
}

type skillInput struct {
	ID string `json:"id"`
}

func (in skillInput) requests(w Workspace) ([]Request, error) {
	requests := []Request{newRequest("skill", []string{in.ID}, in.ID)}
	if slices.Contains([]string{"browser", "opencode", "report"}, in.ID) {
		return requests, nil
	}
	if w.Home == "" || w.Directory == "" {
		return nil, cause.Workspace("Home and Directory are needed to find a skill")
	}
	for _, dir := range w.skillFolders() {
		if found, err := w.hasSkill(dir, in.ID); found || err != nil {
			return requests, err
		}
	}
	return nil, cause.Unsupported("the skill %.80q is in none of the usual folders, and OpenCode fails the call unless it has another source", in.ID)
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

// hasSkill looks under top for a folder named id that holds SKILL.md, or in top itself for id.md.
func (w Workspace) hasSkill(top, id string) (bool, error) {
	queue := []string{top}
	for i := 0; i < len(queue) && i < maxSkillFolders; i++ {
		dir := queue[i]
		if k, err := w.kind(dir + "/SKILL.md"); err != nil || k == file && path.Base(dir) == id {
			return err == nil, err
		} else if k == file {
			continue
		}
		entries, err := w.list(dir)
		if err != nil {
			return false, err
		}
		for _, e := range entries {
			name := e.Name()
			if strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "venv", "__pycache__"}, name) {
				continue
			}
			k, _ := w.kind(dir + "/" + name) // OpenCode passes over a broken link
			if k == file && dir == top && name == id+".md" {
				return true, nil
			}
			if k == folder && strings.Count(dir[len(top):], "/") < maxSkillDepth {
				queue = append(queue, dir+"/"+name)
			}
		}
	}
	return false, nil
}
