package ttlvalkey

import (
	"iter"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

type entry = ttlstore.Entry[string, string]

func entries(list ...entry) iter.Seq[entry] { return slices.Values(list) }

func TestImportKeepsDeadlines(t *testing.T) {
	server, a, b := twoNodes(t)
	old, err := ttlstore.New(ttlstore.Options[string, string]{})
	require.NoError(t, err)
	defer old.Close()
	const count = 2*importBatch + 1
	for i := range count {
		require.NoError(t, old.Set(strconv.Itoa(i), "v"+strconv.Itoa(i), time.Duration(i+1)*time.Hour))
	}
	require.NoError(t, old.Set("permanent", "v", ttlstore.NoExpiry))
	snapshot := old.Snapshot()
	defer snapshot.Close()

	stored, err := a.Import(t.Context(), snapshot.Entries())
	require.NoError(t, err)
	assert.Equal(t, count+1, stored)
	for want := range snapshot.Entries() {
		assert.Equal(t, want.Value, b.get(want.Key))
		if expires := server.Int("PEXPIRETIME", prefix+want.Key); want.Deadline.IsZero() {
			assert.EqualValues(t, -1, expires)
		} else {
			assert.WithinDuration(t, want.Deadline, time.UnixMilli(expires), servertest.Patience)
		}
	}
}

func TestImportSkipsDyingEntriesAndKeysThatTheServerHolds(t *testing.T) {
	server, a, b := twoNodes(t)
	b.set("held", "newer")
	stored, err := a.Import(t.Context(), func(yield func(entry) bool) {
		_ = yield(entry{Key: "held", Value: "older"}) &&
			yield(entry{Key: "dead", Deadline: time.Now().Add(-time.Hour)}) &&
			yield(entry{Key: "dying", Deadline: time.Now().Add(time.Millisecond - 1)})
	})
	require.NoError(t, err)
	assert.Zero(t, stored)
	assert.Equal(t, "newer", a.get("held"))
	assert.EqualValues(t, 1, server.Int("DBSIZE"))

	stored, err = a.Import(t.Context(), entries())
	require.NoError(t, err)
	assert.Zero(t, stored)
}

func TestImportReportsWhatStoppedIt(t *testing.T) {
	server, a, _ := twoNodes(t)
	_, err := a.Import(t.Context(), entries(entry{Key: "k", Value: "bad"}))
	assert.ErrorContains(t, err, `"app:k"`)

	server.Do("CONFIG", "SET", "maxmemory", "1")
	_, err = a.Import(t.Context(), entries(entry{Key: "k"}))
	assert.ErrorContains(t, err, "OOM")
}
