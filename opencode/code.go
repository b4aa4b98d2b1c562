package opencode

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/tree"
)

// Code is something that takes effect with no look at the rules: a program that
// OpenCode runs or connects to without asking, or configuration from outside a checkout.
// It holds no command, argument or value, as those may be secret.
type Code struct {
	Kind CodeKind
	// Name tells it from others of its kind. It is "" if there is none that is safe to show.
	Name   string
	Origin Origin
	// Digest changes when the setting or one of Scripts does, but not with layout or line endings.
	Digest string
	// Server is, for an MCP server, a digest that also stays the same under another name.
	Server string
	// Scripts has a digest for each file that it was seen to run, by the name that
	// origins would give it. A program can always run others.
	Scripts map[string]string
	// Except names what is switched off, where only running it would tell what that leaves.
	Except []string
}

// A CodeKind says what some [Code] is, in words for people.
type CodeKind string

// The kinds of Code. OpenCode 2.2.5 starts no language server, whatever "lsp" says.
const (
	Plugin            CodeKind = "plugin"
	LocalServer       CodeKind = "local MCP server"
	RemoteServer      CodeKind = "remote MCP server"
	Formatter         CodeKind = "formatter"
	BuiltInFormatters CodeKind = "set of built-in formatters"
	ShellProgram      CodeKind = "shell program"
	Snippet           CodeKind = "shell snippet of the command"
	ProviderPackage   CodeKind = "package of the provider"
	Frontmatter       CodeKind = "JavaScript frontmatter"
	OutsideLink       CodeKind = "link out of the checkout"
	OutsideValue      CodeKind = "value from outside the checkout"
)

// Code lists what takes effect with no look at the rules. It runs none of it.
// It reads commands, skills and scripts, within the limits of [Load], and its
// errors are those of Load. More than 5,000 items are over the limit.
func (p *Project) Code() ([]Code, error) {
	l := p.loaded
	v := &inventory{project: p, here: newScriptReader(l.folderAt(l.directory))}
	for _, s := range l.sources {
		if s.settings != nil || len(s.tokens.gaps) > 0 {
			v.documents = append(v.documents, newDocument(s))
		}
	}
	v.addPlugins()
	v.addServers()
	v.addProviders()
	v.addOutside()
	if l.switchedOff("opencode.config.formatter") == nil {
		v.addFormatters()
	}
	if l.switchedOff("opencode.config.command") == nil {
		v.addCommands()
	}
	m, s := l.shellSetting()
	if s != nil {
		scripts := v.here.ofProgram(l.directory, []string{m.Text})
		v.add(Code{Kind: ShellProgram, Origin: s.at(m.KeyAt)}, newDocument(s).spell(m.Value), scripts)
	}
	err := v.addSkills()
	if v.global != nil {
		err = cmp.Or(err, v.global.err)
	}
	err = cmp.Or(err, v.here.err)
	if err != nil {
		return nil, err
	}
	return v.code, nil
}

const maxCode = 5_000

// An inventory gathers a project's Code.
type inventory struct {
	project      *Project
	here, global *scriptReader // global is for the folder that comes with a checkout
	documents    []document
	code         []Code
}

// A document is a JSON source.
type document struct {
	*source
	written string // its text before {env:} and {file:} are replaced
}

func newDocument(s *source) document {
	written, _ := decodeUTF8(s.texts[s.file]) // it replaces what it cannot decode
	return document{s, written}
}

// reader returns the reader for the disk that f lies on.
func (v *inventory) reader(f folder) *scriptReader {
	if f.disk.confined == v.here.confined {
		return v.here
	}
	if v.global == nil {
		v.global = newScriptReader(f)
	}
	return v.global
}

// add completes c from the text of its setting and the scripts that it runs.
func (v *inventory) add(c Code, setting string, scripts []script) {
	if len(v.code) == maxCode {
		err := fmt.Errorf("the number of plugins, servers, snippets and the like is %w of %d", rulespool.ErrLimit, maxCode)
		v.here.fail(c.Origin, err)
		return
	}
	parts := []string{string(c.Kind), setting}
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
	v.here.count(c.Origin, 1+len(scripts))
	v.code = append(v.code, c)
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
	case len(s.tokens.gapsIn(v.Start, v.End)) > 0:
		return digest(v.Text, s.written[s.tokens.written(v.Start):s.tokens.written(v.End-1)+1])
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
