package session

import "github.com/rulespool/rulespool/internal/hostfs"

// Directory returns the folder that the session works in and the top of its
// project, as absolute paths with forward slashes. A path in either is inside the
// project. The root is empty if the search for it fails.
func (s Session) Directory() (directory, root string) {
	if s.project == nil {
		return "", ""
	}
	return hostfs.SyntaxFor(s.workspace.Platform).Resolve("", s.workspace.Directory), s.workspace.root()
}
