package toolcall

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

type searchInput struct {
	Query string `json:"query"`
}

func (in searchInput) addTo(p *plan) error {
	p.askAbout("websearch", in.Query)
	return nil
}

type fetchInput struct {
	URL     string     `json:"url"`
	Format  pageFormat `json:"format,omitzero"`
	Timeout *seconds   `json:"timeout,omitempty"`
}

func (in fetchInput) addTo(p *plan) error {
	p.askAbout("webfetch", in.URL)
	return checkURL(in.URL)
}

// OpenCode reads a URL as browsers do, which is not as net/url does. Only the
// scheme, the host and the port can make one invalid.
var (
	ignoredInURL = strings.NewReplacer("\t", "", "\n", "", "\r", "")
	authority    = regexp.MustCompile(`^[hH][tT][tT][pP][sS]?:[/\\]*` + // the scheme
		`(?:[^/\\?#]*@)?` + // a user and a password
		`(\[[^/\\?#]*\]|[^/\\?#:]*)` + // the host, in brackets if it is IPv6
		`(?::([^/\\?#]*))?` + // the port
		`(?:[/\\?#]|$)`)
	plainDomain = regexp.MustCompile(`^[\w.-]+$`)
	// notPlain finds Punycode, and a last label that a browser would read as a number.
	notPlain = regexp.MustCompile(`(?i)(?:^|\.)(?:xn--|(?:\d+|0x[\da-f]*)\.?$)`)
)

func checkURL(url string) error {
	trimmed := strings.TrimFunc(url, func(r rune) bool { return r <= ' ' })
	m := authority.FindStringSubmatch(ignoredInURL.Replace(trimmed))
	if m == nil || m[1] == "" {
		return cause.Refused("%.200q is not an http or https URL", url)
	}
	host, port := m[1], m[2]
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && port != "" {
		return cause.Refused("%.200q has an invalid port", url)
	}
	bare := strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")
	address, err := netip.ParseAddr(bare)
	isAddress := err == nil && address.Zone() == "" && (address.Is4() && host == bare || address.Is6() && host == "["+bare+"]")
	if !isAddress && (!plainDomain.MatchString(host) || notPlain.MatchString(host)) {
		return cause.Unsupported("OpenCode may find the host %.200q invalid", host)
	}
	return nil
}
