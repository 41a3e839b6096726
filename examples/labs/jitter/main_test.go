package main

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJitterSpreadsFiveMinutesOfExpiriesOverSixtyFive(t *testing.T) {
	const sessions = 60_000
	waves, err := run(sessions)
	require.NoError(t, err)
	fixed, spread := waves[0], waves[1]

	assert.Equal(t, 12*time.Hour, fixed.start)
	assert.Equal(t, slices.Repeat([]int{sessions / 300}, 300), fixed.perSecond, "the rush comes back as it was")

	assert.InDelta(t, 11*60+30, spread.start.Minutes(), 0.5)
	assert.InDelta(t, 65, spread.length().Minutes(), 0.5)
	assert.InEpsilon(t, sessions/(65*60.0), mean(spread.perSecond), 0.01)
	assert.Less(t, slices.Max(spread.perSecond), slices.Max(fixed.perSecond)/5)
}
