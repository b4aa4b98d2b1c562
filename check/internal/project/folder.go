package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
)

// A Folder is one place in which OpenCode may work, after a change and before it.
// A side is nil if it cannot be read. Before is nil too if there is no base.
type Folder struct {
	Before, After *Project
	// Err says why a side cannot be read, and Unreadable says it as a finding, which a waiver can accept.
	Err        error
	Unreadable report.Finding
}

func loadAll(m *Meter, places []place) ([]Folder, error) {
	folders := make([]Folder, len(places))
	firstReader := map[string]int{}
	for i, at := range places {
		var err error
		folders[i], err = at.open(m)
		if err != nil {
			return nil, err
		}
		for _, p := range []*Project{folders[i].Before, folders[i].After} {
			if p != nil && i > 0 {
				p.Nested = true
				p.inherits = func(file string) bool {
					first, isRead := firstReader[file]
					return isRead && first < i
				}
			}
		}
		if after := folders[i].After; after != nil {
			for _, file := range after.Config.Sources() {
				if _, isRead := firstReader[after.FileName(file)]; !isRead {
					firstReader[after.FileName(file)] = i
				}
			}
		}
	}
	m.reserve += stepsPerFolder * max(len(folders)-1, 0)
	return folders, nil
}

// Release is [Project.Release] for both sides.
func (f Folder) Release() {
	for _, p := range []*Project{f.Before, f.After} {
		if p != nil {
			p.Release()
		}
	}
}

func (at place) open(m *Meter) (Folder, error) {
	after, err := Load(m, at.after)
	if errors.Is(err, opencode.ErrUnknowable) {
		return Folder{Err: err, Unreadable: unreadable(at.after, err, "this cannot be checked", "write it plainly")}, nil
	}
	if err != nil || at.before == nil {
		return Folder{After: after}, err
	}
	before, err := at.loadBase(after)
	if _, isLoad := errors.AsType[*opencode.LoadError](err); isLoad {
		f := unreadable(at.after, err, "the base cannot be read, so nothing was compared", "review the change by hand")
		return Folder{After: after, Err: InBase(err), Unreadable: f}, nil
	}
	return Folder{Before: before, After: after}, InBase(err)
}

// InBase says that an error, if there is one, is about the state before a change.
func InBase(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in the base: %w", err)
}

func unreadable(host opencode.Host, err error, what, remedy string) report.Finding {
	f := report.Finding{Code: report.Unreadable, Severity: report.Error}
	if e, ok := errors.AsType[*opencode.LoadError](err); ok {
		f.Position.File, err = hostfs.FocusOf(host.FS).Shown(e.Origin.File), e.Err
	}
	f.ID = ID(f.Code, what, fileKey(host, f.Position.File))
	f.Message = fmt.Sprintf("%s: %v; %s, or accept this with a waiver", what, err, remedy)
	return f
}

// loadBase loads the project that the one in a place is measured by.
// A folder that was moved with its configuration is measured by its old self.
func (at place) loadBase(after *Project) (*Project, error) {
	var alike *Project // in its own files, though not in those above it
	for _, dir := range at.movedFrom {
		host := *at.before
		host.Directory = dir
		moved, err := Load(after.Meter, host)
		switch {
		case after.Stopped():
			return nil, after.Err()
		case err != nil:
		case slices.Equal(moved.Texts(), after.Texts()):
			return moved, nil
		case alike == nil && slices.Equal(moved.ownTexts(), after.ownTexts()):
			alike = moved
		}
	}
	if alike != nil {
		return alike, nil
	}
	return Load(after.Meter, *at.before)
}

// ownTexts returns the configuration that lies in the project's own directory.
func (p *Project) ownTexts() (texts []string) {
	for _, file := range p.Config.Sources() {
		if strings.HasPrefix(file, p.Host.Directory+"/") {
			content, _ := p.Config.Text(file)
			texts = append(texts, content)
		}
	}
	return texts
}
