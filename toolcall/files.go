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

func (in readInput) requests(w Workspace) ([]Request, error) {
	t, requests, err := w.reach(in.Path, either)
	if err != nil {
		return nil, err
	}
	requests = append(requests, newRequest("read", []string{t.resource}, "*"))
	if w.Past {
		return requests, nil
	}
	twin, err := w.lookalike(t.path)
	if twin == "" {
		return requests, err
	}
	t, err = w.locate(w.Directory, twin)
	return append(requests, newRequest("read", []string{t.resource}, "*")), err
}

var plainer = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2018", "'", "\u2019", "'")

// lookalike returns the file that OpenCode goes on to read if p is missing: the
// only one beside it whose name differs just in the form of accents, spaces or quotes.
func (w Workspace) lookalike(p string) (string, error) {
	dir, name := w.syntax().Dir(p), path.Base(p)
	// These are all the ASCII characters that have another form.
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune(" 'K;`", r) }) {
		return "", nil
	}
	if k, err := w.kind(p); err != nil || k != missing {
		return "", err
	}
	plain := func(name string) string { return plainer.Replace(norm.NFC.String(name)) }
	entries, err := w.list(dir)
	want, found := plain(name), ""
	for _, e := range entries {
		if e.Type().IsRegular() && plain(e.Name()) == want {
			if found != "" {
				return "", err
			}
			found = w.syntax().Join(dir, e.Name())
		}
	}
	return found, err
}

type editInput struct {
	Path       string `json:"path"`
	Old        string `json:"oldString"`
	New        string `json:"newString"`
	ReplaceAll *flag  `json:"replaceAll,omitempty"`
}

func (in editInput) requests(w Workspace) ([]Request, error) {
	if in.Old == "" || in.Old == in.New {
		return nil, cause.Refused("oldString is empty, or the same as newString")
	}
	return w.change(in.Path, true)
}

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (in writeInput) requests(w Workspace) ([]Request, error) { return w.change(in.Path, false) }

// change returns the requests for changing one file.
func (w Workspace) change(name string, mustExist bool) ([]Request, error) {
	t, requests, err := w.reach(name, file)
	if err == nil && !w.Past {
		err = w.checkFile(t, mustExist)
	}
	return append(requests, newRequest("edit", []string{t.resource}, "*")), err
}

func (w Workspace) checkFile(t target, mustExist bool) error {
	switch k, err := w.kind(t.path); {
	case err != nil || k == file || k == missing && !mustExist:
		return err
	case k == missing:
		return cause.Refused("%.200q does not exist", t.resource)
	}
	return cause.Refused("%.200q is not a file", t.resource)
}

type globInput struct {
	Pattern string    `json:"pattern"`
	Path    *string   `json:"path,omitempty"`
	Hidden  *flag     `json:"hidden,omitempty"`
	Limit   *positive `json:"limit,omitempty"`
}

func (in globInput) requests(w Workspace) ([]Request, error) {
	_, requests, err := w.reach(orEmpty(in.Path), folder)
	return append(requests, newRequest("glob", []string{in.Pattern}, "*")), err
}

type grepInput struct {
	Pattern       string    `json:"pattern"`
	Path          *string   `json:"path,omitempty"`
	Include       *string   `json:"include,omitempty"`
	Literal       *flag     `json:"literal,omitempty"`
	CaseSensitive *flag     `json:"caseSensitive,omitempty"`
	Limit         *positive `json:"limit,omitempty"`
}

func (in grepInput) requests(w Workspace) ([]Request, error) {
	if in.Pattern == "" {
		return nil, cause.Refused("the pattern is empty")
	}
	_, requests, err := w.reach(orEmpty(in.Path), either)
	return append(requests, newRequest("grep", []string{in.Pattern}, "*")), err
}
