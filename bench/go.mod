module github.com/rulespool/rulespool/bench

go 1.26.0

require (
	github.com/gobwas/glob v1.1.0
	github.com/rulespool/rulespool v0.0.0
	github.com/tidwall/match v1.2.3
)

require (
	golang.org/x/text v0.45.0 // indirect
	mvdan.cc/sh/v3 v3.15.0 // indirect
)

replace github.com/rulespool/rulespool => ../
