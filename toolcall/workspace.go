package toolcall

import (
	"io/fs"
	"path"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// A Workspace is where a call is made. Its paths are absolute.
//
// A field that is left out is never guessed: a call whose requests depend on it
// fails with [ErrWorkspace]. The zero Workspace is enough for any shell command
// that stays within its directory.
type Workspace struct {
	// FS is the whole disk: "home/user/x" in it is /home/user/x, as with os.DirFS("/").
	// On Windows, "C:/x" is C:\x, with the drive in capitals, and "UNC/server/share/x"
	// is \\server\share\x. Files are then found in any case, even if FS tells cases
	// apart. The FS of opencode.LocalHost is such a disk on every system.
	FS fs.FS
	// Home is what "~" stands for.
	Home string
	// Root is the top of the project. If it is empty, it is looked for in FS, for each
	// call that needs it: the nearest repository that holds the real path of Directory,
	// or else that path itself. A worktree whose repository is gone is none.
	Root string
	// Directory is the session's directory, which relative paths start from.
	Directory string

	// Shell is the name or path of the shell that OpenCode runs: its "shell"
	// setting, or else $SHELL. Empty means bash, or on Windows pwsh.
	Shell string
	// Platform is the system that OpenCode runs on. On Windows, the paths above start
	// with a drive or a network share, and may have either kind of slash. If either
	// this or a snapshot's Platform is Windows, the call is judged as on Windows.
	Platform rulespool.Platform
	// Env is OpenCode's environment, from which PowerShell's directories are filled in.
	Env map[string]string

	// Catalog is what the project knows. Without one there are no policies, and a
	// call of a skill, a subagent or an MCP tool has no answer.
	Catalog *Catalog
	// Past means that the call once succeeded, so that it is judged on its requests
	// alone, though its files may since have moved.
	Past bool
}

func (w *Workspace) syntax() hostfs.Syntax { return hostfs.SyntaxFor(w.Platform) }

func (w *Workspace) windows() bool { return w.Platform == rulespool.Windows }

// on returns w for a snapshot's platform. POSIX is also the zero Platform, which
// a caller may just have left out, so any other prevails.
func (w Workspace) on(platform rulespool.Platform) Workspace {
	w.Platform = max(w.Platform, platform)
	return w
}

// userHome returns what "~" and $HOME stand for in a shell command.
func (w *Workspace) userHome() string { return w.syntax().UserHome(w.Env, w.Home) }

// validate checks the workspace, and cleans its paths.
func (w *Workspace) validate() error {
	if w.Platform != rulespool.POSIX && !w.windows() {
		return cause.Unsupported("the platform is %v", w.Platform)
	}
	syntax := w.syntax()
	for _, p := range [...]*string{&w.Home, &w.Root, &w.Directory} {
		if *p == "" {
			continue
		}
		if !syntax.IsAbs(*p) {
			return cause.Workspace("%.200q is not an absolute path on %v", *p, w.Platform)
		}
		*p = syntax.Resolve("", *p)
	}
	return nil
}

// resolve returns the path that name leads to from base.
func (w *Workspace) resolve(base, name string) (string, error) {
	syntax := w.syntax()
	name = syntax.WithDrive(name)
	if name == "~" || strings.HasPrefix(name, "~/") || w.windows() && strings.HasPrefix(name, `~\`) {
		if w.Home == "" {
			return "", cause.Workspace("Home is needed for %.200q", name)
		}
		return syntax.Join(w.Home, name[1:]), nil
	}
	if w.dependsOnServer(base, name) {
		return "", cause.Unsupported("%.200q starts at the server's own folder on that drive", name)
	}
	return syntax.Resolve(base, name), nil
}

// dependsOnServer reports whether name is a path such as "C:x" that starts at a folder
// which only the server's process knows. A server is started in the home folder or in
// the project. On any other drive, it is at the top.
func (w *Workspace) dependsOnServer(base, name string) bool {
	drive, rest := w.syntax().Split(name)
	if drive == "" || path.IsAbs(rest) {
		return false
	}
	isOnDrive := func(p string) bool {
		volume, _ := w.syntax().Split(p)
		return strings.EqualFold(volume, drive)
	}
	return !isOnDrive(base) && (isOnDrive(w.Home) || isOnDrive(w.Directory))
}

// holds reports whether p is dir or lies in it. OpenCode asks whether the way from
// one to the other is relative, which a way such as "d:/x" is not.
func (w *Workspace) holds(dir, p string) bool {
	way, below := w.syntax().Below(dir, p)
	return below && !w.syntax().IsAbs(way)
}
