package lint

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/slip"
	"github.com/rulespool/rulespool/toolcall"
)

// newFacts returns what the table of slips may know of the project.
func (p *Pass) newFacts() *slip.Facts {
	f := &slip.Facts{
		Matches: p.Matches, IsUsed: p.IsUsed, Subagents: p.SubagentIDs(), Rules: project.Bare(p.written),
		Home: p.Host.Home, IsCheckout: p.Host.Checkout, Stat: p.stat, Files: sync.OnceValue(p.tellingFiles),
		Program: programNamed, Sample: search.SampleOf, Split: p.split,
	}
	for _, server := range p.Config.Servers() {
		f.Servers = append(f.Servers, server.Name)
	}
	for _, agent := range p.Config.Agents() {
		f.Agents = append(f.Agents, agent.ID)
	}
	return f
}

func programNamed(name string) slip.Program {
	row, _ := program.Shell{}.Lookup(name)
	actsBare := row.Bare&(program.AnyCommand|program.Secrets) != 0
	return slip.Program{IsShell: row.IsShell, ActsBare: actsBare, IsSilent: search.IsSilent(name), IsCd: search.IsCd(name)}
}

func (p *Pass) split(command string) (resources []string, known bool) {
	if len(p.Agents) == 0 {
		return nil, false
	}
	requests, err := p.Agents[0].Requests(toolcall.Command(command))
	for _, request := range requests {
		if request.Action == "shell" {
			resources = append(resources, request.Resources...)
		}
	}
	return resources, err == nil
}

// stat looks for a relative path in the project. It follows no link.
func (p *Pass) stat(relative string) (isFolder, exists bool) {
	if !fs.ValidPath(relative) || relative == "." {
		return false, false
	}
	name := project.DirectoryName(p.Host)
	isFolder = true
	for step := range strings.SplitSeq(relative, "/") {
		name = path.Join(name, step)
		if !isFolder {
			return false, false
		}
		info, err := fs.Lstat(p.Host.FS, name)
		if err != nil {
			return false, false
		}
		isFolder = info.IsDir()
	}
	return isFolder, true
}

// foreignFolders hold other people's files, or a tool's.
var foreignFolders = strings.Fields(".git .cache .next .terraform .venv .worktrees node_modules vendor")

// tellingFiles lists the files with telling names in the first few subfolders of the project, breadth first.
func (p *Pass) tellingFiles() []string {
	const mostFolders, mostFiles = 100, 100
	files, folders := []string{}, []string{"."}
	for i := 0; i < min(len(folders), mostFolders); i++ {
		// What cannot be listed shows nothing.
		entries, _ := fs.ReadDir(p.Host.FS, path.Join(project.DirectoryName(p.Host), folders[i]))
		for _, e := range entries {
			switch name := e.Name(); {
			case e.IsDir() && !slices.Contains(foreignFolders, name):
				folders = append(folders, path.Join(folders[i], name))
			case e.Type().IsRegular() && i > 0 && len(files) < mostFiles && slip.IsTelling(name):
				files = append(files, path.Join(folders[i], name))
			}
		}
	}
	return files
}
