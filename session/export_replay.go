package session

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Replayed is a past call, and the session that would make it today.
type Replayed struct {
	Export *Export
	Call   *PastCall
	// Session has the call's agent and directory, and the export's rules. It is zero if there is no such session today.
	Session Session

	err error
}

// Distinct returns one export for each session, in order: of several, the one with the most calls.
func Distinct(exports []*Export) []*Export {
	var distinct []*Export
	index := map[string]int{}
	for _, e := range exports {
		i, seen := index[e.ID]
		switch {
		case !seen || e.ID == "":
			index[e.ID], distinct = len(distinct), append(distinct, e)
		case len(e.Calls) > len(distinct[i].Calls):
			distinct[i] = e
		}
	}
	return distinct
}

// Replay yields every call of the [Distinct] exports, to be judged on the project and
// the saved approvals of s. Nobody is taken to answer "always".
//
// The project may be a copy of the one in which the calls were made. Their paths then
// mean what they meant there: one that lay in that project lies in this one, and any
// other is outside. A call in a subfolder gets the configuration of that subfolder here.
func (s Session) Replay(exports ...*Export) iter.Seq[Replayed] {
	return func(yield func(Replayed) bool) {
		exports := Distinct(exports)
		stage := newStage(s, exports)
		for _, e := range exports {
			var r Replayed
			home := stage.homeOf(e)
			for i := range e.Calls {
				c := &e.Calls[i]
				if i == 0 || c.Agent != r.Call.Agent || c.Directory != r.Call.Directory {
					r.Session, r.err = stage.session(e, c, home)
				}
				r.Export, r.Call = e, c
				if !yield(r) {
					return
				}
			}
		}
	}
}

// Trace decides the call on its requests, whatever has become of its files. A call of
// execute has the steps of all the calls that its code made.
//
// Beside the errors of [Session.Trace], there is no answer if the call's agent or
// directory cannot be had today, or if it failed before any rule could bear on it.
func (r Replayed) Trace() (toolcall.Verdict, error) {
	switch {
	case r.Call == nil:
		return toolcall.Verdict{}, errZero
	case r.err != nil:
		return toolcall.Verdict{}, r.err
	case r.Call.flaw != nil:
		return toolcall.Verdict{}, &toolcall.Error{Tool: r.Call.Tool, Err: r.Call.flaw}
	case !r.hasInner():
		return r.Session.Trace(r.Call.Call)
	}
	v, err := r.Session.Trace(toolcall.Call{Tool: "execute", Input: []byte(`{"code": "0"}`)})
	if err != nil || v.Outcome == toolcall.Withheld {
		return v, err
	}
	for _, c := range r.Call.inner {
		inner, err := r.traceInner(c)
		if err != nil {
			return toolcall.Verdict{}, err
		}
		v.Steps, v.Approvals = append(v.Steps, inner.Steps...), append(v.Approvals, inner.Approvals...)
		if inner.Decision.Effect > v.Decision.Effect {
			v.Decision, v.Outcome, v.WithheldBy = inner.Decision, inner.Outcome, inner.WithheldBy
		}
	}
	if v.Outcome == toolcall.NoRequest && len(v.Steps) > 0 {
		v.Outcome = toolcall.Decided
	}
	v.Always, _ = v.Always.Append(v.Approvals...) // an Unknown layer stays as it is
	return v, nil
}

// Evaluate returns the decision of [Replayed.Trace], with no reasons. Where it fails, so does Trace.
func (r Replayed) Evaluate() (rulespool.Decision, error) {
	if r.Call != nil && r.err == nil && r.Call.flaw == nil && !r.hasInner() {
		return r.Session.Evaluate(r.Call.Call)
	}
	v, err := r.Trace()
	return v.Decision, err
}

func (r Replayed) hasInner() bool { return r.Call.Tool == "execute" && r.Call.inner != nil }

func (r Replayed) traceInner(c toolcall.Call) (toolcall.Verdict, error) {
	if c.Tool != "fetch" {
		return r.Session.Trace(c)
	}
	// Unlike webfetch, fetch is never withheld.
	url := toolcall.Call{Tool: "webfetch", Input: c.Input}.Subject()
	if url == "" {
		return toolcall.Verdict{}, &toolcall.Error{Tool: "execute", Err: fmt.Errorf("%w: a fetch has no URL", toolcall.ErrUnsupported)}
	}
	fetch := rulespool.Request{Action: "webfetch", Resources: []string{url}}
	return r.Session.TraceRequest(toolcall.Request{Request: fetch, Save: []string{"*"}})
}

// maxFolders bounds the folders whose configuration one replay loads.
const maxFolders = 1000

// A stage finds today's session for a past call.
type stage struct {
	start    Session
	host     opencode.Host
	syntax   hostfs.Syntax // of the host's own paths
	top      string        // the folder that stands for the top of an export's project
	parents  map[string]string
	folders  map[string]attempt // by today's folder
	sessions map[[4]string]attempt
}

type attempt struct {
	session Session
	err     error
}

func newStage(s Session, exports []*Export) *stage {
	st := &stage{start: s, parents: map[string]string{}, folders: map[string]attempt{}, sessions: map[[4]string]attempt{}}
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
	root, err := hostfs.Root(st.host.FS, st.syntax, directory)
	isRecorded := func(e *Export) bool { return len(e.Calls) > 0 && e.Calls[0].Root == root }
	st.top = root
	if err != nil || slices.ContainsFunc(s.project.Sources(), isOwn) && !slices.ContainsFunc(exports, isRecorded) {
		st.top = directory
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
	key := [4]string{home, c.Root, c.Directory, c.Agent}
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
	a, known := st.folders[folder]
	if !known {
		a.session, a.err = st.load(folder)
		st.folders[folder] = a
	}
	if a.err != nil {
		return Session{}, a.err
	}

	drive := ""
	if then != hostfs.Windows && st.host.Platform == rulespool.Windows {
		drive = "C:"
	}
	s, w, root := a.session, *a.session.workspace, drive+c.Root
	w.Directory, w.root = drive+c.Directory, func() string { return root }
	s.workspace = &w
	return s.WithAgent(c.Agent)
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
	for folder != st.top && folder != st.syntax.Dir(folder) && !st.exists(folder) {
		folder = st.syntax.Dir(folder)
	}
	return folder, nil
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
	if len(st.folders) > maxFolders {
		return Session{}, fmt.Errorf("session: the number of directories is %w of %d", rulespool.ErrLimit, maxFolders)
	}
	project, err := st.start.project.In(st.syntax.Native(folder))
	if err != nil {
		return Session{}, err
	}
	// Each call names its agent, so the project need not have a default one.
	return Session{project: project, workspace: newWorkspace(project)}, nil
}
