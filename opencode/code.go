package opencode

import (
	"github.com/rulespool/rulespool/internal/trait"
	"github.com/rulespool/rulespool/opencode/internal/code"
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
	Plugin            CodeKind = code.Plugin
	LocalServer       CodeKind = code.LocalServer
	RemoteServer      CodeKind = code.RemoteServer
	Formatter         CodeKind = code.Formatter
	BuiltInFormatters CodeKind = code.BuiltInFormatters
	ShellProgram      CodeKind = code.ShellProgram
	Snippet           CodeKind = code.Snippet
	ProviderPackage   CodeKind = code.ProviderPackage
	Frontmatter       CodeKind = code.Frontmatter
	OutsideLink       CodeKind = code.OutsideLink
	OutsideValue      CodeKind = code.OutsideValue
)

// Code lists what takes effect with no look at the rules. It runs none of it.
// It reads commands, skills and scripts, within the limits of [Load], and its errors are those of Load.
func (p *Project) Code() ([]Code, error) {
	skills, err := p.Skills()
	if err != nil {
		return nil, err
	}
	project := code.Project{Set: p.files, SkillFolders: p.skillFolders()}
	for _, s := range skills {
		if s.Absent != "" && s.Origin.File != "" {
			project.AbsentSkills = append(project.AbsentSkills, s.Origin.File)
		}
	}
	for _, s := range p.servers {
		if s.Absent == "" {
			project.Servers = append(project.Servers, s.Origin.place())
		}
	}
	for _, d := range p.diagnostics {
		if d.Severity == Unseen {
			project.Unseen = append(project.Unseen, d.Origin.place())
		}
	}
	items, failed := code.List(project)
	if failed != nil {
		return nil, loadError(failed)
	}
	var all []Code
	for _, it := range items {
		all = append(all, Code{CodeKind(it.Kind), it.Name, originOf(it.At), it.Digest, it.Server, it.Scripts, it.Except})
		if it.Command != "" {
			trait.SetSnippet(p, it.Digest, it.Command)
		}
	}
	return all, nil
}
