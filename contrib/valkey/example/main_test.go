package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

func TestExampleLoadsOnceAndCleansUp(t *testing.T) {
	server := servertest.Start(t)
	var out strings.Builder
	require.NoError(t, run(server.Addr, &out))
	require.Equal(t, `reading the database
got {ada free}
got {ada free}
west sees the upgrade
taken by east: true by west: false
`, out.String())
	require.Zero(t, server.Int("DBSIZE"))
}
