// Package bench times RuleSpool beside other Go matchers doing the same job.
// It is a module of its own, so that users of the library never download them.
//
//	go test -bench .
//	go test -bench . -rules FOLDER
//
// With -rules, the rule lists come from the JSON files in FOLDER instead of the
// generator. A file is an array of rules, or {"agents": {"NAME": [rules]}}.
//
// Each line gives every contender's time for one operation, and RuleSpool's ratio
// to the fastest of the others.
package bench
