package session

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/text"
)

// Export returns the export of one session. Its errors include those of [ReadExport].
func (srv Server) Export(ctx context.Context, id string) (*Export, error) {
	reply, err := srv.get(ctx, "/api/experimental/session/"+url.QueryEscape(id)+"/export")
	if err != nil {
		return nil, err
	}
	e, err := ReadExport(bytes.NewReader(reply))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text.Start(id, 80), err)
	}
	return e, nil
}

// Recent returns the exports of the newest n sessions of the project that holds
// directory, and of the subagents that their calls or commands started. A subagent's
// session that cannot be had is left out. If progress is not nil, it is called before each export.
func (srv Server) Recent(ctx context.Context, directory string, n int, progress func(done, total int)) ([]*Export, error) {
	ids, err := srv.newest(ctx, directory, n)
	if err != nil {
		return nil, err
	}
	listed, seen := len(ids), map[string]bool{}
	for _, id := range ids {
		seen[id] = true
	}
	var exports []*Export
	held := 0
	for i := 0; i < len(ids); i++ {
		if progress != nil {
			progress(i, len(ids))
		}
		e, err := srv.Export(ctx, ids[i])
		if err != nil && (i < listed || ctx.Err() != nil) {
			return nil, err
		}
		if err != nil {
			continue
		}
		exports = append(exports, e)
		for _, id := range e.Children {
			if !seen[id] {
				seen[id] = true
				ids = append(ids, id)
			}
		}
		held += len(e.Calls) + len(e.Children)
		if held > limit.Entries { // a server could name new subagents without end
			return nil, fmt.Errorf("session: the number of calls and subagents is %w of %d", rulespool.ErrLimit, limit.Entries)
		}
	}
	return exports, nil
}

// newest returns the IDs of a project's newest top-level sessions.
func (srv Server) newest(ctx context.Context, directory string, n int) ([]string, error) {
	if n < 1 {
		return nil, fmt.Errorf("session: got %d for the number of sessions, want at least 1", n)
	}
	host, err := srv.open(ctx, directory)
	if err != nil {
		return nil, err
	}
	var here struct {
		Project struct {
			ID        string `json:"id"`
			Directory string `json:"directory"`
		} `json:"project"`
	}
	if err := getJSON(ctx, srv, in(host.Directory, "/api/location"), &here); err != nil {
		return nil, err
	}
	var list struct {
		Data []struct {
			ID       string `json:"id"`
			Location struct {
				Directory string `json:"directory"`
			} `json:"location"`
		} `json:"data"`
	}
	query := url.Values{"project": {here.Project.ID}, "parentID": {"null"}, "order": {"desc"}, "limit": {strconv.Itoa(n)}}
	if err := getJSON(ctx, srv, "/api/session?"+query.Encode(), &list); err != nil {
		return nil, err
	}
	var ids []string
	syntax := hostfs.SyntaxOf(here.Project.Directory)
	for _, s := range list.Data {
		// All the repositories that have no commit share one ID.
		_, below := syntax.Below(syntax.Resolve("", here.Project.Directory), syntax.Resolve("", s.Location.Directory))
		if below || here.Project.ID != "global" {
			ids = append(ids, s.ID)
		}
	}
	return ids, nil
}
