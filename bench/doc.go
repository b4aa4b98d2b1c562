// Package bench times RuleSpool beside other Go matchers doing the same job.
// It is a module of its own, so that users of the library never download them.
//
//	go test -bench .
//	go test -bench . -rules FOLDER
//
// With -rules, the rule lists come from the JSON files in FOLDER instead of the
// generator. A file is an array of rules, or {"agents": {"NAME": [rules]}}.
//
// Each line reports the median time of one operation. The last line of a group
// also reports its ratio to the fastest line above it, so select whole groups.
package bench
