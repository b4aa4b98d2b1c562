// Package testkit holds what this module's tests share: the real OpenCode with a mock
// model ([Start], [NewRig]), readers of recordings, and measures of cost.
package testkit
