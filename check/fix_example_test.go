package check_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rulespool/rulespool/check"
)

func ExampleMend() {
	host := checkoutWith(`{"permission": {"bash": {
  "git push *": "deny", // only people push
  "git *": "allow"
}}}
`)
	plan, err := check.Mend(context.Background(), host, check.MendOptions{})
	if err != nil {
		log.Fatal(err)
	}
	change := plan.Findings[0].Fix.Changes[0]
	fmt.Println(change.Witness, "and not", change.Before)
	fmt.Print(plan.Patch()) // plan.Apply(folder) would write it
	// Output:
	// shell "git push" by build gets deny and not allow
	// --- a/opencode.json
	// +++ b/opencode.json
	// @@ -1,4 +1,4 @@
	//  {"permission": {"bash": {
	// -  "git push *": "deny", // only people push
	// -  "git *": "allow"
	// +  "git *": "allow",
	// +  "git push *": "deny" // only people push
	//  }}}
}

func ExampleMend_simplify() {
	host := checkoutWith(`{"permission": {"bash": {"ls *": "allow", "git *": "ask", "git push *": "ask"}}}`)
	plan, err := check.Mend(context.Background(), host, check.MendOptions{Simplify: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Findings[0].Message) // "ls *" stays, though it repeats the default: a global rule may say otherwise
	// Output: no verdict depends on 1 of its 3 rules, whatever comes before them
}
