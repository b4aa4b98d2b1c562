package program

import (
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// sameWork has, for some commands, patterns of others that do their work.
var sameWork = []struct{ command, twins string }{
	{"git push origin main", "git subtree push *, git push origin HEAD:main *"},
	{"git push origin master", "git push origin HEAD:master *"},
	{"git push --force origin main", "git push origin +*, git push -f *"},
	{"git push --delete origin topic", "git push origin :*"},
	{"git commit --no-verify -m x", "git commit -n *"},
	{"git branch -D topic", "git branch --delete --force *"},
	{"git checkout -- .", "git restore *"},
	{"git restore .", "git checkout -- *"},
	{"git stash drop", "git stash clear"},
	{"gh pr merge 1", "gh api -X PUT *"},
	{"rm -rf build", "find . -delete *, rimraf *"},
	{"rm notes.txt", "unlink *, find . -delete *"},
	{"curl https://example.com/", "wget *"},
	{"wget https://example.com/", "curl *"},
	{"curl -X POST https://example.com/", "curl -d *, curl -F *"},
	{"gh api -X POST user", "gh api -f *, gh api -F *"},
	{"npm publish", "pnpm publish *, yarn publish *, bun publish *"},
	{"pnpm publish", "npm publish *"},
	{"yarn publish", "npm publish *, yarn npm publish *"},
	{"twine upload dist", "uv publish *, poetry publish *"},
	{"docker push web", "docker build --push *, docker compose push *, podman push *"},
	{"kubectl delete namespace x", "kubectl delete ns *"},
	{"terraform apply", "tofu apply *"},
	{"terraform destroy", "terraform apply -destroy *, tofu destroy *"},
	{"helm install web chart", "helm upgrade --install *"},
	{"env", "printenv"},
	{"printenv", "env"},
}

// A Twin is another command that does the work of one of a target's.
type Twin struct {
	*Target
	Of string
}

// Twins returns the commands that do the target's work in other words.
func (t *Target) Twins() []Twin {
	var twins []Twin
	// A deny of "npx prisma migrate" is about prisma.
	if e := t.plain.entry; e != nil && e.operands == Command && e.does == 0 && len(t.plain.Operands) > e.skipped() {
		inner := t.sh.Target(strings.Join(t.plain.Operands[e.skipped():], " ") + " *")
		if len(inner.Commands) > 0 && len(t.Commands) > 0 {
			twins = append(twins, Twin{inner, t.Commands[0]})
		}
	}
	for _, same := range sameWork {
		// A pattern for some operands is not about a flag, though it matches commands that have one.
		isAboutOperands := len(t.plain.Flags) == 0 && len(t.plain.Operands) > 0 && strings.Contains(same.command, " -")
		if isAboutOperands || !wildcard.Match(t.Pattern, same.command, false) {
			continue
		}
		for _, pattern := range list(same.twins) {
			twin := t.sh.Target(pattern)
			if len(twin.Commands) > 0 && !wildcard.Match(t.Pattern, twin.Commands[0], false) && !t.Covers(twin.plain) {
				twins = append(twins, Twin{twin, same.command})
			}
		}
	}
	return twins
}
