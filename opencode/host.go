package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rulespool/rulespool"
)

// A Host is all that [Load] may see.
type Host struct {
	// FS is the whole disk: "home/user/x" in it is /home/user/x. On Windows,
	// "C:/x" is C:\x and "UNC/server/share/x" is \\server\share\x.
	FS fs.FS
	// Home is the user's home folder, and Directory is where OpenCode works.
	// Both are absolute paths.
	Home, Directory string
	// Env is OpenCode's environment. HOME is Home unless Env sets it.
	Env map[string]string
	// Platform goes into every Snapshot. On Windows, names in Env ignore case.
	Platform rulespool.Platform
	// SystemDirectory holds the administrator's configuration. Empty means
	// /etc/opencode or, on Windows, %ProgramData%\opencode.
	SystemDirectory string

	// Global, if it is set, is the user's global configuration. See [Host.WithGlobal].
	Global Folder
	// Shell, if it is set, is the shell that OpenCode uses where no setting names one.
	// It stands in for $SHELL, and need not exist on FS.
	Shell string

	// Checkout means that FS is one checkout and not the whole disk. Directory
	// and every origin are then relative to its top, Home only stands in for "~"
	// and Env only serves {env:}. Load reads nothing outside the checkout or in
	// its .git folder. What a rule needs from there, or Env lacks, is [Unseen].
	Checkout bool
}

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

// LocalHost describes this machine, with its environment as it is now, and
// OpenCode working in directory.
func LocalHost(directory string) (Host, error) {
	directory, err := existingFolder(directory)
	if err != nil {
		return Host{}, err
	}
	h := Host{FS: machineFS{}, Directory: directory, Env: map[string]string{}}
	if h.Home, err = os.UserHomeDir(); err != nil {
		return Host{}, fmt.Errorf("opencode: %w", err)
	}
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		h.Env[name] = value
	}
	switch runtime.GOOS {
	case "windows":
		h.Platform = rulespool.Windows
	case "darwin":
		h.SystemDirectory = "/Library/Application Support/opencode"
	}
	return h, nil
}

// CheckoutHost describes the checkout whose top is directory, and nothing else:
// no home files, parent folders or environment. It suits CI, where the files are
// not trusted, and gives the same rules and origins wherever the checkout lies.
//
// The host is POSIX, with Home "/home/user" and Directory ".". For OpenCode
// working in a subfolder, pass the top all the same, and then set Directory to a
// path such as "services/api". A host holds nothing open.
func CheckoutHost(directory string) (Host, error) {
	directory, err := existingFolder(directory)
	if err != nil {
		return Host{}, err
	}
	return Host{FS: checkoutFS(directory), Home: "/home/user", Directory: ".", Checkout: true}, nil
}

var errNotFolder = errors.New("not a folder")

func existingFolder(directory string) (string, error) {
	info, err := os.Stat(filepath.Clean(directory))
	if err == nil && !info.IsDir() {
		err = errNotFolder
	}
	if err != nil {
		return "", failure(Origin{File: directory}, err)
	}
	return filepath.Abs(directory)
}

// machineFS is this machine's whole disk, which on Windows has many roots.
type machineFS struct{}

func onMachine[T any](name string, op func(string) (T, error)) (none T, err error) {
	if !fs.ValidPath(name) {
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	return op(absolutePath(name, runtime.GOOS == "windows"))
}

func (machineFS) Open(name string) (fs.File, error)      { return asFile(onMachine(name, os.Open)) }
func (machineFS) Stat(name string) (fs.FileInfo, error)  { return onMachine(name, os.Stat) }
func (machineFS) Lstat(name string) (fs.FileInfo, error) { return onMachine(name, os.Lstat) }
func (machineFS) ReadLink(name string) (string, error)   { return onMachine(name, os.Readlink) }

// checkoutFS is a folder that the operating system lets no path leave.
type checkoutFS string

func inCheckout[T any](c checkoutFS, name string, op func(fs.FS, string) (T, error)) (none T, err error) {
	root, err := os.OpenRoot(string(c))
	if err != nil {
		return none, err
	}
	defer root.Close()
	return op(root.FS(), name)
}

func (c checkoutFS) Open(name string) (fs.File, error)      { return inCheckout(c, name, fs.FS.Open) }
func (c checkoutFS) Lstat(name string) (fs.FileInfo, error) { return inCheckout(c, name, fs.Lstat) }
func (c checkoutFS) ReadLink(name string) (string, error)   { return inCheckout(c, name, fs.ReadLink) }
func (c checkoutFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return inCheckout(c, name, fs.ReadDir)
}

func asFile(f *os.File, err error) (fs.File, error) {
	if err != nil {
		return nil, err
	}
	return f, nil
}
