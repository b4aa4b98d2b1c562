package project

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file puts places, rules and findings into the terms of package report.

// ID returns the ID of a finding. The key says which one it is. It must hold no line, index
// or witness, and name files by [Project.FileKey]. Waivers store IDs, so a key must not change.
func ID(code report.Code, key ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	return fmt.Sprintf("%s-%x", code, sum[:6])
}

// FileName returns the name in findings of a file that an origin names.
func (p *Project) FileName(file string) string {
	if p.Host.Checkout {
		return hostfs.FocusOf(p.Host.FS).Shown(file)
	}
	top := strings.TrimSuffix(filepath.ToSlash(p.Host.Directory), "/") + "/"
	if name, inside := strings.CutPrefix(filepath.ToSlash(file), top); inside {
		return name
	}
	return file
}

// OriginName is the reverse of FileName.
func (p *Project) OriginName(name string) string {
	syntax := hostfs.SyntaxOf(p.Host.Directory)
	if p.Host.Checkout || syntax.IsAbs(name) {
		return hostfs.FocusOf(p.Host.FS).Name(name)
	}
	return syntax.Native(syntax.Join(p.Host.Directory, name))
}

// FileKey is FileName for an ID: a global file has the same name wherever its folder lies.
func (p *Project) FileKey(file string) string { return fileKey(p.Host, p.FileName(file)) }

func fileKey(host opencode.Host, name string) string {
	const usual = "/.config/opencode"
	folders := []string{host.Global.Path, host.Env["OPENCODE_CONFIG_DIR"], host.Home + usual}
	if xdg := host.Env["XDG_CONFIG_HOME"]; xdg != "" {
		folders = append(folders, xdg+"/opencode")
	}
	for _, folder := range folders {
		rest, inside := strings.CutPrefix(hostfs.Slashes(name), hostfs.Slashes(folder)+"/")
		if inside && folder != "" {
			return "~" + usual + "/" + rest
		}
	}
	return name
}

// GlobalFolder returns the folder of the global configuration that a file belongs to, or "".
func (p *Project) GlobalFolder(file string) string {
	rest, isGlobal := strings.CutPrefix(p.FileKey(file), "~/.config/opencode/")
	if !isGlobal {
		return ""
	}
	return strings.TrimSuffix(hostfs.Slashes(p.FileName(file)), "/"+rest)
}

// IsOutside reports whether a file is not the project's own, as a global one is not.
func (p *Project) IsOutside(at opencode.Origin) bool {
	name := p.FileName(at.File)
	return IsAbsolute(name) || name == "" || name[0] == '$'
}

// IsAbsolute reports whether a path is absolute on some platform.
func IsAbsolute(name string) bool { return hostfs.SyntaxOf(name).IsAbs(name) }

// DirectoryName returns the name in host.FS of the folder that OpenCode works in.
func DirectoryName(host opencode.Host) string {
	if host.Checkout {
		return host.Directory
	}
	return hostfs.SyntaxOf(host.Directory).Name(host.Directory)
}

// Position returns an origin as findings give it. A built-in rule has the zero Position.
func (p *Project) Position(origin opencode.Origin) report.Position {
	if origin.File == "" {
		return report.Position{}
	}
	at := report.Position{File: p.FileName(origin.File), Line: origin.Line, Column: origin.Column}
	if !p.isEdited {
		at.Excerpt, at.Caret = p.firstReader(origin.File).Excerpt(origin)
	}
	return at
}

// firstReader returns the first of the run's configurations that was asked for an excerpt of
// a file, as p has it. An excerpt takes a second parse, and many folders read the same files.
func (p *Project) firstReader(file string) *opencode.Project {
	type key struct{ file, content string }
	return Memo(p, key{file: file}, func() *opencode.Project {
		content, _ := p.Config.Text(file)
		return RunMemo(p.Meter, key{file, content}, func() *opencode.Project { return p.Config })
	})
}

// Place returns the position of the first of some origins that is in a file, or else the last JSON file that is read.
func (p *Project) Place(origins ...opencode.Origin) report.Position {
	for _, origin := range origins {
		if origin.File != "" {
			return p.Position(origin)
		}
	}
	for _, file := range slices.Backward(p.Config.Sources()) {
		if !strings.HasSuffix(file, ".md") {
			return report.Position{File: p.FileName(file)}
		}
	}
	return report.Position{}
}

// About returns a related place that names a rule, and then says what it does.
func (p *Project) About(r opencode.Rule, does string) report.Related {
	if r.Origin.BuiltIn {
		return report.Related{Message: fmt.Sprintf("the built-in rule %v %s", r.Rule, does)}
	}
	return report.Related{Position: p.Position(r.Origin), Message: "this rule " + does}
}

// Cite returns a rule of a layer as people are shown it. A policy is in no layer.
func (p *Project) Cite(r opencode.Rule, layer rulespool.LayerName) report.Cited {
	source := report.FromPolicy
	switch {
	case r.Effect == 0:
		return report.Cited{}
	case r.Origin.BuiltIn:
		source = report.FromBuiltIn
	case layer == rulespool.Agent:
		source = report.FromAgent
	case layer == rulespool.Session:
		source = report.FromSession
	case layer == rulespool.Saved:
		source = report.FromSaved
	}
	return report.Cited{Rule: r.Rule, Source: source, Position: p.Position(r.Origin)}
}

// AsWritten puts "~" back for the home folder, which in a checkout only stands in for the user's.
func (p *Project) AsWritten(r rulespool.Rule) rulespool.Rule {
	rest, ok := strings.CutPrefix(hostfs.Slashes(r.Resource), hostfs.Slashes(p.Host.Home)+"/")
	if ok && action.TakesPaths(r.Action) {
		r.Resource = "~/" + rest
	}
	return r
}

// Portable gives the witnesses of some findings "~" for a checkout's made-up home folder, so that
// they hold on any machine. A project that spells out that very folder means it, and so keeps it.
func (p *Project) Portable(findings []report.Finding) []report.Finding {
	home := hostfs.Slashes(p.Host.Home) + "/"
	if !p.Host.Checkout || slices.ContainsFunc(p.Texts(), func(content string) bool { return strings.Contains(content, home) }) {
		return findings
	}
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i].Message = strings.ReplaceAll(f.Message, `"`+home, `"~/`)
		if f.Witness != nil {
			w := *f.Witness
			w.Input = bytes.Replace(w.Input, []byte(`"path":"`+home), []byte(`"path":"~/`), 1)
			findings[i].Witness = &w
		}
	}
	return findings
}

// NewReport returns a report with what any answer about p must say: what it takes for granted, and [Project.AutoAccept].
func (p *Project) NewReport() *report.Report {
	r := &report.Report{Assumed: []string{"no saved approvals", "no session rules"}, File: p.Place().File}
	r.OpenCode, r.Findings = rulespool.OpenCodeVersion, p.AutoAccept()
	r.Assumed, r.Folder = append(r.Assumed, p.Unseen()...), locate(p.Context(), asCheckout(p.Host)).name
	return r
}

// Unseen says, as assumptions, what could change the project's rules and was not seen.
func (p *Project) Unseen() []string {
	assumed := []string{"no rules from " + text.List(p.Config.NotRead(), "or")}
	switch { // that list is long for a checkout
	case p.Host.Checkout && p.Host.Global.Path == "":
		assumed[0] = "no rules from outside the checkout, such as the user's global configuration"
	case p.Host.Checkout:
		assumed[0] = "no other rules from outside the checkout"
	}
	if p.AutoAccept() == nil {
		assumed = append(assumed, "nothing answers prompts by itself (--auto)")
	}
	if p.Config.HasPlugins() {
		assumed = append(assumed, "the plugins change no rule or verdict")
	}
	return assumed
}

// AutoAccept returns a warning if the user's client answers every prompt, and otherwise nil.
func (p *Project) AutoAccept() []report.Finding {
	at, isSet := p.Config.AutoAccept()
	if !isSet {
		return nil
	}
	return []report.Finding{{
		ID: ID(report.AutoAccept), Code: report.AutoAccept, Severity: report.Warning, Position: p.Position(at),
		Message: `this answers every prompt with yes, so whatever asks will run; write "prompt"`,
	}}
}
