package conformance

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing/fstest"

	"github.com/rulespool/rulespool"
)

// A Question is the input of a case of requests, load or call: a machine, and
// what to do on it. A field that the case does not give is zero.
type Question struct {
	Op        string             `json:"op"`
	Platform  rulespool.Platform `json:"platform"`
	Home      string             `json:"home"`
	Directory string             `json:"directory"` // the session's
	Env       map[string]string  `json:"env,omitempty"`
	// Files holds the text of each file by its absolute path, with forward slashes.
	Files map[string]string `json:"files,omitempty"`
	// Repositories holds the top folder of each Git repository, written as in Files.
	Repositories []string `json:"repositories,omitempty"`

	// Shell is for requests: the shell's name or path. In call, the project chooses one.
	Shell string `json:"shell,omitempty"`

	// In call, Agent starts the subagents of Via, one from the other, and the last
	// of them calls the tool. Session and Saved are the session's rules and approvals.
	Agent   string           `json:"agent,omitempty"`
	Via     []string         `json:"via,omitempty"`
	Session []rulespool.Rule `json:"session,omitempty"`
	Saved   []rulespool.Rule `json:"saved,omitempty"`

	Tool  string          `json:"tool,omitempty"`
	Input json.RawMessage `json:"input,omitempty"` // the tool's arguments
}

// FS returns the machine's whole disk: "home/user/x" in it is /home/user/x, and
// "C:/x" is C:\x. Each repository has a .git folder, and a file that starts with
// "#!" is executable. Unlike a Windows disk, it tells cases apart.
func (q Question) FS() fs.FS {
	disk := fstest.MapFS{}
	add := func(name, content string, mode fs.FileMode) {
		disk[strings.TrimPrefix(name, "/")] = &fstest.MapFile{Data: []byte(content), Mode: mode}
	}
	if q.Platform == rulespool.POSIX { // Windows may spell these two in another case than Files does
		add(q.Home, "", fs.ModeDir|0o755)
		add(q.Directory, "", fs.ModeDir|0o755)
	}
	for _, top := range q.Repositories {
		add(top+"/.git/HEAD", "ref: refs/heads/main\n", 0o644)
		add(top+"/.git/objects", "", fs.ModeDir|0o755)
		add(top+"/.git/refs", "", fs.ModeDir|0o755)
	}
	for name, content := range q.Files {
		if strings.HasPrefix(content, "#!") {
			add(name, content, 0o755)
		} else {
			add(name, content, 0o644)
		}
	}
	return disk
}

// A Request is one permission request of a tool call.
type Request struct {
	Action    string   `json:"action"`
	Resources []string `json:"resources"`
	Save      []string `json:"save"` // the patterns that an answer of "always" saves
}

// An Agent is one agent of a project, with its whole list of rules.
type Agent struct {
	ID    string           `json:"id"`
	Rules []rulespool.Rule `json:"rules,omitempty"`
}
