package opencode

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// Load reads the configuration that OpenCode would read on host, and builds each
// agent's rules as the server does. It runs nothing and writes nothing.
//
// What OpenCode would drop is dropped, with a [Diagnostic]. Load itself fails,
// with a [*LoadError], on a Directory that does not exist, on a file that exists
// but cannot be read, on [ErrUnknowable], and on [rulespool.ErrLimit].
func Load(host Host) (*Project, error) { return load(host, map[string]string{}, leniency{}) }

// LoadDirectory is [Load] on [LocalHost]: it reads what OpenCode would read if it
// were started in directory, on this machine.
func LoadDirectory(directory string) (*Project, error) {
	host, err := LocalHost(directory)
	if err != nil {
		return nil, err
	}
	return Load(host)
}

// A leniency is what a load lets pass that [Load] refuses.
type leniency struct {
	missingDirectory bool // it gets the rules of the folders above it
	unknowableAgents bool // in markdown: an export gives their rules, and they hold no policy or setting
}

// load is Load, with texts standing in for the files that they are keyed by. It adds those that it reads.
func load(host Host, texts map[string]string, lenient leniency) (*Project, error) {
	l, err := newLoader(host, lenient)
	if err != nil {
		return nil, err
	}
	l.texts = texts
	l.readAll()
	l.found = nil // a project keeps its loader, but looks at the disk afresh
	if l.err != nil {
		return nil, l.err
	}
	return l.project()
}

// A loader gathers a host's sources. After its first error it reads no more.
type loader struct {
	disk
	directory   string // the name of Host.Directory
	lenient     leniency
	sources     []*source
	folders     []folder // the configuration folders that exist, in order
	walk        []string // the folders that the project's own files were looked for in
	hasPlugins  bool     // of the user's own
	autoAccept  Origin
	lostAgents  map[string]string // for an agent that does not exist, the cause
	diagnostics []Diagnostic
	reading     string // the agent whose entry is being read, for diagnostics
	browserUses []Rule // that allow or ask for the browser
	used        tally
	err         error
}

func newLoader(host Host, lenient leniency) (*loader, error) {
	l := &loader{disk: newDisk(host.withOwnHome()), lenient: lenient, lostAgents: map[string]string{}}
	l.directory = l.join(".", host.Directory)
	absolute := func(p string) bool { return hostfs.SyntaxOf(p).IsAbs(p) }
	switch {
	case host.FS == nil:
		return nil, fmt.Errorf("opencode: %w", errNoFS)
	case host.Global.Path != "" && (host.Global.FS == nil || !absolute(host.Global.Path)):
		return nil, errors.New("opencode: the host's Global needs an FS and an absolute Path")
	case !absolute(l.Home):
		return nil, fmt.Errorf("opencode: the host's Home is %s: want an absolute path", quote(l.Home))
	case !host.Checkout && !absolute(host.Directory):
		return nil, fmt.Errorf("opencode: the host's Directory is %s: want an absolute path", quote(host.Directory))
	case l.windows && host.Platform != rulespool.Windows:
		return nil, errors.New("opencode: the host's Directory is a Windows path, but its Platform is not Windows")
	}
	f, err := l.find(l.directory)
	switch {
	case errors.Is(err, fs.ErrNotExist) && lenient.missingDirectory:
	case err != nil:
		return nil, failure(Origin{File: host.Directory}, err)
	case !f.Mode.IsDir():
		return nil, failure(Origin{File: host.Directory}, errNotFolder)
	}
	return l, rulespool.Snapshot{Platform: host.Platform}.Validate()
}

func (l *loader) fail(at Origin, err error) {
	if l.err == nil {
		l.err = failure(at, err)
	}
}

// exists reports whether the use of name, which gave err, succeeded.
// It deals with every cause but absence.
func (l *loader) exists(name string, err error) bool {
	switch {
	case errors.Is(err, hostfs.ErrOutside):
		l.report(Unseen, Origin{File: l.show(name)}, "this leads outside the checkout",
			"any rules there are missing", "keep the files in the checkout")
	case errors.Is(err, hostfs.ErrDangling):
		l.report(Dropped, Origin{File: l.show(name)}, "this link leads nowhere",
			"OpenCode reads nothing from it", "correct or remove it")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		l.fail(Origin{File: l.show(name)}, err)
	}
	return err == nil && l.err == nil
}
