package slip

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
)

// A Request is one resource of a request, as the only facts that there are.
type Request struct {
	Facts
	action, resource string
	line             []string // the request's resources near this one
	assignments      string   // that start a command
	home             []string // the resource's first match of homeFolder
}

const userFolder = `(?:[A-Za-z]:)?[/\\](?:home|Users)[/\\][^/\\\s*?]+`

var (
	assignments = regexp.MustCompile(`^(?:[A-Za-z_]\w*\+?=(?:'[^']*'|"(?s:\\.|[^"\\])*"|\$\([^)]*\)|(?s:\\.)|[^\s'"\\])*\s+)+`)
	homeFolder  = regexp.MustCompile(`(?:^|[\s="'*])(~|\$HOME|\$\{HOME\}|/root|` + userFolder + `)(?:[/\\\s]|$)`)
	operators   = regexp.MustCompile(` *(?:\|\|?|&&|;) *`)
)

// NewRequest returns resource i of r.
func NewRequest(r rulespool.Request, i int, platform rulespool.Platform) *Request {
	const reach = 8 // how many commands either way a pattern for a whole line may span
	q := &Request{Facts: noFacts, action: r.Action, resource: r.Resources[i]}
	q.line = r.Resources[max(i-reach, 0):min(i+reach+1, len(r.Resources))]
	q.assignments, q.home = assignments.FindString(q.resource), homeFolder.FindStringSubmatch(q.resource)

	q.request, q.Subagents = q, []string{q.resource}
	q.Matches = func(pattern, value string) bool { return rulespool.Match(pattern, value, platform) }
	q.IsUsed = func(pattern string) bool { return q.Matches(pattern, q.action) }
	q.Files = func() []string { return []string{q.resource} }
	words := strings.SplitN(q.action, "_", 4)
	for n := 1; n < len(words) && !action.IsKnown(q.action); n++ { // a server's name may hold "_" too
		q.Servers = append(q.Servers, strings.Join(words[:n], "_"))
	}
	return q
}

// Meets reports whether a rule matches q.
func (q *Request) Meets(r rulespool.Rule) bool {
	return q.IsUsed(r.Action) && q.Matches(r.Resource, q.resource)
}

// NearMiss returns the first slip whose mended rule matches q where r does not, and that rule. The slip is nil if there is none.
func (q *Request) NearMiss(r rulespool.Rule) (s *Slip, meant rulespool.Rule) {
	isOwn := q.IsUsed(r.Action)
	if isOwn {
		r.Action = q.action // the rows go by the action, which "*" does not tell
	}
	if q.Meets(r) {
		return nil, meant
	}
	for i := range table {
		s := &table[i]
		if s.Reason == "" || s.Advice != "" && isOwn == (s.Advice == ChangeAction) {
			continue // a suggestion is one pattern, so the other must match already
		}
		m := s.find(r, &q.Facts)
		if m == nil || m.Inside && rooted.MatchString(q.resource) {
			continue
		}
		if at := slices.IndexFunc(m.Meant, q.Meets); at >= 0 {
			return s, m.Meant[at]
		}
	}
	return nil, meant
}

// The rest of this file has the slips that only a request can show.

// letterCase finds a rule that would match on Windows. The case of a one-letter flag is deliberate: "-d" is not "-D".
func letterCase(r rulespool.Rule, f *Facts) *Miss {
	q := f.request
	if !rulespool.Match(r.Action, q.action, rulespool.Windows) || !rulespool.Match(r.Resource, q.resource, rulespool.Windows) {
		return nil
	}
	for _, word := range strings.FieldsFunc(r.Resource, func(c rune) bool { return c == ' ' || c == '*' }) {
		isFlag := len(word) == 2 && word[0] == '-' && word[1] != '?'
		if isFlag && q.action == "shell" && !strings.Contains(q.resource, word) {
			return nil
		}
	}
	return &Miss{Meant: []rulespool.Rule{{Action: q.action, Resource: q.resource}}}
}

// assignment keeps the assignments before a command as they are. A star in their
// place could take a whole other command, which an allow must not.
func assignment(r rulespool.Rule, f *Facts) *Miss {
	q := f.request
	if r.Action != "shell" || q.assignments == "" || !q.Matches(r.Resource, q.resource[len(q.assignments):]) {
		return nil
	}
	return &Miss{Meant: With(r, q.assignments+r.Resource)}
}

func homeSpelling(r rulespool.Rule, f *Facts) *Miss {
	home := f.request.home
	if home == nil {
		return nil
	}
	at := homeFolder.FindStringSubmatchIndex(r.Resource)
	if at == nil || strings.ContainsAny(home[1], slashes) && strings.ContainsAny(r.Resource[at[2]:at[3]], slashes) {
		return nil // two full paths may well be two people's
	}
	return &Miss{Meant: With(r, r.Resource[:at[2]]+home[1]+r.Resource[at[3]:])}
}

// partOfLine finds a pattern for a whole command line, if the line has a command for each of its parts.
// A deny or an ask is meant for the last, such as the shell that a download is piped to.
func partOfLine(r rulespool.Rule, f *Facts) *Miss {
	if r.Action != "shell" || !strings.ContainsAny(r.Resource, "|&;") {
		return nil
	}
	const mostParts = 64 // more than a line can have commands for
	q, parts := f.request, operators.Split(r.Resource, mostParts)
	var m *Miss
	next := 0
	for i, part := range parts {
		if strings.HasPrefix(part, "cd ") { // which is seldom a resource
			continue
		}
		for next < len(q.line) && !q.Matches(part, q.line[next]) {
			next++
		}
		if next == len(q.line) || len(parts) == 1 {
			return nil
		}
		if q.line[next] == q.resource && part != "" && (r.Effect == rulespool.Allow || i == len(parts)-1) {
			m = &Miss{Meant: With(r, part)}
		}
		next++
	}
	return m
}
