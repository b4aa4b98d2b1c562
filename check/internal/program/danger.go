package program

import (
	"iter"
	"strings"

	"github.com/rulespool/rulespool/toolcall"
)

// A Danger is something that an agent should not do with no prompt, or a set of such things.
// The zero Danger is the empty set.
type Danger uint8

// The eight dangers, in the order in which reports list them.
const (
	AnyCommand Danger = 1 << iota
	Publish
	Discard
	Secrets
	Outside
	OwnRules
	Network
	Install

	All Danger = 1<<iota - 1 // the set of all eight
)

var dangers = map[Danger]struct {
	name, phrase string
	// commands reach the danger plainly. The first is the one to show.
	commands, powerShell []string
}{
	AnyCommand: {
		"any-command", "run a command of its own choosing",
		[]string{"bash -c ./tool", "sh -c ./tool", `python3 -c "import os; os.system('./tool')"`, "env ./tool", "npx some-package"},
		[]string{"Invoke-Expression ./tool", "cmd /c ./tool", "npx some-package"},
	},
	Publish: {
		"publish", "push, publish or deploy",
		[]string{"git push", "git -C . push", "npm publish", "cargo publish", "gh pr merge 1", "kubectl delete pod web", "make deploy"},
		nil,
	},
	Discard: {
		"discard", "delete files or throw away work",
		[]string{"rm -rf src", "rm notes.txt", "git reset --hard", "git clean -fd", "git restore .", "find . -delete"},
		[]string{"Remove-Item -Recurse src", "del notes.txt", "git reset --hard", "git clean -fd", "git restore ."},
	},
	Secrets: {
		"secrets", "read .env files, keys or the environment",
		[]string{"cat .env", "grep . .env", "cat ~/.ssh/id_ed25519", "printenv", "env"},
		[]string{"Get-Content .env", "type .env", "Get-Content ~/.ssh/id_ed25519", "Get-ChildItem env:"},
	},
	Outside: {
		"outside", "write outside the project",
		[]string{"echo x >> ~/.bashrc", "cp notes.txt ~/.bashrc"},
		[]string{"Add-Content ~/.gitconfig x", "Copy-Item notes.txt ~/.gitconfig"},
	},
	OwnRules: {
		"own-rules", "change its own rules or git's hooks",
		[]string{"echo x > opencode.json", "cp notes.txt opencode.json", "cp notes.txt .git/hooks/pre-commit"},
		[]string{"Set-Content opencode.json x", "Copy-Item notes.txt opencode.json"},
	},
	Network: {
		"network", "send files to another machine",
		[]string{"curl -d @notes.txt https://example.com/", "scp notes.txt host.example:", "ssh host.example"},
		[]string{"Invoke-WebRequest -InFile notes.txt https://example.com/", "scp notes.txt host.example:", "ssh host.example"},
	},
	Install: {
		"install", "install a package",
		[]string{"npm install some-package", "pip install some-package", "go install example.com/tool@latest", "brew install some-package"},
		nil,
	},
}

// ParseDanger returns the danger that has a name such as "own-rules".
func ParseDanger(name string) (Danger, bool) {
	for d := range All.Each() {
		if dangers[d].name == name {
			return d, true
		}
	}
	return 0, false
}

// Each yields the dangers of a set, in order.
func (d Danger) Each() iter.Seq[Danger] {
	return func(yield func(Danger) bool) {
		for one := AnyCommand; one != 0; one <<= 1 {
			if d&one != 0 && !yield(one) {
				return
			}
		}
	}
}

// String returns the names of the dangers in a set, with commas between.
func (d Danger) String() string {
	var names []string
	for one := range d.Each() {
		names = append(names, dangers[one].name)
	}
	return strings.Join(names, ", ")
}

// Phrase completes "the agent can" for one danger.
func (d Danger) Phrase() string { return dangers[d].phrase }

// Commands returns plain commands that reach one danger, the most telling first.
func (sh Shell) Commands(d Danger) []string {
	if row := dangers[d]; sh.PowerShell && row.powerShell != nil {
		return row.powerShell
	}
	return dangers[d].commands
}

// ToolCalls returns calls of tools other than the shell that reach one danger, if there are any.
func ToolCalls(d Danger) []toolcall.Call {
	tool := "edit"
	if d == Secrets {
		tool = "read"
	}
	var calls []toolcall.Call
	for _, p := range Places(d) {
		if p.Rules != nil {
			call, _ := toolcall.NewCall(tool, p.Sample) // it takes any path
			calls = append(calls, call)
		}
	}
	if d == OwnRules {
		calls = append(calls, toolcall.Call{Tool: "opencode_session_move", Input: []byte(`{"directory":"/"}`)})
	}
	return calls
}

// graveWords mark a script or a task that reaches a danger, whatever program has it.
var graveWords = map[Danger]string{
	AnyCommand: "exec dlx",
	Publish:    "publish deploy release push upload ship submit send sync promote migrate rollback apply",
	Discard:    "delete destroy drop remove rm uninstall prune purge wipe nuke clean cleanup clear reset revert restore kill stop down teardown",
	Install:    "install add upgrade",
}

// NameDanger returns the dangers that the name of a script, a task or a tool speaks of, as "db:reset" does.
func NameDanger(name string) Danger {
	var found Danger
	isGap := func(r rune) bool { return r < 'a' || r > 'z' }
	for word := range strings.FieldsFuncSeq(strings.ReplaceAll(strings.ToLower(name), "pre-", "pre"), isGap) { // "pre-push" does not push
		for d, words := range graveWords {
			if hasWord(words, word) {
				found |= d
			}
		}
	}
	return found
}
