package opencode

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/opencode/internal/edit"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

var (
	errVariable = errors.New("it comes from the environment, so change it there")
	errNotOurs  = errors.New("the file lies outside the project; for the global configuration, name its folder with -global")
	errLink     = errors.New("the file is reached through a link, so change it where it really lies")
	errUnparsed = errors.New("the file cannot be parsed, so correct its syntax first")
)

// Editable returns nil if a file, named as in origins, may be changed or created,
// and otherwise the reason. It must belong to the checkout, to the host's own
// Directory or to the host's Global, and no link may lead to it from there.
func (p *Project) Editable(file string) error {
	if file == contentVariable {
		return errVariable
	}
	l := p.loaded
	disk, top, name := l.FS, l.directory, l.join(".", file)
	syntax, global := hostfs.SyntaxOf(l.Global.Path), l.Global.Path
	_, isGlobal := syntax.Below(syntax.Resolve("", global), syntax.Resolve("", file))
	switch {
	case global != "" && isGlobal && syntax.IsAbs(file):
		disk, top, name = l.Global.FS, syntax.Name(syntax.Resolve("", global)), syntax.Name(syntax.Resolve("", file))
	case l.Checkout && fs.ValidPath(name):
		top = "."
	case l.Checkout || path.Dir(name) != top && !strings.HasPrefix(name, path.Join(top, ".opencode")+"/"):
		return errNotOurs
	}
	for ; len(name) > len(top); name = path.Dir(name) {
		info, err := fs.Lstat(disk, name)
		if err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			return errLink
		}
	}
	return nil
}

// A sheet is a file that is being amended.
type sheet struct {
	*edit.Document
	file     string
	text     string
	markdown bool
	isNew    bool
	standIns map[*edit.Item]*edit.Item // for a rule that had to be written anew, its new item
}

// emptyConfig is what a new file starts from.
const emptyConfig = "{}\n"

func posOf(o Origin) tree.Pos { return tree.Pos{Line: o.Line, Column: o.Column} }

// open returns the sheet that holds an origin.
func (a *amender) open(origin Origin) (*sheet, error) {
	if origin.BuiltIn {
		return nil, errBuiltIn
	}
	if s := a.sheets[origin.File]; s != nil {
		return s, nil
	}
	if err := a.project.Editable(origin.File); err != nil {
		return nil, &AmendError{Origin{File: origin.File}, err}
	}
	text, exists := a.project.Text(origin.File)
	if !exists {
		text = emptyConfig
	}
	s := readSheet(origin.File, text)
	if s == nil {
		return nil, &AmendError{Origin{File: origin.File}, errUnparsed}
	}
	s.isNew, a.sheets[origin.File] = !exists, s
	return s, nil
}

var tokenForm = regexp.MustCompile(`\{(env|file):[^}]+\}`)

// readSheet returns nil for a file that does not parse.
func readSheet(file, text string) *sheet {
	s := &sheet{file: file, text: text, markdown: strings.HasSuffix(file, ".md"), standIns: map[*edit.Item]*edit.Item{}}
	content := strings.TrimPrefix(text, "\uFEFF")
	start := len(text) - len(content)
	if s.markdown {
		root, language, err := (&source{loader: new(loader)}).frontmatter(content)
		if err != nil || root == nil {
			return nil
		}
		s.Document = edit.Read(text, start+max(strings.IndexAny(content, "\r\n"), 0), root, language != "JSON")
		return s
	}

	masked, within := []byte(content), jsonc.Enclosures(content)
	for _, at := range tokenForm.FindAllStringIndex(content, -1) {
		if within(at[0]) == 0 { // outside a string, a number stands in for it
			copy(masked[at[0]:], strings.Repeat("1", at[1]-at[0]))
		}
	}
	root, err := tree.JSONC(string(masked), tree.Locate(content))
	if err != nil {
		return nil
	}
	s.Document = edit.Read(text, start, root, false)
	return s
}

func (s *sheet) edits() []Edit {
	var edits []Edit
	for _, e := range s.Edits() {
		edits = append(edits, Edit{s.file, e.Start, e.End, e.Text})
	}
	if !s.isNew || len(edits) == 0 {
		return edits
	}
	text := s.text
	for _, e := range slices.Backward(edits) {
		text = text[:e.Start] + e.Text + text[e.End:]
	}
	return []Edit{{File: s.file, Text: text}}
}

func (s *sheet) holdsToken(text string) bool { return !s.markdown && tokenForm.MatchString(text) }

// filledIn returns the rules, in any file, whose resources have text from {env:} or {file:}.
func (p *Project) filledIn() []Rule {
	var filled []Rule
	for _, source := range p.loaded.sources {
		text, _ := p.Text(source.file)
		if len(source.tokens.env.splices)+len(source.tokens.file.splices) == 0 {
			continue
		}
		s := readSheet(source.file, text)
		for _, r := range slices.Concat(p.Written(), p.policies.all) {
			if r.Origin.File != source.file || strings.Trim(r.Resource, "* ") == "" {
				continue
			}
			if s == nil {
				filled = append(filled, r)
			} else if at, err := s.find(r.Origin); err != nil || s.holdsToken(at.rule().resource) {
				filled = append(filled, r)
			}
		}
	}
	return filled
}

// whyMissing says why a place that the loader gave holds nothing.
func (s *sheet) whyMissing() error {
	if s.holdsToken(s.text) {
		return errToken
	}
	return errOpaque
}

// A holder is the map that holds the fields of rules: the top level of a file, or an agent's entry.
type holder struct {
	*sheet
	node    *edit.Node
	inAgent bool
}

// agentKeys are the fields of a JSON file that hold agents.
var agentKeys = []string{"agent", "mode", "agents"}

// lastHolder returns the place for rules that must follow all the others of an agent, or of the top level for "".
func (a *amender) lastHolder(agent string) (holder, error) {
	if agent == "" {
		s, err := a.lastConfig()
		if err != nil {
			return holder{}, err
		}
		return holder{s, s.Root, false}, nil
	}
	if _, err := a.project.Agent(agent); err != nil {
		return holder{}, errors.New("there is no agent " + quote(agent))
	}
	for _, source := range slices.Backward(a.project.loaded.sources) {
		i := slices.IndexFunc(source.entries, func(e entry) bool { return e.id == agent })
		if i < 0 {
			continue
		}
		h, err := a.entryHolder(source, source.entries[i])
		if err == nil || len(source.entries[i].rules) > 0 && !errors.Is(err, errNotOurs) {
			return h, err
		}
	}
	s, err := a.lastConfig()
	if err != nil {
		return holder{}, err
	}
	return s.newEntry(agent)
}

func (a *amender) entryHolder(source *source, e entry) (holder, error) {
	s, err := a.open(Origin{File: source.file})
	if err != nil {
		return holder{}, err
	}
	node := s.Root
	if it := s.Key(posOf(e.origin)); !s.markdown && it != nil && it.Parent != s.Root {
		node = it.Value
	}
	if node.Kind != edit.Map || !s.markdown && node == s.Root {
		return holder{}, &AmendError{e.origin, s.whyMissing()}
	}
	return holder{s, node, true}, nil
}

// lastConfig returns the JSON file for new rules: the last of the project's own that has
// any, or else the last, or else a new one. The global file would reach other projects too.
func (a *amender) lastConfig() (*sheet, error) {
	l := a.project.loaded
	file, hasRules := l.show(path.Join(l.directory, configNames[0])), false
	if l.Checkout {
		file = configNames[0]
	}
	for _, s := range l.sources {
		isJSON := slices.Contains(configNames, path.Base(l.join(".", s.file)))
		own := isJSON && !errors.Is(a.project.Editable(s.file), errNotOurs) && !l.isGlobal(s.file)
		if own && (len(s.rules) > 0 || !hasRules) {
			file, hasRules = s.file, len(s.rules) > 0
		}
	}
	s, err := a.open(Origin{File: file})
	if err == nil && s.Root.Kind != edit.Map {
		return nil, &AmendError{Origin{File: file}, errUnparsed}
	}
	return s, err
}

func (l *loader) isGlobal(file string) bool {
	return l.Global.Path != "" && path.Dir(l.join(".", file)) == l.join(".", l.Global.Path)
}

// newEntry returns an agent's entry in a file that gave it none, in the generation of the file.
func (s *sheet) newEntry(agent string) (holder, error) {
	key := "agents"
	if s.Root.Get(key) == nil && slices.ContainsFunc([]string{"agent", "permission", "tools"}, s.has) {
		key = "agent"
	}
	agents, err := s.field(s.Root, key, edit.Map)
	if err != nil {
		return holder{}, err
	}
	node, err := s.field(agents, agent, edit.Map)
	return holder{s, node, true}, err
}

func (s *sheet) has(key string) bool { return s.Root.Get(key) != nil }

// field returns the map or list under a key, which it adds if need be.
func (s *sheet) field(in *edit.Node, key string, kind edit.Kind) (*edit.Node, error) {
	it := in.Get(key)
	switch {
	case it == nil:
		it = edit.NewItem(key, edit.NewNode(kind))
		in.Append(it)
	case s.holdsToken(s.Source(it)) && it.Value.Kind != kind:
		return nil, errToken
	case it.Value.Kind == edit.Opaque:
		return nil, errOpaque
	case it.Value.Kind != kind:
		return nil, errors.New(quote(key) + " has the wrong form, so correct it first")
	}
	return it.Value, nil
}

// isV1 reports whether the holder's rules go under "permission", and not "permissions".
func (h holder) isV1() bool {
	has := func(key string) bool { return h.node.Get(key) != nil }
	switch {
	case h.markdown:
		uncommon := func(it *edit.Item) bool { return !slices.Contains(commonKeys, it.Key) }
		return !slices.ContainsFunc(v2OnlyKeys, has) && slices.ContainsFunc(h.node.Items(), uncommon)
	case h.inAgent:
		return h.node.Owner.Parent.Owner.Key != "agents"
	}
	return !has("permissions") && slices.ContainsFunc([]string{"permission", "tools", "agent"}, has)
}

// belowHome returns a resource that starts with the home folder, with "~" in its place.
func belowHome(resource, home string) (string, bool) {
	rest, ok := strings.CutPrefix(hostfs.Slashes(resource), hostfs.Slashes(home))
	return "~" + rest, ok && len(home) > 1 && expandHome("~"+rest, home) == resource
}
