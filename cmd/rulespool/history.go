package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

func runHistory(ctx context.Context, in *invocation) error {
	dir := in.flags.String("dir", ".", "the `folder` of the project, or of a copy of it")
	saved := in.flags.String("saved", "", savedUsage)
	top := in.flags.Int("top", check.DefaultTop, "suggest at most `N` rules")
	write := in.flags.Bool("write", false, "add the suggested rules to the files")
	base := in.flags.String("base", "", "the project's `folder` before a change; say which past calls it changes")
	fix := in.flags.Bool("fix", false, `say which past calls the edits of "rulespool fix" would change`)
	live := in.flags.Bool("live", false, "take the project's recent sessions and its approvals from the opencode command")
	recent := in.flags.Int("sessions", 50, "with -live, take the newest `N` sessions")
	output := in.reportFlags()
	in.flags.Lookup("notes").Usage = "show every group, and not only the largest"
	names, err := in.parse()
	switch {
	case err != nil:
		return err
	case len(names) == 0 && !*live && *saved == "":
		return errors.New(`give the files that "opencode session export ID" wrote, or -live`)
	case *top < 0 || *recent < 1:
		return errors.New("-top must be 0 or more, and -sessions 1 or more")
	}
	host, err := in.host(opencode.LocalHost, *dir)
	if err != nil {
		return err
	}

	o := check.HistoryOptions{Top: *top}
	if *top == 0 {
		o.Top = -1
	}
	if *base != "" {
		o.Base = new(opencode.Host)
		*o.Base, err = in.host(opencode.LocalHost, *base)
		if err != nil {
			return err
		}
	}
	if *fix {
		o.Fix, err = check.Mend(ctx, host, check.MendOptions{})
		if err != nil {
			return err
		}
	}
	exports, err := readSessions(names)
	if err != nil {
		return err
	}
	if *live {
		more, err := in.recentSessions(ctx, *dir, *recent)
		if err != nil {
			return err
		}
		exports = append(exports, more...)
	}
	o.Saved, err = in.approvals(ctx, *saved, *live, *dir)
	if err != nil {
		return err
	}

	replay, err := check.History(ctx, host, exports, o)
	if err != nil {
		return err
	}
	if *write {
		if err := replay.Apply(host.Directory); err != nil {
			return err
		}
	}
	return replay.Write(in.stdout, *output)
}

const savedUsage = "the `file` with the output of \"opencode api GET /api/permission/saved\", or none; each approval is reviewed"

// approvals returns the approvals in the named file, or without one those of the server if live is set.
func (in *invocation) approvals(ctx context.Context, name string, live bool, directory string) ([]session.Approval, error) {
	switch {
	case name == "" && live:
		return in.server().Approvals(ctx, directory)
	case name == "" || name == "none":
		return nil, nil
	}
	return readExport(name, session.ReadApprovals)
}

// recentSessions fetches sessions from the server, and shows how far it is on a terminal.
func (in *invocation) recentSessions(ctx context.Context, directory string, n int) ([]*session.Export, error) {
	if !isTerminal(in.stderr) {
		return in.server().Recent(ctx, directory, n, nil)
	}
	const width = 40
	show := func(s string) { fmt.Fprintf(in.stderr, "\r%-*s\r%s", width, "", s) }
	defer show("")
	show("Asking OpenCode for its sessions")
	progress := func(done, total int) { show(fmt.Sprintf("Exporting session %d of %d", done+1, total)) }
	return in.server().Recent(ctx, directory, n, progress)
}

// readSessions reads the named exports. A folder stands for the JSON files in it.
func readSessions(names []string) ([]*session.Export, error) {
	var exports []*session.Export
	for _, name := range names {
		files := []string{name}
		if entries, err := os.ReadDir(name); err == nil {
			files = nil
			for _, entry := range entries {
				if strings.HasSuffix(entry.Name(), ".json") && !entry.IsDir() {
					files = append(files, filepath.Join(name, entry.Name()))
				}
			}
		}
		if files == nil {
			return nil, fmt.Errorf("%s: the folder has no .json file", text.Quote(name))
		}
		for _, file := range files {
			e, err := readSession(file)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", text.Quote(file), hostfs.Cause(err))
			}
			exports = append(exports, e)
		}
	}
	return exports, nil
}

func readSession(name string) (*session.Export, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return session.ReadExport(file)
}
