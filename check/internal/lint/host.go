package lint

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/slip"
	"github.com/rulespool/rulespool/opencode"
)

// openHosts finds an allow for one site's URLs that lets other hosts through, where those are restricted.
var openHosts = Check{Codes: []report.Code{report.OpenHost}, Run: findOpenHosts}

// urlPattern splits a pattern into its scheme, any star before the host, the host and the rest.
var urlPattern = regexp.MustCompile(`^(https?://|(?:https?)?\*://|\*)(\*\.?|\.)?((?:[\w-]+\.)+[A-Za-z]{2,}|` + localHost + `)(\*.*|[/:].*)?$`)

const localHost = `localhost|127\.0\.0\.1`

var isLocal = regexp.MustCompile(`^(?:` + localHost + `)$`).MatchString

func findOpenHosts(p *Pass) {
	for _, r := range p.written {
		plain := p.unwrap(r)
		if plain.Action != "webfetch" || r.Effect != rulespool.Allow || p.explained[r] {
			continue
		}
		parts := urlPattern.FindStringSubmatch(plain.Resource)
		if parts == nil {
			continue
		}
		scheme, before, host, rest := parts[1], parts[2], parts[3], parts[4]
		url := "https://other.test/" + search.Filled(scheme+before+host+rest)
		switch {
		case rest != "" && rest[0] == '*':
			url = search.SampleOf(slip.With(plain, scheme+before+host+".other.test/"+rest)[0])
		case scheme == "http://":
			url = "http://other.test/" + search.Filled(before+host+rest)
		}
		call := search.PlainCall("webfetch", url)
		agents := list.Filter(p.agentsWith(r), func(a *project.Agent) bool {
			return p.decides(a, r, url) && a.Effect(call) == rulespool.Allow && a.Effect(otherSite) != rulespool.Allow
		})
		if len(agents) == 0 {
			continue
		}
		f := p.Finding(report.OpenHost, r)
		p.Show(&f, agents, call, agents[0].Effect(otherSite))
		remedy := `name each host between its scheme and a slash, as in "https://` + host + `/*"`
		if before == "" && scheme != "*" { // or else it may be meant for subdomains
			m := slip.Miss{Meant: slip.With(plain, exactURLs(scheme, host, rest)...)}
			remedy, f.Proposals = p.remedy(r, m), p.edits(r, mend{Miss: m})
		}
		f.Message = fmt.Sprintf("%v lets other hosts through, since a star matches dots and slashes too; %s", r.Rule, remedy)
		p.Report(f, "")
	}
}

var otherSite = search.PlainCall("webfetch", "https://other.test/")

// decides reports whether a rule or a policy is the last to match a URL.
func (p *Pass) decides(a *project.Agent, r opencode.Rule, url string) bool {
	if p.isPolicy(r) {
		return p.policies.Winner(r.Action, "webfetch:"+url) == r
	}
	return a.Winner("webfetch", url) == r
}

// exactURLs returns the patterns for the same pages of one host alone.
func exactURLs(scheme, host, rest string) []string {
	schemes, rests := []string{"https://", "http://"}, []string{rest}
	if slices.Contains(schemes, scheme) {
		schemes = []string{scheme}
	}
	switch {
	case search.IsCatchAll(rest) && isLocal(host):
		rests = []string{"/*", ":*", ""} // it is mostly reached at some port
	case search.IsCatchAll(rest):
		rests = []string{"/*", ""}
	case rest != "" && rest[0] == '*':
		rests = []string{"/" + rest}
	}
	var patterns []string
	for _, scheme := range schemes {
		for _, rest := range rests {
			patterns = append(patterns, scheme+host+rest)
		}
	}
	return patterns
}
