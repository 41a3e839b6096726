package ttlvalkey

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

func TestLocalHitNeedsNoServerAndAllocatesNothing(t *testing.T) {
	var l link
	a := connect(t, servertest.Start(t), l.install)
	a.set("k", "v")
	a.keeps("k", "v")
	defer l.stall()()

	ctx, load, before := t.Context(), loads("other"), a.Stats()
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		_, _, _ = a.Get(ctx, "k")
		_, _ = a.GetOrLoad(ctx, "k", load)
	}))
	assert.Equal(t, before.Hits+2*1001, a.Stats().Hits)
	assert.Equal(t, before.Misses, a.Stats().Misses)
}

// writesToK is each way in which a node can change key "k" that holds a value.
var writesToK = map[string]func(node){
	"Set":    func(n node) { n.set("k", "new") },
	"SetTTL": func(n node) { n.did(n.SetTTL(n.t.Context(), "k", time.Minute)) },
	"Delete": func(n node) { n.did(n.Delete(n.t.Context(), "k")) },
	"Take": func(n node) {
		_, found, err := n.Take(n.t.Context(), "k")
		n.did(found, err)
	},
}

func TestWriteDropsTheOtherNodesCopyOfThatKeyAlone(t *testing.T) {
	_, a, b := twoNodes(t)
	b.set("other", "v")
	a.keeps("other", "v")
	for name, write := range writesToK {
		b.set("k", "old")
		a.keeps("k", "old")
		write(b)
		a.catchUp()
		assert.False(t, a.hasCopy("k"), name)
		assert.True(t, a.hasCopy("other"), name)
	}
}

func TestNodeReadsItsOwnWritesWithoutAnInvalidation(t *testing.T) {
	var g gap
	_, a, _ := twoNodes(t, g.install)
	require.NoError(t, a.client.Do(t.Context(), a.client.B().ClientTracking().Off().Build()).Error())
	for name, write := range writesToK {
		a.set("k", "old")
		a.keeps("k", "old")
		write(a)
		assert.False(t, a.hasCopy("k"), name)

		a.set("k", "old")
		g.run(func() { write(a) })
		assert.Equal(t, "old", a.get("k"))
		assert.False(t, a.hasCopy("k"), "%s during a fill", name)
	}
}

func TestInvalidationVoidsAFillInFlight(t *testing.T) {
	var g gap
	server, a, b := twoNodes(t, g.install)
	calls := everyCall(t.Context(), a)
	for name, overtake := range map[string]func(){
		"write": func() { b.set("k", "new") },
		"flush": func() { server.Do("FLUSHALL") },
	} {
		for _, read := range []string{"Get", "GetOrLoad"} {
			a.set("k", "old")
			a.catchUp()
			g.run(func() { overtake(); a.catchUp() })
			require.NoError(t, calls[read]())
			assert.False(t, a.hasCopy("k"), "%s during %s", name, read)
		}
	}
}

func TestVoidFillStaysVoidBesideALaterOne(t *testing.T) {
	var g gap
	_, a, b := twoNodes(t, g.install)
	b.set("k", "old")
	g.run(func() {
		b.set("k", "new")
		a.keeps("k", "new")
		a.local.watch("k") // as a third read would, that is still in flight
	})
	assert.Equal(t, "old", a.get("k"))
	assert.Equal(t, "new", a.get("k"))
}

func TestReadsLeaveNoWatchBehind(t *testing.T) {
	server, a, _ := twoNodes(t)
	server.Do("SET", prefix+"value", "v")
	server.Do("SET", prefix+"unreadable", "bad")
	for _, key := range []string{"value", "unreadable", "missing"} {
		_, _, _ = a.Get(t.Context(), key)
	}
	require.NoError(t, receive(t, a.ask("loaded", loads("v"))).err)
	a.local.mu.Lock()
	defer a.local.mu.Unlock()
	assert.Empty(t, a.local.watches)
}

func TestFlushEmptiesTheLocalStore(t *testing.T) {
	server, a, b := twoNodes(t)
	for _, flush := range []string{"FLUSHDB", "FLUSHALL"} {
		b.set("k", "v")
		a.keeps("k", "v")
		server.Do(flush)
		a.catchUp()
		assert.Zero(t, a.Stats().Resident, flush)
	}
}

func TestNodesAgreeOnceWritesStop(t *testing.T) {
	server, a, b := twoNodes(t)
	for round := range 30 {
		var callers sync.WaitGroup
		for i, n := range []node{a, b, a, b} {
			callers.Go(func() {
				for step := range 10 {
					if step == (round+i)%10 {
						assert.NoError(t, n.Set(t.Context(), "k", strconv.Itoa(round*4+i), time.Hour))
					}
					_, _, err := n.Get(t.Context(), "k")
					assert.NoError(t, err)
				}
			})
		}
		callers.Wait()
		for _, n := range []node{a, b} {
			n.catchUp()
			require.Equal(t, server.Text("GET", prefix+"k"), n.get("k"))
		}
	}
}

func TestCopyNeverOutlivesTheServersHoweverLateTheReply(t *testing.T) {
	var l link
	server, a, b := twoNodes(t, l.install)
	b.set("k", "v")
	b.get("k") // loads the script, so that a's read is one request

	resume := l.stall()
	defer resume()
	read := inBackground(func() (string, error) { return "", everyCall(t.Context(), a)["Get"]() })
	servertest.Until(t, "the reply is held up", func() bool { return l.held.Load() > 0 })
	left := server.Int("PTTL", prefix+"k")
	servertest.Until(t, "the reply is old", func() bool { return server.Int("PTTL", prefix+"k") < left-100 })
	resume()
	require.NoError(t, receive(t, read).err)

	local, found := a.local.store.Peek("k")
	require.True(t, found)
	serverLife := time.Duration(server.Int("PTTL", prefix+"k")) * time.Millisecond
	assert.LessOrEqual(t, time.Until(local.Deadline), serverLife)
	assert.Greater(t, time.Until(local.Deadline), serverLife-time.Minute)
}

func TestKeyInItsLastMillisecondLeavesNoCopy(t *testing.T) {
	_, a, _ := twoNodes(t)
	for _, millis := range []int64{0, 1} {
		w := a.local.watch("k")
		value, err := a.decodeAndKeep(w, holding{kind: holdsValue, data: "v", millis: millis, asked: time.Now()})
		a.local.unwatch(w)
		require.NoError(t, err)
		assert.Equal(t, "v", value)
		assert.False(t, a.hasCopy("k"))
	}
}

func TestMaxLocalTTLCapsEveryCopy(t *testing.T) {
	server, a, _ := twoNodes(t, func(o *Options[string]) { o.MaxLocalTTL = 0 })
	require.NoError(t, a.Set(t.Context(), "permanent", "v", ttlstore.NoExpiry))
	a.set("hour", "v")
	server.Do("SET", prefix+"past a Duration", "v", "PX", "1000000000000000")
	for _, key := range []string{"permanent", "hour", "past a Duration"} {
		a.keeps(key, "v")
		local, _ := a.local.store.Peek(key)
		assert.WithinRange(t, local.Deadline, time.Now().Add(time.Second), time.Now().Add(time.Minute), key)
	}
}

func TestLocalCopiesAreBounded(t *testing.T) {
	server, byCount, _ := twoNodes(t, func(o *Options[string]) { o.MaxEntries = 5 })
	byCost := connect(t, server, func(o *Options[string]) {
		o.MaxCost, o.Cost = 30, func(_, value string) int64 { return int64(len(value)) }
	})
	for i := range 20 {
		key := strconv.Itoa(i)
		server.Do("SET", prefix+key, "ten bytes.")
		byCount.keeps(key, "ten bytes.")
		byCost.keeps(key, "ten bytes.")
	}
	assert.Equal(t, 5, byCount.Stats().Resident)
	assert.Equal(t, 3, byCost.Stats().Resident)

	large := strings.Repeat("x", 31)
	byCount.set("large", large)
	assert.Equal(t, large, byCost.get("large"))
	assert.False(t, byCost.hasCopy("large"))
}
