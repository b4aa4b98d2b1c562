package main

import (
	"context"
	"errors"
)

func runDiff(context.Context, *invocation) error { return errors.New("diff is not built yet") }
