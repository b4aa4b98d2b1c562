package session

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/opencode"
)

var errTooHeavy = fmt.Errorf("session: the configuration of all the directories is %w of %d MiB",
	rulespool.ErrLimit, limit.ExportBytes>>20)

// itemBytes is about what a rule, an agent or a JSON value takes in memory, besides its text.
const itemBytes = 256

// A stage finds today's session for a past call.
type stage struct {
	start    Session
	host     opencode.Host
	syntax   hostfs.Syntax // of the host's own paths
	top      string        // the folder that stands for the top of an export's project
	parents  map[string]string
	folders  map[string]attempt // by today's folder
	agents   map[agentKey]Session
	sessions map[sessionKey]attempt
	kept     int // about the bytes that those hold
}

// An agentKey is an agent in one of today's folders.
type agentKey struct{ folder, agent string }

// A sessionKey is all of a past call that its session depends on.
type sessionKey struct{ home, root, directory, agent string }

type attempt struct {
	session Session
	err     error
}

func newStage(s Session, exports []*Export) *stage {
	st := &stage{
		start: s, parents: map[string]string{},
		folders: map[string]attempt{}, agents: map[agentKey]Session{}, sessions: map[sessionKey]attempt{},
	}
	for _, e := range exports {
		st.parents[e.ID] = e.ParentID
	}
	if s.project == nil {
		return st
	}
	st.host = s.project.Host()
	st.syntax = hostfs.SyntaxOf(st.host.Directory)
	directory := st.syntax.Resolve("", st.host.Directory)
	st.folders[directory] = attempt{session: s}
	if st.host.Checkout {
		st.top = "."
		return st
	}

	// A folder with a configuration of its own may be a copy that happens to lie in another repository.
	isOwn := func(file string) bool {
		_, below := st.syntax.Below(directory, st.syntax.Resolve("", file))
		return below
	}
	st.top = directory
	if st.host.FS == nil { // a server's disk may be unknown
		return st
	}
	root, err := hostfs.Root(st.host.FS, st.syntax, directory)
	isRecorded := func(e *Export) bool { return len(e.Calls) > 0 && e.Calls[0].Root == root }
	isCopy := slices.ContainsFunc(s.project.Sources(), isOwn) && !slices.ContainsFunc(exports, isRecorded)
	if err == nil && !isCopy {
		st.top = root
	}
	return st
}

// homeOf returns the top of the project that an export belongs to. A session may have moved through several.
func (st *stage) homeOf(e *Export) string {
	if len(e.Calls) == 0 {
		return ""
	}
	i := slices.IndexFunc(e.Calls, func(c PastCall) bool { return c.Root == st.top })
	return e.Calls[max(i, 0)].Root
}

func (st *stage) session(e *Export, c *PastCall, home string) (Session, error) {
	if st.start.project == nil {
		return Session{}, errZero
	}
	key := sessionKey{home, c.Root, c.Directory, c.Agent}
	a, known := st.sessions[key]
	if !known {
		a.session, a.err = st.place(c, home)
		st.sessions[key] = a
	}
	if a.err != nil {
		return Session{}, a.err
	}
	s := a.session.WithRules(e.Rules).WithSaved(st.start.snapshot.Saved)
	s.past = true
	s.depth = 0
	for id := e.ParentID; id != "" && s.depth < maxAncestors; id = st.parents[id] {
		s.depth++
	}
	return s, nil
}

// place returns a session with today's configuration, in the directory where a call was made.
func (st *stage) place(c *PastCall, home string) (Session, error) {
	then := hostfs.SyntaxOf(c.Directory)
	if then == hostfs.Windows && st.host.Platform != rulespool.Windows {
		return Session{}, errors.New("session: the call was made on Windows, so the platform must be windows")
	}
	folder, err := st.folderFor(c, home)
	if err != nil {
		return Session{}, err
	}
	s, err := st.agent(folder, c.Agent)
	if err != nil {
		return Session{}, err
	}

	drive := ""
	if then != hostfs.Windows && st.host.Platform == rulespool.Windows {
		drive = "C:"
	}
	w, root := *s.workspace, drive+c.Root
	w.Directory, w.root = drive+c.Directory, func() string { return root }
	s.workspace = &w
	return s, nil
}

// agent returns a session of an agent in one of today's folders. The past directories that it stands for share its rules.
func (st *stage) agent(folder, id string) (Session, error) {
	key := agentKey{folder, id}
	if s, known := st.agents[key]; known {
		return s, nil
	}
	if st.kept > limit.ExportBytes {
		return Session{}, errTooHeavy
	}
	a, known := st.folders[folder]
	if !known {
		a.session, a.err = st.load(folder)
		st.folders[folder] = a
	}
	if a.err != nil {
		return Session{}, a.err
	}
	s, err := a.session.WithAgent(id)
	if err != nil {
		return Session{}, err
	}
	st.agents[key] = s
	st.kept += itemBytes * len(s.snapshot.Agent.Rules()) // each agent has a copy of the top-level rules
	return s, nil
}

// folderFor returns the folder whose configuration holds for a call today.
func (st *stage) folderFor(c *PastCall, home string) (string, error) {
	_, inside := st.syntax.Below(st.top, c.Root)
	rest, atHome := hostfs.SyntaxOf(home).Below(home, c.Directory)
	isHere := !st.host.Checkout && st.syntax.IsAbs(c.Root) && st.exists(c.Root)
	folder := path.Join(st.top, rest)
	switch {
	case isHere && (inside || !atHome):
		folder = c.Directory
	case !atHome:
		return "", errors.New("session: the session had moved to another project, which is not on this machine")
	case !st.host.Checkout:
		folder = st.syntax.Join(st.top, rest)
	}
	return st.nearestExisting(folder), nil
}

// nearestExisting returns folder, or the one above the first on the way to it that is missing,
// but none above the project's top. The folders that lie below a missing one cost nothing.
func (st *stage) nearestExisting(folder string) string {
	volume, _ := st.syntax.Split(folder)
	for end := len(volume) + 1; end <= len(folder); end++ {
		if end < len(folder) && folder[end] != '/' {
			continue
		}
		_, holdsTop := st.syntax.Below(folder[:end], st.top)
		if !holdsTop && !st.exists(folder[:end]) {
			return st.syntax.Dir(folder[:end])
		}
	}
	return folder
}

func (st *stage) exists(folder string) bool {
	if !st.host.Checkout {
		folder = st.syntax.Name(folder)
	}
	if st.host.FS == nil {
		return false
	}
	info, err := fs.Stat(st.host.FS, folder)
	return err == nil && info.IsDir()
}

func (st *stage) load(folder string) (Session, error) {
	project, err := st.start.project.In(st.syntax.Native(folder))
	if err != nil {
		return Session{}, err
	}
	st.kept += sizeOf(project)
	// Each call names its agent, so the project need not have a default one.
	return Session{project: project, workspace: newWorkspace(project)}, nil
}

// sizeOf returns about the bytes that a project keeps in memory.
func sizeOf(p *opencode.Project) int {
	size := itemBytes * (len(p.Written()) + len(p.Agents()))
	for _, file := range p.Sources() {
		content, _ := p.Text(file)
		size += len(content)
		if !strings.EqualFold(path.Ext(file), ".md") { // a parsed value can take far more than its text
			size += itemBytes * jsonc.Count(content)
		}
	}
	return size
}
