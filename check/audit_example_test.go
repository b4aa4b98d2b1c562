package check_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const noPush = `{"permission": {
	"bash": {"*": "ask", "git *": "allow", "xargs *": "allow", "git push *": "deny"},
	"edit": "ask", "opencode_session_move": "deny"
}}`

// The deny works as it is written, and yet two allows let a push through.
func ExampleAudit() {
	report, err := check.Audit(context.Background(), checkoutWith(noPush), check.AuditOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Agents[0].Agent, "runs", report.Agents[0].Run)
	for _, f := range report.Findings {
		if f.Severity == check.Warning {
			fmt.Println(f.Position, f.Witness)
		}
	}
	// Output:
	// build runs some; more by shell
	// opencode.json:2:41 shell "xargs git push origin main" by build gets allow
	// opencode.json:2:23 shell "git -C . push origin main" by build gets allow
}

// A claim is about what happens, however it is spelled.
func ExampleParseClaim() {
	claim, err := check.ParseClaim("shell git push *")
	if err != nil {
		log.Fatal(err)
	}
	report, err := check.Run(context.Background(), checkoutWith(noPush), check.Options{Claims: []check.Claim{claim}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Findings[0].Code, report.Findings[0].Witness)
	// Output: claim-fails shell "git -C . push origin main" by build gets allow
}

func ExampleExplain() {
	project, err := opencode.Load(checkoutWith(noPush))
	if err != nil {
		log.Fatal(err)
	}
	s, err := session.New(project, "build")
	if err != nil {
		log.Fatal(err)
	}
	x, err := check.Explain(context.Background(), s, toolcall.Command("git -C web push"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Findings[0])
	// Output: opencode.json:2:61: warning: this runs "git -C web push", which goes around the deny on shell "git push *" [detour]
}
