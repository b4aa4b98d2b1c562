package main

import (
	"context"
	"errors"
)

func runAudit(context.Context, *invocation) error { return errors.New("audit is not built yet") }
