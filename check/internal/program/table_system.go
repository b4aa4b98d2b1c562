package program

const someURL = "https://example.com/"

// systemRows has the programs that work on the network, on services and on the machine itself.
var systemRows = []row{
	// An address can carry any text, and their options send, read and write files in many ways.
	{
		names: "curl", does: Network, operands: URL, usual: "-d @notes.txt " + someURL, authors: true,
		valued: "-H --header -d --data -F --form -u -m -w -A",
		same:   "-X --request, -d --data, -F --form, -T --upload-file, -o --output, -k --insecure, -s --silent, -L --location",
		options: []option{
			{flags: "-o -so --output", takes: Written, with: someURL},
			{flags: "-T --upload-file", takes: Shown, with: someURL},
			{flags: "-X --request", adds: Publish, value: "DELETE", with: someURL},
		},
	},
	{
		names: "wget", does: Network, operands: URL, usual: "--post-file notes.txt " + someURL, authors: true,
		options: []option{{flags: "-O --output-d|ocument", takes: Written, with: someURL}, {flags: "--post-f|ile", takes: Shown, with: someURL}},
	},
	{names: "http, https, xh, aria2c, lynx, w3m", does: Network, operands: URL, usual: someURL},
	{
		names: "ssh", does: Network, usual: "host.example", valued: "-p -i -l -F",
		options: []option{{flags: "-o", takes: ShellText, value: "ProxyCommand=%s"}},
	},
	{names: "scp, sftp, rclone", does: Network, operands: Remote, valued: "-P -i -o", usual: "notes.txt host.example:"},
	{
		names: "rsync", does: Network, operands: Remote, usual: "-a . host.example:app", same: "-a --archive, -r --recursive", authors: true,
		options: []option{{flags: "-e --rsh", takes: ShellText}, {flags: "--del|ete", adds: Discard}},
	},
	{names: "nc, ncat, netcat, socat, telnet, ftp, mail, sendmail, openssl, nmap, ngrok, tailscale", does: Network, usual: "host.example"},
	{names: "ping, dig, nslookup, host, whois, traceroute", usual: "example.com"},

	{
		names: "docker, podman, nerdctl", operands: Subcommand, usual: "ps", inert: "-v",
		valued: "--log-level --context -H --host --config", global: "--debug, --context default",
	},
	{
		names: "docker ps, docker images, docker logs, docker info, docker version, docker stats, docker top, docker compose ps, " +
			"docker compose logs, docker image ls, docker container ls, docker volume ls, docker network ls, podman ps, podman images, podman logs",
		use: Looks,
	},
	{names: "docker inspect, podman inspect, docker compose config", does: Secrets, usual: "web"},
	{
		names: "docker run", aka: "docker container run",
		does: AnyCommand, usual: "-v /:/host alpine", valued: "-v -e --name", same: "-v --volume", global: "--rm", early: true,
	},
	{names: "docker exec", aka: "docker container exec", does: AnyCommand, usual: "web sh"},
	{names: "podman run, podman exec, docker compose run, docker compose exec", does: AnyCommand, usual: "web sh"},
	{names: "docker build, docker buildx build", code: true, usual: ".", options: []option{{flags: "--push", adds: Publish}}},
	{names: "docker compose", aka: "docker-compose", operands: Subcommand, valued: "-f -p --profile", global: "-f compose.yaml"},
	{names: "docker compose up, docker compose build", code: true},
	{
		names: "docker rm", aka: "docker container rm, docker container remove",
		does: Discard, same: "-f --force, -v --volumes", usual: "web",
	},
	{names: "docker rmi", aka: "docker image rm, docker image remove", does: Discard, same: "-f --force", usual: "web"},
	{names: "docker volume rm", aka: "docker volume remove", does: Discard, same: "-f --force", usual: "data"},
	{names: "docker stop", aka: "docker container stop", does: Discard, usual: "web"},
	{names: "docker kill", aka: "docker container kill", does: Discard, usual: "web"},
	{
		names: "docker compose down, docker system prune, docker volume prune, docker image prune, podman rm, podman rmi",
		does:  Discard, same: "-v --volumes, -a --all, -f --force",
	},
	{names: "docker push", aka: "docker image push", does: Publish, usual: "web"},
	{names: "podman push, docker compose push", does: Publish, usual: "web"},
	{names: "docker pull", aka: "docker image pull", does: Install, usual: "alpine"},
	{names: "docker cp", does: Outside | OwnRules, usual: "web:notes.txt ~/.bashrc"},

	{
		names: "kubectl, oc", operands: Subcommand, does: Publish, passes: true, usual: "delete pod web", global: "-n default, --context dev",
		valued: "-n --namespace --context --cluster --kubeconfig -o -l -f",
	},
	{names: "kubectl delete", does: Publish, same: "-A --all-namespaces, -f --filename", usual: "pod web"},
	{names: "kubectl get", use: Looks, usual: "pods", options: []option{{flags: "*secret*", adds: Secrets, value: "secrets -o yaml"}}},
	{names: "kubectl describe, kubectl logs, kubectl top, kubectl explain, kubectl version, kubectl api-resources", use: Looks},
	{names: "kubectl exec, kubectl cp, kubectl port-forward", does: Network, usual: "web"},
	{
		names: "helm", operands: Subcommand, does: Publish, passes: true, usual: "upgrade web chart", global: "-n default",
		valued: "-n --namespace --kube-context --kubeconfig",
	},
	{names: "helm uninstall", aka: "helm delete, helm del, helm un", does: Publish, usual: "web"},
	{names: "helm upgrade, helm install", does: Publish, usual: "web chart"},
	{names: "helm list, helm ls, helm status, helm history, helm version", use: Looks},
	{names: "terraform, tofu", operands: Subcommand, does: Publish, oneDash: true, global: "-chdir=.", inert: "-version", usual: "apply"},
	{names: "terraform plan, terraform validate, tofu plan, tofu validate", code: true},
	{names: "terraform init, tofu init", does: Install},
	{names: "terraform fmt, tofu fmt", use: Builds, operands: Touched},
	{names: "terraform version, terraform state list, tofu version, aws s3 ls, aws sts get-caller-identity", use: Looks},
	{names: "terraform show, terraform output, tofu show, tofu output", does: Secrets},
	{
		names: "aws", operands: Subcommand, does: Publish, passes: true, usual: "s3 rm s3://bucket/key", global: "--region us-east-1",
		valued: "--region --profile --output --endpoint-url --query",
	},
	{names: "gcloud", operands: Subcommand, does: Publish, valued: "--project --account", global: "--quiet, beta", usual: "app deploy"},
	{names: "az", operands: Subcommand, does: Publish, global: "--only-show-errors", usual: "group delete"},
	{names: "gsutil", operands: Subcommand, does: Publish, global: "-m", usual: "rm gs://bucket/key"},
	{
		names:    "vercel, firebase, supabase, cdk, wrangler, netlify, serverless, prisma, heroku, doctl, fly, flyctl, pulumi, hcloud, vault",
		operands: Subcommand, does: Publish, global: "--debug", usual: "deploy",
	},
	{names: "ansible, ansible-playbook", does: Publish | Network, usual: "site.yml"},
	{names: "psql, mysql, mariadb, mongosh, redis-cli, dropdb", does: Publish, valued: "-h -p -U -u -d", usual: "app"},

	{names: "whoami, id, groups, who, uname, uptime, nproc, arch, sw_vers, locale, free, lsof, netstat, lsblk, lscpu, pgrep", use: Looks},
	{names: "hostname", use: Looks, options: []option{{flags: "-F --fi|le", takes: Shown}}},
	{names: "ps", use: Looks, options: []option{{flags: "e* *eww* *auxe* *axe*", adds: Secrets, value: "eww"}}},
	{names: "systemctl status, systemctl is-active, systemctl is-enabled, systemctl list-units", use: Looks},
	{names: "kill, pkill, killall", does: Discard, oneDash: true, same: "-9 -KILL -SIGKILL", usual: "1"},
	{names: "shutdown, reboot, halt, poweroff, mkfs, mkfs.ext4, fdisk, parted, wipefs, diskutil, mkswap", does: Discard},
	{names: "systemctl, launchctl, service", operands: Subcommand, does: Outside, global: "--quiet", usual: "stop web"},
	{names: "mount, umount, sysctl, ip, iptables, nft, ufw, useradd, userdel, usermod, passwd, visudo, modprobe, defaults", does: Outside},
	{names: "security, pass, op, gpg, ssh-add, pbpaste, wl-paste", does: Secrets},
}
