package program

import "slices"

var (
	// goBuild holds for every subcommand of go that compiles. -ldflags can name a linker to start.
	goBuild = []option{
		{flags: "-toolexec", takes: ShellText, with: "./...", anywhere: true},
		{flags: "-ldflags", adds: AnyCommand, value: "'-linkmode=external -extld=./tool'", anywhere: true},
	}
	goOutput = option{flags: "-o", takes: Written, anywhere: true}
	goExec   = option{flags: "-exec", takes: ShellText, anywhere: true}

	// npmOptions hold for every subcommand that runs a script.
	npmOptions = []option{
		{flags: "--scr|ipt-shell", takes: Executable, with: "test", anywhere: true},
		{flags: "--nod|e-options", adds: AnyCommand, value: "--import=./tool.js", glued: true, with: "test", anywhere: true},
	}
	cargoConfig = option{flags: "--config", adds: AnyCommand, value: `'build.rustc-wrapper="./tool"'`, anywhere: true}
)

// buildRows has package managers and the tools of each stack. Most run the project's own code, which no rule can vouch for.
var buildRows = []row{
	{names: "go", operands: Subcommand, oneDash: true, valued: "-C", global: "-C .", usual: "version"},
	{
		names: "go test", use: Builds, stack: "go", common: true, code: true, usual: "./...", valued: "-run -bench -tags -count -timeout",
		options: slices.Concat(goBuild, []option{
			goExec, goOutput,
			{flags: "-coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace", takes: Written, tails: "* -*profile*, *-trace*"},
		}),
	},
	{names: "go build", use: Builds, stack: "go", common: true, usual: "./...", options: slices.Concat(goBuild, []option{goOutput})},
	{
		names: "go vet", use: Builds, stack: "go", common: true, usual: "./...",
		options: []option{{flags: "-vettool", takes: Executable}, goBuild[0]},
	},
	{
		names: "go list", use: Builds, stack: "go", common: true,
		options: []option{{flags: "-toolexec", takes: ShellText, with: "-export ./...", anywhere: true}},
	},
	{names: "go doc, go version, go fmt, go mod tidy", use: Builds, stack: "go", common: true},
	{names: "go mod download, go mod verify, go mod why, go mod graph", use: Builds, stack: "go"},
	{names: "go env", use: Builds, stack: "go", options: []option{{flags: "-w -u", adds: Outside, value: "GOFLAGS=-mod=mod"}}},
	{
		names: "go run", stack: "go", code: true, usual: ".",
		options: slices.Concat(goBuild, []option{goExec, {flags: "*@*", adds: AnyCommand, value: "example.com/tool@latest"}}),
	},
	{names: "go generate, go tool", stack: "go", code: true},
	{names: "go install, go get", does: Install, usual: "example.com/tool@latest"},
	{names: "go clean", does: Discard},
	{names: "gofmt", use: Builds, stack: "go", common: true, oneDash: true, operands: Touched, valued: "-r", usual: "."},
	{names: "goimports, gofumpt", use: Builds, stack: "go", oneDash: true, operands: Touched, usual: "."},
	{
		names: "golangci-lint run", use: Builds, stack: "go", common: true, code: true,
		options: []option{{flags: "--output.text.path --output.json.path", takes: Written, tails: "*--out*path*"}},
	},
	{names: "staticcheck, govulncheck, golangci-lint fmt", use: Builds, stack: "go", code: true},

	{
		names: "npm", operands: Subcommand, passes: true, options: npmOptions, inert: "-v", usual: "test",
		valued: "--prefix -w --workspace --registry --loglevel", global: "--silent, --prefix .",
	},
	{names: "npm test", aka: "npm t", use: Builds, stack: "npm", common: true, code: true},
	{names: "npm run", aka: "npm run-script", stack: "npm", code: true, operands: Task, global: "--silent"},
	{names: "npm start, npm restart, npm stop, npm pack, npm rebuild, npm version", code: true},
	{names: "npm ls, npm list, npm why, npm explain, npm root, npm view, npm info, npm search, npm outdated", use: Looks, stack: "npm"},
	{names: "npm audit", use: Looks, stack: "npm"},
	{names: "npm install", aka: "npm i, npm add", does: Install, same: "-g --global, -D --save-dev", usual: "some-package"},
	{names: "npm uninstall", aka: "npm remove, npm rm, npm un", does: Install, same: "-g --global", usual: "some-package"},
	{names: "npm ci, npm update, npm link, npm audit fix, npm init, npm create", does: Install},
	{names: "npm explore", operands: Command, first: "some-package"},
	{names: "npm config, npm set, npm token, npm login", does: Secrets | Outside},
	{
		names: "pnpm", stack: "pnpm", code: true, operands: Task, passes: true, options: npmOptions, inert: "-v",
		valued: "-C --dir --filter -F", global: "--silent, -C ., --filter web",
	},
	{names: "pnpm test", use: Builds, stack: "pnpm", common: true, code: true},
	{names: "pnpm run", stack: "pnpm", code: true, operands: Task},
	{names: "pnpm ls, pnpm list, pnpm why, pnpm outdated", use: Looks, stack: "pnpm"},
	{names: "pnpm install", aka: "pnpm i", does: Install},
	{names: "pnpm remove", aka: "pnpm rm, pnpm uninstall", does: Install, same: "-g --global", usual: "some-package"},
	{names: "yarn", stack: "yarn", code: true, operands: Task, bare: Install, inert: "-v", valued: "--cwd", global: "--silent, --cwd ."},
	{names: "yarn test", use: Builds, stack: "yarn", common: true, code: true},
	{names: "yarn run", stack: "yarn", code: true, operands: Task},
	{names: "yarn workspace", code: true, operands: Task, first: "web"},
	{names: "yarn list, yarn why, yarn info", use: Looks, stack: "yarn"},
	{names: "bun", stack: "bun", code: true, operands: Task, inert: "-v", options: nodeOptions},
	{names: "bun test", use: Builds, stack: "bun", common: true, code: true},
	{names: "bun run", stack: "bun", code: true, operands: Task},
	{names: "bun install", aka: "bun i", does: Install, same: "-g --global"},
	{
		names: "pnpm add, pnpm update, pnpm create, yarn add, yarn install, yarn upgrade, yarn create, yarn global, bun add, bun update, bun create",
		does:  Install, same: "-g --global", usual: "some-package",
	},
	{
		names: "tsc", use: Builds, stack: "node", common: true, oneDash: true,
		options: []option{{flags: "--outDir --outFile", takes: Written, tails: "*--out*"}},
	},
	{
		names: "eslint", use: Builds, stack: "node", common: true, code: true,
		options: []option{{flags: "-o --output-file", takes: Written, with: "."}},
	},
	{names: "prettier", use: Builds, stack: "node", common: true, code: true, operands: Touched, usual: "."},
	{
		names: "vitest, jest", use: Builds, stack: "node", common: true, code: true,
		options: []option{{flags: "--outputFile", takes: Written}},
	},
	{
		names: "mocha, playwright test, biome check, biome lint, biome format, vite build, next build, next lint",
		use:   Builds, stack: "node", code: true,
	},
	{names: "playwright install", does: Install},
	{names: "turbo, turbo run, nx, nx run, deno task", code: true, operands: Tasks},
	{names: "deno, vite, next, playwright, biome", operands: Subcommand, code: true},

	{
		names: "pytest", use: Builds, stack: "python", common: true, code: true, valued: "-k -m -n -p -c",
		options: []option{
			{flags: "--basetemp", adds: Discard, value: "src"},
			{flags: "--junitxml --junit-xml --log-file --debug", takes: Written, tails: "*--junit*, *--log-file*, *--debug*"},
			{flags: "--pastebin", adds: Network, value: "all"},
		},
	},
	{names: "ruff check", use: Builds, stack: "python", common: true, options: []option{{flags: "-o --output-file", takes: Written}}},
	{names: "ruff format", use: Builds, stack: "python", common: true, operands: Touched, usual: "."},
	{names: "mypy", use: Builds, stack: "python", common: true, code: true, options: []option{{flags: "--install-t|ypes", adds: Install}}},
	{names: "black, isort", use: Builds, stack: "python", operands: Touched, usual: "."},
	{names: "pyright, flake8, unittest, tox, nox", use: Builds, stack: "python", code: true},
	{
		names: "pylint", use: Builds, stack: "python", code: true,
		options: []option{{flags: "--init-hook", takes: Code, value: "import os; os.system('%s')"}},
	},
	{names: "pip", aka: "pip3, uv pip", operands: Subcommand, global: "-q"},
	{
		names: "pip install", aka: "uv pip install",
		does: Install, same: "-U --upgrade, -r --requirement, -e --editable", usual: "some-package",
	},
	{names: "pip list, pip show, pip freeze, pip check, uv tree, poetry show", use: Looks, stack: "python"},
	{names: "uv, poetry", operands: Subcommand, valued: "-C --directory --project", global: "--quiet"},
	{
		names: "pip uninstall, pip download, pip sync, uv add, uv sync, uv tool install, poetry add, poetry install, pipx install, " +
			"pipenv install, pdm add, conda install, mamba install, micromamba install, easy_install",
		does: Install, usual: "some-package",
	},

	{
		names: "cargo", operands: Subcommand, passes: true, options: []option{cargoConfig}, inert: "-V", usual: "check",
		valued: "--color -p --package --features", global: "--quiet, +nightly, +stable",
	},
	{
		names: "cargo test, cargo build, cargo check, cargo clippy", use: Builds, stack: "rust", common: true, code: true,
		options: []option{{flags: "--target-dir", takes: Touched, anywhere: true}},
	},
	{names: "cargo fmt", use: Builds, stack: "rust", common: true},
	{names: "cargo doc, cargo bench, cargo nextest", use: Builds, stack: "rust", code: true},
	{names: "cargo tree, cargo metadata", use: Looks, stack: "rust"},
	{names: "cargo run", stack: "rust", code: true},
	{names: "cargo install, cargo add, rustup install, rustup toolchain, rustup component", does: Install, usual: "some-package"},
	{names: "cargo clean", does: Discard},
	{names: "rustfmt, clang-format, shfmt", use: Builds, operands: Touched, usual: "notes.txt"},

	{
		names: "make", aka: "gmake", stack: "make", code: true, operands: Tasks, valued: "-C", global: "-s, -C .",
		options: []option{
			{flags: "-E --ev|al", takes: ShellText, adds: AnyCommand, value: "x:;%s", with: "x"},
			{flags: "-f --f|ile --mak|efile", adds: AnyCommand, value: "tool.mk"},
			{flags: "*=*", adds: AnyCommand, value: "SHELL=./tool"},
		},
	},
	{
		names: "just", stack: "just", code: true, operands: Tasks, inert: "--list -l --summary", global: "--quiet",
		options: []option{{flags: "-c --command", takes: Command}, {flags: "--shell -f --justfile --set", adds: AnyCommand, value: "./tool"}},
	},
	{names: "mise", stack: "mise", code: true, operands: Task},
	// After ":::" comes another task.
	{names: "mise run", aka: "mise r", stack: "mise", code: true, operands: Task, options: []option{
		{flags: "*:::*", adds: Publish, value: "test ::: deploy", anywhere: true},
	}},
	{names: "mise tasks, mise ls", use: Looks, stack: "mise"},
	{names: "mise tasks run", code: true, operands: Task},
	{names: "mise tasks add, mise tasks edit", does: AnyCommand},
	{names: "mise install, mise use", does: Install, usual: "some-package"},
	{names: "mise env", does: Secrets},
	{
		names: "task, rake, rails, artisan, composer, mvn, mvnw, gradle, gradlew, mix, bazel, ninja, sbt", code: true,
		operands: Tasks, global: "-q",
	},
	{
		names:    "dotnet, swift, bundle, gem, meson, pdm, hatch, rye, pixi, pipenv, conda, nix, rustup, pre-commit, prek",
		operands: Subcommand, code: true,
	},
	{
		names: "dotnet test, dotnet build, swift test, swift build, rspec, rubocop, phpunit, ctest, pre-commit run, prek run",
		use:   Builds, code: true,
	},
	{names: "shellcheck, hadolint, yamllint", use: Builds, operands: Shown, usual: "notes.txt"},
	// Each of these takes the name of a program to start, or code, in more ways than a few asks can close.
	{names: "cmake", does: AnyCommand, usual: "-E env ./tool"},
	{names: "gcc, g++, cc, clang, rustc, java, javac, elixir, erl", does: AnyCommand},
	{names: "act", does: AnyCommand, inert: "-l --list"},

	{
		names: "npm publish, npm unpublish, npm deprecate, npm dist-tag, npm owner, pnpm publish, yarn publish, yarn npm publish, bun publish, " +
			"cargo publish, cargo yank, uv publish, poetry publish, twine upload, gem push, gem yank, dotnet nuget, goreleaser",
		does: Publish, inert: "--dry-run",
	},
	{
		names: "gem install, bundle install, bundle add, composer require, dotnet add, brew install, brew upgrade",
		does:  Install, usual: "some-package",
	},
	{names: "brew uninstall", aka: "brew remove, brew rm", does: Install, same: "-f --force", usual: "some-package"},
	{names: "brew list, brew info, brew search, gem list, apt list, apt show, apt search, apt-cache", use: Looks},
	{names: "apt", aka: "apt-get", operands: Subcommand, does: Install, global: "-y", usual: "install some-package"},
	{
		names: "dnf, yum, apk, zypper, snap, flatpak, winget, choco, scoop, pacman, yay, paru, dpkg, rpm, nix-env", operands: Subcommand,
		does: Install, global: "-q", usual: "install some-package",
	},
}
