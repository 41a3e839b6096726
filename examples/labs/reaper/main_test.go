package main

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// measure runs w under the named policy alone.
func measure(t *testing.T, w workload, name string) outcome {
	t.Helper()
	o, err := policies[slices.IndexFunc(policies, func(p policy) bool { return p.name == name })].measure(w)
	require.NoError(t, err)
	return o
}

func TestClassicThresholdLeavesMostOfABurst(t *testing.T) {
	w := workload{warmUp: burstTTL, watched: 3 * time.Second, traffic: burstOf(20_000)}
	assert.InDelta(t, 0.10, measure(t, w, "lazy only").lastDead, 1e-9)
	assert.Greater(t, measure(t, w, "threshold 25%").lastDead, 0.06)
	assert.Equal(t, 30*50, measure(t, w, "budget 50").examined)
	thorough := measure(t, w, "default")
	assert.Zero(t, thorough.meanDead)
	assert.Equal(t, 2_000, thorough.removed)
}

func TestDefaultKeepsOnlyTheDeadOfOneInterval(t *testing.T) {
	for _, w := range []workload{steady, twitter} {
		t.Run(w.name, func(t *testing.T) {
			w.warmUp, w.watched = time.Minute, 6*time.Second
			thorough, classic := measure(t, w, "default"), measure(t, w, "threshold 25%")
			assert.Less(t, thorough.meanDead, 1.1*interval.Seconds()/time.Minute.Seconds())
			assert.Less(t, thorough.examined, 6*thorough.removed)
			assert.Less(t, classic.examined, thorough.examined)
			assert.Greater(t, classic.lastDead, 10*thorough.lastDead)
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
