package main

import (
	"context"
	"errors"
)

func runHistory(context.Context, *invocation) error { return errors.New("history is not built yet") }
