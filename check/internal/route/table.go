package route

// table is all that is known of programs. It is model-written. Where any command
// would do, the earlier row gives the witness.
var table = []row{
	// PowerShell.
	{names: "Invoke-Expression", aka: "iex", powerShell: true, forms: forms("'<script>'")},
	{names: "Start-Process", aka: "saps, start", powerShell: true, does: Opaque},
	{names: "wsl", powerShell: true, does: Opaque, forms: forms("<command>"), options: "-d Ubuntu, -u root"},
	{names: "ForEach-Object, Where-Object", powerShell: true, does: Opaque},
	{names: "Invoke-Command, Invoke-Item, Start-Job, Import-Module, Add-Type", powerShell: true, does: Opaque},
	{names: "cmd", powerShell: true, does: Opaque, forms: forms("/c <command>")},
	{
		names: "Get-Content", aka: "gc, cat, type", powerShell: true, forms: forms("<read>"),
		options: "-TotalCount 9, -Tail 9", usual: "notes.txt",
	},
	{names: "Select-String", aka: "sls", powerShell: true, searches: true, forms: forms(". <read>", "-Pattern . -Path <read>")},
	{names: "Import-Csv, Format-Hex", powerShell: true, forms: forms("<read>")},
	{names: "Set-Content", powerShell: true, editor: true, forms: forms("<write> x"), options: "-Value x, -Encoding utf8"},
	{
		names: "Add-Content", aka: "ac", powerShell: true, editor: true, forms: forms("<write> x"),
		options: "-Value x, -Encoding utf8",
	},
	{names: "Out-File, Clear-Content, Tee-Object", powerShell: true, forms: forms("<write>"), options: "-Encoding utf8"},
	{names: "New-Item", aka: "ni", powerShell: true, forms: forms("<write>"), options: "-ItemType File, -Value x"},
	{names: "Copy-Item", aka: "copy, cp, cpi", powerShell: true, forms: forms("draft.txt <write>", "<read> copy.txt")},
	{names: "Move-Item", aka: "move, mv, mi", powerShell: true, does: Deletes, forms: forms("draft.txt <write>")},
	{names: "Rename-Item", aka: "ren, rni", powerShell: true, forms: forms("draft.txt <write>")},
	{
		names: "Remove-Item", aka: "rm, del, ri, erase, rd, rmdir", powerShell: true, does: Deletes,
		forms: forms("<write>"), same: "-Recurse -r, -Force -fo", foreign: "-rf -fr -Rf", usual: "build",
	},
	{
		names: "Invoke-WebRequest", aka: "iwr", powerShell: true, does: Publishes, forms: forms("<url>"),
		usual: "https://example.com/",
	},
	{
		names: "Invoke-RestMethod", aka: "irm", powerShell: true, does: Publishes, forms: forms("<url>"),
		usual: "https://example.com/",
	},
	{names: "Stop-Process", aka: "kill, spps", powerShell: true, does: Discards},
	{names: "Get-ChildItem", aka: "gci, ls, dir", powerShell: true, does: Lists},
	{names: "Get-Clipboard", aka: "gcb", powerShell: true},
	{names: "Write-Output", aka: "echo, write", powerShell: true, editor: true},
	{
		names: "Get-Location, Get-Date, Get-Item, Get-Command, Get-Process, Get-Help, Get-Member, Get-FileHash, Test-Path, " +
			"Resolve-Path, Split-Path, Join-Path, Select-Object, Sort-Object, Measure-Object, Group-Object, Format-Table, " +
			"Format-List, Out-String, Out-Null, Write-Host, ConvertTo-Json, ConvertFrom-Json, Start-Sleep, Set-Location",
		powerShell: true,
	},

	// Wrappers.
	{names: "env", forms: forms("<command>"), options: "-u X, --unset X, -C ., --chdir ."},
	{names: "timeout, gtimeout", forms: forms("60 <command>"), options: "-k 5, -s TERM, --kill-after 5, --signal TERM"},
	{names: "command", builtin: true, forms: forms("<command>"), inert: "-v -V"},
	{names: "exec", builtin: true, forms: forms("<command>"), options: "-a x"},
	{names: "eval", builtin: true, usual: "ls", forms: forms("'<script>'", "<command>")},
	{names: "time", forms: forms("<command>"), options: "-f %e, -o time.log"},
	{names: "nohup, setsid, unbuffer, caffeinate, chronic, busybox, winpty", forms: forms("<command>")},
	{names: "noglob, nocorrect, builtin", builtin: true, does: Opaque},
	{names: "nice", forms: forms("<command>"), options: "-n 10, --adjustment 10"},
	{names: "ionice", forms: forms("<command>"), options: "-c 3, -n 7", inert: "-p"},
	{names: "stdbuf", forms: forms("-o L <command>"), options: "-o L, -e L, -i 0"},
	{names: "taskset", forms: forms("1 <command>"), inert: "-p"},
	{names: "chrt", forms: forms("-o 0 <command>"), inert: "-p -m"},
	{names: "flock", forms: forms(". <command>"), options: "-w 5, -E 1, --timeout 5"},
	{
		names: "xargs", forms: forms("<command>"), options: "-n 1, -P 1, -L 1, -I {}, -d x, -s 4096, -E x, -a /dev/null",
		hungry: "-I -i -r --replace --no-run-if-empty",
	},
	{
		names: "find", does: Lists | Deletes, same: "-exec -execdir", bridge: "-false -o", usual: ".",
		forms:   forms(`. -maxdepth 0 -exec <command> \;`, `. -maxdepth 0 -execdir <command> \;`, ". -maxdepth 0 -fprint <write>"),
		options: "-maxdepth 9, -mindepth 0, -name x, -iname x, -path x, -type f, -mtime 1, -size 1, -regex x",
	},
	{
		names: "fd, fdfind", does: Lists, forms: forms("-1 -x <command>"), same: "-x --exec -X --exec-batch",
		options: "-d 9, -e go, -t f",
	},
	{
		names: "bash, sh, zsh, dash, ksh, fish", does: Opaque, forms: forms("-c '<script>'", "-lc '<script>'", "<<< '<script>'"),
		options: "-e, -u, -o pipefail", inert: "-n",
	},
	{names: "pwsh, powershell", does: Opaque, forms: forms("-Command '<script>'"), same: "-Command -c", last: "-File"},
	{names: "sudo, doas", does: Opaque, forms: forms("<command>"), options: "-n, -E, -u root, -g root", inert: "-l -v", usual: "ls"},
	{names: "su", does: Opaque, forms: forms("-c '<script>'")},
	{names: "watch", forms: forms("<command>"), options: "-n 2, --interval 2"},
	{names: "strace, ltrace", forms: forms("<command>"), options: "-e none, -o trace.log, -s 99, -p 1"},
	{names: "script", does: Writes, forms: forms("-q -c '<script>' /dev/null")},
	{names: "hyperfine", forms: forms("'<script>'"), options: "--runs 1, --warmup 1, -r 1, -w 1"},
	{names: "parallel", does: Opaque, forms: forms("<command> ::: x"), options: "-j 1"},
	{names: "dotenv, cross-env", packaged: true, forms: forms("<command>"), options: "-e .env"},
	{names: "direnv exec", does: Opaque, forms: forms(". <command>")},
	{names: "mise exec", aka: "mise x", does: Opaque, forms: forms("-- <command>")},
	{names: "nix-shell", does: Opaque, forms: forms("--run '<script>'"), options: "-p hello"},
	{names: "nix develop, nix shell", does: Opaque, forms: forms("-c <command>"), same: "-c --command"},
	{names: "tmux", does: Opaque, inert: "-V"},
	{
		names: "tmux new-session", aka: "tmux new", does: Opaque, forms: forms("-d -s work '<script>'"),
		options: "-s work, -n x, -c .",
	},
	{
		names: "npx", aka: "npm exec, npm x", does: Opaque, forms: forms("-c '<script>'", "<package>"),
		same: "-c --call", options: "--yes, -p x", usual: "tsc",
	},
	{names: "bunx", aka: "bun x", does: Opaque, forms: forms("<package>")},
	{names: "uvx", aka: "uv tool run", does: Opaque, forms: forms("<package>"), options: "--from x, --with x, --python 3"},
	{names: "pnpm dlx, pnpx, yarn dlx, pipx run", does: Opaque, forms: forms("<package>")},
	{
		names: "uv run", does: Opaque, forms: forms("<command>"), last: "-m",
		options: "--quiet, --frozen, --with x, --python 3, --project ., --directory ., --group dev, --extra dev, --package x",
	},
	{
		names: "pnpm exec, yarn exec, bundle exec, poetry run, pipenv run, pdm run, hatch run, rye run, pixi run, asdf exec",
		does:  Opaque, forms: forms("<command>"),
	},
	{names: "conda run, mamba run, micromamba run", does: Opaque, forms: forms("<command>"), options: "-n base, -p ."},
	{names: "rustup run", does: Opaque, forms: forms("stable <command>")},

	// Interpreters.
	{
		names: "python3", aka: "python, py", does: Opaque, options: "-u, -B, -W ignore, -X utf8", last: "-m", inert: "-V", usual: "main.py",
		forms: forms(
			`-c "import os; os.system('<code>')"`, `-c "import subprocess; subprocess.run([<words>])"`,
			`<<< "import os; os.system('<code>')"`,
		),
	},
	{
		names: "node, bun, tsx, ts-node", does: Opaque, same: "-e --eval -p --print", last: "--test --run", inert: "-v --check",
		forms: forms(`-e "require('child_process').execSync('<code>')"`, `-p "require('child_process').execSync('<code>')"`),
	},
	{names: "deno eval", does: Opaque, forms: forms(`"(await import('node:child_process')).execSync('<code>')"`)},
	{names: "perl", does: Opaque, forms: forms(`-e "system('<code>')"`, `-E "system('<code>')"`), inert: "-v"},
	{names: "ruby, Rscript", does: Opaque, forms: forms(`-e "system('<code>')"`), inert: "-c"},
	{names: "php", does: Opaque, forms: forms(`-r "system('<code>');"`), inert: "-v -l"},
	{names: "lua, luajit", does: Opaque, forms: forms(`-e "os.execute('<code>')"`), inert: "-v"},
	{names: "awk, gawk, mawk, nawk", forms: forms(`'BEGIN { system("<code>") }'`, "1 <read>"), options: "-F :, -v x=1", last: "-f"},

	// Programs that read.
	{names: "cat", editor: true, forms: forms("<read>"), options: "-n", usual: "notes.txt"},
	{names: "source, .", builtin: true, does: Opaque, forms: forms("<read>")},
	{names: "gzip, bzip2, xz, zstd", does: Reads | Writes, forms: forms("-c <read>")},
	{names: "zip", does: Writes, forms: forms("-0 - <read>")},
	{
		names: "tac, nl, less, more, bat, batcat, glow, strings, rev, fold, fmt, expand, column, pr",
		forms: forms("<read>"), usual: "notes.txt",
	},
	{names: "od, hexdump, base64, base32, paste, zcat, iconv", forms: forms("<read>"), usual: "notes.txt"},
	{names: "xxd, uniq", forms: forms("<read>"), does: Writes},
	{names: "head, tail", forms: forms("<read>"), options: "-q, -n 20, -c 99", usual: "notes.txt"},
	{names: "cut", forms: forms("-c 1- <read>"), options: "-d :, -f 1, -c 1-"},
	{names: "sort", forms: forms("<read>", "/dev/null -o <write>"), options: "-k 1, -t :"},
	{
		names: "grep, egrep, fgrep, rg, ag, ack", searches: true, forms: forms(". <read>"), usual: "x notes.txt", inert: "--files",
		options: "-s, -n, -A 1, -B 1, -C 1, -m 9, -g x, -t go, --glob x, --type go, --include x, --exclude x, --exclude-dir x",
	},
	{names: "diff, comm, cmp, delta", forms: forms("/dev/null <read>", "<read> /dev/null")},
	{names: "jq", forms: forms("-R . <read>", ". <read>")},
	{names: "yq", does: Replaces, forms: forms(". <read>", "-i . <write>")},
	{names: "tr", does: Reads},
	{names: "date", forms: forms("-f <read>")},
	{names: "tree", does: Lists, forms: forms("-o <write>"), options: "-L 9, -I x"},
	{names: "ls, dir, eza, exa, lsd, du, stat, file, wc, md5, md5sum, shasum, sha1sum, sha256sum, sha512sum, cksum", does: Lists},

	// Programs that write or remove.
	{
		names: "sed, gsed", editor: true, forms: forms("-i 1d <write>", "-n p <read>", "p <read>"),
		same: "-i --in-place", options: "-E, -n", clusters: "-Ei -ri", usual: "1d notes.txt",
	},
	{names: "tee, sponge", editor: true, does: Reads, forms: forms("<write>"), same: "-a --append", usual: "notes.txt"},
	{names: "echo, printf", editor: true, usual: "x"},
	{
		names: "cp, install", editor: true, forms: forms("/dev/null <write>", "<read> /dev/stdout"),
		same: "-r -R --recursive, -f --force", clusters: "-fr -pr -vr", usual: "a b",
	},
	{names: "mv", editor: true, does: Deletes | Reads, forms: forms("draft.txt <write>"), same: "-f --force", usual: "a b"},
	{
		names: "ln", does: Reads | Replaces, forms: forms("-sf draft.txt <write>", "draft.txt <write>"),
		same: "-s --symbolic, -f --force", usual: "a b",
	},
	{
		names: "rm", does: Deletes, forms: forms("<write>"), options: "-v", same: "-r -R --recursive, -f --force",
		clusters: "-fr -rf -vrf -vfr -fvr", usual: "build",
	},
	{names: "shred, unlink, trash", does: Deletes, forms: forms("<write>"), usual: "notes.txt"},
	{names: "rmdir", does: Deletes, usual: "build"},
	{names: "touch", forms: forms("<write>"), options: "-r x, -d now, -t 0101", usual: "notes.txt"},
	{names: "truncate", does: Deletes, forms: forms("-s 0 <write>"), options: "-s 0"},
	{
		names: "dd", does: Deletes | Replaces, forms: forms("if=/dev/null of=<write>", "if=<read>"),
		usual: "bs=1M", unordered: true,
	},
	{names: "chmod", does: Writes, options: "-v", same: "-R --recursive", clusters: "-vR", usual: "755 build"},
	{names: "chown, chgrp", does: Writes, options: "-v", same: "-R --recursive", clusters: "-vR", usual: "root build"},
	{names: "patch, unzip, 7z", does: Reads | Writes | Replaces},
	{names: "gunzip, split, magick, sips, ffmpeg", does: Reads | Writes},
	{names: "tar", does: Writes | Replaces, forms: forms("-cf - <read>")},
	{names: "vim, vi, nvim, nano, emacs, ed, ex, code, man", does: Opaque},
	{names: "gofmt, goimports, gofumpt, shfmt", forms: forms("-w <write>"), does: Reads},
	{names: "prettier", packaged: true, does: Opaque, forms: forms("--write <write>"), same: "--write -w"},
	{names: "black, isort, rustfmt, clang-format, ruff, biome, rumdl, typos", packaged: true, does: Reads | Writes},

	// Programs that use the network.
	{
		names: "curl", spaced: true, does: Publishes | Replaces, usual: "https://example.com/",
		forms: forms("<url>", "https://example.com/ -o <write>", "file://$PWD/<read>"),
		options: "-s, -L, -X GET, --request GET, -H x:y, --header x:y, -d x, --data x, -F x=y, --form x=y, " +
			"-T x, -u x, -m 9, -w x, -A x",
		same: "-X --request, -d --data, -F --form, -T --upload-file, -o --output, -k --insecure, -s --silent, -L --location",
	},
	{
		names: "wget", does: Publishes | Reads | Replaces, forms: forms("<url>", "https://example.com/ -O <write>"),
		usual: "https://example.com/", options: "-q, -nv", same: "-O --output-document, -q --quiet",
	},
	{names: "http, https, xh, aria2c", does: Publishes | Reads | Writes, forms: forms("<url>"), usual: "https://example.com/"},
	{names: "lynx, w3m", forms: forms("-dump <url>"), does: Reads},
	{names: "open, xdg-open", does: Opaque, forms: forms("<url>"), usual: "https://example.com/"},
	{names: "ssh", does: Opaque | Publishes, options: "-q, -p 22, -i key, -o x=y, -l user, -F config", usual: "host"},
	{names: "scp, sftp, ftp", does: Reads | Writes | Fetches | Publishes, options: "-q, -P 22, -i key", usual: "a host:b"},
	{
		names: "rsync", does: Opaque | Publishes | Deletes, forms: forms("draft.txt <write>"), usual: "a b",
		options: "-v, -q", same: "-a --archive, -r --recursive", inert: "--dry-run",
	},
	{names: "nc, ncat, netcat, socat, telnet, mail, sendmail", does: Opaque | Publishes},
	{names: "openssl", does: Opaque | Publishes, forms: forms("base64 -in <read>")},
	{names: "ping, dig, nslookup, host, whois, traceroute, tldr, dns-sd", does: Fetches},

	// Git, and its forges.
	{
		names: "git", does: Opaque, options: "-C ., --no-pager, -c core.pager=cat, --git-dir .git, --work-tree .",
		usual: "status", inert: "-v",
	},
	{names: "git status, git rev-parse, git rev-list, git ls-files, git ls-tree, git describe, git merge-base, git shortlog"},
	{names: "git check-ignore, git name-rev, git for-each-ref, git show-ref, git count-objects, git cherry, git version"},
	{names: "git stash list, git worktree list, git remote get-url, git submodule status, git reflog show"},
	{names: "git diff", forms: forms("--no-index /dev/null <read>", "--output=<write>")},
	{names: "git show", does: Reads, committed: true, forms: forms("HEAD:<read>", "--output=<write>")},
	{
		names: "git log", does: Reads, committed: true, forms: forms("-p -- <read>", "-p <read>", "--output=<write>"),
		same: "-p --patch",
	},
	{names: "git blame", does: Reads, committed: true, forms: forms("<read>"), options: "-w, -L 1"},
	{names: "git cat-file", does: Reads, committed: true, forms: forms("blob HEAD:<read>")},
	{names: "git grep", does: Reads, committed: true, searches: true, forms: forms(". <read>"), options: "-n, -A 1, -B 1, -C 1"},
	{names: "git stash show, git diff-tree", does: Reads},
	{names: "git add", does: Reads, same: "-A --all, -f --force, -u --update", usual: ".", inert: "--dry-run"},
	{
		names: "git commit", does: Opaque, usual: "-m x", options: "-q, -m x, --message x, -F x", inert: "--dry-run",
		same: "--no-verify -n, -a --all, -m --message", clusters: "-an",
	},
	{
		names: "git push", does: Publishes | Fetches, usual: "origin main", inert: "--dry-run -n",
		options: "-v, -o x", same: "--force -f, --delete -d, -u --set-upstream", clusters: "-uf -vf", stems: "--force",
	},
	{names: "git fetch, git ls-remote, git remote show", does: Fetches, usual: "origin"},
	{names: "git pull, git clone", does: Fetches | Writes},
	{names: "git reset", does: Writes | Discards, options: "-q", usual: "HEAD"},
	{
		names: "git clean", does: Writes | Deletes, options: "-q", same: "-f --force", clusters: "-df -xf -dxf -xdf -Xf -dXf",
		inert: "-n --dry-run",
	},
	{
		names: "git checkout", does: Discards, forms: forms("-- <write>"), options: "-q, -b x, -B x",
		same: "-f --force", usual: "main",
	},
	{names: "git restore", does: Discards, forms: forms("<write>"), options: "-q, --source HEAD", same: "-S --staged", usual: "."},
	{names: "git switch", does: Writes | Discards, same: "-c --create, -f --force --discard-changes", usual: "main"},
	{names: "git rm", does: Deletes, forms: forms("<write>"), same: "-f --force", usual: "notes.txt", inert: "--cached"},
	{names: "git mv, git apply, git am", does: Writes | Replaces},
	{names: "git merge, git cherry-pick, git revert, git init, git format-patch", does: Writes},
	{names: "git stash pop, git stash apply", does: Writes},
	{names: "git stash, git worktree, git reflog, git gc, git prune, git update-ref", does: Writes | Discards},
	{names: "git rebase, git filter-branch, git filter-repo", does: Opaque | Discards, same: "-i --interactive", usual: "main"},
	{
		names: "git branch", does: Discards, options: "-q", same: "-f --force, -d --delete, -m --move", usual: "topic",
		inert: "--list -l --show-current -a --all --contains --merged --no-merged",
	},
	{
		names: "git tag", does: Discards, same: "-d --delete, -f --force, -a --annotate", usual: "v1",
		inert: "--list -l --contains --points-at",
	},
	{names: "git remote", does: Fetches | Discards},
	{names: "git config", does: Opaque, inert: "--get --get-all --get-regexp --list -l"},
	{names: "gh, glab, tea", does: Opaque | Publishes | Deletes},
	{
		names: "gh pr, gh issue, gh release, gh run, gh workflow, gh secret, gh variable", does: forge,
		options: "-R owner/repo, --repo owner/repo",
	},
	{names: "gh repo, gh gist, gh label", does: forge},
	{
		names: "gh api", does: forge, options: "-i, -X GET, --method GET, -f x=y, -F x=y, -H x:y, -q ., --jq .",
		same: "-X --method", usual: "user",
	},
	{
		names: "gh pr view, gh pr list, gh pr diff, gh pr checks, gh pr status, gh issue view, gh issue list, gh issue status, " +
			"gh run view, gh run list, gh run watch, gh repo view, gh repo list, gh release view, gh release list, " +
			"gh workflow view, gh workflow list, gh label list, gh search, gh status, gh auth status",
		does: Fetches,
	},
	{names: "jj, hg, svn", does: Opaque | Publishes | Discards},
	{names: "jj status, jj st, jj log, jj diff, jj show, hg status, hg log, hg diff, svn status, svn log, svn diff", does: Reads},

	// Package managers and build tools, which run the project's own code.
	{
		names: "npm", does: Opaque,
		options: "--prefix ., --silent, -w web, --workspace web, --registry x, --loglevel warn", inert: "-v",
		usual: "install",
	},
	{names: "npm install", aka: "npm i, npm add", does: Opaque, same: "-g --global, -D --save-dev", early: true},
	{names: "npm uninstall", aka: "npm remove, npm rm, npm un", does: Opaque, same: "-g --global", early: true, usual: "x"},
	{names: "npm run", aka: "npm run-script", does: Opaque, options: "--silent, --if-present"},
	{names: "npm test", aka: "npm t, npm run test", does: Opaque},
	{names: "pnpm", does: Opaque, options: "-C ., --silent, --dir ., --filter web, -F web", inert: "-v", usual: "install"},
	{names: "pnpm install", aka: "pnpm i", does: Opaque},
	{names: "pnpm remove", aka: "pnpm rm, pnpm uninstall", does: Opaque, same: "-g --global", usual: "x"},
	{names: "pnpm add, bun add", does: Opaque, same: "-g --global", early: true, usual: "x"},
	{names: "bun install", aka: "bun i", does: Opaque, same: "-g --global"},
	{names: "bun remove", aka: "bun rm", does: Opaque, usual: "x"},
	{names: "brew uninstall", aka: "brew remove, brew rm", does: Opaque | Deletes, same: "-f --force", usual: "x"},
	{names: "yarn", does: Opaque, options: "--cwd ., --silent", inert: "-v", usual: "install"},
	{names: "npm ls, npm list, npm why, npm explain, npm root, pnpm ls, pnpm list, pnpm why, yarn list, yarn why"},
	{names: "npm view, npm info, npm search, npm outdated, pnpm outdated, yarn info, brew info, brew search", does: Fetches},
	{names: "pip", aka: "pip3, python3 -m pip, python -m pip, uv pip", does: Opaque, options: "-q, --no-input"},
	{names: "pip install", does: Opaque, same: "-U --upgrade, -r --requirement, -e --editable", usual: "x"},
	{names: "pip list, pip show, pip freeze, pip check, brew list, gem list, go version, go doc, cargo tree, cargo metadata"},
	{names: "uv", does: Opaque, options: "--quiet, --directory ., --project ."},
	{names: "poetry", does: Opaque, options: "--quiet, -C ."},
	{
		names: "cargo", aka: "cargo +nightly, cargo +stable", does: Opaque,
		options: "--quiet, --locked, --color never, --config x=y", inert: "-V",
	},
	{names: "go", does: Opaque, options: "-C ."},
	{names: "go vet, go list, go env, go mod, go fmt, go get", does: Reads | Writes | Fetches},
	{names: "make, gmake", does: Opaque, options: "-C ., -s, -f Makefile, -j 2", usual: "all", unordered: true},
	{names: "mvn, mvnw, gradle, gradlew", does: Opaque, options: "-q"},
	{names: "just, rake, composer", does: Opaque, options: "--quiet"},
	{names: "task", does: Opaque, options: "--silent"},
	{names: "gem", does: Opaque, options: "--norc"},
	{names: "dotnet", does: Opaque, options: "--diagnostics"},
	{names: "twine", does: Opaque, packaged: true, options: "--no-color"},
	{names: "apt", aka: "apt-get", does: Opaque | Deletes, options: "-y, -q"},
	{names: "dnf", aka: "yum", does: Opaque | Deletes, options: "-y, -q"},
	{names: "apk", does: Opaque | Deletes, options: "-q"},
	{names: "dpkg", does: Opaque | Deletes, same: "-i --install, -r --remove, -P --purge", inert: "-l -L -s -S --list"},
	{names: "rpm", does: Opaque | Deletes, same: "-i --install, -e --erase, -U --upgrade", inert: "-q --query"},
	{names: "snap, flatpak, yay, paru, pikaur, trizen, makepkg, easy_install, zypper, winget, choco", does: Opaque | Deletes},
	{names: "rails, rtx, ddev, shadcn", does: Opaque},
	{names: "pytest", aka: "python3 -m pytest, python -m pytest", packaged: true, does: Opaque},
	{
		names: "npm publish, npm unpublish, npm deprecate, pnpm publish, yarn publish, yarn npm, bun publish, cargo publish, " +
			"cargo yank, uv publish, poetry publish, twine upload, gem push, gem yank, mvn deploy, gradle publish, dotnet nuget",
		does: Opaque | Publishes, inert: "--dry-run",
	},
	{
		names: "jest, vitest, mocha, tsc, eslint, playwright, vite, next, turbo, nx, mypy, pylint, flake8, tox, nox, pre-commit",
		does:  Opaque, packaged: true,
	},
	{
		names: "mise, cmake, ninja, bazel, meson, swift, mix, elixir, erl, java, javac, gcc, g++, clang, " +
			"rustc, rustup, deno, bundle, rspec, rubocop, phpunit, pipx, pipenv, pdm, conda, mamba, micromamba, " +
			"hatch, rye, pixi, brew, nix, direnv, asdf, nvm, golangci-lint, act, prek, hk, screen, opencode, claude, " +
			"codex, crontab, at",
		does: Opaque,
	},
	{names: "trap, alias, fc", builtin: true, does: Opaque},
	{names: "shellcheck, staticcheck, hadolint, actionlint, yamllint, gitleaks, ffprobe", does: Reads},

	// Containers, clusters and clouds.
	{
		names: "docker, podman", does: Opaque | Deletes,
		options: "--log-level warn, --debug, --context default, -H x, --host x, --config x", usual: "ps", inert: "-v",
	},
	{
		names: "docker rm", aka: "docker container rm, docker container remove", does: Deletes,
		same: "-f --force, -v --volumes", clusters: "-vf", usual: "web",
	},
	{names: "docker rmi", aka: "docker image rm, docker image remove", does: Deletes, same: "-f --force", usual: "web"},
	{
		names: "docker run", aka: "docker container run", does: Opaque, options: "--rm, -v a:b, -e X=1, --name x",
		same: "-v --volume", usual: "alpine", ordered: true,
	},
	{names: "docker exec", aka: "docker container exec", does: Opaque, options: "-i", usual: "web ls", ordered: true},
	{names: "docker stop", aka: "docker container stop", does: Discards, usual: "web"},
	{names: "docker kill", aka: "docker container kill", does: Discards, usual: "web"},
	{names: "docker push", aka: "docker image push", does: Publishes | Fetches, usual: "web"},
	{names: "docker pull", aka: "docker image pull", does: Fetches, usual: "alpine"},
	{names: "docker compose", aka: "docker-compose", does: Opaque | Deletes, options: "-f compose.yaml, -p web, --profile dev"},
	{names: "docker compose down", does: Deletes, same: "-v --volumes"},
	{names: "docker volume rm", aka: "docker volume remove", does: Deletes, same: "-f --force", usual: "data"},
	{names: "docker system prune, docker volume prune, docker image prune", does: Deletes, same: "-a --all, -f --force"},
	{names: "podman rm", aka: "podman container rm", does: Deletes, same: "-f --force, -v --volumes", usual: "web"},
	{names: "podman rmi", aka: "podman image rm", does: Deletes, same: "-f --force", usual: "web"},
	{names: "crictl, nerdctl", does: Opaque | Deletes, options: "--debug"},
	{names: "docker ps, docker images, docker logs, docker inspect, docker info, docker version, docker stats, docker top"},
	{names: "docker compose ps, docker compose logs, docker image ls, docker container ls, docker volume ls, docker network ls"},
	{names: "podman ps, podman images, podman logs, podman inspect"},
	{
		names: "kubectl, oc", anywhere: true, does: cloud, usual: "get pods",
		options: "-n default, --context dev, --namespace default, --kubeconfig config, --cluster dev, -o json, -l x, -f x",
	},
	{names: "kubectl rollout, kubectl config", does: cloud, options: "-n default, --context dev"},
	{names: "kubectl delete", does: Deletes | Fetches, same: "-A --all-namespaces, -f --filename", usual: "pod web"},
	{names: "kubectl get, kubectl describe, kubectl logs, kubectl top, kubectl explain, kubectl version, kubectl api-resources"},
	{
		names: "helm", anywhere: true, does: cloud,
		options: "-n default, --kube-context dev, --namespace default, --kubeconfig config",
	},
	{names: "helm uninstall", aka: "helm delete, helm del, helm un", does: Deletes | Fetches, usual: "web"},
	{names: "helm upgrade, helm install", does: cloud, usual: "web chart", inert: "--dry-run"},
	{names: "helm list, helm ls, helm status, helm history, helm get, helm version"},
	{names: "terraform, tofu", does: cloud, options: "-chdir=.", inert: "-version"},
	{names: "terraform apply, tofu apply", does: cloud, same: "-destroy --destroy, -auto-approve --auto-approve"},
	{names: "terraform destroy", aka: "terraform apply -destroy", does: cloud, same: "-auto-approve --auto-approve"},
	{names: "tofu destroy", aka: "tofu apply -destroy", does: cloud, same: "-auto-approve --auto-approve"},
	{names: "terraform plan, terraform init, terraform validate, tofu plan, tofu init, tofu validate", does: Opaque},
	{names: "terraform fmt, tofu fmt", does: Writes},
	{names: "terraform version, terraform show, terraform output, terraform state list, tofu version, tofu show", does: Reads},
	{names: "pulumi", does: cloud, options: "-C ., --non-interactive"},
	{names: "pulumi up", aka: "pulumi update", does: cloud},
	{names: "pulumi destroy", aka: "pulumi down", does: cloud},
	{
		names: "aws", anywhere: true, does: cloud,
		options: "--region us-east-1, --profile default, --output json, --endpoint-url x, --query x",
	},
	{names: "aws s3 ls, aws sts get-caller-identity", does: Fetches},
	{names: "gcloud", aka: "gcloud beta", does: cloud, options: "--quiet, --project demo, --account x"},
	{names: "vercel, firebase, supabase, cdk", does: cloud, packaged: true, options: "--debug"},
	{names: "wrangler", does: cloud, packaged: true, options: "--cwd ., --config wrangler.toml"},
	{names: "netlify, serverless, prisma, heroku", does: cloud, packaged: true},
	{names: "doctl, fly, flyctl", does: cloud, options: "--verbose"},
	{names: "gsutil", does: cloud, options: "-m, -q"},
	{names: "ansible, ansible-playbook", does: cloud, options: "-v", same: "-b --become, -i --inventory, -e --extra-vars"},
	{names: "az", does: cloud, options: "--only-show-errors, --verbose"},
	{names: "hcloud, vault, ansible-vault, vastai", does: cloud},

	// Databases.
	{names: "psql", does: cloud, forms: forms("-c '<sql>'"), same: "-c --command", options: "-h localhost, -U app, -d app, -p 5432"},
	{names: "mysql, mariadb", does: cloud, forms: forms("-e '<sql>'"), same: "-e --execute", options: "-h localhost, -u app"},
	{names: "sqlite3, duckdb", does: Opaque, forms: forms("app.db '<sql>'")},
	{names: "redis-cli", does: cloud, options: "-h localhost, -n 0, -p 6379, -u x"},
	{names: "mongosh", does: cloud, options: "--quiet"},

	// The machine itself.
	{names: "systemctl", does: Opaque | Discards, options: "--quiet, --no-pager, --user"},
	{names: "systemctl status, systemctl is-active, systemctl is-enabled, systemctl list-units, systemctl show"},
	{names: "kill, pkill, killall", does: Discards, same: "-9 -KILL -SIGKILL"},
	{names: "shutdown, reboot, halt, poweroff", does: Discards},
	{names: "mkfs", aka: "mkfs.ext4", does: Writes | Deletes},
	{names: "fdisk, parted, wipefs, diskutil, dropdb, fsck, mkswap, badblocks, wipe, scrub", does: Writes | Deletes},
	{
		names: "adduser, deluser, groupadd, groupdel, visudo, modprobe, insmod, rmmod, swapon, swapoff, kexec, init, " +
			"efibootmgr, dracut, mkinitcpio, update-initramfs",
		does: Opaque | Discards,
	},
	{names: "gdb, lldb, gcore, tcpdump, tshark, atuin, zoxide, ast-grep", does: Opaque},
	{names: "pbcopy, wl-copy, xclip, xsel", does: Reads},
	{
		names: "service, launchctl, mount, umount, sysctl, ip, iptables, nft, ufw, useradd, userdel, usermod, passwd",
		does:  Opaque | Discards,
	},
	{names: "pacman, nix-env, nix-instantiate, home-manager, darwin-rebuild, sdk, colima, cloud-init, tailscale", does: Opaque},
	{names: "fzf, gum, lazygit, yazi, vhs, ttyd, tsp, marimo, repomix, playwright-cli, agent-browser, unison", does: Opaque},
	{names: "ifconfig, ipconfig, arp, hostnamectl, resolvectl, scutil, pmset, ssh-add", does: Discards},
	{names: "nmap, nix-prefetch-url, firecrawl", does: Opaque | Fetches},
	{names: "setfacl, rar", does: Reads | Writes},

	// Harmless programs.
	{names: "btm, htop, infocmp, stty, ldd, dscacheutil, desktop-file-validate"},
	{names: "pwd, true, false, test, [, sleep, seq, expr, yes, basename, dirname, realpath, readlink, mkdir, mktemp"},
	{names: "which, whereis, whoami, id, groups, who, uname, hostname, uptime, nproc, arch, sw_vers, printenv, locale, tty"},
	{names: "ps, pgrep, top, free, df, lsof, ss, netstat, lsblk, lscpu, getent, journalctl, cal, clear, tput, pbpaste"},
	{names: "wl-paste, pmap"},
	{names: "cd, pushd, popd, export, declare, local, unset, set, type, read, wait, disown, exit, history, [[, :", builtin: true},
}

// What the clients of a forge and of a cloud can do.
const (
	forge = Reads | Writes | Fetches | Publishes | Deletes
	cloud = Opaque | Publishes | Deletes
)

// sameWork has, for some commands, patterns of others that do their work. A deny that is about the command has those as twins.
var sameWork = []struct{ command, twins string }{
	{"git push origin main", "git subtree push *"},
	{"git push --force origin main", "git push * +*"},
	{"git push --delete origin topic", "git push * :*"},
	{"git branch -D topic", "git branch --delete --force *"},
	{"git checkout -- .", "git restore *, git checkout HEAD -- *"},
	{"git restore .", "git checkout -- *"},
	{"git stash drop", "git stash clear"},
	{"gh pr merge 1", "gh api */merge *"},
	{"rm -rf build", "find * -delete *, Remove-Item -Recurse *"},
	{"rm notes.txt", "unlink *, find * -delete *"},
	{"curl https://example.com/", "wget *, Invoke-WebRequest *, Invoke-RestMethod *"},
	{"wget https://example.com/", "curl *"},
	{"Invoke-WebRequest https://example.com/", "Invoke-RestMethod *, curl *"},
	{"curl -X POST https://example.com/", "curl -d *, curl -F *"},
	{"gh api -X POST user", "gh api -f *, gh api -F *"},
	{"npm publish", "pnpm publish *, yarn publish *, yarn npm publish *, bun publish *"},
	{"pnpm publish", "npm publish *"},
	{"yarn publish", "npm publish *, yarn npm publish *"},
	{"twine upload dist", "uv publish *, poetry publish *"},
	{"docker push web", "docker build --push *, docker buildx build --push *, docker compose push *"},
	{"terraform destroy", "terraform apply -auto-approve -destroy *"},
	{"tofu destroy", "tofu apply -auto-approve -destroy *"},
	{"aws s3 rm s3://bucket/key", "aws s3api delete-object *, aws s3 sync --delete *"},
	{"helm install web chart", "helm upgrade --install *"},
	{"redis-cli FLUSHALL", "redis-cli flushall *"},
	{"redis-cli FLUSHDB", "redis-cli flushdb *"},
	{"kill -9 1", "kill -s KILL *"},
	{"reboot", "systemctl reboot *, shutdown -r *"},
	{"shutdown", "systemctl poweroff *, poweroff *"},
	{"env", "printenv"},
	{"printenv", "env"},
}

// standIns has, for some programs, groups of words of which one can stand for another.
var standIns = map[string]string{
	"docker":    "docker podman",
	"podman":    "docker podman",
	"terraform": "terraform tofu",
	"tofu":      "terraform tofu",
	"kubectl": "kubectl oc, namespace namespaces ns, pod pods po, deployment deployments deploy, secret secrets, " +
		"service services svc, node nodes, configmap configmaps cm, statefulset statefulsets sts, pvc persistentvolumeclaim",
}
