// Package patch shows edits as a patch that git applies, or writes them to disk.
// The files hold API keys, so a patch shows no line that its caller calls private.
package patch
