package main

import (
	"context"
	"errors"
)

func runFix(context.Context, *invocation) error { return errors.New("fix is not built yet") }
