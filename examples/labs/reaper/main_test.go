package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shortened runs w for less time than the lab does, and returns the outcomes by policy.
func shortened(t *testing.T, w workload, warmUp, watched time.Duration) map[string]outcome {
	t.Helper()
	w.warmUp, w.watched = warmUp, watched
	trials, err := run(w)
	require.NoError(t, err)
	byPolicy := make(map[string]outcome)
	for i, o := range trials[0].outcomes {
		byPolicy[policies[i].name] = o
	}
	return byPolicy
}

func TestClassicThresholdLeavesMostOfABurst(t *testing.T) {
	got := shortened(t, burst, burstTTL, 3*time.Second)
	assert.InDelta(t, 0.10, got["lazy only"].lastDead, 1e-9)
	assert.Greater(t, got["threshold 25%"].lastDead, 0.09)
	assert.Zero(t, got["default"].meanDead)
	assert.Equal(t, 20_000, got["default"].removed)
	assert.Equal(t, 30*50, got["budget 50"].examined)
}

func TestDefaultKeepsOnlyTheDeadOfOneInterval(t *testing.T) {
	for _, w := range []workload{steady, twitter} {
		t.Run(w.name, func(t *testing.T) {
			got := shortened(t, w, time.Minute, 15*time.Second)
			assert.Less(t, got["default"].meanDead, 1.1*interval.Seconds()/time.Minute.Seconds())
			assert.Less(t, got["default"].examined, 6*got["default"].removed)
			for _, cheaper := range []string{"threshold 25%", "budget 50"} {
				assert.Less(t, got[cheaper].examined, got["default"].examined, cheaper)
				assert.Greater(t, got[cheaper].lastDead, 10*got["default"].lastDead, cheaper)
				assert.Less(t, got[cheaper].lastDead, got["lazy only"].lastDead, cheaper)
			}
		})
	}
}

func TestTwitterTTLsHaveThePublishedShares(t *testing.T) {
	percent := make(map[time.Duration]int)
	for key := range uint64(100) {
		percent[twitterTTL(key)]++
	}
	assert.Equal(t, map[time.Duration]int{
		time.Minute: 39, 5 * time.Minute: 24, 10 * time.Minute: 12, time.Hour: 13, 4 * time.Hour: 9, 24 * time.Hour: 3,
	}, percent)
}
