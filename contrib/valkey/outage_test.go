package ttlvalkey

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

// followsWrites checks that reader keeps a copy of the key, and hears when writer changes it.
func followsWrites(reader, writer node, key string) {
	reader.t.Helper()
	for _, value := range []string{"first", "second"} {
		servertest.Until(writer.t, "a write succeeds", func() bool {
			return writer.Set(writer.t.Context(), key, value, time.Hour) == nil
		})
		reader.keeps(key, value)
	}
}

func TestKilledConnectionEmptiesTheLocalStore(t *testing.T) {
	server, a, b := twoNodes(t)
	followsWrites(a, b, "k")
	assert.EqualValues(t, 2, server.Int("CLIENT", "KILL", "TYPE", "normal"))
	a.loses("k")
	followsWrites(a, b, "k")
}

func TestKilledConnectionVoidsAFillInFlight(t *testing.T) {
	var g gap
	server, a, b := twoNodes(t, g.install)
	b.set("k", "old")
	followsWrites(a, b, "witness")
	g.run(func() {
		server.Do("CLIENT", "KILL", "TYPE", "normal")
		a.loses("witness")
	})
	assert.Equal(t, "old", a.get("k"))
	assert.False(t, a.hasCopy("k"))
}

func TestServerThatIsDownGivesErrorsUntilItRestarts(t *testing.T) {
	server, a, b := twoNodes(t)
	followsWrites(a, b, "k")
	server.Kill()
	a.loses("k")
	for name, call := range everyCall(context.Background(), a) {
		assert.Error(t, call(), name)
	}
	assert.Zero(t, a.Stats().Loads)

	server.Restart()
	assert.Equal(t, absent, a.get("k"))
	followsWrites(a, b, "k")
}

func TestPingsFindASilentConnection(t *testing.T) {
	var l link
	_, a, b := twoNodes(t, l.install, func(o *Options[string]) {
		o.Client.Dialer.KeepAlive, o.Client.ConnWriteTimeout = 50*time.Millisecond, 2*time.Second
	})
	followsWrites(a, b, "k")
	resume := l.stall()
	defer resume()
	a.loses("k")
	resume()
	followsWrites(a, b, "k")
}

func TestSilentServerGivesErrorsByTheDeadline(t *testing.T) {
	var l link
	server, a, b := twoNodes(t, l.install, func(o *Options[string]) { o.Client.ConnWriteTimeout = time.Hour })
	everyCallTimesOut := func() {
		for name := range everyCall(t.Context(), a) {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			got := receive(t, inBackground(func() (string, error) { return "", everyCall(ctx, a)[name]() }))
			cancel()
			assert.ErrorIs(t, got.err, context.DeadlineExceeded, name)
		}
	}
	resume := l.stall()
	everyCallTimesOut()
	resume()

	// Again, behind a caller that has no deadline and is stuck in reconnecting.
	followsWrites(a, b, "witness")
	server.Do("CLIENT", "KILL", "TYPE", "normal")
	a.loses("witness")
	held := l.held.Load()
	resume = l.stall()
	defer resume()
	stuck := inBackground(func() (string, error) { return "", a.Set(t.Context(), "other", "v", time.Hour) })
	servertest.Until(t, "the handshake is held up", func() bool { return l.held.Load() > held })
	everyCallTimesOut()
	resume()
	receive(t, stuck)
}

func TestNodesFollowAPromotedReplica(t *testing.T) {
	t.Parallel()
	primary := servertest.Start(t)
	replica := servertest.StartReplica(t, primary)
	primary.UntilSays("state=online", "INFO", "replication")
	sentinel := servertest.StartSentinel(t, primary)
	throughSentinel := func(o *Options[string]) { o.Client.Sentinel.MasterSet = servertest.MasterSet }
	a, b := connect(t, sentinel, throughSentinel), connect(t, sentinel, throughSentinel)
	followsWrites(a, b, "k")
	servertest.Until(t, "the replica has the last write", func() bool {
		value, _ := replica.Try("GET", prefix+"k").ToString()
		return value == "second"
	})

	servertest.Until(t, "the sentinel starts a failover", func() bool {
		return sentinel.Try("SENTINEL", "FAILOVER", servertest.MasterSet).Error() == nil
	})

	// The old primary is alive and has no news of this write.
	servertest.Until(t, "the replica takes a write", func() bool { return replica.Try("SET", prefix+"k", "promoted").Error() == nil })
	a.keeps("k", "promoted")
	primary.Kill()
	followsWrites(a, b, "k")
	require.Equal(t, "second", replica.Text("GET", prefix+"k"))
}
