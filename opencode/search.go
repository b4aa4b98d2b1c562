package opencode

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/schema"
)

// This file finds the sources of a host, in the order in which OpenCode reads them.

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
	l.readClientFile(global)
	if content := l.setting(clientVariable); content != "" {
		l.readClient("$"+clientVariable, content)
	}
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
		names = append(names, dir, path.Join(dir, schema.Files[0]), path.Join(dir, schema.Files[1]))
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
	global := l.join(".", l.Global.Path)
	l.readFolder(global)
	l.readClientFile(global)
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
	l.walk = l.foldersDownTo(l.directory)
	visit := func(dir, base string, read func(string)) {
		if skip == nil || !slices.Contains(skip, l.realName(path.Join(dir, base))) {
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
	for dir != "." && dir != l.join(dir, "..") {
		dir = l.join(dir, "..")
		folders = append(folders, dir)
	}
	slices.Reverse(folders)
	return folders
}

func (l *loader) readConfig(name string) {
	content, err := l.read(name)
	if l.exists(name, err) {
		l.newSource(l.show(name)).readJSON(content, path.Dir(name))
	}
}

// readFolder reads a configuration folder: its JSON, its agents and its plugins.
func (l *loader) readFolder(dir string) {
	f, err := l.find(dir)
	if !l.exists(dir, err) || !f.Mode.IsDir() {
		return
	}
	l.folders = append(l.folders, l.folderAt(dir))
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
