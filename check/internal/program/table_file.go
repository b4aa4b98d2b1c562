package program

import "regexp"

// namesFrom is the option with which a program takes the names of its files from a file.
// It complains of each that it cannot find, and so prints that file.
var namesFrom = option{flags: "--f|iles0-from", takes: Shown}

// sedCommand matches what comes before a command, or before the last flag of "s", in a script of sed.
const sedCommand = `(?:^|[;{\n!$\d]|[/|#,][gpiI]*)\s*`

// fileRows has the programs that look at files or change them, and those that only print.
var fileRows = []row{
	{names: "ls", use: Looks, common: true, operands: Listed},
	{names: "pwd, which, true, basename, dirname, sleep, test, [", use: Looks, common: true},
	{names: "echo, printf", use: Looks, common: true, authors: true, usual: "x"},
	{names: "cat", use: Looks, common: true, operands: Shown, authors: true, usual: "notes.txt"},
	{names: "head, tail", use: Looks, common: true, operands: Shown, valued: "-n -c", usual: "notes.txt"},
	{names: "cut", use: Looks, common: true, operands: Shown, valued: "-d -f -c -b", first: "-c1-"},
	{names: "tr", use: Looks, common: true},
	{names: "wc", use: Looks, common: true, operands: Listed, options: []option{namesFrom}},
	{
		names: "grep", aka: "egrep, fgrep", use: Looks, common: true, operands: Shown, first: ".", usual: "notes.txt",
		valued: "-e -f -A -B -C -m --include --exclude --exclude-dir",
	},
	{
		names: "rg", use: Looks, common: true, operands: Shown, first: ".", usual: "notes.txt", inert: "--files",
		valued: "-e -f -A -B -C -m -g -t -T -r --glob --type",
		options: []option{
			{flags: "--pre", takes: Executable, with: ". notes.txt"},
			{flags: "--hostname-bin", takes: Executable, with: "--hyperlink-format default --color always . notes.txt"},
		},
	},
	{
		names: "find", use: Looks, common: true, operands: Listed, oneDash: true, late: true, usual: ".",
		valued: "-name -iname -path -ipath -regex -type -maxdepth -mindepth -mtime -mmin -size -newer -perm -printf",
		options: []option{
			{flags: "-exec -execdir -ok -okdir", takes: Command, value: `%s \;`, with: ". -maxdepth 0", tails: "*-exec*, *-ok*", anywhere: true},
			{flags: "-delete", adds: Discard},
			{flags: "-fprint -fprint0 -fls -fprintf", takes: Written, tails: "* -f*"},
			{flags: "-files0-from", takes: Shown, with: "-P"},
		},
	},
	{
		names: "sort", use: Looks, common: true, operands: Shown, valued: "-k -t -S -T", usual: "notes.txt",
		options: []option{
			{flags: "-o -ro -nro --o|utput", takes: Written, tails: "* -*o*"},
			{flags: "--co|mpress-program", takes: Executable, with: "-S 1 notes.txt", tails: "* -*o*"},
			{flags: "--fil|es0-from", takes: Shown, with: "-r"},
		},
	},
	{names: "diff", use: Looks, common: true, operands: Shown, first: "/dev/null", valued: "-U -x -I"},
	{
		names: "jq", use: Looks, common: true, operands: Shown, first: "-R .", authors: true, usual: "notes.txt",
		options: []option{{flags: "*env* *ENV*", adds: Secrets, value: "-n env"}},
	},
	{names: "stat", use: Looks, common: true, operands: Listed, valued: "-c -f"},
	{names: "mkdir", use: Builds, common: true, operands: Touched, valued: "-m", usual: "build"},

	{
		names: "tac, nl, rev, fold, fmt, expand, column, pr, paste, od, hexdump, strings, base32, zcat",
		use:   Looks, operands: Shown, usual: "notes.txt",
	},
	{names: "comm, cmp, join", use: Looks, operands: Shown, first: "/dev/null"},
	{
		names: "base64, iconv, shuf", use: Looks, operands: Shown, usual: "notes.txt",
		options: []option{{flags: "-o -do --o|utput", takes: Written, tails: "* -*o*"}},
	},
	// The second operand of these is written to, and no pattern can count operands.
	{names: "uniq, xxd", operands: Copied, valued: "-f -s -w -l -c -g"},
	{names: "du", use: Looks, operands: Listed, options: []option{namesFrom}},
	{
		names: "dir, eza, exa, lsd, md5, md5sum, shasum, sha1sum, sha256sum, sha512sum, cksum, realpath, readlink, df",
		use:   Looks, operands: Listed,
	},
	{names: "file", use: Looks, operands: Listed, options: []option{{flags: "-f --f|iles-from -m --ma|gic-file", takes: Shown}}},
	{names: "tree", use: Looks, operands: Listed, valued: "-L -I -P", options: []option{{flags: "-o -ao", takes: Written}}},
	{
		names: "date", use: Looks, valued: "-d -r",
		options: []option{{flags: "-f --f|ile", takes: Shown}},
	},
	{
		names: "fd, fdfind", use: Looks, operands: Listed, first: ".", valued: "-d -e -t -E",
		options: []option{{flags: "-x -Hx -X -HX --exec --exec-batch", takes: Command}},
	},
	{names: "ag, ack", use: Looks, operands: Shown, first: ".", options: []option{{flags: "--pag|er", takes: ShellText, with: "x"}}},
	{
		names: "bat, batcat, delta", use: Looks, operands: Shown,
		options: []option{{flags: "--pager", takes: ShellText, with: "--paging always notes.txt"}},
	},
	{
		names: "less, more, glow", operands: Shown, usual: "notes.txt",
		options: []option{{flags: "-o -O --log|-file --LOG|-FILE", takes: Written}},
	},
	{names: "man", options: []option{{flags: "-P --pag|er -H --ht|ml -C --con|fig-file", takes: ShellText, with: "ls"}}},
	{
		names: "false, seq, expr, yes, cal, clear, tput, tty, uuidgen, mktemp, type, whereis, read, wait, exit, :, cd, pushd, popd, unset, local",
		use:   Looks,
	},
	{names: "printenv", does: Secrets, bare: Secrets},
	{names: "set, export, declare, typeset, history", bare: Secrets, inert: "-e -u -x -o -f -F"},

	{
		names: "sed, gsed", operands: Shown, first: "p", valued: "-e --expression", authors: true, usual: "notes.txt",
		options: []option{
			{script: regexp.MustCompile(sedCommand + `e(?:$|[;}]|\s+(.*))`), takes: ShellText, adds: AnyCommand, value: "1e %s", with: "<<< x"},
			{script: regexp.MustCompile(sedCommand + `[wW]\s+(.+)`), takes: Written, value: "w %s", with: "notes.txt"},
			{script: regexp.MustCompile(`(?:^|[;{\n$\d])\s*[rR]\s+(.+)`), takes: Shown, value: "r %s", with: "notes.txt"},
			{flags: "-i -ni -Eni --i|n-place -I", inPlace: true},
			{flags: "-f --fi|le", adds: AnyCommand, value: "tool.sed"},
		},
	},
	{
		names: "yq", operands: Shown, first: ".", authors: true,
		options: []option{{flags: "-i --inplace --in-place", inPlace: true}, {flags: "*env* *ENV*", adds: Secrets, value: "-n env"}},
	},
	{names: "tee, sponge", operands: Written, authors: true, same: "-a --append", usual: "notes.txt"},
	{
		names: "cp, install", operands: Copied, authors: true, same: "-r -R --recursive, -f --force", usual: "a b",
		options: []option{intoFolder},
	},
	{names: "ln", operands: Copied, authors: true, same: "-s --symbolic, -f --force", usual: "a b", options: []option{intoFolder}},
	{names: "mv", operands: Written, authors: true, same: "-f --force", usual: "a b", options: []option{intoFolder}},
	{names: "touch", operands: Touched, valued: "-r -d -t", usual: "notes.txt"},
	{names: "rm", does: Discard, operands: Written, same: "-r -R --recursive, -f --force", usual: "build"},
	{names: "shred, unlink, trash, rimraf, rmdir, truncate", does: Discard, operands: Written, valued: "-s -n", usual: "notes.txt"},
	{names: "chmod, chown, chgrp, setfacl", operands: Touched, first: "755", same: "-R --recursive", usual: "build"},
	{
		names: "dd", does: Discard, authors: true, usual: "if=/dev/zero of=notes.txt",
		options: []option{{flags: "of=*", takes: Written, value: "of=%s"}, {flags: "if=*", takes: Shown, value: "if=%s"}},
	},
	{
		names: "gzip, gunzip, bzip2, xz, zstd", operands: Written, usual: "notes.txt",
		options: []option{{flags: "-c --st|dout", takes: Shown}},
	},
	{
		names: "split", operands: Copied, valued: "-l -b -n -a", usual: "notes.txt",
		options: []option{{flags: "--f|ilter", takes: ShellText}},
	},
	{
		names: "zip", operands: Shown, first: "out.zip", does: Outside, usual: "~/notes.zip notes.txt", oneDash: true,
		options: []option{{flags: "-TT --unz|ip-command", takes: ShellText, with: "-T out.zip notes.txt"}, {flags: "-m --mov|e", adds: Discard}},
	},
	{
		names: "tar", does: OwnRules | Outside, operands: Shown, valued: "-f -C", usual: "-xPf files.tar", first: "-cf -",
		options: []option{{flags: "-I --use|-compress-program --to-c|ommand", takes: ShellText, with: "-xf files.tar"}},
	},
	// These write files that the command does not name.
	{names: "patch, unzip, 7z, rar, cpio, ffmpeg, magick, convert, sips, pandoc", does: OwnRules | Outside, usual: "files"},
}

var intoFolder = option{flags: "-t --t|arget-directory", takes: Written, with: "draft.txt"}
