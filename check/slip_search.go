package check

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall"
)

var likePath = regexp.MustCompile(`/|^\**\.\w[\w.]*\**$|^[\w*-]+\.[a-z]{2,5}$`)

// grepPath finds a path in a rule for grep.
func (*inspection) grepPath(r rulespool.Rule) (miss, bool) {
	if r.Action != "grep" || !likePath.MatchString(r.Resource) {
		return miss{}, false
	}
	how := miss{
		cause:  "is matched against the text that is searched for, and never against the path",
		remedy: `no rule can keep grep from one file: decide it for "*"`,
	}
	file := sampleOf(rulespool.Rule{Resource: strings.TrimPrefix(r.Resource, "**/")})
	how.probes = []probe{{callWith("grep", map[string]string{"pattern": "=", "path": file}), "grep", []string{"="}}}
	return how, true
}

var hostFirst = regexp.MustCompile(`^(?:domain:)?((?:\*\.)?[\w-]+(?:\.[\w-]+)+)(/.*|\*)?$`)

// bareHost finds a rule for webfetch that names a host, where the resource is a whole URL.
func (*inspection) bareHost(r rulespool.Rule) (miss, bool) {
	if r.Action != "webfetch" {
		return miss{}, false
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
		how.onlyProse, how.remedy = true, `a star in the host would match any site, so name each host, as in "https://example.com/*"`
	}
	return how, true
}

// probeOf returns the plainest call that a rule matches.
func probeOf(r rulespool.Rule) probe {
	return probe{sampleCall(r), anyOf(r.Action), []string{sampleOf(r)}}
}

// sampleCall returns a call that should raise the sample of a rule, or the zero Call.
func sampleCall(r rulespool.Rule) toolcall.Call {
	tool, subject := strings.ReplaceAll(r.Action, "*", "x"), sampleOf(r)
	switch {
	case r.Action == "*":
		tool = "read"
	case r.Action == externalDirectory && subject == "x":
		tool, subject = "read", "/tmp/x"
	case r.Action == externalDirectory:
		tool = "read"
	case r.Resource == "*" && r.Action == "subagent":
		subject = "general"
	case r.Resource == "*" && everyday[tool] != nil:
		subject = everyday[tool][0]
	}
	call, err := toolcall.NewCall(tool, subject)
	if err != nil && r.Resource == "*" {
		call, _ = toolcall.NewCall(tool, "") // a tool without a subject takes none
	}
	return call
}
