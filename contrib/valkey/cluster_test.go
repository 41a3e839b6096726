package ttlvalkey

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

// A slotMove takes a key's slot to the next server, in the steps of a resharding.
type slotMove struct {
	slot     string
	from, to *servertest.Server
	servers  []*servertest.Server
}

func planMove(t *testing.T, servers []*servertest.Server, key string) slotMove {
	t.Helper()
	owner := slices.IndexFunc(servers, func(s *servertest.Server) bool { return s.Try("EXISTS", prefix+key).Error() == nil })
	require.NotEqual(t, -1, owner)
	slot := servers[0].Int("CLUSTER", "KEYSLOT", prefix+key)
	return slotMove{strconv.FormatInt(slot, 10), servers[owner], servers[(owner+1)%len(servers)], servers}
}

func (m slotMove) begin() {
	m.to.Do("CLUSTER", "SETSLOT", m.slot, "IMPORTING", m.from.Text("CLUSTER", "MYID"))
	m.from.Do("CLUSTER", "SETSLOT", m.slot, "MIGRATING", m.to.Text("CLUSTER", "MYID"))
}

func (m slotMove) carry(key string) {
	m.from.Do("MIGRATE", servertest.Host, m.to.Port, prefix+key, "0", "30000")
}

// finish tells the new owner, whose higher epoch then spreads to the others.
func (m slotMove) finish(t *testing.T, key string) {
	t.Helper()
	m.to.Do("CLUSTER", "SETSLOT", m.slot, "NODE", m.to.Text("CLUSTER", "MYID"))
	for _, server := range m.servers {
		servertest.Until(t, "all know the slot's new owner", func() bool {
			err := server.Try("EXISTS", prefix+key).Error()
			return server == m.to || err != nil && err.Error() == "MOVED "+m.slot+" "+m.to.Addr
		})
	}
}

func TestCluster(t *testing.T) {
	t.Parallel()
	servers := servertest.StartCluster(t)
	run := func(name string, test func(t *testing.T, a, b node)) {
		t.Run(name, func(t *testing.T) { test(t, connect(t, servers[0]), connect(t, servers[1])) })
	}

	run("import reaches every server", func(t *testing.T, a, b node) {
		var list []entry
		for i := range 100 {
			list = append(list, entry{Key: strconv.Itoa(i), Value: "v"})
		}
		stored, err := a.Import(t.Context(), entries(list...))
		require.NoError(t, err)
		assert.Equal(t, len(list), stored)
		for _, e := range list {
			assert.Equal(t, "v", b.get(e.Key))
		}
		for _, server := range servers {
			assert.Positive(t, server.Int("DBSIZE"))
		}
	})

	run("keys may have braces", func(t *testing.T, a, b node) {
		for _, key := range []string{"plain", "{tag}a", "{tag}b", "{}", "{}{x}", "{", "}", "}{", "{{x}}"} {
			finish := a.slowLoad(key, loads("loaded"))
			waiter := b.wait(key, loads("b's"))
			require.NoError(t, finish().err, key)
			assert.Equal(t, result{value: "loaded"}, receive(t, waiter), key)
			followsWrites(a, b, key)
		}
	})

	run("copies follow a moving slot", func(t *testing.T, a, b node) {
		followsWrites(a, b, "moving")
		move := planMove(t, servers, "moving")
		move.begin()
		followsWrites(a, b, "moving")
		move.carry("moving")
		a.loses("moving") // the old owner's last word on the key
		assert.Equal(t, "second", a.get("moving"))
		followsWrites(a, b, "moving")
		move.finish(t, "moving")
		followsWrites(a, b, "moving")
	})

	run("a lease moves with its slot", func(t *testing.T, a, b node) {
		finish := a.slowLoad("leased", loads("a's"))
		waiter := b.wait("leased", loads("b's"))
		move := planMove(t, servers, "leased")
		move.begin()
		move.carry("leased")
		move.finish(t, "leased")
		require.NoError(t, finish().err)
		assert.Equal(t, result{value: "a's"}, receive(t, waiter))
	})

	// Redis 7.0 discards such keys in silence.
	run("MaxLocalTTL bounds a copy whose slot moved without it", func(t *testing.T, _, b node) {
		a := connect(t, servers[0], func(o *Options[string]) { o.MaxLocalTTL = time.Second })
		followsWrites(a, b, "abandoned")
		move := planMove(t, servers, "abandoned")
		move.begin()
		move.finish(t, "abandoned")
		a.loses("abandoned")
		assert.Equal(t, absent, a.get("abandoned"))
	})

	if servers[0].Try("CLUSTER", "GETSLOTMIGRATIONS").Error() != nil {
		return // the rest needs Valkey 9
	}
	run("copies follow an atomic slot migration", func(t *testing.T, a, b node) {
		followsWrites(a, b, "atomic")
		move := planMove(t, servers, "atomic")
		move.from.Do("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", move.slot, move.slot, "NODE", move.to.Text("CLUSTER", "MYID"))
		a.loses("atomic")
		a.keeps("atomic", "second")
		followsWrites(a, b, "atomic")
	})
}
