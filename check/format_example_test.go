package check_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/rulespool/rulespool/check"
)

func ExampleReport_Write() {
	host := checkoutWith(`{"permission": {"bash": {"git push": "deny"}}}`)
	report, err := check.Run(context.Background(), host, check.Options{})
	if err != nil {
		log.Fatal(err)
	}
	report.Assumed = nil
	if err := report.Write(os.Stdout, check.WriteOptions{Format: check.Text}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// opencode.json:1:26: warning: [bare-program] a pattern misses the command's arguments
	//     1 | {"permission": {"bash": {"git push": "deny"}}}
	//       |                          ^^^^^^^^^^^^^^^^^^
	//   shell "git push" deny covers the command only when it has no further arguments
	//   remedy: write "git push *"
	//   example: shell "git push x" by build gets allow
	//   agents: build, explore, general and plan
	//   id: bare-program-262750dbcc74
	//
	// 1 warning. "rulespool fix" has edits for 1.
}

func ExampleStarter() {
	starter, err := check.Starter(checkoutWith(`{"permission": {"bash": {"git push *": "deny"}}}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Split(string(starter), "\n")[5])
	// Output: {"tool": "shell", "input": "git push x", "expect": "deny"},
}
