package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachStrategyRemovesAnotherCostOfExpiry(t *testing.T) {
	tallies, err := run(100 * time.Second)
	require.NoError(t, err)
	herd := requestRate * rebuildTime.Seconds()
	for i, want := range []struct{ queries, waited, stale float64 }{
		{queries: herd, waited: herd}, // unprotected
		{queries: 1, waited: herd},    // single flight
		{queries: 1, stale: herd},     // soft TTL
		{queries: 1},                  // early refresh
	} {
		t.Run(strategies[i].name, func(t *testing.T) {
			got := tallies[i]
			assert.Equal(t, 3, got.expiries)
			assert.InDelta(t, want.queries, got.perExpiry(got.queries), want.queries/10)
			assert.InDelta(t, want.waited, got.perExpiry(got.waited), want.waited/10)
			assert.InDelta(t, want.stale, got.perExpiry(got.stale), want.stale/10)
			assert.Less(t, got.oldest, freshFor+2*rebuildTime)
		})
	}
}

func TestGoroutinesLeaveNoMarkOnTheResult(t *testing.T) {
	first, err := run(40 * time.Second)
	require.NoError(t, err)
	second, err := run(40 * time.Second)
	require.NoError(t, err)
	assert.Equal(t, first, second)
}
