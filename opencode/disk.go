package opencode

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/tree"
)

var errNotFile = errors.New("not a regular file")

// A disk reads a host's files.
type disk struct {
	Host
	confined      bool              // FS is a checkout, which no path may leave
	windows       bool              // the names in FS have drives
	found         *hostfs.Finder    // nil until it is first needed
	texts         map[string]string // the bytes of each file that was read, by the name that origins give it
	opened, bytes int               // see maxFiles and maxTotalMiB
}

func newDisk(host Host) disk {
	windows := !host.Checkout && hostfs.SyntaxOf(host.Directory) == hostfs.Windows
	return disk{Host: host, confined: host.Checkout, windows: windows, texts: map[string]string{}}
}

// files returns the host's FS. The host of [FromExports] need not have one.
func (d *disk) files() fs.FS {
	if d.FS == nil {
		return noFS{}
	}
	return d.FS
}

var errNoFS = errors.New("the host has no FS")

type noFS struct{}

func (noFS) Open(string) (fs.File, error) { return nil, errNoFS }

func (d *disk) finder() *hostfs.Finder {
	if d.found == nil {
		d.found = &hostfs.Finder{
			FS: d.files(), Syntax: d.layout(), Checkout: d.confined,
			AnyCase: d.Platform == rulespool.Windows, ReadLimit: limit.FileBytes + 1,
		}
	}
	return d.found
}

// A folder is a place that a project can look at again after it has loaded.
type folder struct {
	disk *disk // which is never used itself: see open
	name string
}

func (d *disk) folderAt(name string) folder {
	return folder{&disk{Host: d.Host, confined: d.confined, windows: d.windows}, name}
}

// open returns a loader for the folder's disk that shares nothing with any other.
func (f folder) open() *loader {
	l := &loader{disk: *f.disk, directory: f.name}
	l.texts = map[string]string{}
	return l
}

// find follows name. Its errors include fs.ErrNotExist and hostfs.ErrOutside.
func (d *disk) find(name string) (*hostfs.File, error) { return d.finder().Find(name) }

// realName returns name without links. It is name itself if that leads nowhere,
// or on Windows if it differs only in case: OpenCode then tells the two apart.
func (d *disk) realName(name string) string {
	f, err := d.find(name)
	if err != nil || d.Platform == rulespool.Windows && strings.EqualFold(f.Name, name) {
		return name
	}
	return f.Name
}

// spend counts work against the limits of a load.
func (d *disk) spend(steps, bytes int) error {
	d.bytes += bytes
	if d.bytes > maxTotalMiB<<20 {
		return fmt.Errorf("the size of all files is %w of %d MiB", rulespool.ErrLimit, maxTotalMiB)
	}
	return d.finder().Spend(steps)
}

// spendOnName counts a name that a search has built. Links can make many long ones.
func (d *disk) spendOnName(name string) error {
	const bytesPerStep = 32
	return d.spend(len(name)/bytesPerStep, 0)
}

// read returns a file's content as UTF-8 text, without a byte order mark.
func (d *disk) read(name string) (string, error) {
	shown := d.show(name)
	raw, known := d.texts[shown]
	if !known {
		var err error
		raw, err = d.readBytes(name)
		if err != nil {
			return "", err
		}
		d.texts[shown] = raw
	}
	if len(raw) > limit.FileBytes {
		return "", tree.ErrTooLarge
	}
	if err := d.spend(1, len(raw)); err != nil {
		return "", err
	}
	return decodeUTF8(raw)
}

func decodeUTF8(raw string) (string, error) { return unicode.UTF8BOM.NewDecoder().String(raw) }

// readBytes returns a file's content, or enough of it to tell that it is too large.
func (d *disk) readBytes(name string) (string, error) {
	f, err := d.find(name)
	switch {
	case err != nil:
		return "", err
	case !d.confined && f.Name == "dev/null":
		return "", nil
	case f.Mode&^fs.ModeIrregular != 0:
		return "", errNotFile
	case d.opened == maxFiles:
		return "", fmt.Errorf("the number of files is %w of %d", rulespool.ErrLimit, maxFiles)
	}
	d.opened++
	return d.finder().Read(f)
}
