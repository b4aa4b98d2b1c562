package conformance_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
)

func ExampleTest() {
	// This matcher makes one mistake: it takes an empty pattern for a star.
	match := func(pattern, value string, p rulespool.Platform) bool {
		return pattern == "" || rulespool.Match(pattern, value, p)
	}
	fmt.Println(conformance.Test(conformance.Implementation{Match: match, Evaluate: rulespool.Evaluate}))
	// Output:
	// FAIL wildcard/empty-is-not-a-star: The empty pattern is not shorthand for everything.
	//   input {"op":"match","platform":"posix","pattern":"","value":"ls"}
	//   got   match true
	//   want  match false
	// conformance: 1 of 353 cases failed
}

func ExampleTestProgram() {
	// Here the test binary plays the program. Yours might be "python3", "rules.py".
	err := conformance.TestProgram(context.Background(), conformance.DefaultTimeout, os.Args[0], "program", "right")
	fmt.Println(err)
	// Output: <nil>
}

func ExampleCases() {
	for _, c := range conformance.Cases() {
		if strings.HasPrefix(c.Name, "deny-checkpoint/worked-example") {
			fmt.Println(c.About)
			fmt.Println(string(c.Want), c.Winners)
		}
	}
	// Output:
	// A configured deny stands although a saved approval matches.
	// {"effect": "deny", "possible": ["deny"]} [agent[1]]
}
