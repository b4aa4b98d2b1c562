// Package config finds and reads the files of a configuration, and keeps what they say
// apart from rules as plain data. The loader and the listing of code both build on it.
package config

import (
	"slices"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/tree"
)

// A Set is the files and folders of one load.
type Set struct {
	Here    Folder   // where OpenCode works
	Files   []*File  // in load order
	Folders []Folder // the configuration folders that exist, in load order
}

// A Folder is a place that can be looked at again after a load.
type Folder struct {
	Disk hostfs.Disk
	Name string
}

// A File is one source of configuration. A markdown agent has only a Name.
type File struct {
	Name     string // as origins give it
	Folder   Folder // that holds it
	Written  string // its text before {env:} and {file:} are replaced
	Tokens   Tokens
	Settings *tree.Value // its top-level fields, less its rules and agents
	Switches []Switch
}

// At returns a place in the file.
func (f *File) At(p tree.Pos) tree.Place { return tree.Place{File: f.Name, Pos: p} }

// Commands returns the entries for commands of both generations that have a template.
func (f *File) Commands() []tree.Member {
	all := slices.Concat(f.Settings.Get("command").Entries(), f.Settings.Get("commands").Entries())
	return slices.DeleteFunc(all, func(m tree.Member) bool { return !m.Get("template").Is(tree.String) })
}

// LastSetting returns a top-level field from the last file in which it is valid, and that file.
func (s *Set) LastSetting(key string, valid func(*tree.Value) bool) (tree.Member, *File) {
	for _, f := range slices.Backward(s.Files) {
		if m := f.Settings.Get(key); m.Value != nil && valid(m.Value) {
			return m, f
		}
	}
	return tree.Member{}, nil
}

// Shell returns the "shell" setting that counts, if one does, and its file.
func (s *Set) Shell() (tree.Member, *File) {
	if s.SwitchedOff("opencode.config.shell") != nil {
		return tree.Member{}, nil
	}
	return s.LastSetting("shell", tree.IsText)
}
