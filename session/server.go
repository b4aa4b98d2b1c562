package session

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// What a [Server]'s Get returns for three HTTP statuses, for [errors.Is].
var (
	// ErrUnauthorized means that the password is missing or wrong.
	ErrUnauthorized = errors.New("HTTP 401 Unauthorized: give the server's OPENCODE_SERVER_PASSWORD")
	// ErrNotFound means a directory that does not exist, or a session that does not, or no longer does.
	ErrNotFound = errors.New("HTTP 404 Not Found: the server has no such directory or session")
	// ErrLoading is the status 503: the directory has not loaded yet. The route is then tried again.
	ErrLoading = errors.New("the server is still loading")
)

// A Server is a running OpenCode. It is only ever read, and is never made to run
// what a directory holds: see [ErrNotOpen]. [HTTP] and [CLI] make one.
type Server struct {
	// Get returns the body of the reply to a route, such as "/api/session/ses_1".
	// The route holds its query, with the location wherever one is needed.
	Get func(ctx context.Context, route string) ([]byte, error)
	// Host describes the server's machine, with OpenCode working in a directory. It
	// is [opencode.LocalHost] if that is this machine, and its files then give the
	// origins of rules. Without it pending requests are still explained, but a call
	// that depends on the disk or on $SHELL is an error.
	Host func(directory string) (opencode.Host, error)

	loopback bool // without a Host, this machine's files say whether a directory has code to run
}

// New returns a session as the server would start one in directory, for the named
// agent or the default one. Its agents, policies, settings and saved approvals
// are the server's, so its decisions are certain.
func (srv Server) New(ctx context.Context, directory, agent string) (Session, error) {
	host, err := srv.open(ctx, directory)
	if err != nil {
		return Session{}, err
	}
	l, err := srv.location(ctx, host)
	if err != nil {
		return Session{}, err
	}
	s, err := New(l.project, agent)
	if err != nil {
		return Session{}, err
	}
	return s.WithSaved(l.saved), nil
}

// Session returns one of the server's sessions as it is now, with its own
// directory, agent, rules and depth.
func (srv Server) Session(ctx context.Context, id string) (Session, error) {
	return srv.session(ctx, id, map[string]location{})
}

// Release returns the server's release of OpenCode. If that is not
// [rulespool.OpenCodeVersion], the server may decide otherwise than its sessions here do.
func (srv Server) Release(ctx context.Context) (string, error) {
	var info struct {
		Version string `json:"version"`
	}
	if err := getJSON(ctx, srv, "/api/info", &info); err != nil {
		return "", err
	}
	if info.Version == "" {
		return "", errors.New("session: GET /api/info: the reply has no version")
	}
	return info.Version, nil
}

// A location is what the sessions of one directory share.
type location struct {
	project *opencode.Project
	saved   rulespool.Layer
}

func (srv Server) hostAt(directory string) (opencode.Host, error) {
	switch {
	case srv.Host != nil:
		return srv.Host(directory)
	case hostfs.SyntaxOf(directory) == hostfs.Windows && hostfs.Windows.IsAbs(directory):
		return opencode.Host{Directory: directory, Platform: rulespool.Windows}, nil
	case path.IsAbs(directory):
		return opencode.Host{Directory: directory}, nil
	}
	return opencode.Host{}, fmt.Errorf("session: the directory %s is not an absolute path", text.Start(directory, 200))
}

func (srv Server) location(ctx context.Context, host opencode.Host) (location, error) {
	var e opencode.Exports
	var saved []byte
	for _, part := range []struct {
		route string
		reply *[]byte
	}{
		{"/api/agent", &e.Agents}, // first, as only it waits until the directory has loaded
		{"/api/config", &e.Config},
		{"/api/skill", &e.Skills},
		{"/api/mcp", &e.Servers},
		{"/api/plugin", &e.Plugins},
		{"/api/permission/saved", &saved},
	} {
		reply, err := srv.get(ctx, in(host.Directory, part.route))
		if err != nil {
			return location{}, err
		}
		*part.reply = reply
	}
	project, err := opencode.FromExports(host, e)
	if err != nil {
		return location{}, err
	}
	layer, err := opencode.SavedLayer(saved)
	return location{project, layer}, err
}

// maxAncestors bounds the chain of parents that is followed from a session.
const maxAncestors = 100

func (srv Server) session(ctx context.Context, id string, locations map[string]location) (Session, error) {
	info, err := srv.info(ctx, id)
	if err != nil {
		return Session{}, err
	}
	l, known := locations[info.Directory]
	if !known {
		host, err := srv.hostAt(info.Directory)
		if err != nil {
			return Session{}, err
		}
		host.Directory = info.Directory // a session's links stay as the server was given them
		if err := srv.checkOpen(ctx, host); err != nil {
			return Session{}, err
		}
		l, err = srv.location(ctx, host)
		if err != nil {
			return Session{}, err
		}
		locations[info.Directory] = l
	}
	s, err := Resume(l.project, info)
	if err != nil {
		return Session{}, err
	}
	s.depth, err = srv.ancestors(ctx, id, info.ParentID)
	if err != nil {
		return Session{}, err
	}
	return s.WithSaved(l.saved), nil
}

// ancestors counts the sessions above one, from its parent up.
func (srv Server) ancestors(ctx context.Context, id, parent string) (int, error) {
	n := 0
	for ; parent != ""; n++ {
		if n == maxAncestors {
			name := text.Start(id, 80)
			return 0, fmt.Errorf("session: the ancestors of %s are %w of %d", name, rulespool.ErrLimit, maxAncestors)
		}
		info, err := srv.info(ctx, parent)
		if err != nil {
			return 0, err
		}
		parent = info.ParentID
	}
	return n, nil
}

func (srv Server) info(ctx context.Context, id string) (opencode.SessionInfo, error) {
	reply, err := srv.get(ctx, "/api/session/"+url.QueryEscape(id))
	if err != nil {
		return opencode.SessionInfo{}, err
	}
	return opencode.ReadSession(reply)
}

// in returns a route that answers for directory. Without that, it would answer for the server's own.
func in(directory, route string) string {
	return route + "?" + url.Values{"location[directory]": {directory}}.Encode()
}

// get asks for a route, and again while the server is loading, for up to a minute.
func (srv Server) get(ctx context.Context, route string) ([]byte, error) {
	if srv.Get == nil {
		return nil, errors.New("session: the Server has no Get")
	}
	deadline := time.Now().Add(time.Minute)
	for {
		reply, err := srv.Get(ctx, route)
		switch {
		case err == nil:
			return reply, nil
		case !errors.Is(err, ErrLoading) || time.Now().After(deadline):
			return nil, fmt.Errorf("session: GET %s: %w", route, err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func getJSON[T any](ctx context.Context, srv Server, route string, v *T) error {
	reply, err := srv.get(ctx, route)
	if err != nil {
		return err
	}
	if err := strictjson.UnmarshalKnown(reply, v); err != nil {
		return fmt.Errorf("session: GET %s: %w", route, err)
	}
	return nil
}
