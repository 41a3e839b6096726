package ttlscs_test

import (
	"context"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/alexedwards/scs/v2"
	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
	ttlscs "github.com/ttlstore/ttlstore/contrib/scs"
)

const maxSession = 1000 // bytes

type fixture struct {
	*ttlscs.Store
	t     *testing.T
	inner *ttlstore.Store[string, []byte]
	clock *clock.Mock
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	mock := clock.NewMock()
	inner, err := ttlstore.New(ttlstore.Options[string, []byte]{
		Clock:   mock,
		Reaper:  ttlstore.ReaperOptions{Manual: true},
		MaxCost: maxSession,
		Cost:    func(_ string, data []byte) int64 { return int64(len(data)) },
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, inner.Close()) })
	return fixture{Store: ttlscs.New(inner), t: t, inner: inner, clock: mock}
}

func (f fixture) commit(token, data string, ttl time.Duration) error {
	return f.Commit(token, []byte(data), f.clock.Now().Add(ttl))
}

// holds checks that All gives exactly these sessions, and that Find agrees on the token "a".
func (f fixture) holds(want map[string]string) {
	f.t.Helper()
	all, err := f.All()
	require.NoError(f.t, err)
	require.NotNil(f.t, all)
	assert.Len(f.t, all, len(want))
	for token, data := range want {
		assert.Equal(f.t, []byte(data), all[token])
	}
	data, found, err := f.Find("a")
	require.NoError(f.t, err)
	wantData, wantFound := want["a"]
	assert.Equal(f.t, wantFound, found)
	assert.Equal(f.t, wantData, string(data))
}

func TestSessionEndsAtItsExpiry(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.commit("a", "short", time.Minute))
	require.NoError(t, f.commit("b", "long", time.Hour))
	f.clock.Add(time.Minute - 1)
	f.holds(map[string]string{"a": "short", "b": "long"})
	f.clock.Add(1)
	f.holds(map[string]string{"b": "long"})
}

func TestCommitReplacesDataAndExpiry(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.commit("a", "old", time.Hour))
	require.NoError(t, f.commit("a", "new", time.Minute))
	f.holds(map[string]string{"a": "new"})
	f.clock.Add(time.Minute)
	f.holds(nil)
}

func TestPastOrZeroExpiryEndsTheSession(t *testing.T) {
	f := newFixture(t)
	for _, expiry := range []time.Time{f.clock.Now(), f.clock.Now().Add(-time.Hour), {}} {
		require.NoError(t, f.commit("a", "old", time.Hour))
		require.NoError(t, f.Commit("a", []byte("new"), expiry))
		f.holds(nil)
	}
}

func TestDeleteEndsOnlyItsSession(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.commit("a", "1", time.Hour))
	require.NoError(t, f.commit("b", "2", time.Hour))
	require.NoError(t, f.Delete("a"))
	f.holds(map[string]string{"b": "2"})
}

func TestUnknownTokenIsNoError(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.commit("a", "1", time.Hour))
	for _, token := range []string{"", "A", "a\x00", "\xff", strings.Repeat("a", 1<<20)} {
		_, found, err := f.Find(token)
		require.NoError(t, err)
		assert.False(t, found)
		require.NoError(t, f.Delete(token))
	}
	f.holds(map[string]string{"a": "1"})
}

func TestCallersOwnTheirBuffers(t *testing.T) {
	f := newFixture(t)
	committed := []byte("data")
	require.NoError(t, f.Commit("a", committed, f.clock.Now().Add(time.Hour)))
	found, _, err := f.Find("a")
	require.NoError(t, err)
	all, err := f.All()
	require.NoError(t, err)
	clear(committed)
	clear(found)
	clear(all["a"])
	f.holds(map[string]string{"a": "data"})
}

func TestTokenDoesNotPinItsHeader(t *testing.T) {
	f := newFixture(t)
	token, _, _ := strings.Cut("token; other=cookies", ";")
	require.NoError(t, f.commit(token, "data", time.Hour))
	require.Equal(t, 1, f.inner.Len())
	for key := range f.inner.All() {
		assert.NotSame(t, unsafe.StringData(token), unsafe.StringData(key))
	}
}

func TestOversizedCommitKeepsTheOldSession(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.commit("a", "old", time.Hour))
	require.ErrorIs(t, f.commit("a", strings.Repeat("x", maxSession+1), time.Hour), ttlstore.ErrTooLarge)
	f.holds(map[string]string{"a": "old"})
}

func TestChangesAfterCloseAreErrors(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.commit("a", "old", time.Hour))
	require.NoError(t, f.inner.Close())
	require.ErrorIs(t, f.commit("a", "new", time.Hour), ttlstore.ErrClosed)
	f.holds(map[string]string{"a": "old"})
	require.ErrorIs(t, f.Delete("a"), ttlstore.ErrClosed, "a logout that a restart would undo")
	f.holds(nil)
}

// The README's way to end sessions from Iterate when scs hashes the tokens.
func TestIterateEndsHashedSessionsThroughTheStore(t *testing.T) {
	f := newFixture(t)
	sessions := scs.New()
	sessions.Store, sessions.HashTokenInStore = f.Store, true
	ctx, err := sessions.Load(t.Context(), "")
	require.NoError(t, err)
	_, _, err = sessions.Commit(ctx)
	require.NoError(t, err)

	require.NoError(t, sessions.Iterate(t.Context(), sessions.Destroy))
	require.Equal(t, 1, f.inner.Len(), "scs no longer hashes twice: update the README")
	require.NoError(t, sessions.Iterate(t.Context(), func(ctx context.Context) error {
		return sessions.Store.Delete(sessions.Token(ctx))
	}))
	f.holds(nil)
}
