package main

import (
	"os"
	"testing"

	"github.com/rulespool/rulespool/conformance"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		main()
		return
	}
	m.Run()
}

func TestPassesOverTheProtocol(t *testing.T) {
	suite, err := conformance.Select("requests", "load", "call")
	if err == nil {
		err = suite.TestProgram(t.Context(), conformance.DefaultTimeout, os.Args[0], "serve")
	}
	if err != nil {
		t.Error(err)
	}
}
