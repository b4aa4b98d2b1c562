package opencode_test

import (
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// The server has the last word, and the files give origins as far as they agree with it.
func ExampleFromExports() {
	const policies = `"policies": [{"action": "tool.use", "resource": "shell:curl *", "effect": "deny"}]`
	host := opencode.Host{
		FS:        fstest.MapFS{"app/opencode.json": {Data: []byte("{" + policies + "}")}},
		Home:      "/home/user",
		Directory: "/app",
	}
	project, err := opencode.FromExports(host, opencode.Exports{
		Agents: []byte(`[{"action": "*", "resource": "*", "effect": "allow"}]`),
		Config: []byte(`[{"type": "document", "info": {` + policies + `}}]`),
	})
	if err != nil {
		log.Fatal(err)
	}
	build, err := project.Snapshot("build")
	if err != nil {
		log.Fatal(err)
	}
	x, err := project.Explain(build, rulespool.Request{Action: "shell", Resources: []string{"curl example.com"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Decision, "by", x.Denials[0].Origin)
	// Output: deny by /app/opencode.json:1:15
}

func ExampleReadV1() {
	export, err := opencode.ReadV1(strings.NewReader(`build (primary)
		[{"permission": "bash", "pattern": "git push *", "action": "deny"}]`))
	if err != nil {
		log.Fatal(err)
	}
	for _, agent := range export.Agents {
		fmt.Println(agent.Name, agent.Rules) // with the names of version 1
	}
	// Output: build [bash "git push *" deny]
}
