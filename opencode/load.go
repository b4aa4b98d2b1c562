package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/rulespool/rulespool"
)

// Load reads the configuration that OpenCode would read on host, and builds each
// agent's rules as the server does. It runs nothing and writes nothing.
//
// What OpenCode would drop is dropped, with a [Diagnostic]. Load itself fails,
// with a [*LoadError], on a file that exists but cannot be read, on
// [ErrUnknowable], and on [rulespool.ErrLimit]: a file may have 2 MiB and be
// nested 200 deep, and an agent's rules must fit a layer.
func Load(host Host) (*Project, error) { return load(host, map[string]string{}) }

// LoadDirectory is [Load] on [LocalHost]: it reads what OpenCode would read if it
// were started in directory, on this machine.
func LoadDirectory(directory string) (*Project, error) {
	host, err := LocalHost(directory)
	if err != nil {
		return nil, err
	}
	return Load(host)
}

// load is Load, with texts standing in for the files that they are keyed by.
func load(host Host, texts map[string]string) (*Project, error) {
	l, err := newLoader(host)
	if err != nil {
		return nil, err
	}
	l.texts = texts
	l.readAll()
	if l.err != nil {
		return nil, l.err
	}
	return l.project()
}

// A loader gathers a host's sources. After its first error it reads no more.
type loader struct {
	disk
	directory   string // the name of Host.Directory
	sources     []*source
	folders     []folder          // the configuration folders that exist, in order
	walk        []string          // the folders that the project's own files were looked for in
	hasPlugins  bool              // of the user's own
	lostAgents  map[string]string // for an agent that does not exist, the cause
	diagnostics []Diagnostic
	browserUses []Origin // of rules that allow or ask for the browser
	made        int      // rules and diagnostics
	err         error
}

func newLoader(host Host) (*loader, error) {
	l := &loader{disk: newDisk(host), lostAgents: map[string]string{}}
	l.directory = l.join(".", host.Directory)
	absolute := func(p string) bool { return path.IsAbs(p) || isWindowsPath(p) }
	switch {
	case host.FS == nil:
		return nil, errors.New("opencode: the host has no FS")
	case host.Global.Path != "" && (host.Global.FS == nil || !absolute(host.Global.Path)):
		return nil, errors.New("opencode: the host's Global needs an FS and an absolute Path")
	case !absolute(host.Home):
		return nil, fmt.Errorf("opencode: the host's Home is %q: want an absolute path", host.Home)
	case !host.Checkout && !absolute(host.Directory):
		return nil, fmt.Errorf("opencode: the host's Directory is %q: want an absolute path", host.Directory)
	case l.windows && host.Platform != rulespool.Windows:
		return nil, errors.New("opencode: the host's Directory is a Windows path, but its Platform is not Windows")
	case host.Checkout:
		f, err := l.find(l.directory)
		if err == nil && !f.mode.IsDir() {
			err = errNotFolder
		}
		if err != nil {
			return nil, failure(Origin{File: host.Directory}, err)
		}
	}
	return l, rulespool.Snapshot{Platform: host.Platform}.Validate()
}

func (l *loader) fail(at Origin, err error) {
	if l.err == nil {
		l.err = failure(at, err)
	}
}

// count bounds the memory that a load can take, whatever its aliases and links repeat.
func (l *loader) count(at Origin, n int) {
	const most = 1_000_000
	if l.made += n; l.made > most && l.err == nil {
		l.fail(at, fmt.Errorf("the number of rules and diagnostics is %w of %d", rulespool.ErrLimit, most))
	}
}

func (l *loader) report(severity Severity, at Origin, cause, lost, remedy string) {
	if l.count(at, 1); l.err == nil {
		l.diagnostics = append(l.diagnostics, Diagnostic{severity, at, cause, lost, remedy})
	}
}

// exists reports whether the use of name, which gave err, succeeded.
// It deals with every cause but absence.
func (l *loader) exists(name string, err error) bool {
	switch {
	case errors.Is(err, errOutside):
		l.report(Unseen, Origin{File: l.show(name)}, "this leads outside the checkout", "any rules there are missing", "keep the files in the checkout")
	case errors.Is(err, errDangling):
		l.report(Dropped, Origin{File: l.show(name)}, "this link leads nowhere", "OpenCode reads nothing from it", "correct or remove it")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		l.fail(Origin{File: l.show(name)}, err)
	}
	return err == nil && l.err == nil
}

var configNames = []string{"opencode.json", "opencode.jsonc"}

// contentVariable is the name in origins of the configuration that the environment holds.
const contentVariable = "$OPENCODE_CONFIG_CONTENT"

// readAll reads every source, in OpenCode's order.
func (l *loader) readAll() {
	if l.Checkout {
		l.readGivenGlobal()
		l.readWalk(nil)
		return
	}
	usual := cmp.Or(l.setting("XDG_CONFIG_HOME"), l.Home+"/.config") + "/opencode"
	global := l.join(l.directory, cmp.Or(l.Global.Path, l.setting("OPENCODE_CONFIG_DIR"), usual))
	system := "/etc/opencode"
	if l.Platform == rulespool.Windows {
		system = cmp.Or(l.setting("ProgramData"), `C:\ProgramData`) + `\opencode`
	}
	system = cmp.Or(l.SystemDirectory, system)
	system = joinName(l.directory, system, l.windows || isWindowsPath(system))

	l.readFolder(global)
	if explicit := l.setting("OPENCODE_CONFIG"); explicit != "" {
		l.readConfig(l.join(l.directory, explicit))
	}
	if here := l.realName(l.directory); here != l.realName(global) && here != l.realName(system) && !l.projectDisabled() {
		var skip []string
		for _, name := range []string{global, system} {
			skip = append(skip, l.realName(name), l.realName(path.Join(name, configNames[0])), l.realName(path.Join(name, configNames[1])))
		}
		l.readWalk(append(skip, l.realName(l.join(".", l.Home+"/.claude")), l.realName(l.join(".", l.Home+"/.agents"))))
	}
	if content := l.setting("OPENCODE_CONFIG_CONTENT"); content != "" {
		l.texts[contentVariable] = content
		l.newSource(contentVariable).readJSON(strings.ToValidUTF8(content, "\uFFFD"), l.directory)
	}
	first := len(l.sources)
	l.readFolder(system)
	for _, s := range l.sources[first:] {
		s.system = true
	}
}

// readGivenGlobal reads the global folder that comes with a checkout, from its own disk.
func (l *loader) readGivenGlobal() {
	if l.Global.Path == "" {
		return
	}
	checkout := l.disk
	l.FS, l.confined, l.windows, l.found = l.Global.FS, false, isWindowsPath(l.Global.Path), map[string]file{}
	l.readFolder(l.join(".", l.Global.Path))
	l.disk = checkout
}

func (l *loader) projectDisabled() bool {
	value, set := l.env("OPENCODE_CONFIG_PROJECT_DISABLE")
	if !set {
		value = l.setting("OPENCODE_DISABLE_PROJECT_CONFIG")
	}
	return isTrue(value)
}

func isTrue(setting string) bool { return setting == "1" || strings.EqualFold(setting, "true") }

// readWalk reads the folders from the top down to the working directory, except
// for whatever leads to one of the real names in skip.
func (l *loader) readWalk(skip []string) {
	walk := []string{l.directory}
	for dir := l.directory; dir != "." && (!l.windows || dir != volume(dir)); {
		dir = path.Dir(dir)
		walk = append(walk, dir)
	}
	slices.Reverse(walk)
	l.walk = walk
	visit := func(name string, read func(string)) {
		if skip == nil || !slices.Contains(skip, l.realName(name)) {
			read(name)
		}
	}
	for _, dir := range walk {
		for _, base := range configNames {
			visit(path.Join(dir, base), l.readConfig)
		}
	}
	for _, dir := range walk {
		visit(path.Join(dir, ".opencode"), l.readFolder)
	}
}

func (l *loader) readConfig(name string) {
	if content, err := l.read(name); l.exists(name, err) {
		l.newSource(l.show(name)).readJSON(content, path.Dir(name))
	}
}

// readFolder reads a configuration folder: its JSON, its agents and its plugins.
func (l *loader) readFolder(dir string) {
	if f, err := l.find(dir); !l.exists(dir, err) || !f.mode.IsDir() {
		return
	}
	l.folders = append(l.folders, l.folderAt(dir))
	for _, base := range configNames {
		l.readConfig(path.Join(dir, base))
	}
	for _, kind := range []string{"agent", "mode"} {
		for _, base := range []string{kind, kind + "s"} {
			top := path.Join(dir, base)
			f, err := l.find(top)
			if !l.exists(top, err) {
				continue
			}
			names := l.markdownFiles(nil, top, f, kind == "agent", nil)
			slices.SortFunc(names, func(a, b string) int { return compareUTF16(l.show(a), l.show(b)) })
			for _, name := range names {
				if content, err := l.read(name); l.exists(name, err) && content != "" {
					id, before := strings.TrimSuffix(name[len(top)+1:], ".md"), len(l.diagnostics)
					l.newSource(l.show(name)).readMarkdown(content, id, kind == "mode")
					l.noteLoss(id, before)
				}
			}
		}
	}
	l.findPlugins(path.Join(dir, "plugin"))
	l.findPlugins(path.Join(dir, "plugins"))
}

// markdownFiles appends the markdown files in the folder f, which is called dir
// and lies below the real folders in above.
func (l *loader) markdownFiles(names []string, dir string, f file, recursive bool, above []string) []string {
	const deepest = 200
	if slices.Contains(above, f.real) {
		l.fail(Origin{File: l.show(dir)}, errLinkLoop)
	} else if len(above) > deepest {
		l.fail(Origin{File: l.show(dir)}, fmt.Errorf("the nesting of folders is %w of %d", rulespool.ErrLimit, deepest))
	}
	entries, err := l.list(f)
	if !l.exists(dir, err) {
		return names
	}
	for _, e := range entries {
		name, markdown := dir+"/"+e.Name(), strings.HasSuffix(e.Name(), ".md")
		if !markdown && !recursive {
			continue
		}
		switch entry, err := l.enter(f, e.Name(), new(int)); {
		case !l.exists(name, err):
		case entry.mode.IsDir() && recursive:
			names = l.markdownFiles(names, name, entry, true, append(above, f.real))
		case !entry.mode.IsDir() && markdown:
			names = append(names, name)
		}
	}
	return names
}

// compareUTF16 orders text as JavaScript does.
func compareUTF16(a, b string) int {
	if !strings.ContainsFunc(a+b, func(r rune) bool { return r > 0xFFFF }) {
		return strings.Compare(a, b)
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}
