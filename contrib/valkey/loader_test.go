package ttlvalkey

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

func loadsFor(value string, ttl time.Duration) loader[string] {
	return func(context.Context, string) (string, time.Duration, error) { return value, ttl, nil }
}

func loads(value string) loader[string] { return loadsFor(value, time.Hour) }

func (n node) ask(key string, load loader[string]) <-chan result {
	return inBackground(func() (string, error) { return n.GetOrLoad(n.t.Context(), key, load) })
}

// slowLoad returns once the node is loading the key. The loader ignores its context, and goes on to load when finish
// is called, which returns what GetOrLoad did.
func (n node) slowLoad(key string, load loader[string]) (finish func() result) {
	n.t.Helper()
	started, proceed := make(chan struct{}), make(chan struct{})
	done := n.ask(key, func(ctx context.Context, key string) (string, time.Duration, error) {
		close(started)
		<-proceed
		return load(ctx, key)
	})
	receive(n.t, started)
	return func() result {
		close(proceed)
		return receive(n.t, done)
	}
}

// wait calls GetOrLoad for a key that is being loaded, and returns once the caller has seen the lease.
func (n node) wait(key string, load loader[string]) <-chan result {
	n.t.Helper()
	ctx := &countingContext{Context: n.t.Context()}
	done := inBackground(func() (string, error) { return n.GetOrLoad(ctx, key, load) })
	// A caller blocks first on its own attempt, and then on the holder's.
	servertest.Until(n.t, "the caller has seen the lease", func() bool { return ctx.waits.Load() >= 2 })
	return done
}

// A countingContext counts how often a call has got ready to block.
type countingContext struct {
	context.Context
	waits atomic.Int32
}

func (c *countingContext) Done() <-chan struct{} {
	c.waits.Add(1)
	return c.Context.Done()
}

func TestOneLoadServesEveryNode(t *testing.T) {
	_, a, b := twoNodes(t)
	var callers []<-chan result
	for range 20 {
		callers = append(callers, a.ask("k", loads("v")), b.ask("k", loads("v")))
	}
	for _, caller := range callers {
		assert.Equal(t, result{value: "v"}, receive(t, caller))
	}
	assert.EqualValues(t, 1, a.Stats().Loads+b.Stats().Loads)
}

func TestWaiterOnAnotherNodeWakesWhenTheValueIsStored(t *testing.T) {
	_, a, b := twoNodes(t)
	finish := a.slowLoad("k", loads("a's"))
	waiter := b.wait("k", loads("b's"))
	assert.Equal(t, result{value: "a's"}, finish())
	assert.Equal(t, result{value: "a's"}, receive(t, waiter))
}

func TestKeyBeingLoadedIsAbsent(t *testing.T) {
	server, a, b := twoNodes(t)
	finish := a.slowLoad("k", loads("v"))
	assert.Equal(t, absent, b.get("k"))
	assert.False(t, b.did(b.SetTTL(t.Context(), "k", ttlstore.NoExpiry)))
	assert.Positive(t, server.Int("PTTL", prefix+"k"))
	require.NoError(t, finish().err)
	assert.Equal(t, "v", b.get("k"))
}

func TestSlowLoadNeverUndoesAWrite(t *testing.T) {
	server, a, b := twoNodes(t)
	ctx := t.Context()
	for _, n := range []node{a, b} {
		for name, write := range map[string]func() (want string){
			"Set":         func() string { n.set("k", "new"); return "new" },
			"SetIfAbsent": func() string { assert.True(t, n.did(n.SetIfAbsent(ctx, "k", "new", time.Hour))); return "new" },
			"Delete":      func() string { assert.False(t, n.did(n.Delete(ctx, "k"))); return absent },
			"Take": func() string {
				_, found, err := n.Take(ctx, "k")
				assert.False(t, n.did(found, err))
				return absent
			},
			"Set, Delete":           func() string { n.set("k", "new"); n.did(n.Delete(ctx, "k")); return absent },
			"another program's SET": func() string { server.Do("SET", prefix+"k", "new"); return "new" },
			"another program's DEL": func() string { server.Do("DEL", prefix+"k"); return absent },
			"flush":                 func() string { server.Do("FLUSHALL"); return absent },
		} {
			a.did(a.Delete(ctx, "k"))
			finish := a.slowLoad("k", loads("stale"))
			want := write()
			assert.Equal(t, result{value: "stale"}, finish(), name)
			assert.Equal(t, want, a.get("k"), name)
		}
	}
}

func TestLaterCallerDoesNotJoinALoadThatAnotherNodeVoided(t *testing.T) {
	_, a, b := twoNodes(t)
	finish := a.slowLoad("k", loads("stale"))
	b.did(b.Delete(t.Context(), "k"))
	assert.Equal(t, result{value: "fresh"}, receive(t, a.ask("k", loads("fresh"))))
	require.NoError(t, finish().err)
	assert.Equal(t, "fresh", b.get("k"))
}

func TestLoaderWhoseLeaseRanOutLeavesItsSuccessorAlone(t *testing.T) {
	server, a, b := twoNodes(t)
	finishFirst := a.slowLoad("k", loads("stale"))
	firstToken := server.Text("HGET", prefix+"k", "ttlstore-lease")
	server.Do("PEXPIRE", prefix+"k", "1")
	finishSecond := b.slowLoad("k", loads("fresh"))

	assert.Equal(t, result{value: "stale"}, finishFirst())
	assert.False(t, a.did(a.change(t.Context(), renewScript, "k", firstToken, "1")))
	assert.False(t, a.did(a.change(t.Context(), releaseScript, "k", firstToken)))
	assert.Equal(t, absent, a.get("k"))
	require.NoError(t, finishSecond().err)
	assert.Equal(t, "fresh", a.get("k"))
}

func TestLeaseIsRenewedWhileTheLoaderRuns(t *testing.T) {
	server, a, b := twoNodes(t, func(o *Options[string]) { o.LeaseTTL = 3 * time.Second })
	finish := a.slowLoad("k", loads("a's"))
	waiter := b.wait("k", loads("b's"))
	for range 2 {
		server.Do("PEXPIRE", prefix+"k", "3600000") // a renewal shortens this, and a slow machine cannot lose the lease
		servertest.Until(t, "the lease is renewed", func() bool { return server.Int("PTTL", prefix+"k") <= 3000 })
	}
	require.NoError(t, finish().err)
	assert.Equal(t, result{value: "a's"}, receive(t, waiter))
}

func TestWaiterTakesOverFromADeadNode(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t, "enable-debug-command local")
	server.Do("DEBUG", "SET-ACTIVE-EXPIRE", "0") // as on a large server, no invalidation tells of the lease's end
	a, b := connect(t, server, func(o *Options[string]) { o.LeaseTTL = 500 * time.Millisecond }), connect(t, server)
	finish := a.slowLoad("k", loads("a's"))
	a.client.Close()
	assert.Equal(t, result{value: "b's"}, receive(t, b.ask("k", loads("b's"))))
	assert.Error(t, finish().err)
	assert.Equal(t, "b's", b.get("k"))
}

func TestLoadThatStoresNothingIsSharedOnItsNodeAndFreesTheLease(t *testing.T) {
	_, a, b := twoNodes(t)
	for key, outcome := range map[string]struct {
		load    loader[string]
		wantErr string
	}{
		"error":       {func(context.Context, string) (string, time.Duration, error) { return "", 0, errors.New("no row") }, "no row"},
		"panic":       {func(context.Context, string) (string, time.Duration, error) { panic("a bug") }, "a bug"},
		"unencodable": {loads("bad"), "bad text"},
		"no ttl":      {loadsFor("a's", 0), ""},
	} {
		finish := a.slowLoad(key, outcome.load)
		near, far := a.wait(key, loads("a's second")), b.wait(key, loads("b's"))
		for _, got := range []result{finish(), receive(t, near)} {
			if outcome.wantErr == "" {
				assert.Equal(t, result{value: "a's"}, got, key)
			} else {
				assert.ErrorContains(t, got.err, outcome.wantErr, key)
			}
		}
		assert.Equal(t, result{value: "b's"}, receive(t, far), key)
	}
	assert.EqualValues(t, 4, a.Stats().Loads)
	assert.EqualValues(t, 2, a.Stats().LoadErrors)
}

func TestCallersContextEndsOnlyItsOwnWait(t *testing.T) {
	_, a, b := twoNodes(t)
	type name struct{}
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), name{}, "from the context"))
	started, proceed := make(chan struct{}), make(chan struct{})
	first := inBackground(func() (string, error) {
		return a.GetOrLoad(ctx, "k", func(ctx context.Context, _ string) (string, time.Duration, error) {
			close(started)
			<-proceed
			return ctx.Value(name{}).(string), time.Hour, ctx.Err()
		})
	})
	receive(t, started)
	patient := b.wait("k", loads("b's"))
	cancel()
	assert.ErrorIs(t, receive(t, first).err, context.Canceled)

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := b.GetOrLoad(brief, "k", loads("b's"))
	assert.ErrorIs(t, err, context.DeadlineExceeded)

	close(proceed)
	assert.Equal(t, result{value: "from the context"}, receive(t, patient))
}

func TestStuckLoaderLosesItsLeaseAtTheTimeout(t *testing.T) {
	_, a, b := twoNodes(t, func(o *Options[string]) { o.LoadTimeout = 2 * time.Second })
	finish := a.slowLoad("k", loads("late"))
	assert.Equal(t, result{value: "b's"}, receive(t, b.ask("k", loads("b's"))))
	assert.ErrorIs(t, finish().err, context.DeadlineExceeded)
	assert.Equal(t, "b's", a.get("k"))
}

func TestCloseEndsLoadsAndWaits(t *testing.T) {
	_, a, b := twoNodes(t)
	finish := a.slowLoad("k", loads("a's"))
	waiter := b.wait("k", loads("b's"))
	require.NoError(t, b.Close())
	assert.ErrorIs(t, receive(t, waiter).err, ttlstore.ErrClosed)
	require.NoError(t, a.Close())
	assert.ErrorIs(t, finish().err, ttlstore.ErrClosed)
}

func TestLoaderThatAsksForItsOwnKeyGetsAnError(t *testing.T) {
	_, a, _ := twoNodes(t)
	got := receive(t, a.ask("k", func(ctx context.Context, key string) (string, time.Duration, error) {
		value, err := a.GetOrLoad(ctx, key, loads("inner"))
		return value, time.Hour, err
	}))
	assert.ErrorContains(t, got.err, "the key that it is loading")
}
