package check_test

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/sebdah/goldie/v2"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const codesIntroduction = `# Checks

Each finding has a code. This page gives every code, with a small input and the real output for it. The severity can be
lower where less is at stake. Only an error fails a check, and a [waiver](commands.md#rulespooljsonc) accepts any finding.

A slip in a pattern is reported only if it changes what some agent may do, in a rule or in a policy. Places that share
a cause are one finding. The agents title, summary and compaction cannot act, and are left out.

The page is built from ` + "`check/report/codes` by `GOLDIE_UPDATE=true go test ./check -run TestCodesPage`.\n\n"

// A codeSample is one file of report/codes. A first line such as "command: audit"
// says how to run it. Files under before/, after/ and global/ are those folders.
type codeSample struct {
	code          check.Code
	command, text string
	files         []txtar.File
}

func readCodeSample(t *testing.T, code check.Code) codeSample {
	archive, err := txtar.ParseFile("report/codes/" + string(code) + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	s := codeSample{code, "check", string(archive.Comment), archive.Files}
	if rest, ok := strings.CutPrefix(s.text, "command: "); ok {
		s.command, s.text, _ = strings.Cut(rest, "\n")
	}
	return s
}

// folder returns the sample's files that lie in one folder.
func (s codeSample) folder(prefix string) tree {
	files := tree{}
	for _, f := range s.files {
		files[f.Name] = string(f.Data)
	}
	return files.moved(prefix, "")
}

func (s codeSample) host(prefix string) opencode.Host {
	return s.folder(prefix).hostWith(s.folder("global/"))
}

// run returns the command line that the sample stands for, and its report.
func (s codeSample) run(t *testing.T) (line string, r *check.Report, err error) {
	switch host := s.host(""); {
	case s.command == "audit":
		line = "audit"
		r, err = check.Audit(t.Context(), host, check.AuditOptions{})
	case s.command == "audit -saved":
		line = "audit -saved saved.json"
		var o check.AuditOptions
		if o.Saved, err = session.ReadApprovals([]byte(s.folder("")["saved.json"])); err == nil {
			r, err = check.Audit(t.Context(), host, o)
		}
	case s.command == "diff -v1":
		line = "diff -v1 v1.json ."
		var export *opencode.V1Export
		if export, err = opencode.ReadV1(strings.NewReader(s.folder("")["v1.json"])); err == nil {
			r, err = check.Upgrade(t.Context(), export, host)
		}
	case s.command == "diff":
		line = "diff before after"
		r, err = check.Diff(t.Context(), s.host("before/"), s.host("after/"))
	case s.command == "local":
		line = "fix /home/user/project"
		host = s.folder("").moved("", "home/user/project/").machine("/home/user", "/home/user/project")
		r, err = check.Run(t.Context(), host, check.Options{})
	case s.command == "harden":
		line = s.command
		r = &hardened(t, host).Report
	case s.command == "fix -simplify":
		line = s.command
		r = &planOf(t, host, check.MendOptions{Simplify: true}).Report
	case strings.HasPrefix(s.command, "explain "):
		command := strings.TrimPrefix(s.command, "explain ")
		line, r = "explain -json '"+command+"'", new(check.Report)
		r.Findings, err = detoursIn(t, sessionOf(t, projectOf(t, host), ""), toolcall.Command(command))
	case s.command == "windows":
		line, host.Platform = "check -platform windows", rulespool.Windows
		r, err = check.Run(t.Context(), host, check.Options{})
	case s.command != "check":
		err = fmt.Errorf("unknown command %q", s.command)
	case len(s.folder("before/")) > 0 || len(s.folder("after/")) > 0:
		line = "check -base before after"
		r, err = check.Run(t.Context(), s.host("after/"), check.Options{Base: new(s.host("before/"))})
	default:
		line = "check"
		r, err = check.Run(t.Context(), host, check.Options{})
	}
	if len(s.folder("global/")) > 0 {
		line += " -global global"
	}
	return line, r, err
}

func (s codeSample) section(t *testing.T) string {
	line, report, err := s.run(t)
	if err != nil {
		t.Fatalf("%s: %v", s.code, err)
	}
	own := withCode(report.Findings, s.code)
	if len(own) == 0 {
		t.Fatalf("the sample for %s gives only %v", s.code, report.Findings)
	}
	output := written(t, &check.Report{Findings: own}, check.WriteOptions{Notes: true})
	output = output[:strings.LastIndex(output, "\n\n")] // without the summary
	section := fmt.Sprintf("\n## %s\n\n%s\n\n", s.code, strings.TrimSpace(s.text))
	for _, f := range s.files {
		language := strings.TrimPrefix(path.Ext(f.Name), ".")
		section += fmt.Sprintf("`%s`\n```%s\n%s\n```\n", f.Name, language, bytes.TrimSpace(f.Data))
	}
	return section + fmt.Sprintf("`rulespool %s`\n```text\n%s\n```\n", line, output)
}

func TestCodesPage(t *testing.T) {
	t.Parallel()
	inOrderOfFiles := func(a, b check.Code) int { return strings.Compare(string(a)+".txtar", string(b)+".txtar") }
	var links, sections []string
	for _, code := range slices.SortedFunc(slices.Values(report.Codes()), inOrderOfFiles) {
		s := readCodeSample(t, code)
		links, sections = append(links, fmt.Sprintf("[%s](#%[1]s)", s.code)), append(sections, s.section(t))
	}
	page := codesIntroduction
	for row := range slices.Chunk(links, 4) {
		page += strings.Join(row, " · ") + " ·\n"
	}
	page = strings.TrimSuffix(page, " ·\n") + "\n" + strings.Join(sections, "")
	goldie.New(t, goldie.WithFixtureDir("../docs"), goldie.WithNameSuffix(".md")).Assert(t, "checks", []byte(page))
}

func TestEachCodeHasOneSample(t *testing.T) {
	t.Parallel()
	entries, err := os.ReadDir("report/codes")
	if err != nil {
		t.Fatal(err)
	}
	var sampled []check.Code
	for _, entry := range entries {
		sampled = append(sampled, check.Code(strings.TrimSuffix(entry.Name(), ".txtar")))
	}
	slices.Sort(sampled)
	if diff := cmp.Diff(slices.Sorted(slices.Values(report.Codes())), sampled); diff != "" {
		t.Errorf("-codes +samples:\n%s", diff)
	}
}

// Teams store IDs in their waivers, so testdata/ids-v1.txt is never made again.
func TestStoredIDsStillNameTheirFindings(t *testing.T) {
	t.Parallel()
	given := map[string]bool{}
	for _, code := range report.Codes() {
		_, report, err := readCodeSample(t, code).run(t)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range report.Findings {
			given[f.ID] = true
		}
	}
	stored, err := os.ReadFile("testdata/ids-v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	for id := range strings.FieldsSeq(string(stored)) {
		// The ID of a gap covers the rules that cause it, as that of the first release did not.
		isGap := check.Code(id[:strings.LastIndex(id, "-")]).Kind() == report.Gap
		if !given[id] && !isGap {
			t.Errorf("no sample gives %s any more, so a waiver of it would stop working", id)
		}
	}
}

// The first release gave this ID. It called an allow for source files a note, and joined it with those for prose.
func TestStoredIDsOutlastARaisedSeverity(t *testing.T) {
	t.Parallel()
	found := withCode(mistakesIn(t, permission(`"edit": {"*": "deny", "docs/*": "allow", "src/*": "allow"}`)), "undone-deny")
	if len(found) != 1 || found[0].ID != "undone-deny-897ef0c64956" {
		t.Fatalf("got %s, want one finding with the stored ID", listFindings(found))
	}
	if f := found[0]; f.Severity != check.Warning || !strings.Contains(f.Message, "src/*") {
		t.Errorf("got %s, want a warning about src/*", listFindings(found))
	}
}
