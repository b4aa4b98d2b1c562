package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/text"
)

// reportFlags defines -format and -notes, whose values the result has after parse.
// The formats are text, JSON, Markdown and those in more.
func (in *invocation) reportFlags(more ...check.Format) *check.WriteOptions {
	var names []string
	for _, format := range append([]check.Format{check.Text, check.JSON, check.Markdown}, more...) {
		names = append(names, format.String())
	}
	choice := text.List(names, "or")
	o := &check.WriteOptions{Color: wantsColor(in.stdout)}
	in.flags.Func("format", "the `format` of the answer: "+choice+" (default text)", func(name string) error {
		if !slices.Contains(names, name) {
			return fmt.Errorf("want %s", choice)
		}
		return o.Format.UnmarshalText([]byte(name))
	})
	in.flags.BoolVar(&o.Notes, "notes", false, "show the notes too, and do not only count them")
	return o
}

// print writes a report, and returns errFindings if it has an error.
func (in *invocation) print(r *check.Report, o *check.WriteOptions) error {
	if err := r.Write(in.stdout, *o); err != nil {
		return err
	}
	if r.Failed() {
		return errFindings
	}
	return nil
}

// wantsColor reports whether w is a terminal that shows colour, and NO_COLOR is not set.
func wantsColor(w io.Writer) bool {
	if os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return false
	}
	if runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" && os.Getenv("TERM") == "" {
		return false // the old console prints the codes
	}
	return isTerminal(w)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// neverFlag defines -never, which adds to claims.
func (in *invocation) neverFlag(claims *[]check.Claim, usage string) {
	in.flags.Func("never", usage, func(s string) error {
		claim, err := check.ParseClaim(s)
		*claims = append(*claims, claim)
		return err
	})
}
