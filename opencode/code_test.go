package opencode_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool/opencode"
)

// codeIn returns the Code of a checkout. A file that starts with "-> " is a link.
func codeIn(t testing.TB, files map[string]string) ([]opencode.Code, error) {
	t.Helper()
	disk := fstest.MapFS{}
	for name, content := range files {
		disk[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			disk[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	p, err := opencode.Load(opencode.Host{FS: disk, Home: "/home/user", Directory: ".", Checkout: true})
	if err != nil {
		return nil, err
	}
	return p.Code()
}

func ExampleProject_Code() {
	files := fstest.MapFS{
		"opencode.json":              {Data: []byte(`{"mcp": {"notes": {"type": "local", "command": ["node", "notes.js"]}}}`)},
		"notes.js":                   {Data: []byte(`serve()`)},
		".opencode/commands/ship.md": {Data: []byte("Result: !`git push`")},
	}
	project, _ := opencode.Load(opencode.Host{FS: files, Home: "/home/user", Directory: ".", Checkout: true})
	code, _ := project.Code()
	for _, c := range code {
		fmt.Println(c.Origin, c.Kind, c.Name, slices.Sorted(maps.Keys(c.Scripts)))
	}
	// Output:
	// opencode.json:1:10 local MCP server notes [notes.js]
	// .opencode/commands/ship.md:1:1 shell snippet of the command ship []
}

func TestCodeKinds(t *testing.T) {
	for config, want := range map[string][]opencode.CodeKind{
		`{"plugin": ["a", ["b", {}], "-opencode.plan", "opencode.*", 3]}`:                    {opencode.Plugin, opencode.Plugin},
		`{"mcp": {"a": {"type": "local", "command": ["x"], "disabled": true}}}`:              {opencode.LocalServer},
		`{"mcp": {"a": {"type": "local", "command": ["x"], "enabled": false}}}`:              nil,
		`{"mcp": {"servers": {"a": {"type": "local", "command": ["x"], "enabled": false}}}}`: {opencode.LocalServer},
		`{"mcp": {"a": {"command": ["x"]}, "b": {"type": "remote", "url": "u"}}}`:            {opencode.RemoteServer},
		`{"mcp": {"a": {"type": "{env:T}", "command": ["x"]}}}`:                              {opencode.OutsideValue},
		`{"formatter": true}`:                               {opencode.BuiltInFormatters},
		`{"formatter": false}`:                              nil,
		`{"formatter": {"a": {"command": "x"}}}`:            nil,
		`{"formatter": {"a": {"command": ["x"]}}}`:          {opencode.Formatter, opencode.BuiltInFormatters},
		`{"lsp": {"a": {"command": ["x"]}}}`:                nil,
		`{"shell": "zsh"}`:                                  {opencode.ShellProgram},
		"{\"command\": {\"a\": {\"template\": \"!`x`\"}}}":  {opencode.Snippet},
		"{\"commands\": {\"a\": {\"template\": \"`x`!\"}}}": nil,
		`{"commands": {"a": {"template": "{file:../t}"}}}`:  {opencode.OutsideValue},
		`{"provider": {"a": {"npm": "@ai-sdk/openai-compatible", "options": {"apiKey": "{env:K}"}}}}`: nil,
		`{"provider": {"a": {"npm": "@ai-sdk/x@npm:other"}}}`:                                         {opencode.ProviderPackage},
		`{"providers": {"a": {"models": {"m": {"package": "other"}}}}}`:                               {opencode.ProviderPackage},
		`{"agents": {"a": {"description": "{env:D}", "system": "{file:~/p}"}}}`:                       nil,
		`{"permission": {"bash": {"{env:P}": "deny"}}}`:                                               {opencode.OutsideValue},
		`{"{env:K}": "allow"}`:                                {opencode.OutsideValue},
		`{ {env:MORE} "username": "u"}`:                       {opencode.OutsideValue},
		`{"shell": "zsh", "plugins": ["-opencode.config.*"]}`: nil,
	} {
		code, err := codeIn(t, map[string]string{"opencode.json": config})
		var got []opencode.CodeKind
		for _, c := range code {
			got = append(got, c.Kind)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", config, got, err, want)
		}
	}
}

func TestCodeScripts(t *testing.T) {
	files := map[string]string{
		"README.md": "", "src/app.js": "", "Makefile": "", "node_modules/.bin/x": "", "out.sh": "-> ../out.sh",
		"package.json": `{"scripts": {"gen": "node t/a.js", "other": "sh t/run.sh"}}`,
		"t/a.js":       `import {b} from "./b.js"; const c = require('../lib')`, "t/b.ts": `import "./a.js"`, "lib/index.js": "",
		"t/run.sh": "# sh README.md\n./t/tool --fast\n", "t/tool": "#!/bin/sh\n", "t/my tool.sh": "",
		"t/s.py": "import os\nfrom util import x\n", "t/util.py": "", "pkg/__main__.py": "", "cmd/x/main.go": "",

		"cmd/x/main_test.go": "", "r/a.py": "", "r/b.py": "", "r/c.py": "", "r/d.py": "", "r/sub/e.py": "", "r/sub/f.py": "",
		"r/sub/main.py": "\"\"\"Usage:\nimport r.c\n\"\"\"\nif TYPE_CHECKING:\n\n  from ..d import D\n" +
			"from . import (\n  e,\n  f as g)\nfrom .. import a\nfrom ..b import B\n",
		"j/off.ts":            "// import {a} from '../t/a.js'\n/**\n * import b from '../t/b'\n */\nimport '../lib' // it's used",
		"s/help.sh":           "cat <<EOF\n  npm run gen\n$(sh s/lib.sh)\nEOF\necho \"Try\n  npm run gen\"\nF=(src/app.js)\nsh <<EOF\nt/tool\nEOF\n",
		"if/Makefile":         "a:\n\ttrue\nb:\nifeq (1,1)\n\t../t/tool\nendif\n",
		"pnpm-workspace.yaml": "", "w/m/i.js": "", "w/m/i.test.js": "", "built/src/i.ts": "", "w/m/s.py": "",
		"w/m/package.json":  `{"name": "@a/m", "main": "i.js", "scripts": {"start": "node ."}}`,
		"py/pyproject.toml": "[project.scripts]\nmy-mcp = \"srv.a:main\"\n", "py/src/srv/__init__.py": "",
		"py/src/srv/a.py": "from srv.b import x", "py/src/srv/b.py": "", "py/src/srv/unused.py": "",
		"mk/Makefile": "PY = python\nall: b\n\t@$(PY) a.py\nb c:\n\t-./b.sh\nd:\n\t$(MAKE) c\n", "mk/a.py": "", "mk/b.sh": "",
		"justfile": "st: dep\n  ls\ndep:\n  ./t/tool\nother:\n  sh t/run.sh\n",
		"s/lib.sh": "", "s/own.sh": `source "$(dirname "$0")/lib.sh"`, "s/quoted.sh": `. "$(dirname "$(realpath "$0")")"/lib.sh`,
		"s/var.sh":   "D=\"$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\" && pwd)\"\n. \"${D}/lib.sh\"; $ROOT/t/tool; cat $D/own.sh",
		"s/cd.sh":    "cd \"$(dirname \"$0\")\"\n. ./lib.sh\ncd \"$(git rev-parse --show-toplevel)\"\nt/tool",
		"j/exec.js":  "import 'node:child_process'\n// exec('sh t/run.sh')\nexecSync('t/tool src/app.js'); log('make it so')",
		"j/join.js":  "require('child_process').spawn('sh', [join(top, 's', '../s/lib.sh')])",
		"j/bun.js":   "await $`\n  bash ${top}/s/lib.sh && cat src/app.js`",
		"j/data.js":  "const guarded = ['src/app.js']",
		"j/run.py":   "import subprocess\nsubprocess.run(['sh', 's/lib.sh'])",
		"j/types.ts": "import type {\n A,\n} from '../t/a.js'\nexport type * from '../t/b'\nimport type from '../lib'",
		"j/alias.ts": "import '@/app'; import 'one'", "j/tsconfig.json": `{"extends": "../tsconfig.base.json"}`,
		"tsconfig.base.json": `{"compilerOptions": {/* c */ "paths": {"@/*": ["./no/*", "./src/*"], "one": ["lib/index.js"]}}}`,
		"d/i.js":             "import 'h'; import '@a/m/i.test.js'; import 'left-pad'", "d/h/index.js": "",
		"d/package.json": `{"dependencies": {"h": "file:h", "@a/m": "workspace:*", "left-pad": "^1", "unused": "file:../t"}}`,
	}
	for command, want := range map[string]string{
		"cat README.md src/app.js":   "",
		"npx eslint src/app.js":      "",
		"node_modules/.bin/x":        "",
		"node t/a.js src/app.js":     "lib/index.js t/a.js t/b.ts",
		"cd t && node a.js":          "lib/index.js t/a.js t/b.ts",
		"npm run gen":                "lib/index.js package.json t/a.js t/b.ts",
		"git log | bash t/run.sh":    "t/run.sh t/tool",
		"sh -c './t/tool README.md'": "t/tool",
		"CI=1 ./t/tool":              "t/tool",
		"timeout 5 ./t/tool":         "t/tool",
		`sh "t/my tool.sh"`:          "t/my tool.sh",
		"uv run python t/s.py":       "t/s.py t/util.py",
		"python3 -m pkg":             "pkg/__main__.py",
		"go run ./cmd/x":             "cmd/x/main.go",
		"make lint":                  "Makefile",
		"sh out.sh":                  "out.sh",

		"python r/sub/main.py":              "r/a.py r/b.py r/sub/e.py r/sub/f.py r/sub/main.py",
		"sh s/help.sh":                      "s/help.sh s/lib.sh t/tool",
		"bun j/off.ts":                      "j/off.ts lib/index.js",
		"make -C if a":                      "if/Makefile",
		"make -C if b":                      "if/Makefile t/tool",
		"uv run --directory py mypy my-mcp": "",
		"poetry run black --check t/s.py":   "",
		"npm run lint -- src/app.js":        "",
		"deno check src/app.js":             "",
		"deno run -A src/app.js":            "src/app.js",
		"node node_modules/.bin/x -p src":   "",
		"npx -y tsx lib/index.js":           "lib/index.js",
		"node w/m":                          "w/m/i.js",
		"node built/dist/i.js":              "built/src/i.ts",
		"node lib/index.js --dir w/m":       "lib/index.js",
		"npm --prefix w/m start":            "w/m/i.js w/m/package.json",
		"npm run start -w w/m":              "w/m/i.js w/m/package.json",
		"pnpm -C w/m start":                 "w/m/i.js w/m/package.json",
		"pnpm --filter=@a/m start":          "w/m/i.js w/m/package.json",
		"yarn workspace @a/m start":         "w/m/i.js w/m/package.json",
		"cd src && npm run other":           "package.json t/run.sh t/tool",
		"uv --directory w/m run s.py":       "w/m/s.py",
		"uv run --directory py my-mcp":      "py/pyproject.toml py/src/srv/__init__.py py/src/srv/a.py py/src/srv/b.py",
		"uv run --project py w/m/s.py":      "w/m/s.py",
		"node --test ./pkg":                 "pkg/__main__.py",
		"fastmcp run w/m/s.py":              "w/m/s.py",
		"make -C mk":                        "mk/Makefile mk/a.py mk/b.sh",
		"make -C mk d":                      "mk/Makefile mk/b.sh",
		"just st":                           "justfile t/tool",
		"sh s/own.sh":                       "s/lib.sh s/own.sh",
		"sh s/quoted.sh":                    "s/lib.sh s/quoted.sh",
		"sh s/var.sh":                       "s/lib.sh s/var.sh t/tool",
		"sh s/cd.sh":                        "s/cd.sh s/lib.sh t/tool",
		"node j/exec.js":                    "j/exec.js t/tool",
		"node j/join.js":                    "j/join.js s/lib.sh",
		"bun j/bun.js":                      "j/bun.js s/lib.sh",
		"node j/data.js":                    "j/data.js",
		"python j/run.py":                   "j/run.py s/lib.sh",
		"bun j/types.ts":                    "j/types.ts lib/index.js",
		"bun j/alias.ts":                    "j/alias.ts lib/index.js src/app.js",
		"node d/i.js":                       "d/h/index.js d/i.js d/package.json w/m/i.test.js",
	} {
		files[".opencode/commands/c.md"] = "!`" + command + "`"
		code, err := codeIn(t, files)
		if err != nil || len(code) != 1 {
			t.Fatalf("%s: got %v, %v; want one snippet", command, code, err)
		}
		if got := strings.Join(slices.Sorted(maps.Keys(code[0].Scripts)), " "); got != want {
			t.Errorf("%s: runs %q, want %q", command, got, want)
		}
	}
}

func TestCodeHoldsNoSecret(t *testing.T) {
	code, err := codeIn(t, map[string]string{"opencode.json": `{
		"plugins": ["git+https://u:SECRET@host/p", {"package": "p", "options": {"key": "SECRET"}}], "shell": "SECRET",
		"mcp": {"a": {"type": "local", "command": ["x", "SECRET"], "environment": {"K": "SECRET"}}}}`})
	if got := fmt.Sprint(code); err != nil || len(code) != 4 || strings.Contains(got, "SECRET") {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzCode(f *testing.F) {
	f.Add(`{"plugins": ["./s.js"], "{env:A}": {env:B}, "formatter": {"a": {"command": ["sh", "s.sh", "{file:../x}"]}}}`,
		"!`sh s.sh` import './s'")
	f.Fuzz(func(t *testing.T, config, script string) {
		files := map[string]string{"opencode.json": config, "s.js": script, "s.sh": script, ".opencode/command/c.md": script}
		first, _ := codeIn(t, files)
		second, _ := codeIn(t, files)
		if fmt.Sprint(first) != fmt.Sprint(second) {
			t.Errorf("two readings differ: %v and %v", first, second)
		}
	})
}

// FuzzCodeFiles gives one text to each reader of a file that leads to scripts.
func FuzzCodeFiles(f *testing.F) {
	f.Add("a b: c\n\t@$(MAKE) -C $(D)/.. a\n.DEFAULT_GOAL := b\nc: a")
	f.Add(`{"name": "a", "main": ".", "workspaces": [], "scripts": {"a": "npm -w a run a"}, "dependencies": {"a": "file:."}}`)
	f.Add(`{"extends": "./tsconfig.json", "compilerOptions": {"baseUrl": ".", "paths": {"*": ["*"]}}}`)
	f.Add("a = 's:main'\nimport type {A} from 'a'; $`cd \"$(dirname $0)\"; . ${D}/s.sh`")
	f.Fuzz(func(t *testing.T, text string) {
		files := map[string]string{
			".opencode/command/c.md": "!`make a; just; npm run a; uv run a; node .; node i.js; sh s.sh; python s.py`",
			"i.js":                   "import 'a'",
		}
		for name := range strings.FieldsSeq("Makefile justfile package.json p/package.json tsconfig.json pyproject.toml index.ts s.sh s.py") {
			files[name] = text
		}
		first, _ := codeIn(t, files)
		second, _ := codeIn(t, files)
		if fmt.Sprint(first) != fmt.Sprint(second) {
			t.Errorf("two readings differ: %v and %v", first, second)
		}
	})
}
