package main

import (
	"context"
	"errors"
)

func runCheck(context.Context, *invocation) error { return errors.New("check is not built yet") }
