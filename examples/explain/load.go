package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A source is everything that a question is put to.
type source struct {
	snapshot  rulespool.Snapshot
	workspace toolcall.Workspace
	project   *opencode.Project // nil unless the rules come from configuration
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
	host, err := opencode.LocalHost(cmp.Or(o.dir, "."))
	if err != nil {
		return from, err
	}
	from.workspace = toolcall.Workspace{FS: host.FS, Home: host.Home, Directory: host.Directory}

	switch s := &from.snapshot; {
	case o.sample():
		*s, from.workspace = sample, toolcall.Workspace{FS: host.FS, Home: "/home/user", Directory: "/home/user/project"}
	case o.agents != "":
		s.Agent, err = readLayer(o.agents, func(export []byte) (rulespool.Layer, error) { return opencode.AgentLayer(export, o.agent) })
	case o.dir != "":
		if from.project, err = opencode.Load(host); err == nil {
			*s, err = from.project.Snapshot(o.agent)
		}
	case o.agent != "":
		err = errors.New("-agent names an agent in -dir or -agents: give one of those too")
	}
	if err == nil && o.session != "" {
		from.snapshot.Session, err = readLayer(o.session, opencode.SessionLayer)
	}
	if err == nil && o.saved != "" {
		from.snapshot.Saved, err = readLayer(o.saved, opencode.SavedLayer)
	}
	if o.platform != nil {
		from.snapshot.Platform = *o.platform
	}
	return from, err
}

func readLayer(path string, read func([]byte) (rulespool.Layer, error)) (rulespool.Layer, error) {
	if path == "none" {
		return rulespool.EmptyLayer(), nil
	}
	export, err := os.ReadFile(path)
	if err != nil {
		return rulespool.UnknownLayer(), err
	}
	layer, err := read(export)
	if err != nil {
		err = fmt.Errorf("%q: %w", path, err)
	}
	return layer, err
}
