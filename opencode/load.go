package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// Load reads the configuration that OpenCode would read on host, and builds each
// agent's rules as the server does. It runs nothing and writes nothing.
//
// What OpenCode would drop is dropped, with a [Diagnostic]. Load itself fails,
// with a [*LoadError], on a Directory that does not exist, on a file that exists
// but cannot be read, on [ErrUnknowable], and on [rulespool.ErrLimit].
func Load(host Host) (*Project, error) { return load(host, leniency{}) }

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

// load is Load, with texts standing in for the files that they are keyed by. A later one outranks an earlier.
func load(host Host, lenient leniency, texts ...map[string]string) (*Project, error) {
	l := newLoader(host.withOwnHome())
	l.lenient = lenient
	if err := l.checkHost(); err != nil {
		return nil, err
	}
	for _, some := range texts {
		maps.Copy(l.texts, some)
	}
	l.readAll()
	if l.Err != nil {
		return nil, loadError(l.Err)
	}
	return l.project()
}

// A loader gathers a host's sources. It lives only until their Project is made.
type loader struct {
	loaded
	config.Reader
	lenient     leniency
	reading     string // the agent whose entry is being read, for diagnostics
	browserUses []Rule // that allow or ask for the browser
}

func newLoader(host Host) *loader {
	disk := host.diskAt(host.FS, host.Directory)
	if host.Checkout {
		disk.Syntax, disk.Checkout = hostfs.POSIX, true
	}
	l := &loader{loaded: loaded{host: host, texts: map[string]string{}, lostAgents: map[string]string{}, switches: map[string]bool{}}}
	l.files.Here = config.Folder{Disk: disk, Name: disk.Join(".", host.Directory)}
	l.Reader = config.Reader{Finder: disk.Finder(), Texts: l.texts, Missed: l.reportMissed}
	return l
}

// directory returns the name of Host.Directory.
func (l *loaded) directory() string { return l.files.Here.Name }

func (l *loader) checkHost() error {
	host := l.host
	absolute := func(p string) bool { return hostfs.SyntaxOf(p).IsAbs(p) }
	switch {
	case host.FS == nil:
		return fmt.Errorf("opencode: %w", hostfs.ErrNoFS)
	case host.Global.Path != "" && (host.Global.FS == nil || !absolute(host.Global.Path)):
		return errors.New("opencode: the host's Global needs an FS and an absolute Path")
	case !absolute(host.Home):
		return fmt.Errorf("opencode: the host's Home is %s: want an absolute path", quote(host.Home))
	case !host.Checkout && !absolute(host.Directory):
		return fmt.Errorf("opencode: the host's Directory is %s: want an absolute path", quote(host.Directory))
	case l.Syntax == hostfs.Windows && host.Platform != rulespool.Windows:
		return errors.New("opencode: the host's Directory is a Windows path, but its Platform is not Windows")
	}
	switch f, err := l.Find(l.directory()); {
	case errors.Is(err, fs.ErrNotExist) && l.lenient.missingDirectory:
	case err != nil:
		return failure(Origin{File: host.Directory}, err)
	case !f.Mode.IsDir():
		return failure(Origin{File: host.Directory}, errNotFolder)
	}
	return rulespool.Snapshot{Platform: host.Platform}.Validate()
}

func (l *loader) fail(at Origin, err error) { l.Fail(at.place(), err) }

// keep counts something that the project is to hold, with its text, against the limit of a load.
// A long name counts again for each rule that has it, since each may come to be written out.
func (l *loader) keep(at Origin, text int) bool {
	return l.Charge(at.place(), jsonc.ValueBytes+len(at.File)+text)
}

// reportMissed reports a name that a link leads out of the checkout, or nowhere.
func (l *loader) reportMissed(name string, err error) {
	at := Origin{File: l.Show(name)}
	if errors.Is(err, hostfs.ErrOutside) {
		l.report(Unseen, at, "this leads outside the checkout", "any rules there are missing", "keep the files in the checkout")
	} else {
		l.report(Dropped, at, "this link leads nowhere", "OpenCode reads nothing from it", "correct or remove it")
	}
}
