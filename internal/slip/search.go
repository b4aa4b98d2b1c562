package slip

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
)

// This file has the slips in rules for searches and for the web.

var likePath = regexp.MustCompile(`/|^\**\.\w[\w.]*\**$|^[\w*-]+\.[a-z]{2,5}$`)

// grepPath finds a path in a rule for grep.
func grepPath(r rulespool.Rule, f *Facts) *Miss {
	if r.Action != "grep" || !likePath.MatchString(r.Resource) {
		return nil
	}
	file := f.Sample(rulespool.Rule{Resource: strings.TrimPrefix(r.Resource, "**/")})
	return &Miss{
		Cause:  "is matched against the text that is searched for, and never against the path",
		Remedy: `no rule can keep grep from one file: decide it for "*"`,
		Probes: []Probe{{Like: With(r, "=")[0], Path: file}},
	}
}

// wholeFolder matches a pattern for all that is in a folder.
var wholeFolder = regexp.MustCompile(`^(?:\*\*?/|\./)?([^*?]*[^*?/])/(?:\*[*/]*)?$`)

// globPath finds a folder in a rule for glob.
func globPath(r rulespool.Rule, _ *Facts) *Miss {
	if r.Action != "glob" || !wholeFolder.MatchString(r.Resource) {
		return nil
	}
	return &Miss{
		Cause:  "is matched against the pattern that is searched for, and never against the folder",
		Remedy: `no rule can keep glob to or from one folder of the project: decide it for "*"`,
		Probes: []Probe{{Like: r, Resources: []string{"*"}, Path: wholeFolder.FindStringSubmatch(r.Resource)[1]}},
	}
}

var (
	hostFirst = regexp.MustCompile(`^(?:domain:)?((?:\*\.)?[\w-]+(?:\.[\w-]+)+)(/.*|\*)?$`)
	siteAlone = regexp.MustCompile(`^https?://(?:\*\.)?[\w.:-]+/?$`)
)

// bareHost finds a rule for webfetch that names a host, where the resource is a whole URL.
func bareHost(r rulespool.Rule, _ *Facts) *Miss {
	if r.Action != "webfetch" {
		return nil
	}
	if siteAlone.MatchString(r.Resource) {
		meant := With(r, strings.TrimSuffix(r.Resource, "/")+"/*")
		const cause = "covers that one address, and no page of the site"
		return &Miss{Cause: cause, Meant: meant, Mend: AddAfter, Unsure: r.Effect == rulespool.Allow}
	}
	parts := hostFirst.FindStringSubmatch(r.Resource)
	if parts == nil || r.Resource[0] == '*' && parts[2] != "" {
		return nil
	}
	host, rests := parts[1], []string{parts[2]}
	if !strings.HasPrefix(parts[2], "/") {
		rests = []string{"/*", ""}
	}
	schemes := []string{"https://", "http://"}
	if r.Effect == rulespool.Allow {
		schemes = schemes[:1]
	}
	m := &Miss{Cause: "is matched against the whole URL, with its scheme and its path"}
	for _, scheme := range schemes {
		for _, rest := range rests {
			m.Meant = append(m.Meant, With(r, scheme+host+rest)...)
		}
	}
	if host[0] == '*' && r.Effect == rulespool.Allow {
		m.Mend, m.Remedy = ByHand, `a star in the host would match any site, so name each host, as in "https://example.com/*"`
	}
	return m
}
