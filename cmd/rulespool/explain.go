package main

import (
	"context"
	"errors"
)

func runExplain(context.Context, *invocation) error { return errors.New("explain is not built yet") }
