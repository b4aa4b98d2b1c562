// Package bench times RuleSpool beside other matchers doing the same job.
// It is a module of its own, so that users of the library never download them.
//
//	go test -bench .
//	go test -bench . -tags native
//	go test -bench . -rules FOLDER -commands FILE
//
// The tag native adds Hyperscan and RE2::Set. It needs a C++ compiler, pkg-config
// and both libraries, which are libhyperscan-dev and libre2-dev in Debian.
//
// With -rules, the rule lists come from the JSON files in FOLDER instead of the
// generator. A file is an array of rules, or {"agents": {"NAME": [rules]}}.
// With -commands, the requests are those that the shell commands in FILE raise.
// It is gzipped, with lines such as {"command": "git status"}.
//
// Each line gives every contender's time for one operation, and RuleSpool's ratio
// to the fastest of the others.
//
// BenchmarkCommands runs the command beside the real OpenCode. It is skipped unless
// RULESPOOL_OPENCODE names that binary, and needs a network that has only loopback:
//
//	unshare --net --map-root-user sh -c 'ip link set lo up && go test -bench Commands -benchtime 5x'
package bench
