// Package bypass finds the calls that do what a restriction is about, and get through.
//
// [Gaps] asks that of all the denies in a project's files, [Try] of claims, [Detours] of one
// call, and [Approvals] and [Opened] of one more allow. A session confirms each witness.
package bypass
