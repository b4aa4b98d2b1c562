package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A source is everything that a question is put to.
type source struct {
	snapshot  rulespool.Snapshot
	workspace toolcall.Workspace
	project   *opencode.Project // nil unless configuration was read
	notes     []string
}

var sample = rulespool.Snapshot{
	Agent: rulespool.NewLayer(
		rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Ask},
		rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny},
	),
	Session: rulespool.EmptyLayer(),
	Saved:   rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Allow}),
}

// sample reports whether the user gave no rules at all.
func (o options) sample() bool { return o.dir+o.agents+o.agent+o.session+o.saved == "" }

func load(o options) (from source, err error) {
	if o.sample() {
		return source{snapshot: sample, workspace: toolcall.Workspace{FS: os.DirFS("/"), Home: "/home/user", Directory: "/home/user/project"}}, nil
	}
	host, err := opencode.LocalHost(cmp.Or(o.dir, "."))
	if err != nil {
		return from, err
	}
	from.workspace = toolcall.Workspace{FS: host.FS, Home: host.Home, Directory: host.Directory}

	if o.dir != "" {
		if err := from.loadProject(host, o.agents != ""); err != nil {
			return from, err
		}
	}

	switch s := &from.snapshot; {
	case o.agents != "":
		s.Agent, err = readLayer(o.agents, func(export []byte) (rulespool.Layer, error) { return opencode.AgentLayer(export, o.agent) })
	case o.dir != "":
		*s, err = from.project.Snapshot(o.agent)
	case o.agent != "":
		err = errors.New("-agent names an agent in -dir or -agents: give one of those too")
	}
	if err == nil && o.session != "" {
		from.snapshot.Session, err = readLayer(o.session, opencode.SessionLayer)
	}
	if err == nil && o.saved != "" {
		from.snapshot.Saved, err = readLayer(o.saved, opencode.SavedLayer)
	}
	return from, err
}

// loadProject reads the host's configuration. Files that Load refuses do not stop
// a user who has an export, since that is the way around them.
func (from *source) loadProject(host opencode.Host, hasExport bool) (err error) {
	from.project, err = opencode.Load(host)
	switch {
	case hasExport && errors.Is(err, opencode.ErrUnknowable):
		from.notes = append(from.notes, "No policy was applied, and one could deny this: "+err.Error())
		return nil
	case err != nil:
		return err
	case len(from.project.Sources()) == 0:
		from.notes = append(from.notes, "No configuration was found for this folder.")
	default:
		from.notes = append(from.notes, fmt.Sprintf("Read: %q", from.project.Sources()))
	}
	from.notes = append(from.notes, "Not read: "+strings.Join(from.project.NotRead(), "; "))
	return nil
}

func readLayer(path string, read func([]byte) (rulespool.Layer, error)) (rulespool.Layer, error) {
	if path == "none" {
		return rulespool.EmptyLayer(), nil
	}
	export, err := os.ReadFile(path)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		err = unreadable.Err // the path follows, quoted
	}
	layer := rulespool.UnknownLayer()
	if err == nil {
		layer, err = read(export)
	}
	if err != nil {
		err = fmt.Errorf("%q: %w", path, err)
	}
	return layer, err
}
