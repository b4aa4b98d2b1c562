package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/gitfs"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file reports what OpenCode would read or run, and git does not have at hand.

// addUnread adds an error for each such thing that differs or may differ, and what is assumed of the others.
//
// A check has also searched folders which play no part, so
// if it has met anything unread, each place is loaded again to see what it really needs.
func (c *Checkout) addUnread(r *report.Report, alsoRead func(opencode.Host)) {
	places := c.places
	if len(unreadOf(c.now)) == 0 && len(unreadOf(c.was)) == 0 {
		places = nil
	}
	focus := hostfs.FocusOf(c.After.FS)
	for _, p := range places {
		if c.Stopped() {
			return
		}
		now, was := needsOf(p.after, c.now, p.before != nil, alsoRead), needs{}
		if p.before != nil {
			was = needsOf(*p.before, c.was, true, alsoRead)
		}
		for _, u := range slices.Concat(unreadOf(now.side), unreadOf(was.side)) {
			name := focus.Shown(u.Name)
			doubt, identity := doubtAbout(u.Name, was, now)
			if doubt == "" {
				r.Assumed = list.AppendNew(r.Assumed, text.Word(name)+", which is unchanged and could not be read, has no part in the change")
				continue
			}
			r.Findings = append(r.Findings, report.Finding{
				ID:   ID(report.Unreadable, append(identity, name, was.version(u.Name), now.version(u.Name))...),
				Code: report.Unreadable, Severity: report.Error, Position: report.Position{File: name},
				Message: fmt.Sprintf("%s: %s, or accept this with a waiver", doubt, u.Reason),
			})
		}
	}
	if len(c.bumped) > 0 && len(r.Findings) == 0 {
		names := make([]string, len(c.bumped))
		for i, name := range c.bumped {
			names[i] = text.Word(focus.Shown(name))
		}
		r.Assumed = append(r.Assumed, "OpenCode is not started inside a submodule that has changed ("+text.First(3, names)+")")
	}
}

// needs are what OpenCode reads in one place, on one side. They are zero for a side that is not there.
type needs struct {
	side   *gitfs.Side
	ruling []*gitfs.UnreadError // of what is unread, that which holds configuration
	rules  []opencode.Rule
}

// needsOf loads a host afresh. Its errors are left to the check itself.
func needsOf(host opencode.Host, from *gitfs.Side, withCode bool, alsoRead func(opencode.Host)) needs {
	if from == nil {
		return needs{}
	}
	n := needs{side: &gitfs.Side{Own: from.Own, Other: from.Other}}
	focus := hostfs.FocusOf(host.FS)
	focus.FS = n.side
	host.FS = focus
	config, err := opencode.Load(host)
	n.ruling = n.side.Unread()
	if err == nil {
		n.rules = config.Written()
	}
	if err == nil && withCode {
		_, _ = config.Code()
	}
	alsoRead(host)
	return n
}

func unreadOf(s *gitfs.Side) []*gitfs.UnreadError {
	if s == nil {
		return nil
	}
	return s.Unread()
}

func (n needs) version(name string) string {
	if n.side == nil {
		return ""
	}
	return n.side.Own.Version(name)
}

// doubtAbout says why something unread may matter, and gives what a waiver must name beside its versions.
// It is "" for what is the same on both sides, is reached in the same way, and is overridden by nothing new.
func doubtAbout(name string, was, now needs) (doubt string, identity []string) {
	isIt := func(u *gitfs.UnreadError) bool { return u.Name == name }
	switch {
	case was.side == nil || now.side == nil:
		return "this cannot be read", nil
	case !now.side.IsUnchanged(name):
		return "this may have changed, and cannot be compared", nil
	case !slices.ContainsFunc(now.side.Unread(), isIt) && !slices.ContainsFunc(was.ruling, isIt): // code is taken away
		return "", nil
	case !slices.ContainsFunc(was.side.Unread(), isIt),
		slices.ContainsFunc(was.ruling, isIt) != slices.ContainsFunc(now.ruling, isIt),
		!slices.Equal(was.side.LinksInto(name), now.side.LinksInto(name)):
		return "the change alters what is taken from this, which cannot be read", now.side.LinksInto(name)
	case !slices.ContainsFunc(now.ruling, isIt):
		return "", nil
	}
	had := map[string]bool{}
	key := func(r opencode.Rule) string { return fmt.Sprint(r.Origin.File, r.Agent, r.Rule) }
	for _, r := range was.rules {
		had[key(r)] = true
	}
	// The name of what a link or a {file:} brings in does not tell when it is read.
	inPlace := len(now.side.LinksInto(name)) == 0 && slices.ContainsFunc(strings.Split(name, "/"), isConfigurationName)
	for _, r := range now.rules {
		comesFirst := r.Agent == "" && inPlace && readingOrder(r.Origin.File) < readingOrder(name)
		if r.Effect != rulespool.Deny && !had[key(r)] && !comesFirst {
			doubt = "the new rule at " + r.Origin.String() + " may override a stricter one here, which cannot be read"
			identity = append(identity, key(r))
		}
	}
	return doubt, identity
}

// readingOrder ranks the configuration that one place reads: each
// opencode.json from the top down, and then each .opencode from the top down.
func readingOrder(name string) int {
	above, _, inFolder := strings.Cut("/"+name+"/", "/.opencode/")
	if inFolder {
		return limit.Depth + strings.Count(above, "/")
	}
	return strings.Count(name, "/")
}
