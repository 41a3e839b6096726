//go:build !race

package main

import (
	"testing"

	"github.com/ttlstore/ttlstore/examples/labs/internal/labtest"
)

func TestDocsShowWhatTheLabFinds(t *testing.T) { labtest.MatchesDocs(t, "jitter", runInFull) }
