package toolcall_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/toolcall"
)

// windowsDisk holds the files among which the recorded Windows calls were made.
// Unlike a real one, it tells cases apart.
var windowsDisk = func() fstest.MapFS {
	files := fstest.MapFS{}
	for _, name := range []string{
		"C:/Dev/Shop/README.md", "C:/Dev/Shop/.env", "C:/Dev/Shop/src/Main.go", "C:/Dev/Shop/src/util/a.go",
		"C:/Dev/Shop/docs/User Guide.md", "C:/Dev/Shop-old/a.txt", "C:/Dev/Other/README.md", "C:/Dev/Other/lib/x.go",
		"C:/Dev/notes.txt", "C:/Plain/a.txt", "C:/Plain/sub/b.txt",
		"C:/users/user/notes.txt", "C:/users/user/.ssh/config", "C:/users/user/My Files/a.txt",
		"D:/Data/report.csv", "D:/Data/Raw/b.csv", "D:/Lib/README.md", "D:/Lib/pkg/y.go", "D:/top.txt",
	} {
		files[name] = &fstest.MapFile{Data: []byte("old\n")}
	}
	for _, repository := range []string{"C:/Dev/Shop", "C:/Dev/Other", "D:/Lib"} {
		files[repository+"/.git/HEAD"] = &fstest.MapFile{Data: []byte("ref: refs/heads/main\n")}
	}
	return files
}()

var shop = toolcall.Workspace{Platform: rulespool.Windows, FS: windowsDisk, Home: `C:\users\user`, Directory: `C:\Dev\Shop`}

// agreesOnWindows fails the test on a wrong answer, and returns the error of a call that should have had one.
func agreesOnWindows(t *testing.T, w toolcall.Workspace, c call) error {
	t.Helper()
	got, err := toolcall.Requests(w, c.Tool, c.Input)
	about := fmt.Sprintf("%s %s in %s with %s", c.Tool, c.Input, w.Directory, w.Shell)
	switch {
	case c.Error != "" && err == nil:
		t.Errorf("%s = %q, but OpenCode says %q", about, got, c.Error)
	case c.Error != "":
	case errors.Is(err, toolcall.ErrRefused):
		t.Errorf("%s: %v, but OpenCode raises %q", about, err, c.Requests)
	case err != nil:
		return fmt.Errorf("%s: %w", about, err)
	case !cmp.Equal(c.Requests, got, cmpopts.EquateEmpty()):
		t.Errorf("%s:\nOpenCode %q\ngot      %q", about, c.Requests, got)
	}
	return nil
}

func TestRecordedOnWindows(t *testing.T) {
	calls := testkit.Records[call]("testdata/windows.jsonl.gz")
	if len(calls) == 0 {
		t.Fatal("there are no calls")
	}
	for _, c := range calls {
		w := shop
		w.Directory, w.Shell = c.Directory, c.Shell
		if err := agreesOnWindows(t, w, c); err != nil {
			t.Error(err)
		}
	}
}

func TestWindowsPaths(t *testing.T) {
	for _, tt := range []struct {
		why, directory, path, want string
		err                        error
	}{
		{"only ASCII letters ignore case", `C:\Été`, `c:\ÉTÉ\a`, "c:/ÉTÉ/a", nil},
		{"the others must be the same", `C:\Été`, `c:\ÉTé\a`, "a", nil},
		{"a folder named like a drive is outside", `C:\Plain`, `.\d:\a`, "C:/Plain/d:/a", nil},
		{"a drive alone goes on from the directory", `C:\Plain`, `c:sub\b.txt`, "sub/b.txt", nil},
		{"another starts at its top", `C:\Plain`, `D:top.txt`, "D:/top.txt", nil},
		{"unless the server may be at home there", `D:\Data`, `C:notes.txt`, "", toolcall.ErrUnsupported},
		{"a project may be on a share", `\\server\share\app`, `//SERVER/share/app/a`, "a", nil},
		{"the workspace needs drives", `/home/user`, `a`, "", toolcall.ErrWorkspace},
	} {
		w := shop
		w.Directory = tt.directory
		c, err := toolcall.NewCall("read", tt.path)
		must(t, err)
		requests, err := toolcall.Requests(w, c.Tool, c.Input)
		got := ""
		if len(requests) > 0 {
			got = requests[len(requests)-1].Resources[0]
		}
		if got != tt.want || !errors.Is(err, tt.err) {
			t.Errorf("%s: reading %s in %s gave %q, %v; want %q, %v", tt.why, tt.path, tt.directory, got, err, tt.want, tt.err)
		}
	}
}

func ExampleRequests_windows() {
	w := toolcall.Workspace{
		Platform:  rulespool.Windows,
		FS:        fstest.MapFS{"C:/Dev/Shop/.env": {}, "D:/Data/report.csv": {}},
		Directory: `C:\Dev\Shop`,
	}
	for _, path := range []string{`c:\dev\shop\.ENV`, `/d/data`} {
		call, _ := toolcall.NewCall("read", path)
		requests, err := toolcall.Requests(w, call.Tool, call.Input)
		if err != nil {
			fmt.Println(err)
		}
		for _, r := range requests {
			fmt.Println(r.Action, strings.Join(r.Resources, " "))
		}
	}
	// Output:
	// read .ENV
	// external_directory D:/data/*
	// read D:/data
}
