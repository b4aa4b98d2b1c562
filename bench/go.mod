module github.com/rulespool/rulespool/bench

go 1.26.0

require (
	github.com/gobwas/glob v1.1.0
	github.com/rulespool/rulespool v0.0.0
	github.com/tidwall/match v1.2.3
)

replace github.com/rulespool/rulespool => ../
