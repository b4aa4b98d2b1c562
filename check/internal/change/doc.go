// Package change finds what a change, or leaving OpenCode 1, makes looser.
//
// [Compare] is the one comparison of before and after: the gate, diff and every
// verified edit use it. Each of its steps has a file, and reports findings itself.
package change
