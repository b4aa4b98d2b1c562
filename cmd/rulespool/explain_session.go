package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// start returns the session that the flags describe, and what to tell the user about it.
func (f explainFlags) start(ctx context.Context, in *invocation) (s session.Session, notes []string, err error) {
	if f.live {
		s, err = f.liveSession(ctx, in)
	} else {
		s, err = f.localSession(in)
	}
	if errors.Is(err, opencode.ErrUnknownAgent) && f.agent == "" {
		err = fmt.Errorf("%w\nname one with -agent", err)
	}
	if err != nil {
		return s, nil, err
	}
	if f.saved != "" {
		saved, err := readSaved(f.saved)
		if err != nil {
			return s, nil, err
		}
		s = s.WithSaved(saved)
	}
	if len(s.Project().Sources()) == 0 && !f.live && f.agents == "" {
		notes = append(notes, "No configuration was found for this folder, so the rules are OpenCode's own.")
	}
	if f.via == "" {
		return s, notes, nil
	}
	for id := range strings.SplitSeq(f.via, ",") {
		id = strings.TrimSpace(id)
		child, err := s.Child(id)
		if err != nil {
			return s, nil, err
		}
		call, _ := toolcall.NewCall("subagent", id) // Child has made and decided the same call
		if d, _ := s.Evaluate(call); d.Effect == rulespool.Ask {
			notes = append(notes, fmt.Sprintf("First, the user is asked before %s starts %s.", text.Word(s.Agent()), text.Word(id)))
		}
		s = child
	}
	return s, notes, nil
}

func (f explainFlags) localSession(in *invocation) (session.Session, error) {
	host, err := in.host(opencode.LocalHost, f.dir)
	if err != nil {
		return session.Session{}, err
	}
	var project *opencode.Project
	if f.agents == "" {
		project, err = opencode.Load(host)
	} else {
		project, err = readExport(f.agents, func(export []byte) (*opencode.Project, error) {
			return opencode.FromExports(host, opencode.Exports{Agents: export})
		})
	}
	if errors.Is(err, opencode.ErrUnknowable) {
		err = fmt.Errorf("%w\nuse -live, or give that output with -agents", err)
	}
	if err != nil {
		return session.Session{}, err
	}
	info := opencode.SessionInfo{Rules: rulespool.EmptyLayer()}
	if f.session != "" && f.session != "none" {
		info, err = readExport(f.session, opencode.ReadSession)
		if err != nil {
			return session.Session{}, err
		}
	}
	info.Agent = cmp.Or(f.agent, info.Agent)
	return session.Resume(project, info)
}

func (f explainFlags) liveSession(ctx context.Context, in *invocation) (session.Session, error) {
	switch {
	case f.agents != "" || in.global != "":
		return session.Session{}, errors.New("-live takes the configuration from the server: leave out -agents and -global")
	case f.session == "" || f.session == "none":
		return in.server().New(ctx, f.dir, f.agent)
	case !strings.HasPrefix(f.session, "ses"):
		return session.Session{}, errors.New(`with -live, -session takes a session's ID: see "opencode session list"`)
	}
	s, err := in.server().Session(ctx, f.session)
	if err != nil || f.agent == "" {
		return s, err
	}
	return s.WithAgent(f.agent)
}

// server returns the OpenCode that runs on this machine.
func (in *invocation) server() session.Server {
	server := session.CLI("opencode")
	server.Host = func(directory string) (opencode.Host, error) { return in.host(opencode.LocalHost, directory) }
	return server
}

// warnOfRelease says so if the server is another release than the one that is modelled. One that does not tell is no cause to fail.
func (in *invocation) warnOfRelease(ctx context.Context) {
	if release, err := in.server().Release(ctx); err == nil && release != rulespool.OpenCodeVersion {
		fmt.Fprintf(in.stderr, "rulespool: warning: the server is OpenCode %s, and may decide otherwise than %s, which these answers are for\n",
			text.Word(release), rulespool.OpenCodeVersion)
	}
}

func readSaved(name string) (rulespool.Layer, error) {
	if name == "none" {
		return rulespool.EmptyLayer(), nil
	}
	return readExport(name, opencode.SavedLayer)
}

// readExport gives the content of a file to read, and names the file in any error.
func readExport[T any](name string, read func([]byte) (T, error)) (result T, err error) {
	data, err := readFile(name)
	if err == nil {
		result, err = read(data)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", text.Quote(name), hostfs.Cause(err))
	}
	return result, err
}

// readFile reads a file, or enough of it for a reader to tell that it is too large.
func readFile(name string) ([]byte, error) {
	const enough = 256<<20 + 1
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() <= enough {
		return os.ReadFile(name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, enough))
}
