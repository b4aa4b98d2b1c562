package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

type explainFlags struct {
	dir, agent, via        string
	agents, session, saved string
	action                 string
	live, raw, call, json  bool
}

func runExplain(ctx context.Context, in *invocation) error {
	var f explainFlags
	in.flags.StringVar(&f.dir, "dir", ".", "the `folder` that OpenCode works in")
	in.flags.StringVar(&f.agent, "agent", "", "the agent's `id`, if not the default one")
	in.flags.StringVar(&f.via, "via", "",
		"`subagents` that the agent starts, one from the other, as in A,B; the last makes the call")
	in.flags.StringVar(&f.agents, "agents", "",
		"take the agents from an export, such as a `file` from \"opencode debug agents\"")
	in.flags.StringVar(&f.session, "session", "", "a session's export `file`, or with -live its ID (default a new session)")
	in.flags.StringVar(&f.saved, "saved", "", "an export `file` of saved approvals, or \"none\" (default unknown)")
	in.flags.StringVar(&f.action, "action", "shell", "the `tool` or action: shell, read, edit, webfetch, server_tool, ...")
	in.flags.BoolVar(&f.live, "live", false,
		`ask the running OpenCode, through "opencode api"; with no argument, explain its pending requests`)
	in.flags.BoolVar(&f.raw, "raw", false, "take each argument as one resource of a request, exactly as it is")
	in.flags.BoolVar(&f.call, "call", false, "take the argument as the JSON input of the tool that -action names")
	in.flags.BoolVar(&f.json, "json", false, "print JSON")
	args, err := in.parse()
	if err != nil {
		return err
	}
	if f.live && len(args) == 0 && f.action == "shell" {
		return f.explainPending(ctx, in)
	}
	if err := f.checkQuestion(args); err != nil {
		return err
	}
	if !in.isGiven("action") && !f.raw && !f.call && namesOnlyFile(f.dir, args[0]) {
		return fmt.Errorf("%s looks like a file and not a program: add -action read or -action edit, or -action shell to run it",
			text.Brief(args[0]))
	}

	s, notes, err := f.start(ctx, in)
	if err != nil {
		return err
	}
	x, err := f.explain(ctx, s, args)
	if err != nil {
		return err
	}
	if f.live {
		in.warnOfRelease(ctx)
	}
	if !x.Decision.Certain() {
		notes = append(notes, "Saved approvals were not read, and one could let this through: add -live, or -saved FILE.")
	}
	x.Notes = append(x.Notes, notes...)
	if f.json {
		return printJSON(in, x)
	}
	_, err = fmt.Fprintln(in.stdout, x)
	return err
}

func printJSON[T any](in *invocation, v T) error {
	data, err := strictjson.Marshal(v, "  ")
	if err == nil {
		_, err = in.stdout.Write(data)
	}
	return err
}

// checkQuestion refuses the questions that would get a true but misleading answer.
func (f explainFlags) checkQuestion(args []string) error {
	tool, isTool := action.Named(f.action)
	meant := cmp.Or(action.Meant(f.action), f.action)
	if lower := strings.ToLower(meant); action.IsKnown(lower) {
		meant = lower
	}
	switch {
	case f.raw && f.call:
		return errors.New("give -raw or -call, not both")
	case len(args) > 1 && !f.raw:
		return fmt.Errorf("got %d arguments, want one: quote a command whole, or use -raw for several resources", len(args))
	case len(args) == 0 && (f.raw || f.call || tool.Subject != "" || f.action == "external_directory"):
		return errors.New("give a command, a path or a resource")
	case meant != f.action && !f.call && (f.raw || !isTool || f.action == "patch" && !strings.Contains(args[0], "*** Begin Patch")):
		return fmt.Errorf("no tool asks under the action %s: use -action %s", text.Quote(f.action), meant)
	}
	return nil
}

func (f explainFlags) explain(ctx context.Context, s session.Session, args []string) (*check.Explanation, error) {
	if f.raw || !f.call && len(args) > 0 && !isTool(s, f.action) {
		v, err := s.TraceRequest(toolcall.Request{Request: rulespool.Request{Action: f.action, Resources: args}, Save: []string{}})
		if err != nil {
			return nil, err
		}
		x, err := check.ExplainVerdict(ctx, s, v)
		if err == nil && !action.IsKnown(f.action) && !isTool(s, f.action) {
			x.Notes = append(x.Notes, "No tool that the configuration names asks under "+text.Quote(f.action)+".")
		}
		return x, err
	}

	argument := strings.Join(args, "")
	call := toolcall.Call{Tool: f.action, Input: []byte(argument)}
	if !f.call {
		var err error
		call, err = toolcall.NewCall(f.action, argument)
		if err != nil {
			return nil, fmt.Errorf("%w, with -call", err)
		}
	}
	x, err := check.Explain(ctx, s, call)
	if errors.Is(err, toolcall.ErrSyntax) || errors.Is(err, toolcall.ErrUnsupported) {
		err = fmt.Errorf("%w\nto give the resources yourself, use -raw", err)
	}
	return x, err
}

// isTool reports whether name is one of OpenCode's tools, or one of a configured MCP server.
func isTool(s session.Session, name string) bool {
	for _, server := range s.Project().Servers() {
		if strings.HasPrefix(name, action.ServerPrefix(server.Name)) {
			return true
		}
	}
	_, own := action.Named(name)
	return own
}

func (f explainFlags) explainPending(ctx context.Context, in *invocation) error {
	if f.agent+f.via+f.agents+f.saved != "" || f.raw || f.call {
		return errors.New("give a command, a path or a resource; for pending requests, give only -live, -dir and -session")
	}
	pending, err := in.server().Pending(ctx, f.dir)
	if err != nil {
		return err
	}
	in.warnOfRelease(ctx)
	type explained struct {
		ID        string `json:"id"`
		SessionID string `json:"sessionID"`
		*check.Explanation
	}
	all, texts, failed := []explained{}, []string{}, 0
	for _, p := range pending {
		if f.session != "" && p.SessionID != f.session {
			continue
		}
		if p.Err != nil {
			fmt.Fprintln(in.stderr, "rulespool:", p.Err)
			failed++
			continue
		}
		x, err := check.ExplainVerdict(ctx, p.Session, p.Verdict)
		if err != nil {
			return err
		}
		x.Notes = append(x.Notes, "This is request "+text.Word(p.ID)+" of session "+text.Word(p.SessionID)+".")
		all, texts = append(all, explained{p.ID, p.SessionID, x}), append(texts, x.String())
	}
	if failed > 0 && len(all) == 0 {
		return errors.New("no pending request can be explained")
	}
	if f.json {
		return printJSON(in, map[string][]explained{"pending": all})
	}
	_, err = fmt.Fprintln(in.stdout, cmp.Or(strings.Join(texts, "\n\n\n"), "No request is pending in this folder."))
	return err
}
