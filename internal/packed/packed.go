// Package packed reads the gzipped recordings of this module's tests. It panics if one cannot be read.
package packed

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
)

// Bytes returns the content of a gzipped file.
func Bytes(name string) []byte {
	zipped, err := os.ReadFile(name)
	must(name, err)
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	must(name, err)
	data, err := io.ReadAll(r)
	must(name, err)
	return data
}

// Lines returns the lines of a gzipped file.
func Lines(name string) []string { return strings.Split(strings.TrimSpace(string(Bytes(name))), "\n") }

// Records returns the values of a gzipped file that has one in JSON on each line.
func Records[T any](name string) []T {
	lines := Lines(name)
	records := make([]T, len(lines))
	for i, line := range lines {
		must(name, json.Unmarshal([]byte(line), &records[i]))
	}
	return records
}

func must(name string, err error) {
	if err != nil {
		panic(fmt.Errorf("%s: %w", name, err))
	}
}
