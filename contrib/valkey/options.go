package ttlvalkey

import (
	"cmp"
	"fmt"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/ttlstore/ttlstore"
)

// Options configures a [Store]. Only Client.InitAddress is required.
type Options[V any] struct {
	// Client says how to reach the server: addresses, Sentinel, TLS, credentials, timeouts.
	//
	// An idle connection is pinged every Dialer.KeepAlive (1 s) and given up after ConnWriteTimeout (10 s). A zero
	// Sentinel.TopologyRefreshInterval means 5 s. [New] refuses, by name, a setting that would lose invalidation
	// messages, read from a replica or repeat a write.
	Client valkey.ClientOption

	// Prefix goes before every key on the server. Stores that share a prefix share their entries, and need the
	// same Codec. In a cluster, a prefix with a {hash tag} puts every key in one slot.
	Prefix string
	// Codec turns values into the strings that the server holds. Nil means [ttlstore.DefaultCodec].
	Codec ttlstore.Codec[V]

	// MaxEntries bounds the number of local copies. Zero means 100,000.
	MaxEntries int
	// MaxCost, if not zero, bounds the total Cost of the local copies. A value that costs more by itself is read
	// from the server every time.
	MaxCost int64
	// Cost weighs a local copy. It must be short and not call the store.
	Cost func(key string, value V) int64
	// MaxLocalTTL is the longest that a local copy is served without asking the server, and so bounds how stale it
	// can be if an invalidation message never comes. Zero means one minute.
	MaxLocalTTL time.Duration

	// LeaseTTL is how long other nodes wait for a node that died during [Store.GetOrLoad]. A living node renews
	// its lease, so a load may take longer. Zero means 5 s, and the least is a millisecond.
	LeaseTTL time.Duration
	// LoadTimeout cancels a load and frees its lease, so that one stuck loader cannot hold up every node for good.
	// Zero means one minute.
	LoadTimeout time.Duration
}

// resolved checks the options and fills in their defaults. The local store checks the bounds.
func (o Options[V]) resolved() (Options[V], error) {
	o.MaxEntries = cmp.Or(o.MaxEntries, 100_000)
	o.MaxLocalTTL = cmp.Or(o.MaxLocalTTL, time.Minute)
	o.LeaseTTL = cmp.Or(o.LeaseTTL, 5*time.Second)
	o.LoadTimeout = cmp.Or(o.LoadTimeout, time.Minute)

	c := &o.Client
	for _, rule := range []struct {
		broken bool
		why    string
	}{
		{o.MaxLocalTTL < 0, "MaxLocalTTL is negative"},
		{o.LeaseTTL < time.Millisecond, "LeaseTTL is under a millisecond"},
		{o.LeaseTTL == ttlstore.NoExpiry, "LeaseTTL is NoExpiry, so the lease of a node that died would never end"},
		{o.LoadTimeout < 0, "LoadTimeout is negative"},
		{len(c.InitAddress) == 0, "Client.InitAddress is empty"},
		{c.OnInvalidations != nil, "Client.OnInvalidations is the store's to set"},
		{c.ClientTrackingOptions != nil, "Client.ClientTrackingOptions is the store's to set"},
		{c.DisableCache, "Client.DisableCache would stop invalidation messages"},
		{c.AlwaysRESP2, "Client.AlwaysRESP2 would stop invalidation messages"},
		{c.DisableAutoPipelining, "Client.DisableAutoPipelining would lose invalidation messages"},
		{c.PipelineMultiplex > 0, "Client.PipelineMultiplex would let a reply overtake an invalidation message"},
		{c.Dialer.KeepAlive < 0, "Client.Dialer.KeepAlive is negative, which would stop the pings"},
		{c.ConnWriteTimeout < 0, "Client.ConnWriteTimeout is negative, which would stop the pings"},
		{c.ReplicaOnly, "Client.ReplicaOnly would leave nowhere to write"},
		{c.SendToReplicas != nil, "Client.SendToReplicas would hide a node's own writes from it"},
		{c.ConnLifetime > 0, "Client.ConnLifetime would make the client repeat a write in flight"},
	} {
		if rule.broken {
			return o, fmt.Errorf("ttlvalkey: Options.%s", rule.why)
		}
	}

	// The client's default mode, OPTIN, tracks only what goes through its own cache. OPTOUT tracks every key read.
	c.ClientTrackingOptions = []string{"OPTOUT"}
	// One connection to each server keeps replies and invalidations in the server's order.
	c.PipelineMultiplex = -1
	// Without this, one missed Sentinel event binds the client to a demoted primary for good.
	c.Sentinel.TopologyRefreshInterval = cmp.Or(c.Sentinel.TopologyRefreshInterval, 5*time.Second)

	if o.Codec == nil {
		codec, err := ttlstore.DefaultCodec[V]()
		if err != nil {
			return o, fmt.Errorf("ttlvalkey: Options.Codec is needed: %w", err)
		}
		o.Codec = codec
	}
	return o, nil
}
