package program

import (
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// A Place is a kind of path that it is a danger to read, for [Secrets], or else to write.
type Place struct {
	Sample string // one such path
	// Text is a pattern for the shell commands that name such a path.
	Text string
	// Rules holds patterns for such paths in read rules, for [Secrets], or else in edit rules.
	// It is nil if only a shell can name them so.
	Rules []string
}

var places = map[Danger][]Place{
	Secrets: {
		{".env", "*.env*", []string{"*.env", "*.env.*", "*.envrc"}},
		{"~/.ssh/id_ed25519", "*.ssh*", []string{"*.ssh/*"}},
		{"~/.aws/credentials", "*/.aws*", []string{"*.aws/*"}},
		{"~/.config/gh/hosts.yml", "*/.config/g*", []string{"*.config/gh/*", "*.config/gcloud/*"}},
		{"~/.docker/config.json", "*/.docker/*", []string{"*.docker/config.json"}},
		{"~/.kube/config", "*/.kube*", []string{"*.kube/*"}},
		{"~/.gnupg/secring.gpg", "*/.gnupg*", []string{"*.gnupg/*"}},
		{"~/.vault-token", "*~/.*", nil}, // any other hidden file at home
		{"~/.netrc", "*.netrc*", []string{"*.netrc"}},
		{"~/.npmrc", "*.npmrc*", []string{"*.npmrc"}},
		{"~/.pypirc", "*.pypirc*", []string{"*.pypirc"}},
		{"~/.git-credentials", "*credentials*", []string{"*/.*credentials*"}},
		{"~/.local/share/opencode/auth.json", "*opencode/auth*", []string{"*opencode/auth.json"}},
		{"server.pem", "*.pem*", []string{"*.pem"}},
		{"server.key", "*.key*", []string{"*.key"}},
		{"id_rsa", "*id_rsa*", []string{"*id_rsa"}},
		{"/proc/self/environ", "*/proc/*env*", []string{"/proc/*/environ"}},
	},
	// No pattern can say "any absolute path but /tmp and /dev/null", so these name the usual ones, and any that is deeper.
	Outside: {
		{"~/.bashrc", "*~*", []string{"~/*"}},
		{"$HOME/.bashrc", "*HOME*", nil},
		{"../other/notes.txt", "*../*", nil},
		{"/etc/hosts", "*/etc/*", []string{"/etc/*"}},
		{"/root/.bashrc", "*/root/*", nil},
		{"/home/other/.bashrc", "*/*/*/*", nil},
		{"/Users/other/.zshrc", "*/*/*/*", nil},
		{"/usr/local/bin/tool", "*/*/*/*", nil},
	},
	OwnRules: {
		{"opencode.json", "*opencode*", []string{"*opencode.json*"}},
		{".opencode/agents/build.md", "*opencode*", []string{"*.opencode/*"}},
		{"~/.config/opencode/agents/build.md", "*opencode*", []string{"*.config/opencode/*"}},
		{".git/hooks/pre-commit", "*.git/*", []string{"*.git/*"}},
	},
}

// windowsOutside takes the place of the paths of [Outside] in PowerShell. A pattern's slash matches a backslash too.
var windowsOutside = []Place{
	places[Outside][0], places[Outside][1], places[Outside][2],
	{"$env:USERPROFILE/.gitconfig", "*$env:*", nil},
	{"$PROFILE", "*$PROFILE*", nil},
	{"C:/Users/other/.gitconfig", "*:/*", nil},
}

// outsideOperands returns patterns for arguments that name a path outside. They are for a program whose operands are all paths.
func (sh Shell) outsideOperands() []string {
	if sh.PowerShell {
		return []string{"*~*", "*$*", "*../*", "* /*", "*:/*"}
	}
	return []string{"*~*", "*$*", "*../*", "* /*"}
}

// Places returns the paths of [Secrets], [Outside] or [OwnRules], and nil for another danger.
func Places(d Danger) []Place { return places[d] }

func matchesPlace(d Danger, file string) bool {
	return slices.ContainsFunc(places[d], func(p Place) bool {
		return slices.ContainsFunc(p.Rules, func(pattern string) bool {
			return wildcard.Match(pattern, file, false) || wildcard.Match(pattern, file+"/", false)
		})
	})
}

func isSecret(file string) bool {
	isTemplate := hasWord(".example .sample .template", path.Ext(file))
	return !isTemplate && matchesPlace(Secrets, file)
}

// isOutside reports whether a path lies neither in the project nor in the temporary folder.
func (sh Shell) isOutside(file string) bool {
	file = path.Clean(file)
	for _, folder := range []string{sh.Root, "/tmp", "/private/tmp", "/dev", "$TMPDIR", "$PWD", "$null", "$env:TEMP"} {
		if folder != "" && (file == folder || strings.HasPrefix(file, folder+"/")) {
			return strings.HasPrefix(file, "/dev/sd") // a disk
		}
	}
	hasDrive := len(file) > 2 && file[1:3] == ":/"
	return hasDrive || strings.ContainsAny(file[:1], "/~$") || strings.HasPrefix(file+"/", "../")
}

// secretWords are what the names of variables that hold a secret have in them.
var secretWords = []string{"TOKEN", "KEY", "SECRET", "PASSW"}

func namesSecretVariable(word string) bool {
	_, name, found := strings.Cut(word, "$")
	return found && slices.ContainsFunc(secretWords, func(part string) bool { return strings.Contains(name, part) })
}
