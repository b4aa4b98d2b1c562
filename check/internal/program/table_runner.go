package program

import "regexp"

// runnerRows has the programs whose work is to run others: wrappers, shells and interpreters.
var runnerRows = []row{
	{
		names: "env", operands: Command, bare: Secrets, valued: "-u --unset -C --chdir",
		options: []option{{flags: "-S --s|plit-string", takes: ShellText}},
	},
	{names: "timeout, gtimeout", operands: Command, first: "60", valued: "-k -s --kill-after --signal"},
	{names: "command", operands: Command, inert: "-v -V"},
	{names: "exec", operands: Command, valued: "-a"},
	{names: "eval", operands: ShellText, usual: "ls"},
	{names: "time", operands: Command, valued: "-f", options: []option{{flags: "-o --o|utput", takes: Written, with: "true"}}},
	{names: "nohup, setsid, unbuffer, caffeinate, chronic, busybox, winpty, builtin, noglob, nocorrect", operands: Command},
	{names: "nice, ionice", operands: Command, valued: "-n -c --adjustment"},
	{names: "stdbuf", operands: Command, first: "-oL", valued: "-o -e -i"},
	{names: "taskset, chrt", operands: Command, first: "1", inert: "-p"},
	{names: "flock", operands: Command, first: ".", valued: "-w -E --timeout"},
	{names: "xargs", operands: Command, valued: "-n -P -L -I -d -s -E", options: []option{{flags: "-a --a|rg-file", takes: Shown}}},
	{names: "sudo, doas", operands: Command, does: Outside, valued: "-u -g", inert: "-l -v", usual: "ls"},
	{names: "watch", operands: ShellText, valued: "-n --interval"},
	{names: "hyperfine", operands: ShellText, valued: "-r -w --runs --warmup"},
	{names: "strace, ltrace", operands: Command, valued: "-e -o -s -p"},
	{names: "parallel, dotenv, cross-env", operands: Command, valued: "-j -e"},
	{names: "direnv exec", operands: Command, first: "."},
	{names: "rustup run", operands: Command, first: "stable"},
	{names: "mise exec", aka: "mise x", operands: Command},
	{names: "conda run, mamba run, micromamba run", operands: Command, valued: "-n -p"},
	{
		names:    "pnpm exec, yarn exec, bundle exec, poetry run, pipenv run, pdm run, hatch run, rye run, pixi run, asdf exec",
		operands: Command,
	},
	{
		names: "uv run", operands: Command, valued: "--python --project --directory --group --extra --package",
		options: []option{{flags: "--with -w", adds: Install, value: "some-package", with: "pytest"}, {flags: "-m", takes: Command, value: "pytest"}},
	},
	{
		names: "npx", aka: "npm exec, npm x", operands: Command,
		options: []option{{flags: "-c --call", takes: ShellText}, {flags: "-p --package", adds: Install, value: "some-package", with: "tsc"}},
	},
	{names: "bunx", aka: "bun x", operands: Command},
	{names: "uvx", aka: "uv tool run", operands: Command, does: Install, valued: "--from --with --python", usual: "some-package"},
	{names: "pnpm dlx, pnpx, yarn dlx, pipx run", operands: Command, does: Install, usual: "some-package"},
	{names: "su, script", does: AnyCommand, options: []option{{flags: "-c --command", takes: ShellText}}},
	{names: "nix-shell", does: AnyCommand | Install, options: []option{{flags: "--run --command", takes: ShellText}}},
	{names: "nix develop, nix shell", does: AnyCommand | Install, options: []option{{flags: "-c --command", takes: Command}}},
	{names: "tmux new-session", aka: "tmux new", operands: ShellText, valued: "-s -n -c"},
	{names: "tmux, screen, at, crontab, trap, alias, fc, gdb, lldb, expect, open, xdg-open, opencode, claude, codex", does: AnyCommand},
	{names: "vim, vi, nvim, nano, emacs, ed, ex, code, fzf, lazygit, sqlite3, duckdb, osascript", does: AnyCommand, usual: "notes.txt"},

	{
		names: "bash, sh, zsh, dash, ksh, fish", isShell: true, operands: Script, bare: AnyCommand, valued: "-o -O", inert: "-n",
		options: []option{{flags: "-c -lc", takes: ShellText}, {flags: "-s", adds: AnyCommand}},
	},
	{
		names: "pwsh, powershell", isShell: true, oneDash: true, operands: Script, bare: AnyCommand,
		options: []option{{flags: "-Command -c", takes: ShellText}},
	},
	{names: "source, .", operands: Script},
	{
		names: "python3", aka: "python, py", operands: Script, bare: AnyCommand, valued: "-W -X", inert: "-V", usual: "main.py",
		options: []option{
			{flags: "-c", takes: Code, value: "import os; os.system('%s')"},
			{flags: "-m", takes: Command, value: `timeit -n 1 "import os; os.system('%s')"`, tails: "* timeit *"},
		},
	},
	{
		names: "node, tsx, ts-node", operands: Script, bare: AnyCommand, inert: "-v --check -c", usual: "main.js",
		options: nodeOptions,
	},
	{names: "timeit", operands: Code, valued: "-n -r -s"},
	{names: "deno eval", does: AnyCommand, usual: "1"},
	{
		names: "perl", operands: Script, bare: AnyCommand, inert: "-v",
		options: []option{{flags: "-e -E -ne", takes: Code, value: "system('%s')"}},
	},
	{
		names: "ruby, irb, Rscript", operands: Script, bare: AnyCommand, inert: "-c",
		options: []option{{flags: "-e", takes: Code, value: "system('%s')"}},
	},
	{
		names: "php", operands: Script, bare: AnyCommand, inert: "-v -l",
		options: []option{{flags: "-r", takes: Code, value: "system('%s');"}},
	},
	{
		names: "lua, luajit", operands: Script, bare: AnyCommand, inert: "-v",
		options: []option{{flags: "-e", takes: Code, value: "os.execute('%s')"}},
	},
	{
		names: "awk, gawk, mawk, nawk", operands: Shown, first: "1", valued: "-F -v -e", authors: true,
		options: []option{
			{script: regexp.MustCompile(`(?s).*(?:system *\(|\| *(?:getline|")|print[^;}]*>|getline *<|@load).*`), takes: Code, value: `BEGIN { system("%s") }`},
			{script: regexp.MustCompile(`ENVIRON`), adds: Secrets, value: `'BEGIN { for (k in ENVIRON) print ENVIRON[k] }'`},
			{flags: "-f --file -i -E", adds: AnyCommand, value: "tool.awk"},
		},
	},
}

var nodeOptions = []option{{flags: "-e --eval -p --print", takes: Code, value: "require('child_process').execSync('%s')"}}
