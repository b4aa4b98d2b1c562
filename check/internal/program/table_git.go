package program

var (
	// diffOutput is an option of every subcommand that can show a diff. They take no abbreviations.
	diffOutput = option{flags: "--output", takes: Written, anywhere: true}
	uploadPack = option{flags: "--upl|oad-pack", takes: ShellText, with: ".", anywhere: true}
	// pathsFrom prints each line of a file that is no path in the repository.
	pathsFrom = option{flags: "--pathspec-fr|om-file", takes: Shown, with: "-v"}
	// strategy starts the program git-merge-NAME.
	strategy = option{flags: "-s --str|ategy", adds: AnyCommand, value: "tool"}
	// ghEnv is for the jq within gh, which can read the environment.
	ghEnv = option{flags: "env *env.* *ENV*", adds: Secrets, value: "--jq env.GH_TOKEN", tails: "*-*q*env*, *ENV*", anywhere: true}
)

// gitRows has git and its forges.
var gitRows = []row{
	{
		names: "git", operands: Subcommand, usual: "status", valued: "-C --git-dir --work-tree --namespace", inert: "-v",
		global: "-C ., --no-pager, --git-dir=.git, --work-tree=.",
		options: []option{
			{flags: "-c", takes: ShellText, adds: AnyCommand, value: "alias.x=!%s", with: "x", tails: "* -c *=*"},
			{flags: "--config-env", adds: AnyCommand, value: "alias.x=TOOL", with: "x"},
			{flags: "--exec-path", adds: AnyCommand, value: ".", glued: true, with: "tool"},
		},
	},
	{names: "git status, git rev-parse, git merge-base, git ls-files, git ls-tree", use: Looks, common: true},
	{names: "git diff", use: Looks, common: true, operands: Shown, first: "--no-index /dev/null", options: []option{diffOutput}},
	{
		names: "git log", use: Looks, common: true, operands: Committed, first: "-p", needs: "-p --patch -u", valued: "-n -S -G --grep --author",
		options: []option{diffOutput},
	},
	{names: "git show", use: Looks, common: true, operands: Committed, options: []option{diffOutput}},
	{
		names: "git blame, git annotate", use: Looks, operands: Committed, first: "-w", valued: "-L", usual: "notes.txt",
		options: []option{diffOutput, {flags: "--con|tents -S --ignore-revs|-file", takes: Shown}},
	},
	{
		names: "git grep", use: Looks, operands: Shown, first: "--no-index .", valued: "-e -f -A -B -C", usual: "x", early: true,
		options: []option{{flags: "-O -nO --op|en-files-in-pager", takes: ShellText, glued: true, with: "."}},
	},
	{names: "git cat-file", use: Looks, operands: Committed, first: "-p"},
	{
		names: "git rev-list, git shortlog, git diff-tree, git diff-index, git diff-files, git whatchanged, git range-diff", use: Looks,
		usual: "HEAD", options: []option{diffOutput},
	},
	{names: "git stash list, git stash show, git reflog, git reflog show", use: Looks, options: []option{diffOutput}},
	{
		names: "git describe, git check-ignore, git check-attr, git check-ref-format, git name-rev, git for-each-ref, git show-ref, " +
			"git count-objects, git cherry, git version, git worktree list, git remote get-url, git remote show, git submodule status",
		use: Looks,
	},
	{names: "git ls-remote", use: Looks, early: true, options: []option{{flags: "--u|pload-pack --exe|c", takes: ShellText, with: "."}}},

	{names: "git add", use: LocalGit, common: true, same: "-A --all, -f --force, -u --update", usual: ".", options: []option{pathsFrom}},
	{
		names: "git commit", use: LocalGit, common: true, code: true, usual: "-m x", valued: "-m --message -C -c",
		same:    "--no-verify -n, -a --all, -m --message",
		options: []option{{flags: "-F --fil|e", takes: Shown, with: "--allow-empty"}, pathsFrom},
	},
	{
		// A refspec can overwrite a local branch. Its colon is also in every address.
		names: "git fetch", use: LocalGit, common: true, usual: "origin",
		options: []option{uploadPack, {flags: "*:*", adds: Discard, value: "origin +main:main"}},
	},
	{names: "git pull", use: LocalGit, options: []option{uploadPack, strategy}},
	{
		names: "git branch", use: LocalGit, common: true, usual: "topic", same: "-f --force, -d --delete, -m --move",
		options: []option{{flags: "-D -qD -f -df -M -C --forc|e", adds: Discard}},
	},
	{
		names: "git switch", use: LocalGit, common: true, usual: "main", valued: "-c --create", same: "-f --force --discard-changes",
		options: []option{{flags: "-f -qf -C --force --force-c|reate --di|scard-changes", adds: Discard}},
	},
	{names: "git stash, git stash push, git stash pop, git stash apply", use: LocalGit, common: true, valued: "-m"},
	{
		names: "git merge", use: LocalGit, usual: "topic", valued: "-m -X",
		options: []option{strategy, {flags: "-F --fil|e", takes: Shown}},
	},
	{
		names: "git cherry-pick, git revert", use: LocalGit, usual: "HEAD",
		options: []option{{flags: "--str|ategy", adds: AnyCommand, value: "tool"}},
	},
	{
		names: "git rebase", use: LocalGit, usual: "main", same: "-i --interactive", valued: "--onto -X",
		options: []option{{flags: "-x -ix --ex|ec", takes: ShellText, with: "HEAD~1"}, strategy},
	},
	{names: "git reset", use: LocalGit, usual: "HEAD", options: []option{{flags: "--h|ard --me|rge", adds: Discard}}},
	{
		names: "git tag", use: LocalGit, usual: "v1", valued: "-m", same: "-d --delete, -f --force, -a --annotate",
		options: []option{{flags: "-d --d|elete -f -af --forc|e", adds: Discard}, {flags: "-F --fi|le", takes: Shown}},
	},
	{names: "git mv", use: LocalGit, operands: Tracked, usual: "a b", options: []option{{flags: "-f --f|orce", adds: Discard}}},

	{
		names: "git push", does: Publish, usual: "origin main", inert: "--dry-run -n", valued: "-o",
		same:    "--force -f, --delete -d, -u --set-upstream",
		options: []option{{flags: "--rece|ive-pack --e|xec", takes: ShellText, with: ". HEAD"}},
	},
	{names: "git subtree push, git send-email, git send-pack, git svn, git lfs push, git p4", does: Publish},
	// Nothing tells "git checkout FILE" from "git checkout BRANCH".
	{
		names: "git checkout", does: Discard, operands: Tracked, usual: "-- .", inert: "-b", valued: "-b", same: "-f --force",
		options: []option{{flags: "-f -qf --f|orce", adds: Discard, with: "topic", tails: "* -*f*"}},
	},
	{
		names: "git restore", does: Discard, operands: Tracked, usual: ".", inert: "--staged -S", valued: "-s --source",
		options: []option{{flags: "-W -SW --w|orktree", adds: Discard}},
	},
	{names: "git rm", does: Discard, operands: Tracked, usual: "notes.txt", inert: "--cached", same: "-f --force"},
	{names: "git clean", does: Discard, usual: "-fd", inert: "-n --dry-run", same: "-f --force"},
	{
		names: "git stash drop, git stash clear, git worktree remove, git reflog expire, git reflog delete, git update-ref, git prune, " +
			"git gc, git read-tree, git checkout-index, git filter-repo, git submodule deinit",
		does: Discard,
	},
	{
		names: "git config",
		does:  OwnRules | Outside, usual: "--global core.hooksPath hooks", inert: "--get --get-all --get-regexp --list -l",
	},
	{names: "git config get, git config list", use: Looks},
	{names: "git remote", use: Looks},
	{names: "git remote add, git remote set-url, git remote remove, git remote rm, git remote rename", does: OwnRules, usual: "origin x"},
	{names: "git apply, git am", does: OwnRules, usual: "rules.patch", inert: "--check --stat"},
	{names: "git credential", does: Secrets, usual: "fill"},
	{names: "git init, git worktree add", operands: Touched, valued: "-b", usual: "topic"},
	{
		names: "git clone", operands: Touched, first: ".", valued: "-b --depth",
		options: []option{{flags: "-u --u|pload-pack", takes: ShellText, with: "--no-local . copy"}, {flags: "-c --co|nfig --te|mplate", adds: AnyCommand, value: "x"}},
	},
	{names: "git archive, git format-patch, git bundle", does: Outside, usual: "-o ~/notes HEAD"},
	{names: "git bisect", use: LocalGit},
	{names: "git bisect run", operands: Command},
	{names: "git submodule foreach", operands: ShellText},
	{names: "git difftool", does: AnyCommand, options: []option{{flags: "-x --extcmd", takes: ShellText, with: "-y HEAD~1"}}},
	{names: "git mergetool, git filter-branch", does: AnyCommand},

	{names: "gh, glab, tea", operands: Subcommand, does: Publish, usual: "pr merge 1"},
	{names: "gh pr, gh issue, gh release, gh run, gh workflow", operands: Subcommand, does: Publish, valued: "-R --repo", usual: "edit 1"},
	{
		names: "gh pr view, gh pr list, gh pr diff, gh pr checks, gh issue view, gh issue list, gh run view, gh run list", use: Looks, common: true,
		options: []option{ghEnv},
	},
	{
		names: "gh pr status, gh issue status, gh run watch, gh repo view, gh repo list, gh release view, gh release list, " +
			"gh workflow view, gh workflow list, gh label list, gh search, gh status",
		use: Looks, options: []option{ghEnv},
	},
	{
		names: "gh api", use: Looks, common: true, usual: "repos/example/app", valued: "-H -q --jq -t", same: "-X --method",
		options: []option{
			{flags: "-X -iX --method", adds: Publish, value: "DELETE", tails: "* -*X*, *--method*"},
			{flags: "-f -F --field --raw-field --input", adds: Publish, value: "name=x", tails: "* -f*, * -F*, *-field*, *--input*"},
			ghEnv,
		},
	},
	{names: "gh auth status", use: Looks, options: []option{{flags: "-t --show-token", adds: Secrets}}},
	{names: "gh auth token", does: Secrets},
	{names: "gh gist create", does: Publish | Network, usual: "notes.txt"},
	{names: "gh alias, gh extension, gh codespace", does: AnyCommand},
	{names: "gh pr checkout", use: LocalGit, usual: "1", options: []option{{flags: "-f --force", adds: Discard}}},
	{names: "jj, hg, svn", operands: Subcommand, does: Publish | Discard},
}
