module github.com/rulespool/rulespool/bench

go 1.26.0

require (
	github.com/gobwas/glob v1.1.0
	github.com/rulespool/rulespool v0.0.0
	github.com/tidwall/match v1.2.3
	mvdan.cc/sh/v3 v3.15.0
)

require (
	github.com/go-json-experiment/json v1.27.2 // indirect
	github.com/tailscale/hujson v0.0.0-20260727124030-b80ff77dac4f // indirect
	go.yaml.in/yaml/v4 v4.0.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

replace github.com/rulespool/rulespool => ../
