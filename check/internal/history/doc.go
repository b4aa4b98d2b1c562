// Package history replays past sessions on today's rules. It judges their calls in bulk, names
// them without their secrets, and suggests the allows that would save the most prompts.
package history
