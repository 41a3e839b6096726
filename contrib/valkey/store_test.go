package ttlvalkey

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

func TestCallsActOnThePrefixedKey(t *testing.T) {
	server, a, _ := twoNodes(t)
	ctx := t.Context()
	for _, key := range []string{"k", "", prefix, "two words\r\n\x00\xff", "'); return 1 --"} {
		for _, value := range []string{"v", "", "lease", "\x00\xff\r\n", strings.Repeat("long", 1<<18)} {
			assert.Equal(t, absent, a.get(key))
			assert.False(t, a.did(a.SetTTL(ctx, key, time.Hour)))
			assert.False(t, a.did(a.SetTTL(ctx, key, ttlstore.NoExpiry)))
			assert.False(t, a.did(a.Delete(ctx, key)))

			assert.True(t, a.did(a.SetIfAbsent(ctx, key, value, time.Hour)))
			assert.False(t, a.did(a.SetIfAbsent(ctx, key, "other", time.Hour)))
			assert.Equal(t, value, a.get(key))
			assert.Equal(t, value, server.Text("GET", prefix+key))
			assert.True(t, a.did(a.Delete(ctx, key)))

			a.set(key, value)
			taken, found, err := a.Take(ctx, key)
			assert.True(t, a.did(found, err))
			assert.Equal(t, value, taken)
			_, found, err = a.Take(ctx, key)
			assert.False(t, a.did(found, err))
		}
	}
	assert.Zero(t, server.Int("DBSIZE"))
}

func TestDefaultCodecCarriesAStructBetweenNodes(t *testing.T) {
	_, a, _ := twoNodes(t)
	var stores [2]*Store[session]
	for i := range stores {
		stores[i] = openSessions(t, a.opts.Client.InitAddress[0])
	}
	require.NoError(t, stores[0].Set(t.Context(), "k", sampleSession, time.Hour))
	got, _, err := stores[1].Get(t.Context(), "k")
	require.NoError(t, err)
	assert.Equal(t, sampleSession, got)
}

// writesWithTTL is each way to give a key a ttl.
func writesWithTTL(n node) map[string]func(key string, ttl time.Duration) error {
	ctx := n.t.Context()
	return map[string]func(string, time.Duration) error{
		"Set": func(key string, ttl time.Duration) error { return n.Set(ctx, key, "new", ttl) },
		"SetIfAbsent": func(key string, ttl time.Duration) error {
			_, err := n.SetIfAbsent(ctx, key, "new", ttl)
			return err
		},
		"SetTTL": func(key string, ttl time.Duration) error {
			_, setErr := n.SetIfAbsent(ctx, key, "old", 100*time.Hour)
			_, err := n.SetTTL(ctx, key, ttl)
			return errors.Join(setErr, err)
		},
		"GetOrLoad": func(key string, ttl time.Duration) error {
			_, err := n.GetOrLoad(ctx, key, loadsFor("new", ttl))
			return err
		},
	}
}

func TestServerGetsTheTTL(t *testing.T) {
	server, a, _ := twoNodes(t)
	for name, write := range writesWithTTL(a) {
		for _, ttl := range []time.Duration{time.Hour, ttlstore.NoExpiry - 1} {
			key := name + ttl.String()
			require.NoError(t, write(key, ttl))
			assert.InDelta(t, ttl.Milliseconds(), server.Int("PTTL", prefix+key), 60_000, key)
		}
		require.NoError(t, write(name, ttlstore.NoExpiry))
		assert.EqualValues(t, -1, server.Int("PTTL", prefix+name), name)
	}
}

func TestTTLUnderAMillisecondNeverMakesAPermanentKey(t *testing.T) {
	server, a, _ := twoNodes(t)
	for name, write := range writesWithTTL(a) {
		for _, ttl := range []time.Duration{1, time.Millisecond - 1} {
			require.NoError(t, write(name, ttl))
			servertest.Until(t, name+" expires", func() bool {
				return a.get(name) == absent && server.Int("EXISTS", prefix+name) == 0
			})
		}
	}
}

func TestRefusedWriteChangesNothing(t *testing.T) {
	server, a, _ := twoNodes(t)
	a.set("k", "old")
	writes := writesWithTTL(a)
	delete(writes, "GetOrLoad")
	for name, write := range writes {
		assert.ErrorIs(t, write("k", 0), ttlstore.ErrInvalidTTL, name)
		assert.ErrorIs(t, write("k", -time.Second), ttlstore.ErrInvalidTTL, name)
	}
	err := a.Set(t.Context(), "k", "bad", time.Hour)
	assert.ErrorIs(t, err, errBadText)
	assert.ErrorContains(t, err, `"app:k"`)
	assert.Equal(t, "old", a.get("k"))
	assert.Positive(t, server.Int("PTTL", prefix+"k"))
}

func TestUnreadableValueIsAnErrorThatNamesTheKeyAndIsKept(t *testing.T) {
	server, a, _ := twoNodes(t)
	calls := everyCall(t.Context(), a)
	for cause, write := range map[string][]string{
		"bad text":  {"SET", prefix + "k", "bad"},
		"WRONGTYPE": {"HSET", prefix + "k", "field", "value"},
	} {
		server.Do("FLUSHALL")
		server.Do(write...)
		for _, name := range []string{"Get", "GetOrLoad", "Take"} {
			err := calls[name]()
			assert.ErrorContains(t, err, cause, name)
			assert.ErrorContains(t, err, `"app:k"`, name)
			assert.EqualValues(t, 1, server.Int("EXISTS", prefix+"k"), name)
		}
		assert.True(t, a.did(a.Delete(t.Context(), "k")))
	}
}

func TestOneCallerWinsAcrossNodes(t *testing.T) {
	_, a, b := twoNodes(t)
	winners := func(try func(node) (bool, error)) int32 {
		var count atomic.Int32
		var callers sync.WaitGroup
		for _, n := range []node{a, b, a, b, a, b} {
			callers.Go(func() {
				if won, err := try(n); assert.NoError(t, err) && won {
					count.Add(1)
				}
			})
		}
		callers.Wait()
		return count.Load()
	}
	for i := range 30 {
		key := strconv.Itoa(i)
		assert.EqualValues(t, 1, winners(func(n node) (bool, error) {
			return n.SetIfAbsent(t.Context(), key, "token", time.Hour)
		}))
		a.keeps(key, "token")
		b.keeps(key, "token")
		assert.EqualValues(t, 1, winners(func(n node) (bool, error) {
			_, found, err := n.Take(t.Context(), key)
			return found, err
		}))
	}
}

func TestTakeReturnsTheValueThatItRemoved(t *testing.T) {
	var g gap
	_, a, b := twoNodes(t, g.install)
	b.set("k", "old")
	g.run(func() { b.set("k", "new") })
	value, _, err := a.Take(t.Context(), "k")
	require.NoError(t, err)
	assert.Equal(t, "new", value)
	assert.Equal(t, absent, b.get("k"))
}

func TestClosedStoreRefusesEveryCall(t *testing.T) {
	_, a, b := twoNodes(t)
	a.set("k", "kept")
	a.keeps("k", "kept")
	require.NoError(t, a.Close())
	for name, call := range everyCall(t.Context(), a) {
		assert.ErrorIs(t, call(), ttlstore.ErrClosed, name)
	}
	assert.Equal(t, "kept", b.get("k"))
}
