// Package past works on the calls of past sessions. It judges them in bulk, names
// them without their secrets, and chooses the allows that would save the most prompts.
package past
