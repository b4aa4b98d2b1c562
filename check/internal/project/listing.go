package project

import (
	"io/fs"
	"slices"
	"sync"
)

// sharedListings is a checkout that lists each folder once. Every folder with a
// configuration of its own is loaded apart, and each load lists all the folders above it.
type sharedListings struct {
	fs.FS
	listings sync.Map // from a folder's name to its func() ([]fs.DirEntry, error)
}

func shareListings(files fs.FS) fs.FS { return &sharedListings{FS: files} }

func (s *sharedListings) Stat(name string) (fs.FileInfo, error)  { return fs.Stat(s.FS, name) }
func (s *sharedListings) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(s.FS, name) }
func (s *sharedListings) ReadLink(name string) (string, error)   { return fs.ReadLink(s.FS, name) }

func (s *sharedListings) ReadDir(name string) ([]fs.DirEntry, error) {
	list, _ := s.listings.LoadOrStore(name, sync.OnceValues(func() ([]fs.DirEntry, error) { return fs.ReadDir(s.FS, name) }))
	entries, err := list.(func() ([]fs.DirEntry, error))()
	return slices.Clone(entries), err
}
