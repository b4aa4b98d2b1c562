package toolcall

import (
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

type readInput struct {
	Path   string `json:"path"`
	Offset *count `json:"offset,omitempty"`
	Limit  *count `json:"limit,omitempty"`
}

func (in readInput) addTo(p *plan) error {
	t, err := p.reach(in.Path, either)
	if err != nil {
		return err
	}
	p.askAbout("read", t.resource)
	if p.Past {
		return nil
	}
	lookalike, err := p.lookalike(t.path)
	if err != nil || lookalike == "" {
		return err
	}
	t, err = p.locate(p.Directory, lookalike)
	if err != nil {
		return err
	}
	p.askAbout("read", t.resource)
	return nil
}

// lookalike returns the file that OpenCode goes on to read if wanted is missing: the
// only one beside it whose name differs just in the form of accents, spaces or quotes.
func (p *plan) lookalike(wanted string) (string, error) {
	dir, name := p.syntax().Dir(wanted), path.Base(wanted)
	if !strings.ContainsFunc(name, mayHaveOtherForm) {
		return "", nil
	}
	if k, err := p.disk.kind(wanted); err != nil || k != missing {
		return "", err
	}
	entries, err := p.disk.list(dir)
	if err != nil {
		return "", err
	}
	want, found := plainName(name), ""
	for _, e := range entries {
		if e.Type().IsRegular() && plainName(e.Name()) == want {
			if found != "" {
				return "", nil
			}
			found = p.syntax().Join(dir, e.Name())
		}
	}
	return found, nil
}

var plainMarks = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2018", "'", "\u2019", "'")

func plainName(name string) string { return plainMarks.Replace(norm.NFC.String(name)) }

// mayHaveOtherForm reports whether plainName could turn other text into r, or r into other text.
// Unicode takes the Kelvin sign for "K", and two Greek marks for ";" and "`".
func mayHaveOtherForm(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune(" 'K;`", r) }

type editInput struct {
	Path       string `json:"path"`
	Old        string `json:"oldString"`
	New        string `json:"newString"`
	ReplaceAll *flag  `json:"replaceAll,omitempty"`
}

func (in editInput) addTo(p *plan) error {
	if in.Old == "" || in.Old == in.New {
		return cause.Refused("oldString is empty, or the same as newString")
	}
	return p.askToChange(in.Path, true)
}

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (in writeInput) addTo(p *plan) error { return p.askToChange(in.Path, false) }

// askToChange adds the requests for changing one file.
func (p *plan) askToChange(name string, mustExist bool) error {
	t, err := p.reach(name, file)
	if err != nil {
		return err
	}
	p.askAbout("edit", t.resource)
	if p.Past {
		return nil
	}
	return p.checkFile(t, mustExist)
}

func (p *plan) checkFile(t target, mustExist bool) error {
	k, err := p.disk.kind(t.path)
	switch {
	case err != nil:
		return err
	case k == missing && mustExist:
		return cause.Refused("%.200q does not exist", t.resource)
	case k != missing && k != file:
		return cause.Refused("%.200q is not a file", t.resource)
	}
	return nil
}

type globInput struct {
	Pattern string    `json:"pattern"`
	Path    *string   `json:"path,omitempty"`
	Hidden  *flag     `json:"hidden,omitempty"`
	Limit   *positive `json:"limit,omitempty"`
}

func (in globInput) addTo(p *plan) error {
	if _, err := p.reach(orEmpty(in.Path), folder); err != nil {
		return err
	}
	p.askAbout("glob", in.Pattern)
	return nil
}

type grepInput struct {
	Pattern       string    `json:"pattern"`
	Path          *string   `json:"path,omitempty"`
	Include       *string   `json:"include,omitempty"`
	Literal       *flag     `json:"literal,omitempty"`
	CaseSensitive *flag     `json:"caseSensitive,omitempty"`
	Limit         *positive `json:"limit,omitempty"`
}

func (in grepInput) addTo(p *plan) error {
	if in.Pattern == "" {
		return cause.Refused("the pattern is empty")
	}
	if _, err := p.reach(orEmpty(in.Path), either); err != nil {
		return err
	}
	p.askAbout("grep", in.Pattern)
	return nil
}
