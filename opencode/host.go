package opencode

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// A Host is all that [Load] may see. Printed or logged, it shows no value of Env and no file.
type Host struct {
	// FS is the whole disk: "home/user/x" in it is /home/user/x. On Windows,
	// "C:/x" is C:\x and "UNC/server/share/x" is \\server\share\x.
	FS fs.FS
	// Home is the user's home folder, and Directory is where OpenCode works.
	// Both are absolute paths.
	Home, Directory string
	// Env is OpenCode's environment. HOME, or on Windows USERPROFILE, is Home unless
	// Env sets it. OPENCODE_TEST_HOME, and on Windows USERPROFILE, outrank Home.
	Env map[string]string
	// Platform goes into every Snapshot. On Windows, the names of files and variables
	// ignore case. If Directory is not a Windows path, FS then counts as drive C.
	Platform rulespool.Platform
	// SystemDirectory holds the administrator's configuration. Empty means
	// /etc/opencode or, on Windows, %ProgramData%\opencode. A Mac's,
	// /Library/Application Support/opencode, also marks the host as a Mac.
	SystemDirectory string

	// Global, if it is set, is the user's global configuration. See [Host.WithGlobal].
	Global Folder
	// Shell, if it is set, is the shell that OpenCode uses where no setting names one.
	// It stands in for $SHELL, and need not exist on FS. See [Project.Shell].
	Shell string

	// Checkout means that FS is one checkout and not the whole disk. Directory
	// and every origin are then relative to its top, Home only stands in for "~"
	// and Env only serves {env:}. Load reads nothing outside the checkout or in
	// its .git folder. What a rule needs from there, or Env lacks, is [Unseen].
	Checkout bool
}

// A shownHost is a Host without what may hold secrets.
type shownHost struct {
	Home, Directory                string
	Env                            []string // the names alone
	Platform                       rulespool.Platform
	SystemDirectory, Global, Shell string
	Checkout                       bool
}

func (h Host) shown() shownHost {
	names := slices.Sorted(maps.Keys(h.Env))
	return shownHost{h.Home, h.Directory, names, h.Platform, h.SystemDirectory, h.Global.Path, h.Shell, h.Checkout}
}

// Format prints h without its disks, and with only the names of its variables.
func (h Host) Format(f fmt.State, verb rune) { fmt.Fprintf(f, fmt.FormatString(f, verb), h.shown()) }

// MarshalJSON writes what Format prints, for logs. It cannot be read back.
func (h Host) MarshalJSON() ([]byte, error) { return json.Marshal(h.shown()) }

// A Folder is an absolute path on a whole disk, which is laid out as [Host].FS is.
type Folder struct {
	FS   fs.FS
	Path string
}

// WithGlobal returns h with a folder of this machine as the global configuration,
// in place of the one that OpenCode would find. A checkout has none without it.
func (h Host) WithGlobal(directory string) (Host, error) {
	directory, err := existingFolder(directory)
	if err != nil {
		return Host{}, err
	}
	h.Global = Folder{machineFS{}, directory}
	return h, nil
}

const macSystemDirectory = "/Library/Application Support/opencode"

// LocalHost describes this machine, with its environment as it is now, and
// OpenCode started in directory. As in OpenCode's own commands, the directory's
// links are resolved, except on Windows.
func LocalHost(directory string) (Host, error) {
	directory, err := existingFolder(directory)
	if err != nil {
		return Host{}, err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return Host{}, fmt.Errorf("opencode: %w", err)
	}
	h := Host{FS: machineFS{}, Home: home, Env: map[string]string{}}
	h.Directory, err = asWorkingDirectory(directory)
	if err != nil {
		return Host{}, failure(Origin{File: directory}, err)
	}
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		h.Env[name] = value
	}
	switch runtime.GOOS {
	case "windows":
		h.Platform = rulespool.Windows
	case "darwin":
		h.SystemDirectory = macSystemDirectory
	}
	return h, nil
}

// The homes of a checkout, whose real one is unknown.
const (
	checkoutHome        = "/home/user"
	windowsCheckoutHome = `C:\Users\user`
)

// CheckoutHost describes the checkout whose top is directory, and nothing else:
// no home files, parent folders or environment. It suits CI, where the files are
// not trusted, and gives the same rules and origins wherever the checkout lies.
//
// The host is POSIX, with Home "/home/user" and Directory ".". With Platform set to
// Windows, that home becomes C:\Users\user. For OpenCode working in a subfolder, pass
// the top all the same, and then set Directory to a path such as "services/api".
// A host holds nothing open.
func CheckoutHost(directory string) (Host, error) {
	directory, err := existingFolder(directory)
	if err != nil {
		return Host{}, err
	}
	return Host{FS: checkoutFS(directory), Home: checkoutHome, Directory: ".", Checkout: true}, nil
}

// syntax returns the way that OpenCode writes paths on h.
func (h Host) syntax() hostfs.Syntax { return hostfs.SyntaxFor(h.Platform) }

// diskAt returns a whole disk of h, given any absolute path on it. Its syntax is
// not OpenCode's where another system's disk is judged for Windows.
func (h Host) diskAt(files fs.FS, p string) hostfs.Disk {
	return hostfs.Disk{FS: files, Syntax: hostfs.SyntaxOf(p), AnyCase: h.Platform == rulespool.Windows}
}

// withOwnHome returns h with the Home that OpenCode uses there, as it writes it.
// Doing so twice changes nothing more.
func (h Host) withOwnHome() Host {
	syntax := h.syntax()
	if h.Checkout && h.Home == checkoutHome && syntax == hostfs.Windows {
		h.Home = windowsCheckoutHome
	}
	h.Home = h.asWritten(h.Home)
	h.Env = maps.Clone(h.Env)
	if h.Checkout {
		return h
	}

	if syntax != hostfs.SyntaxOf(h.Directory) {
		delete(h.Env, "HOME") // this is another system's environment, and Windows seldom has one
	}
	usual := h.setting(syntax.HomeVariable())
	if syntax == hostfs.Windows && syntax.IsAbs(usual) {
		h.Home = usual
	}
	if moved := h.setting(hostfs.TestHome); moved != "" {
		h.Env[syntax.HomeVariable()] = usual
		h.Home = h.asWritten(moved)
	}
	return h
}

// asWritten returns a folder as OpenCode writes it. On Windows, a POSIX path is on drive C.
func (h Host) asWritten(folder string) string {
	if h.Platform == rulespool.Windows && path.IsAbs(folder) && !hostfs.Windows.IsAbs(folder) {
		return hostfs.Windows.Native("C:" + folder)
	}
	return folder
}

// userHome returns the user's home folder, which OPENCODE_TEST_HOME does not move.
func (h Host) userHome() string {
	if h.Checkout {
		return h.Home
	}
	return h.syntax().UserHome(h.Env, h.Home)
}

// env returns the value of an environment variable, and whether it is set.
func (h Host) env(name string) (string, bool) { return h.syntax().GetenvAt(h.Home, h.Env, name) }

// setting returns the value of an environment variable, or "".
func (h Host) setting(name string) string {
	value, _ := h.env(name)
	return value
}
