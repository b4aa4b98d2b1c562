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
	"github.com/rulespool/rulespool/internal/hostfs"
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
	sources     []*source
	folders     []folder          // the configuration folders that exist, in order
	walk        []string          // the folders that the project's own files were looked for in
	hasPlugins  bool              // of the user's own
	lostAgents  map[string]string // for an agent that does not exist, the cause
	diagnostics []Diagnostic
	reading     string // the agent whose entry is being read, for diagnostics
	browserUses []Rule // that allow or ask for the browser
	made        int    // rules and diagnostics
	err         error
}

func newLoader(host Host) (*loader, error) {
	l := &loader{disk: newDisk(host.withOwnHome()), lostAgents: map[string]string{}}
	l.directory = l.join(".", host.Directory)
	absolute := func(p string) bool { return hostfs.SyntaxOf(p).IsAbs(p) }
	switch {
	case host.FS == nil:
		return nil, errors.New("opencode: the host has no FS")
	case host.Global.Path != "" && (host.Global.FS == nil || !absolute(host.Global.Path)):
		return nil, errors.New("opencode: the host's Global needs an FS and an absolute Path")
	case !absolute(l.Home):
		return nil, fmt.Errorf("opencode: the host's Home is %q: want an absolute path", l.Home)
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
	usual := cmp.Or(l.setting("XDG_CONFIG_HOME"), l.userHome()+"/.config") + "/opencode"
	global := l.join(l.directory, cmp.Or(l.Global.Path, l.setting("OPENCODE_CONFIG_DIR"), usual))
	system := "/etc/opencode"
	if l.Platform == rulespool.Windows {
		system = cmp.Or(l.setting("ProgramData"), `C:\ProgramData`) + `\opencode`
	}
	system = l.join(l.directory, cmp.Or(l.SystemDirectory, system))

	l.readFolder(global)
	if explicit := l.setting("OPENCODE_CONFIG"); explicit != "" {
		l.readConfig(l.join(l.directory, explicit))
	}
	here := l.realName(l.directory)
	if here != l.realName(global) && here != l.realName(system) && !l.projectDisabled() {
		l.readWalk(l.notOfTheProject(global, system))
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

// notOfTheProject returns the real names that the walk passes over: the given
// configuration folders, their JSON files, and the user's folders for other tools.
func (l *loader) notOfTheProject(folders ...string) []string {
	names := []string{l.join(".", l.Home+"/.claude"), l.join(".", l.Home+"/.agents")}
	for _, dir := range folders {
		names = append(names, dir, path.Join(dir, configNames[0]), path.Join(dir, configNames[1]))
	}
	for i, name := range names {
		names[i] = l.realName(name)
	}
	return names
}

// readGivenGlobal reads the global folder that comes with a checkout, from its own disk.
func (l *loader) readGivenGlobal() {
	if l.Global.Path == "" {
		return
	}
	checkout := l.disk
	l.FS, l.found = l.Global.FS, nil
	l.confined, l.windows = false, hostfs.SyntaxOf(l.Global.Path) == hostfs.Windows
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
	for dir := l.directory; dir != "." && dir != l.join(dir, ".."); {
		dir = l.join(dir, "..")
		walk = append(walk, dir)
	}
	slices.Reverse(walk)
	l.walk = walk
	visit := func(dir, base string, read func(string)) {
		if skip == nil || !slices.Contains(skip, l.realName(path.Join(dir, base))) {
			read(l.entryCalled(dir, base))
		}
	}
	for _, dir := range walk {
		for _, base := range configNames {
			visit(dir, base, l.readConfig)
		}
	}
	for _, dir := range walk {
		visit(dir, ".opencode", l.readFolder)
	}
}

// entryCalled returns the name of what OpenCode gets when it looks for base in the
// folder called dir. It reports each entry that is base in another case.
func (l *loader) entryCalled(dir, base string) string {
	name := path.Join(dir, base)
	f, err := l.find(dir)
	if err != nil {
		return name
	}
	alike := l.finder().Alike(f.File, base)
	isThere := slices.ContainsFunc(alike, func(e fs.DirEntry) bool { return e.Name() == base })
	for i, e := range alike {
		if e.Name() == base {
			continue
		}
		other, isRead := path.Join(dir, e.Name()), false
		if !isThere && i == 0 {
			_, err := l.enter(f, base)
			isRead = err == nil
		}
		if isRead {
			name = other
		}
		l.reportCase(other, base, isRead)
	}
	return name
}

// reportCase reports a file whose name differs from the usual one in case alone.
func (l *loader) reportCase(name, usual string, isRead bool) {
	at, remedy := Origin{File: l.show(name)}, "rename it to "+quote(usual)
	const cause = "this name works only on systems that ignore case"
	if isRead {
		l.reportAs("name-case", Surprising, at, cause, "OpenCode on Linux does not read it", remedy)
	} else {
		l.report(Dropped, at, cause, "OpenCode does not read it here", remedy)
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
		l.readConfig(l.entryCalled(dir, base))
	}
	for _, base := range []string{"agent", "agents"} {
		l.readAgents(l.entryCalled(dir, base), false)
	}
	for _, base := range []string{"mode", "modes"} {
		l.readAgents(l.entryCalled(dir, base), true)
	}
	for _, base := range []string{"plugin", "plugins"} {
		l.findPlugins(l.entryCalled(dir, base))
	}
	for _, base := range []string{"skill", "skills", "command", "commands"} {
		l.entryCalled(dir, base) // they are read later, but a name in another case is reported now
	}
}

// readAgents reads the markdown agents in the folder called top. A folder of modes has no subfolders.
func (l *loader) readAgents(top string, modes bool) {
	f, err := l.find(top)
	if !l.exists(top, err) {
		return
	}
	names := l.markdownFiles(nil, top, f, !modes, nil)
	l.sortAsPaths(names)
	for _, name := range names {
		content, err := l.read(name)
		if !l.exists(name, err) || content == "" {
			continue
		}
		id, before := strings.TrimSuffix(name[len(top)+1:], ".md"), len(l.diagnostics)
		l.newSource(l.show(name)).readMarkdown(content, id, modes)
		l.noteLoss(id, before)
	}
}

// markdownFiles appends the markdown files in the folder f, which is called dir
// and lies below the folders in above.
func (l *loader) markdownFiles(names []string, dir string, f file, recursive bool, above []file) []string {
	entries, err := l.list(f)
	switch {
	case slices.ContainsFunc(above, func(other file) bool { return other.File == f.File }):
		err = errLinkLoop
	case len(above) > hostfs.MaxDepth:
		err = hostfs.ErrTooDeep
	}
	if !l.exists(dir, err) {
		return names
	}
	above = append(above, f)
	for _, e := range entries {
		isMarkdown := strings.EqualFold(path.Ext(e.Name()), ".md")
		if !isMarkdown && !recursive {
			continue
		}
		name := dir + "/" + e.Name()
		entry, err := l.enter(f, e.Name())
		switch {
		case !l.exists(name, cmp.Or(l.spendOnName(name), err)):
		case entry.mode.IsDir() && recursive:
			names = l.markdownFiles(names, name, entry, true, above)
		case !entry.mode.IsDir() && isMarkdown && l.readsExtension(name):
			names = append(names, name)
		}
		if l.err != nil {
			break
		}
	}
	return names
}

// readsExtension reports whether OpenCode reads a file whose name ends in ".md" in
// some case. It reports one in another case, which Windows alone takes for an agent.
func (l *loader) readsExtension(name string) bool {
	if strings.HasSuffix(name, ".md") {
		return true
	}
	isRead := l.Platform == rulespool.Windows
	l.reportCase(name, strings.TrimSuffix(path.Base(name), path.Ext(name))+".md", isRead)
	return isRead
}

// sortAsPaths sorts names as JavaScript sorts their paths: by UTF-16 units, with the system's separator.
func (l *loader) sortAsPaths(names []string) {
	keys := make(map[string][]uint16, len(names))
	for _, name := range names {
		keys[name] = utf16.Encode([]rune(l.syntax().Native(name)))
	}
	slices.SortFunc(names, func(a, b string) int { return slices.Compare(keys[a], keys[b]) })
}
