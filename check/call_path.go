package check

import (
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/toolcall"
)

// pathScopes hold the resources that paths become.
type pathScopes struct {
	inside  analysis.Scope // relative to the session's directory
	outside analysis.Scope // absolute
	folders analysis.Scope // of external_directory
}

func (t *target) pathScopes() pathScopes {
	directory, depth := t.directory()
	windows := t.host.Platform == rulespool.Windows

	var p pathScopes
	p.inside.Syntax = pathSyntax{ups: depth, first: true, windows: windows}
	p.inside.Outside = []string{"~", "~/*", "$HOME", "$HOME/*"} // nobody names a folder so
	root, up := directory, ""
	for range depth {
		up += "../"
		back := up + path.Base(root) // such a path has a shorter spelling
		p.inside.Outside = append(p.inside.Outside, back, back+"/*")
		root = root[:max(strings.LastIndex(root, "/"), 0)]
	}

	absolute := pathSyntax{prefix: "/"}
	if windows {
		absolute = pathSyntax{drive: true, windows: true}
	}
	root = strings.TrimSuffix(root, "/")
	p.outside = analysis.Scope{Outside: []string{root, root + "/*"}, Syntax: absolute}
	absolute.folder = true
	p.folders = analysis.Scope{Outside: []string{root + "/*"}, Syntax: absolute}
	return p
}

// directory returns the session's directory with forward slashes, and how far it
// lies below the top of the project.
func (t *target) directory() (directory string, depth int) {
	h := t.host
	if h.Checkout {
		if below := path.Clean(h.Directory); below != "." {
			depth = 1 + strings.Count(below, "/")
		}
		return path.Join(strings.ReplaceAll(h.Home, `\`, "/"), "project", h.Directory), depth
	}
	directory = strings.TrimSuffix(strings.ReplaceAll(h.Directory, `\`, "/"), "/")
	w := toolcall.Workspace{FS: h.FS, Home: h.Home, Directory: h.Directory, Platform: h.Platform}
	for ; depth < strings.Count(directory, "/"); depth++ {
		call, _ := toolcall.NewCall("read", strings.Repeat("../", depth+1)) // the tool has a subject
		requests, err := toolcall.Requests(w, call.Tool, call.Input)
		if err != nil || requests[0].Action == externalDirectory {
			break
		}
	}
	return directory, depth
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
		if folders, found := strings.CutPrefix(p.Resource, externalDirectory+":"); found {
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
