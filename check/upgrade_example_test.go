package check_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

func ExampleUpgrade() {
	// From "opencode debug agent plan" in version 1, shortened.
	export, err := opencode.ReadV1(strings.NewReader(`{"name": "plan", "mode": "primary", "permission": [
		{"permission": "*", "pattern": "*", "action": "allow"},
		{"permission": "task", "pattern": "general", "action": "deny"},
		{"permission": "edit", "pattern": "*", "action": "deny"}]}`))
	if err != nil {
		log.Fatal(err)
	}
	report, err := check.Upgrade(context.Background(), export, checkoutWith(`{}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings {
		if f.Witness.Tool == "subagent" {
			fmt.Println(f.Witness)
			fmt.Println(f.Fix.Message)
		}
	}
	// Output:
	// subagent "general" by plan gets allow
	// add subagent "general" deny to the agent plan
}
