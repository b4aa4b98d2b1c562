//go:build !unix

package bench

// cpuTime falls back on the wall clock, since other systems count processor time too coarsely.
var cpuTime = wallTime
