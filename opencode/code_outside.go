package opencode

import (
	"errors"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/tree"
)

// This file finds the links and values by which a checkout reaches outside itself.

func (v *inventory) addOutside() {
	l := v.project.loaded
	if !l.Checkout {
		return
	}
	unseen := map[Origin]bool{}
	for _, d := range v.project.diagnostics {
		if d.Severity != Unseen || unseen[d.Origin] {
			continue
		}
		unseen[d.Origin] = true
		if d.Origin.Line == 0 {
			v.addLink(d.Origin.File)
		}
	}
	for _, f := range l.skillFolders() {
		if f.disk.confined {
			v.addLink(f.name)
		}
	}
	for _, s := range v.documents {
		if len(s.tokens.gaps) > 0 {
			v.addValues(s, unseen)
		}
	}
}

// addLink adds name if a link leads it out of the checkout.
func (v *inventory) addLink(name string) {
	if way := v.here.wayOut(name); way != "" {
		v.add(Code{Kind: OutsideLink, Origin: Origin{File: name}}, digest(name, way), nil)
	}
}

// wayOut returns the links by which name leaves the checkout, or "" if none leads it out.
func (l *loader) wayOut(name string) string {
	targets, err := l.finder().Links(name)
	switch {
	case errors.Is(err, hostfs.ErrOutside):
		return strings.Join(targets, "\x00")
	case errors.Is(err, hostfs.ErrTooManySteps):
		l.fail(Origin{File: l.show(name)}, err)
	}
	return ""
}

// addValues adds each {env:} and {file:} that can change the rules or what runs.
// One in another string, such as an API key or a prompt, is left out.
func (v *inventory) addValues(s document, unseen map[Origin]bool) {
	places := map[int]place{}
	root, err := tree.JSONC(s.tokens.file.text, tree.Nowhere)
	if err == nil {
		s.findPlaces(root, "", places)
	}
	within := jsonc.Enclosures(s.written)
	for _, g := range s.tokens.gaps {
		p, inString := places[g.offset], within(g.offset) != 0
		decides := p.isKey || p.key == "type" || p.key == "template" && g.isFile
		if !errors.Is(g.lack, hostfs.ErrOutside) || inString && !decides && !unseen[s.at(g.at)] {
			continue
		}
		token, _, _ := strings.Cut(s.written[g.offset:], "}")
		way := ""
		if file, ok := strings.CutPrefix(token, "{file:"); ok {
			way = v.here.wayOut(v.here.join(s.folder.name, file))
		}
		c := Code{Kind: OutsideValue, Origin: s.at(g.at)}
		if _, argument, _ := strings.Cut(token, ":"); plainName.MatchString(argument) {
			c.Name = token + "}"
		}
		v.add(c, digest(token, way, p.context), nil)
	}
}

// A place is where a token stands in a file's value.
type place struct {
	key     string // of the member that holds it
	isKey   bool
	context string // the keys that lead to it, and the rule that it is part of
}

// findPlaces notes the place of each token without a value, by its offset as written.
func (s document) findPlaces(v *tree.Value, keys string, places map[int]place) {
	rule := ""
	if v.Get("effect").Value != nil && !slices.ContainsFunc(v.Members, func(m tree.Member) bool { return len(m.Members) > 0 }) {
		rule = s.spell(v)
	}
	for _, m := range v.Members {
		if len(s.tokens.gapsIn(m.Start, m.End)) > 0 {
			s.findPlaces(m.Value, digest(keys, m.Key), places)
		}
		if v.Kind == tree.Object {
			for _, g := range s.tokens.gapsIn(m.KeyStart, m.Start) {
				places[g.offset] = place{m.Key, true, digest(keys, m.Key, m.Text)}
			}
		}
		if m.Kind == tree.String {
			for _, g := range s.tokens.gapsIn(m.Start, m.End) {
				places[g.offset] = place{m.Key, false, digest(keys, m.Key, m.Text, rule)}
			}
		}
	}
}
