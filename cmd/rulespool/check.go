package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

func runCheck(ctx context.Context, in *invocation) error {
	var o check.Options
	in.neverFlag(&o.Claims, "a `claim` such as publish or 'shell git push *', which no agent may be allowed; repeatable")
	dir := in.flags.String("dir", ".", "the `folder` in the checkout where OpenCode works")
	base := in.flags.String("base", "", "the checkout's `folder` before a change; only what the change brings is reported")
	baseRef := in.flags.String("base-ref", "", "like -base, from the merge base with a git `ref` such as origin/main")
	start := in.flags.Bool("init", false, "write a first rulespool.jsonc, and check nothing")
	reason := in.flags.String("accept", "", "write a waiver with this `reason` for each error, and drop the waivers that are spent")
	output := in.reportFlags(check.SARIF, check.GitHub)
	top, err := in.parseDirectory()
	if err != nil {
		return err
	}
	host, err := in.checkout(top, *dir)
	if err != nil {
		return err
	}

	switch {
	case *base != "" && *baseRef != "":
		return errors.New("give -base or -base-ref, not both")
	case *start && (*base != "" || *baseRef != "" || len(o.Claims) > 0 || *reason != ""):
		return errors.New("-init checks nothing, so it takes no base and no claim, and accepts nothing")
	case *start:
		return writeStarter(in, host, filepath.Join(top, check.ExpectationsFile))
	case *base != "":
		before, err := in.checkout(*base, *dir)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w\n-base takes a folder; for a branch or a commit, use -base-ref", err)
		}
		if err != nil {
			return err
		}
		o.Base = &before
	case *baseRef != "":
		commit, err := check.MergeBase(ctx, top, *baseRef)
		if err != nil {
			return err
		}
		revision, err := check.OpenRevision(ctx, top, commit)
		if err != nil {
			return err
		}
		defer revision.Close()
		o.Base = new(host)
		o.Base.FS = revision
	}
	if *reason != "" {
		if err := accept(ctx, in, host, o, top, *reason); err != nil {
			return err
		}
	}
	report, err := check.Run(ctx, host, o)
	if err != nil {
		return err
	}
	return in.print(report, output)
}

// accept says what it did on standard error, since standard output is for the report.
func accept(ctx context.Context, in *invocation, host opencode.Host, o check.Options, top, reason string) error {
	a, err := check.Accept(ctx, host, o, reason)
	if err == nil {
		err = a.Apply(top)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(in.stderr, "Added %s to %s, and removed %d.\n",
		text.Count(len(a.Added), "waiver"), check.ExpectationsFile, len(a.Removed))
	return err
}

// checkout returns the host of the checkout at top, with OpenCode working in its folder dir.
func (in *invocation) checkout(top, dir string) (opencode.Host, error) {
	host, err := in.host(opencode.CheckoutHost, top)
	host.Directory = filepath.ToSlash(dir)
	return host, err
}

func writeStarter(in *invocation, host opencode.Host, name string) error {
	content, err := check.Starter(host)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists", text.Word(name))
	}
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(in.stdout, "Wrote %s. Edit it, and then run \"rulespool check\".\n", text.Word(name))
	return err
}
