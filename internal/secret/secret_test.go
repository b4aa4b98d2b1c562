package secret_test

import (
	"strings"
	"testing"

	"github.com/rulespool/rulespool/internal/secret"
)

func TestPrivateLines(t *testing.T) {
	lines := []string{
		`{"$schema": "s", "model": "a/b",`,
		`// "apiKey": "private"`,
		`"provider": {"p": {"options": {`,
		`  "apiKey": "private", "model": "private"}}},`,
		`"permission": { // why`,
		`  "bash": {"ls": "allow"},`,
		`  "token": "private"},`,
		`"agent": {"a": {"description": "d", "hidden": true,`,
		`  "pin": 1234, "prompt": "private"}}`,
		`} // private`,
	}
	got := secret.ReadFile("opencode.json", strings.Join(lines, "\n")).PrivateLines()
	for i, line := range lines {
		if want := strings.Contains(line, "private"); got[i+1] != want {
			t.Errorf("%s: private is %v", line, got[i+1])
		}
	}
}

func TestMasked(t *testing.T) {
	for _, tt := range []struct{ why, text, want string }{
		{"a plain command stays", "git push origin *", "git push origin *"},
		{"a name that merely holds a word stays", "ssh-keygen -l *", "ssh-keygen -l *"},
		{"after an option", "mysql -phunter *", "mysql -p... *"},
		{"after each name that a server's variable can have", "tool --api-key hunter *", "tool --api-key ... *"},
		{"in a header", "curl -H Authorization: Bearer hunter", "curl -H Authorization: Bearer ..."},
		{"in a URL", "git clone https://u:hunter@x/y", "git clone https://...@x/y"},
		{"by its looks alone", "login a1b2c3d4e5", "login ..."},
	} {
		if got := secret.Masked(tt.text); got != tt.want {
			t.Errorf("%s: Masked(%q) = %q, want %q", tt.why, tt.text, got, tt.want)
		}
	}
}
