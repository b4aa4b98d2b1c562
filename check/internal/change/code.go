package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// compareCode reports what runs without asking, or comes from outside the checkout, and did not before.
// Code that has only moved or been renamed is the same code.
func (c *comparison) compareCode() {
	before, errBefore := c.before.Config.Code()
	after, errAfter := c.after.Config.Code()
	if c.after.Fail(cmp.Or(project.InBase(errBefore), errAfter)) {
		return
	}
	unmatched := map[string][]opencode.Code{}
	for _, old := range before {
		unmatched[old.Digest] = append(unmatched[old.Digest], old)
	}
	var fresh []opencode.Code
	for _, code := range after {
		same := unmatched[code.Digest]
		if len(same) == 0 {
			fresh = append(fresh, code)
			continue
		}
		unmatched[code.Digest] = same[1:]
		c.compareExceptions(same[0], code)
	}
	var left []opencode.Code
	for _, digest := range slices.Sorted(maps.Keys(unmatched)) {
		left = append(left, unmatched[digest]...)
	}
	left, fresh = c.findRenames(left, fresh)
	gone := map[string][]opencode.Code{} // by kind and name
	for _, old := range left {
		gone[codeText(old)] = append(gone[codeText(old)], old)
	}
	hasFormatter := slices.ContainsFunc(fresh, func(code opencode.Code) bool { return code.Kind == opencode.Formatter })
	for _, code := range fresh {
		name := codeText(code)
		switch {
		case code.Kind == opencode.BuiltInFormatters && hasFormatter: // one edit brings both
		case len(gone[name]) > 0:
			i := max(0, slices.IndexFunc(gone[name], func(old opencode.Code) bool { return old.Origin == code.Origin }))
			c.reportChanged(gone[name][i], code)
			gone[name] = slices.Delete(gone[name], i, i+1)
		default:
			c.reportCode(code, "is new")
		}
	}
	for _, code := range after {
		c.comparedCode[code.Origin] = true
	}
	if slices.ContainsFunc(after, runs) {
		c.Assumed = list.AppendNew(c.Assumed, "the project's code runs no changed file beyond those that were seen")
	}
	c.reportGone(gone, fresh)
}

// reportGone warns of what may have held rules, unless a new version takes its place.
func (c *comparison) reportGone(gone map[string][]opencode.Code, fresh []opencode.Code) {
	replaced := map[string]bool{}
	for _, code := range fresh {
		if code.Kind == opencode.Plugin && code.Name != "" {
			replaced[withoutVersion(code.Name)] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		for _, old := range gone[name] {
			at := report.Position{File: c.before.FileName(old.Origin.File)}
			switch {
			case old.Kind == opencode.OutsideLink || old.Kind == opencode.OutsideValue:
				c.warnUnseen(project.ID(report.Loosened, "outside", old.Digest), at, name+" is gone")
			case old.Kind == opencode.Plugin && !replaced[withoutVersion(old.Name)]:
				c.warnUnseen(project.ID(report.Loosened, "plugin", c.before.FileKey(old.Origin.File), old.Name), at, name+" is gone")
			default:
				c.note(report.Changed, at, name+" is gone")
			}
		}
	}
}

// runs reports whether some code is a program on the user's machine.
func runs(code opencode.Code) bool {
	return code.Kind != opencode.RemoteServer && code.Kind != opencode.OutsideLink && code.Kind != opencode.OutsideValue
}

// withoutVersion returns "@a/b" for "@a/b@1".
func withoutVersion(name string) string {
	if i := strings.LastIndex(name, "@"); i > 0 {
		return name[:i]
	}
	return name
}

// warnUnseen warns that something is gone which may have denied calls.
func (c *comparison) warnUnseen(id string, at report.Position, what string) {
	message := what + ", and with it any rules that it gave; see that none is missed"
	c.report(report.Finding{ID: id, Code: report.Loosened, Severity: report.Warning, Position: at, Message: message}, "")
}

// compareExceptions reports code of which less is switched off.
func (c *comparison) compareExceptions(old, code opencode.Code) {
	stays := map[string]bool{}
	for _, name := range code.Except {
		stays[name] = true
	}
	i := slices.IndexFunc(old.Except, func(name string) bool { return !stays[name] })
	switch {
	case i >= 0:
		c.reportCode(code, "may run more, as "+text.Quote(old.Except[i])+" is no longer switched off")
	case len(code.Except) > len(old.Except) && code.Kind == opencode.Plugin:
		at := c.after.Place(c.after.Config.Setting("plugins"))
		c.warnUnseen(project.ID(report.Loosened, "off", strings.Join(code.Except, "\x00")), at, "a plugin may now be switched off")
	case len(code.Except) > len(old.Except):
		c.note(report.Changed, c.after.Position(code.Origin), codeText(code)+" may run less, as more is switched off")
	}
}

func codeText(code opencode.Code) string {
	if code.Name == "" {
		return "the " + string(code.Kind)
	}
	return "the " + string(code.Kind) + " " + text.Word(code.Name)
}

// reportChanged says how some code differs from what had its name.
func (c *comparison) reportChanged(old, code opencode.Code) {
	var files []string
	for _, file := range slices.Sorted(maps.Keys(code.Scripts)) {
		if old.Scripts[file] != code.Scripts[file] && file != code.Origin.File {
			files = append(files, text.Word(file))
		}
	}
	// A new folder is measured by another, from which relative paths can lead to more scripts.
	comparedAbove := c.before.Host.Directory != c.after.Host.Directory && c.comparedCode[code.Origin]
	switch {
	case len(files) > 0:
		c.reportCode(code, "has changed (see "+text.First(3, files)+")")
	case !comparedAbove:
		c.reportCode(code, "has changed")
	}
}

func (c *comparison) reportCode(code opencode.Code, how string) {
	if c.reportedCode[code.Origin] { // from another directory, its relative paths lead elsewhere
		return
	}
	f := report.Finding{Code: report.NewCode, Severity: report.Error, Position: c.after.Position(code.Origin)}
	f.Message = codeText(code) + " " + how + ", and OpenCode runs it without asking"
	remedy := "undo that"
	switch code.Kind {
	case opencode.RemoteServer: // it runs nothing here
		f.Code, f.Severity = report.NewRemoteServer, report.Warning
		tools := text.Quote(action.ServerPrefix(code.Name) + "*")
		f.Message = codeText(code) + " " + how + "; see that the rules for " + tools + " suit its tools"
	case opencode.OutsideLink, opencode.OutsideValue:
		f.Code, f.Message = report.NewOutside, codeText(code)+" "+how+", and what it does to the rules cannot be seen"
		remedy = "keep it in the checkout"
	}
	f.ID = project.ID(f.Code, code.Digest, strings.Join(code.Except, "\x00"))
	if c.purpose == Gate && isHarmlessSnippet(c.after, code, c.claims) { // each folder has its own restrictions, and so looks again
		f.Severity, f.Message = report.Warning, f.Message+"; it reaches no danger, so just see that it is meant"
	} else {
		c.codeOrigins = append(c.codeOrigins, code.Origin)
	}
	c.report(f, remedy)
}
