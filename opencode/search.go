package opencode

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// This file finds the sources of a host, in the order in which OpenCode reads them.

// contentVariable is the name in origins of the configuration that the environment holds.
const contentVariable = "$OPENCODE_CONFIG_CONTENT"

// readAll reads every source, in OpenCode's order.
func (l *loader) readAll() {
	if l.host.Checkout {
		l.readGivenGlobal()
		l.readWalk(nil)
		return
	}
	usual := cmp.Or(l.host.setting("XDG_CONFIG_HOME"), l.host.userHome()+"/.config") + "/opencode"
	global := l.Join(l.directory(), cmp.Or(l.host.Global.Path, l.host.setting("OPENCODE_CONFIG_DIR"), usual))
	system := "/etc/opencode"
	if l.host.Platform == rulespool.Windows {
		system = cmp.Or(l.host.setting("ProgramData"), `C:\ProgramData`) + `\opencode`
	}
	system = l.Join(l.directory(), cmp.Or(l.host.SystemDirectory, system))

	l.readFolder(global)
	l.readClientFile(global)
	if content := l.host.setting(clientVariable); content != "" {
		l.readClient("$"+clientVariable, content)
	}
	if explicit := l.host.setting("OPENCODE_CONFIG"); explicit != "" {
		l.readConfig(l.Join(l.directory(), explicit))
	}
	here := l.RealName(l.directory())
	if here != l.RealName(global) && here != l.RealName(system) && !l.projectDisabled() {
		l.readWalk(l.notOfTheProject(global, system))
	}
	if content := l.host.setting("OPENCODE_CONFIG_CONTENT"); content != "" {
		l.texts[contentVariable] = content
		l.newSource(contentVariable).readJSON(strings.ToValidUTF8(content, "\uFFFD"), l.directory())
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
	names := []string{l.Join(".", l.host.Home+"/.claude"), l.Join(".", l.host.Home+"/.agents")}
	for _, dir := range folders {
		names = append(names, dir, path.Join(dir, schema.Files[0]), path.Join(dir, schema.Files[1]))
	}
	for i, name := range names {
		names[i] = l.RealName(name)
	}
	return names
}

// readGivenGlobal reads the global folder that comes with a checkout, from its own disk.
func (l *loader) readGivenGlobal() {
	if l.host.Global.Path == "" {
		return
	}
	checkout := l.Finder
	l.Finder = l.host.diskAt(l.host.Global.FS, l.host.Global.Path).Finder()
	global := l.Join(".", l.host.Global.Path)
	l.readFolder(global)
	l.readClientFile(global)
	l.Finder = checkout
}

func (l *loader) projectDisabled() bool {
	value, set := l.host.env("OPENCODE_CONFIG_PROJECT_DISABLE")
	if !set {
		value = l.host.setting("OPENCODE_DISABLE_PROJECT_CONFIG")
	}
	return isTrue(value)
}

func isTrue(setting string) bool { return setting == "1" || strings.EqualFold(setting, "true") }

// readWalk reads the folders from the top down to the working directory, except
// for whatever leads to one of the real names in skip.
func (l *loader) readWalk(skip []string) {
	l.walk = l.foldersDownTo(l.directory())
	visit := func(dir, base string, read func(string)) {
		if skip == nil || !slices.Contains(skip, l.RealName(path.Join(dir, base))) {
			read(l.entryCalled(dir, base))
		}
	}
	for _, dir := range l.walk {
		for _, base := range schema.Files {
			visit(dir, base, l.readConfig)
		}
	}
	for _, dir := range l.walk {
		visit(dir, ".opencode", l.readFolder)
	}
}

// foldersDownTo returns the names of the folders from the top of the disk, or of the checkout, down to dir.
func (l *loader) foldersDownTo(dir string) []string {
	folders := []string{dir}
	for dir != "." && dir != l.Join(dir, "..") {
		dir = l.Join(dir, "..")
		folders = append(folders, dir)
	}
	slices.Reverse(folders)
	return folders
}

func (l *loader) readConfig(name string) {
	content, err := l.ReadText(name)
	if l.Exists(name, err) {
		l.newSource(l.Show(name)).readJSON(content, path.Dir(name))
	}
}

// readFolder reads a configuration folder: its JSON, its agents and its plugins.
func (l *loader) readFolder(dir string) {
	f, err := l.Find(dir)
	if !l.Exists(dir, err) || !f.Mode.IsDir() {
		return
	}
	l.files.Folders = append(l.files.Folders, config.Folder{Disk: l.Disk, Name: dir})
	for _, base := range schema.Files {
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
