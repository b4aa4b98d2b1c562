// Live shows an orchestrator why each request on a running server waits.
//
//	OPENCODE_SERVER_PASSWORD=... go run ./examples/live http://127.0.0.1:4096 /path/to/project
//
// It only reads, and answers no request.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/session"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: live ADDRESS DIRECTORY")
	}
	ctx := context.Background()
	server := session.HTTP(nil, os.Args[1], os.Getenv("OPENCODE_SERVER_PASSWORD"))
	pending, err := server.Pending(ctx, os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Pending requests:", len(pending))
	for _, p := range pending {
		why, err := check.ExplainVerdict(ctx, p.Session, p.Verdict)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("\n%q\n%v\n", p.ID, why)
	}
}
