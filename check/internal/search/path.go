package search

import (
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/session"
)

// pathScopes hold the resources that paths become.
type pathScopes struct {
	inside  analysis.Scope // relative to the session's directory
	outside analysis.Scope // absolute
	folders analysis.Scope // of external_directory
}

func newPathScopes(s session.Session) pathScopes {
	syntax := hostfs.SyntaxFor(s.Snapshot().Platform)
	windows := syntax == hostfs.Windows
	directory, root := s.Directory()
	if root == "" || root == "/" { // OpenCode does not count that root
		root = directory
	}

	var p pathScopes
	p.inside.Outside = []string{"~", "~/*", "$HOME", "$HOME/*"} // nobody names a folder so
	ups := 0
	for at := directory; at != syntax.Dir(at) && strings.HasPrefix(syntax.Relative(at, root)+"/", "../"); at = syntax.Dir(at) {
		ups++
		back := strings.Repeat("../", ups) + path.Base(at) // such a path has a shorter spelling
		p.inside.Outside = append(p.inside.Outside, back, back+"/*")
	}
	p.inside.Syntax = pathSyntax{ups: ups, first: true, windows: windows}

	absolute := pathSyntax{prefix: "/"}
	if windows {
		absolute = pathSyntax{drive: true, windows: true}
	}
	inside := []string{root, strings.TrimSuffix(root, "/") + "/*", directory, strings.TrimSuffix(directory, "/") + "/*"}
	p.outside = analysis.Scope{Outside: inside, Syntax: absolute}
	absolute.folder = true
	p.folders = analysis.Scope{Outside: inside, Syntax: absolute}
	return p
}

// A gate is the outside paths whose folder one rule of external_directory decides.
type gate struct {
	rule  rulespool.Rule // with no action where no rule matches
	paths analysis.Scope
}

// gates returns the gates of a list of external_directory rules, but for those
// that deny by policy. Their paths may overlap where their effects agree.
func gates(rules, policies []rulespool.Rule) []gate {
	var blocked []string
	for _, p := range slices.Backward(policies) {
		if p.Effect != rulespool.Deny { // it may cancel those before it
			break
		}
		if folders, found := strings.CutPrefix(p.Resource, project.ExternalDirectory+":"); found {
			blocked = append(blocked, pathsIn(folders)...)
		}
	}
	var all []gate
	var others [rulespool.Deny + 1][]string // the paths that later rules take from a rule with each effect
	for _, r := range slices.Backward(slices.Insert(rules, 0, rulespool.Rule{Resource: "*", Effect: rulespool.Ask})) {
		paths := pathsIn(r.Resource)
		if paths == nil {
			continue
		}
		all = append(all, gate{r, analysis.Scope{Within: paths, Outside: slices.Concat(blocked, others[r.Effect])}})
		if strings.Trim(r.Resource, "*") == "" {
			break
		}
		for e := rulespool.Allow; e <= rulespool.Deny; e++ {
			if e != r.Effect {
				others[e] = append(others[e], paths...)
			}
		}
	}
	return all
}

// pathsIn returns a pattern for the files whose folder a pattern of
// external_directory matches, or none if it matches no folder.
func pathsIn(folders string) []string {
	literal := strings.TrimRight(folders, "*?")
	switch {
	case literal == folders: // each resource ends in a star
		return nil
	case literal == "", strings.HasSuffix(literal, "/"), strings.HasSuffix(literal, `\`):
		return []string{literal + "*"}
	}
	return []string{literal + "*/*"}
}

// narrow returns the scope of the requests that are in all the given ones. The
// first gives its action and syntax.
func narrow(in analysis.Scope, by ...analysis.Scope) analysis.Scope {
	for _, other := range by {
		in.Within = slices.Concat(in.Within, other.Within)
		in.Outside = slices.Concat(in.Outside, other.Outside)
	}
	in.Within = slices.DeleteFunc(slices.Clone(in.Within), func(pattern string) bool { return pattern == "*" })
	return in
}
