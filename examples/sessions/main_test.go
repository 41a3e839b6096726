package main

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
)

func TestRunEndsWithARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out, filepath.Join(t.TempDir(), "sessions.ttl")))
		require.Regexp(t, `all 160\d remembered sessions are back`, out.String())
	})
}

func TestAuditFindsAGap(t *testing.T) {
	store, err := ttlstore.New(ttlstore.Options[token, session]{})
	require.NoError(t, err)
	defer store.Close()
	require.NoError(t, store.Set(token{0, 1}, session{}, time.Hour))
	require.NoError(t, store.Set(token{0, 3}, session{}, time.Hour))
	snapshot := store.Snapshot()
	defer snapshot.Close()
	_, err = audit(snapshot)
	require.ErrorContains(t, err, "torn")
}
