// Package code lists what OpenCode runs or connects to with no look at the rules, and runs none of it.
//
// Waivers store ids that are made from the digests, so what goes into a digest must not change.
package code

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// An Item is one such thing. Its fields are those of opencode.Code, but for the last.
type Item struct {
	Kind, Name     string
	At             tree.Place
	Digest, Server string
	Scripts        map[string]string
	Except         []string
	Command        string // of a Snippet whose whole text is known
}

// The kinds of Item.
const (
	Plugin            = "plugin"
	LocalServer       = "local MCP server"
	RemoteServer      = "remote MCP server"
	Formatter         = "formatter"
	BuiltInFormatters = "set of built-in formatters"
	ShellProgram      = "shell program"
	Snippet           = "shell snippet of the command"
	ProviderPackage   = "package of the provider"
	Frontmatter       = "JavaScript frontmatter"
	OutsideLink       = "link out of the checkout"
	OutsideValue      = "value from outside the checkout"
)

// A Project is what [List] must know of a load.
type Project struct {
	config.Set
	Servers      []tree.Place // of the MCP servers that start
	Unseen       []tree.Place // of all that the load could not see
	SkillFolders []config.Folder
	AbsentSkills []string // the files of the skills that did not load
}

// List returns the items of a project.
func List(p Project) ([]Item, *config.Error) {
	v := &inventory{Project: p, here: newScriptReader(p.Here)}
	for _, f := range p.Files {
		if f.Settings != nil || len(f.Tokens.Gaps) > 0 {
			v.documents = append(v.documents, document{f})
		}
	}
	v.addPlugins()
	v.addServers()
	v.addProviders()
	v.addOutside()
	if p.SwitchedOff("opencode.config.formatter") == nil {
		v.addFormatters()
	}
	if p.SwitchedOff("opencode.config.command") == nil {
		v.addCommands()
	}
	if m, f := p.Shell(); f != nil {
		scripts := v.here.ofProgram(p.Here.Name, []string{m.Text})
		v.add(Item{Kind: ShellProgram, At: f.At(m.KeyAt)}, document{f}.spell(m.Value), scripts)
	}
	v.addSkills()
	if v.global != nil && v.global.Err != nil {
		return nil, v.global.Err
	}
	return v.items, v.here.Err
}

// An inventory gathers a project's items.
type inventory struct {
	Project
	here, global *scriptReader // global is for the folder that comes with a checkout
	documents    []document
	items        []Item
}

// A document is a JSON file.
type document struct{ *config.File }

// reader returns the reader for the disk that f lies on.
func (v *inventory) reader(f config.Folder) *scriptReader {
	if f.Disk.Checkout == v.here.Checkout {
		return v.here
	}
	if v.global == nil {
		v.global = newScriptReader(f)
	}
	return v.global
}

// add completes c from the text of its setting and the scripts that it runs.
func (v *inventory) add(c Item, setting string, scripts []script) {
	if !v.here.Charge(c.At, len(setting)+(1+len(scripts))*jsonc.ValueBytes) {
		return
	}
	parts := []string{c.Kind, setting}
	if len(scripts) > 0 {
		c.Scripts = make(map[string]string, len(scripts))
	}
	for _, s := range scripts {
		parts, c.Scripts[s.file] = append(parts, s.digest), digest(c.Scripts[s.file], s.digest)
	}
	c.Digest = digest(parts...)
	if c.Server != "" {
		c.Server = digest(c.Server, digest(parts[2:]...))
	}
	v.items = append(v.items, c)
}

func digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// spell returns a text that is the same for equal values, however they are laid out.
// Text with an {env:} or {file:} that has no value counts as it is written.
func (s document) spell(v *tree.Value) string {
	switch {
	case v == nil:
		return ""
	case v.Kind == tree.Object || v.Kind == tree.Array:
		parts := make([]string, len(v.Members))
		for i, m := range v.Members {
			parts[i] = strconv.Quote(m.Key) + s.spell(m.Value)
		}
		if v.Kind == tree.Object {
			slices.Sort(parts)
		}
		return digest(parts...)
	case len(s.Tokens.GapsIn(v.Start, v.End)) > 0:
		return digest(v.Text, s.Written[s.Tokens.Written(v.Start):s.Tokens.Written(v.End-1)+1])
	}
	return fmt.Sprintf("%d %t %v %q", v.Kind, v.Bool, v.Number, v.Text)
}

// spellMap is spell for a map that means the same when it is empty and when it is missing.
func (s document) spellMap(v *tree.Value) string {
	if v == nil || len(v.Members) == 0 {
		return ""
	}
	return s.spell(v)
}

// wordsOf returns a list of texts.
func wordsOf(list *tree.Value) []string {
	words := make([]string, len(list.Members))
	for i, m := range list.Members {
		words[i] = m.Text
	}
	return words
}

// without returns a list or a map, less the members that leaves reports. It is given the member before each.
func without(v *tree.Value, leaves func(previous, m tree.Member) bool) *tree.Value {
	if v == nil {
		return nil
	}
	kept := &tree.Value{Kind: v.Kind}
	var previous tree.Member
	for _, m := range v.Members {
		if !leaves(previous, m) {
			kept.Members = append(kept.Members, m)
		}
		previous = m
	}
	return kept
}
