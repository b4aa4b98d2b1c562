package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

func runHistory(ctx context.Context, in *invocation) error {
	var o check.HistoryOptions
	dir := in.flags.String("dir", ".", "the `folder` of the project, or of a copy of it")
	saved := in.flags.String("saved", "", savedUsage)
	top := in.flags.Int("top", check.DefaultTop, "suggest at most `N` rules")
	write := in.flags.Bool("write", false, "add the suggested rules to the files")
	in.flags.Func("only", "suggest only the rules with these `patterns`, such as 'ls *,git diff *'; repeatable", func(names string) error {
		for name := range strings.SplitSeq(names, ",") {
			if strings.TrimSpace(name) == "" {
				return errors.New("a pattern is empty")
			}
			o.Only = append(o.Only, strings.TrimSpace(name))
		}
		return nil
	})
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

	o.Top = *top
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
	exports, err := in.readSessions(names)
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
	if live {
		in.warnOfRelease(ctx)
	}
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

// readSessions reads the named exports. A folder stands for the exports in it.
func (in *invocation) readSessions(names []string) ([]*session.Export, error) {
	var exports []*session.Export
	var others []string
	for _, name := range names {
		files, isFolder := jsonFiles(name)
		had := len(exports)
		for _, file := range files {
			e, err := readSession(file)
			switch {
			case err == nil:
				exports = append(exports, e)
			case isFolder && isOtherJSON(file):
				others = append(others, file)
			default:
				return nil, fmt.Errorf("%s: %w", text.Quote(file), hostfs.Cause(err))
			}
		}
		if len(exports) == had {
			return nil, fmt.Errorf("%s: the folder has no .json file that is a session's export", text.Quote(name))
		}
	}
	if len(others) > 0 {
		fmt.Fprintf(in.stderr, "rulespool: passed over %s with other JSON: %s\n", text.Count(len(others), "file"), text.Names(others))
	}
	return exports, nil
}

// jsonFiles returns the JSON files in a folder, or else the name itself.
func jsonFiles(name string) (files []string, isFolder bool) {
	entries, err := os.ReadDir(name)
	if err != nil {
		return []string{name}, false
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") && !entry.IsDir() {
			files = append(files, filepath.Join(name, entry.Name()))
		}
	}
	return files, true
}

// isOtherJSON reports whether a file is sound JSON, perhaps with comments, and was not meant as an export.
// One that is empty or cut off may have been.
func isOtherJSON(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit.LoadBytes))
	if err != nil {
		return false
	}
	data, flaw := jsonc.Plain(string(data))
	if flaw != nil || !json.Valid(data) {
		return false
	}
	if inner := strictjson.Member(data, "data"); inner != nil {
		data = inner
	}
	info := strictjson.Member(data, "info")
	hasSessionID := bytes.HasPrefix(strictjson.Member(info, "id"), []byte(`"ses`))
	return info == nil || !hasSessionID && strictjson.Member(data, "messages") == nil
}

func readSession(name string) (*session.Export, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return session.ReadExport(file)
}
