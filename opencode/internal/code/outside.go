package code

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
	if !v.here.Checkout {
		return
	}
	unseen := map[tree.Place]bool{}
	for _, at := range v.Unseen {
		if at.Line == 0 && !unseen[at] {
			v.addLink(at.File)
		}
		unseen[at] = true
	}
	for _, f := range v.SkillFolders {
		if f.Disk.Checkout {
			v.addLink(f.Name)
		}
	}
	for _, s := range v.documents {
		if len(s.Tokens.Gaps) > 0 {
			v.addValues(s, unseen)
		}
	}
}

// addLink adds name if a link leads it out of the checkout.
func (v *inventory) addLink(name string) {
	if way := v.here.wayOut(name); way != "" {
		v.add(Item{Kind: OutsideLink, At: tree.Place{File: name}}, digest(name, way), nil)
	}
}

// wayOut returns the links by which name leaves the checkout, or "" if none leads it out.
func (r *scriptReader) wayOut(name string) string {
	targets, err := r.Links(name)
	switch {
	case errors.Is(err, hostfs.ErrOutside):
		return strings.Join(targets, "\x00")
	case errors.Is(err, hostfs.ErrTooManySteps):
		r.Fail(r.Place(name), err)
	}
	return ""
}

// addValues adds each {env:} and {file:} that can change the rules or what runs.
// One in another string, such as an API key or a prompt, is left out.
func (v *inventory) addValues(s document, unseen map[tree.Place]bool) {
	places := map[int]place{}
	root, err := tree.JSONC(s.Tokens.Text(), tree.Nowhere)
	if err == nil {
		s.findPlaces(root, "", places)
	}
	within := jsonc.Enclosures(s.Written)
	for _, g := range s.Tokens.Gaps {
		p, inString := places[g.Offset], within(g.Offset) != 0
		decides := p.isKey || p.key == "type" || p.key == "template" && g.IsFile
		if !errors.Is(g.Lack, hostfs.ErrOutside) || inString && !decides && !unseen[s.At(g.At)] {
			continue
		}
		token, _, _ := strings.Cut(s.Written[g.Offset:], "}")
		way := ""
		if file, ok := strings.CutPrefix(token, "{file:"); ok {
			way = v.here.wayOut(v.here.Join(s.Folder.Name, file))
		}
		c := Item{Kind: OutsideValue, At: s.At(g.At)}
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
		if len(s.Tokens.GapsIn(m.Start, m.End)) > 0 {
			s.findPlaces(m.Value, digest(keys, m.Key), places)
		}
		if v.Kind == tree.Object {
			for _, g := range s.Tokens.GapsIn(m.KeyStart, m.Start) {
				places[g.Offset] = place{m.Key, true, digest(keys, m.Key, m.Text)}
			}
		}
		if m.Kind == tree.String {
			for _, g := range s.Tokens.GapsIn(m.Start, m.End) {
				places[g.Offset] = place{m.Key, false, digest(keys, m.Key, m.Text, rule)}
			}
		}
	}
}
