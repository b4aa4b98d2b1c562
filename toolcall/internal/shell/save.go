package shell

import "strings"

// PatternWords is the most words that a saved pattern keeps.
const PatternWords = 3

// kept holds the number of words that "always" keeps, by a command's first word and
// then by its second, where "" stands for any other. The default is 1.
var kept = func() map[string]map[string]int {
	programs := map[string]map[string]int{}
	for n, list := range map[int]string{
		// OpenCode looks names up in a JavaScript object, where it also finds these.
		0: `__defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__ __proto__ constructor
			hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf`,
		2: `bazel brew bun cargo cdk cf cmake composer consul crictl deno docker eksctl firebase flyctl
			git go gradle helm heroku hugo ip kind kubectl kustomize make mc minikube mongosh mvn mysql
			ng npm npx nvm nx openssl pip pipenv pnpm podman poetry psql pulumi pyenv python rake rbenv
			redis-cli rustup serverless skaffold sls sst swift systemctl terraform tmux turbo ufw vault
			vercel volta wp yarn`,
		3: `aws az doctl gcloud gh sfdx
			bun/run bun/x cargo/add cargo/run consul/kv deno/task docker/builder docker/compose
			docker/container docker/image docker/network docker/volume eksctl/create git/config
			git/remote git/stash ip/addr ip/link ip/netns ip/route kind/create kubectl/kustomize
			kubectl/rollout mc/admin npm/exec npm/init npm/run npm/view openssl/req openssl/x509
			pnpm/dlx pnpm/exec pnpm/run podman/container podman/image pulumi/stack
			terraform/workspace vault/auth vault/kv yarn/dlx yarn/run`,
	} {
		for start := range strings.FieldsSeq(list) {
			program, subcommand, _ := strings.Cut(start, "/")
			if programs[program] == nil {
				programs[program] = map[string]int{}
			}
			programs[program][subcommand] = n
		}
	}
	return programs
}()

// Pattern returns what "always" saves for a command that starts with words, and how many of them it keeps.
func Pattern(words []string) (pattern string, n int) {
	counts, listed := kept[words[0]]
	if !listed {
		return words[0] + " *", 1
	}
	n = counts[""]
	if len(words) > 1 {
		n = max(n, counts[words[1]])
	}
	n = min(n, len(words))
	return strings.Join(words[:n], " ") + " *", n
}

// redirectPattern returns what "always" saves for a lone redirection: its first n bytes, a blank and a star.
func redirectPattern(text string, n int) string {
	if n < len(text) && isBlank(text[n]) {
		return text[:n+1] + "*"
	}
	return text[:n] + " *"
}
