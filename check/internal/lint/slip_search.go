package lint

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
)

var likePath = regexp.MustCompile(`/|^\**\.\w[\w.]*\**$|^[\w*-]+\.[a-z]{2,5}$`)

// grepPath finds a path in a rule for grep.
func grepPath(r rulespool.Rule) (miss, bool) {
	if r.Action != "grep" || !likePath.MatchString(r.Resource) {
		return miss{}, false
	}
	how := miss{
		cause:  "is matched against the text that is searched for, and never against the path",
		remedy: `no rule can keep grep from one file: decide it for "*"`,
	}
	file := search.SampleOf(rulespool.Rule{Resource: strings.TrimPrefix(r.Resource, "**/")})
	call := search.CallWith("grep", map[string]string{"pattern": "=", "path": file})
	how.probes = []probe{{call: call, action: "grep", resources: []string{"="}}}
	return how, true
}

var hostFirst = regexp.MustCompile(`^(?:domain:)?((?:\*\.)?[\w-]+(?:\.[\w-]+)+)(/.*|\*)?$`)

var siteAlone = regexp.MustCompile(`^https?://(?:\*\.)?[\w.:-]+/?$`)

// bareHost finds a rule for webfetch that names a host, where the resource is a whole URL.
func bareHost(r rulespool.Rule) (miss, bool) {
	if r.Action != "webfetch" {
		return miss{}, false
	}
	if siteAlone.MatchString(r.Resource) && r.Effect != rulespool.Allow {
		mended := withResources(r, strings.TrimSuffix(r.Resource, "/")+"/*")
		return miss{cause: "covers that one address, and no page of the site", mended: mended, adds: true}, true
	}
	parts := hostFirst.FindStringSubmatch(r.Resource)
	if parts == nil || r.Resource[0] == '*' && parts[2] != "" {
		return miss{}, false
	}
	host, rests := parts[1], []string{parts[2]}
	if !strings.HasPrefix(parts[2], "/") {
		rests = []string{"/*", ""}
	}
	schemes := []string{"https://", "http://"}
	if r.Effect == rulespool.Allow {
		schemes = schemes[:1]
	}
	how := miss{cause: "is matched against the whole URL, with its scheme and its path"}
	for _, scheme := range schemes {
		for _, rest := range rests {
			how.mended = append(how.mended, withResources(r, scheme+host+rest)...)
		}
	}
	if host[0] == '*' && r.Effect == rulespool.Allow {
		how.onlyProse = true
		how.remedy = `a star in the host would match any site, so name each host, as in "https://example.com/*"`
	}
	return how, true
}
