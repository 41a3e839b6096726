//go:build !unix

package benchmarks

import (
	"testing"
	"time"
)

func cpuTime(tb testing.TB) time.Duration {
	tb.Skip("needs getrusage, to measure a fraction of a percent of a core")
	return 0
}
