package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// ErrNotOpen refuses a question about a directory that the server has not opened.
// Any such question makes it load the directory, which runs the plugins and MCP
// servers there. So a [Server] is the first to ask only if it sees that there are none.
var ErrNotOpen = errors.New("the server has not opened this folder")

var (
	errWouldStart = errors.New("asking about it would start")
	errNoDisk     = errors.New("the server's files cannot be seen without Server.Host")
)

// open returns the host of a directory that the server may be asked about.
// Every route with a location, and so every use of [in], must come after it.
func (srv Server) open(ctx context.Context, directory string) (opencode.Host, error) {
	host, err := srv.hostAt(directory)
	if err != nil {
		return opencode.Host{}, err
	}
	return host, srv.checkOpen(ctx, host)
}

// checkOpen returns [ErrNotOpen] if a question about a host's directory could run what it holds.
func (srv Server) checkOpen(ctx context.Context, host opencode.Host) error {
	// The server knows a directory by its spelling: a link to it, or a folder in it, loads anew.
	opened, listed, err := srv.opened(ctx)
	syntax := hostfs.SyntaxOf(host.Directory)
	same := func(other string) bool { return syntax.Resolve("", other) == syntax.Resolve("", host.Directory) }
	if err != nil || slices.ContainsFunc(opened, same) {
		return err
	}

	const remedy = "open it in OpenCode first, if you trust it"
	directory := text.Start(host.Directory, 200)
	code, err := srv.startedIn(host)
	switch {
	case !listed && (errors.Is(err, errNoDisk) || errors.Is(err, fs.ErrNotExist)):
		return nil // a stand-in, such as recorded replies: OpenCode always has the list
	case err != nil:
		return fmt.Errorf("session: %s: %w, and asking about it could run its plugins and MCP servers (%s): %w",
			directory, ErrNotOpen, remedy, err)
	case len(code) > 0:
		return fmt.Errorf("session: %s: %w, and %w %s: %s", directory, ErrNotOpen, errWouldStart, text.Few(code), remedy)
	}
	return nil
}

// opened returns the directories that the server has loaded, and whether it has such a list.
func (srv Server) opened(ctx context.Context) (directories []string, listed bool, err error) {
	reply, err := srv.get(ctx, "/api/debug/location")
	if errors.Is(err, ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	var list []struct {
		Directory string `json:"directory"`
	}
	listed = strictjson.UnmarshalKnown(reply, &list) == nil
	for _, l := range list {
		directories = append(directories, l.Directory)
	}
	return directories, listed, nil
}

// startedIn names, for people, what the server would start on loading a host's directory.
// It leaves out the user's own code, which is whatever starts in the home folder too.
func (srv Server) startedIn(host opencode.Host) ([]string, error) {
	if host.FS == nil {
		if !srv.loopback {
			return nil, errNoDisk
		}
		local, err := opencode.LocalHost(host.Directory)
		if err != nil {
			return nil, err
		}
		local.Directory = host.Directory // with its links, as the server is given it
		host = local
	}

	// The server need not share the settings with which the caller hides or switches off a project's code.
	host.Global, host.Env = opencode.Folder{}, maps.Clone(host.Env)
	maps.DeleteFunc(host.Env, func(name, _ string) bool { return strings.HasPrefix(strings.ToUpper(name), "OPENCODE_") })
	here, err := codeAtLoad(host)
	if err != nil || len(here) == 0 {
		return nil, err
	}
	host.Directory = host.Home
	own, _ := codeAtLoad(host) // what cannot be read excuses nothing

	var names []string
	for _, c := range here {
		if !slices.ContainsFunc(own, func(o opencode.Code) bool { return o.Origin == c.Origin && o.Digest == c.Digest }) {
			names = append(names, fmt.Sprintf("the %s at %v", c.Kind, c.Origin))
		}
	}
	return names, nil
}

// codeAtLoad returns the code that starts as soon as a host's directory loads. The rest waits for a session to use it.
func codeAtLoad(host opencode.Host) ([]opencode.Code, error) {
	project, err := opencode.Load(host)
	if err != nil {
		return nil, err
	}
	code, err := project.Code()
	atLoad := []opencode.CodeKind{opencode.Plugin, opencode.LocalServer, opencode.RemoteServer, opencode.Frontmatter}
	return slices.DeleteFunc(code, func(c opencode.Code) bool { return !slices.Contains(atLoad, c.Kind) }), err
}
