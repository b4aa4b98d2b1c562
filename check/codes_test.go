package check

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/sebdah/goldie/v2"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const codesIntroduction = `# Checks

Each finding has a code. This page gives every code, with a small input and the real output for it. The severity can be
lower where less is at stake. Only an error fails a check, and a [waiver](expectations.md#waivers) accepts any finding.

A slip in a pattern is reported only if it changes what some agent may do, in a rule or in a policy. Places that share
a cause are one finding. The agents title, summary and compaction cannot act, and are left out. Mistakes in more
than 10,000 places are refused.

The page is built from ` + "`check/testdata/codes` by `GOLDIE_UPDATE=true go test ./check -run TestCodesPage`.\n\n"

// A codeSample is one file of testdata/codes. A first line such as "command: audit"
// says how to run it. Files under before/, after/ and global/ are those folders.
type codeSample struct {
	code          Code
	command, text string
	files         []txtar.File
}

func readCodeSample(t *testing.T, name string) codeSample {
	archive, err := txtar.ParseFile(name)
	if err != nil {
		t.Fatal(err)
	}
	s := codeSample{Code(strings.TrimSuffix(filepath.Base(name), ".txtar")), "check", string(archive.Comment), archive.Files}
	if rest, ok := strings.CutPrefix(s.text, "command: "); ok {
		s.command, s.text, _ = strings.Cut(rest, "\n")
	}
	return s
}

// disk returns the sample's files that lie in one folder, moved to another.
func (s codeSample) disk(from, to string) fstest.MapFS {
	disk := fstest.MapFS{}
	for _, f := range s.files {
		if name, ok := strings.CutPrefix(f.Name, from); ok {
			disk[to+name] = &fstest.MapFile{Data: f.Data}
		}
	}
	return disk
}

func (s codeSample) host(folder string) opencode.Host {
	host := opencode.Host{FS: s.disk(folder, ""), Home: "/home/user", Directory: ".", Checkout: true}
	if global := s.disk("global/", "home/user/.config/opencode/"); len(global) > 0 {
		host.Global = opencode.Folder{FS: global, Path: "/home/user/.config/opencode"}
	}
	return host
}

// run returns the command line that the sample stands for, and its report.
func (s codeSample) run(t *testing.T) (line string, r *Report, err error) {
	switch host := s.host(""); {
	case s.command == "audit":
		line = "audit"
		r, err = Audit(t.Context(), host, AuditOptions{})
	case s.command == "audit -saved":
		line = "audit -saved saved.json"
		var o AuditOptions
		if o.Saved, err = session.ReadApprovals(s.disk("", "")["saved.json"].Data); err == nil {
			r, err = Audit(t.Context(), host, o)
		}
	case s.command == "diff -v1":
		line = "diff -v1 v1.json ."
		var export *opencode.V1Export
		if export, err = opencode.ReadV1(strings.NewReader(string(s.disk("", "")["v1.json"].Data))); err == nil {
			r, err = Upgrade(t.Context(), export, host)
		}
	case s.command == "diff":
		line = "diff before after"
		r, err = Diff(t.Context(), s.host("before/"), s.host("after/"))
	case s.command == "local":
		line = "fix /home/user/project"
		host = opencode.Host{FS: s.disk("", "home/user/project/"), Home: "/home/user", Directory: "/home/user/project"}
		r, err = Run(t.Context(), host, Options{})
	case s.command == "fix -simplify":
		line = s.command
		r = &planFor(t, host, MendOptions{Simplify: true}).Report
	case strings.HasPrefix(s.command, "explain "):
		command := strings.TrimPrefix(s.command, "explain ")
		line, r = "explain -json '"+command+"'", new(Report)
		a := mustActor(t, map[string]string{"opencode.json": string(s.files[0].Data)})
		r.Findings, err = detoursIn(t, a.Session, toolcall.Command(command))
	case s.command == "windows":
		line, host.Platform = "check -platform windows", rulespool.Windows
		r, err = Run(t.Context(), host, Options{})
	case s.command != "check":
		err = fmt.Errorf("unknown command %q", s.command)
	case len(s.disk("before/", "")) > 0 || len(s.disk("after/", "")) > 0:
		line = "check -base before after"
		r, err = Run(t.Context(), s.host("after/"), Options{Base: new(s.host("before/"))})
	default:
		line = "check"
		r, err = Run(t.Context(), host, Options{})
	}
	if len(s.disk("global/", "")) > 0 {
		line += " -global global"
	}
	return line, r, err
}

func (s codeSample) section(t *testing.T) string {
	line, report, err := s.run(t)
	if err != nil {
		t.Fatalf("%s: %v", s.code, err)
	}
	output := new(textWriter)
	for _, f := range report.Findings {
		if f.Code == s.code {
			output.finding(f, f.Severity.String(), "")
		}
	}
	if output.Len() == 0 {
		t.Errorf("the sample for %s gives only %v", s.code, report.Findings)
	}
	section := fmt.Sprintf("\n## %s\n\n%s\n\n", s.code, strings.TrimSpace(s.text))
	for _, f := range s.files {
		language := strings.TrimPrefix(path.Ext(f.Name), ".")
		section += fmt.Sprintf("`%s`\n```%s\n%s\n```\n", f.Name, language, bytes.TrimSpace(f.Data))
	}
	return section + fmt.Sprintf("`rulespool %s`\n```text\n%s\n```\n", line, strings.TrimSpace(output.String()))
}

func TestCodesPage(t *testing.T) {
	names, err := filepath.Glob("testdata/codes/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var links, sections []string
	for _, name := range names {
		s := readCodeSample(t, name)
		links, sections = append(links, fmt.Sprintf("[%s](#%[1]s)", s.code)), append(sections, s.section(t))
	}
	page := codesIntroduction
	for row := range slices.Chunk(links, 4) {
		page += strings.Join(row, " · ") + " ·\n"
	}
	page = strings.TrimSuffix(page, " ·\n") + "\n" + strings.Join(sections, "")
	goldie.New(t, goldie.WithFixtureDir("../docs"), goldie.WithNameSuffix(".md")).Assert(t, "checks", []byte(page))
}

func TestEachMistakeHasASample(t *testing.T) {
	for _, code := range mistake.Codes() {
		if _, err := os.Stat("testdata/codes/" + code + ".txtar"); err != nil {
			t.Error(err)
		}
	}
}

// Teams store IDs in their waivers, so testdata/ids-v1.txt is never made again.
func TestStoredIDsStillNameTheirFindings(t *testing.T) {
	names, err := filepath.Glob("testdata/codes/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	given := map[string]bool{}
	for _, name := range names {
		_, report, err := readCodeSample(t, name).run(t)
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
		if !given[id] {
			t.Errorf("no sample gives %s any more, so a waiver of it would stop working", id)
		}
	}
}
