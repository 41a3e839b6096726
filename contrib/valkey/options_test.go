package ttlvalkey

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/valkey-io/valkey-go"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

func TestNewNamesASenselessOption(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	type options = Options[string]
	for name, spoil := range map[string]option{
		"MaxEntries":            func(o *options) { o.MaxEntries = -1 },
		"MaxCost":               func(o *options) { o.MaxCost = 1 },
		"MaxLocalTTL":           func(o *options) { o.MaxLocalTTL = -1 },
		"LeaseTTL":              func(o *options) { o.LeaseTTL = time.Microsecond },
		"LeaseTTL is NoExpiry":  func(o *options) { o.LeaseTTL = ttlstore.NoExpiry },
		"LoadTimeout":           func(o *options) { o.LoadTimeout = -1 },
		"InitAddress":           func(o *options) { o.Client.InitAddress = nil },
		"OnInvalidations":       func(o *options) { o.Client.OnInvalidations = func([]valkey.ValkeyMessage) {} },
		"ClientTrackingOptions": func(o *options) { o.Client.ClientTrackingOptions = []string{"OPTIN"} },
		"DisableCache":          func(o *options) { o.Client.DisableCache = true },
		"AlwaysRESP2":           func(o *options) { o.Client.AlwaysRESP2 = true },
		"DisableAutoPipelining": func(o *options) { o.Client.DisableAutoPipelining = true },
		"PipelineMultiplex":     func(o *options) { o.Client.PipelineMultiplex = 1 },
		"KeepAlive":             func(o *options) { o.Client.Dialer.KeepAlive = -1 },
		"ConnWriteTimeout":      func(o *options) { o.Client.ConnWriteTimeout = -1 },
		"ReplicaOnly":           func(o *options) { o.Client.ReplicaOnly = true },
		"SendToReplicas":        func(o *options) { o.Client.SendToReplicas = func(valkey.Completed) bool { return true } },
		"ConnLifetime":          func(o *options) { o.Client.ConnLifetime = time.Hour },
	} {
		opts := options{Client: valkey.ClientOption{InitAddress: []string{server.Addr}}}
		spoil(&opts)
		_, err := New(opts)
		assert.ErrorContains(t, err, name)
	}

	_, err := New(Options[struct{ hidden int }]{Client: valkey.ClientOption{InitAddress: []string{server.Addr}}})
	assert.ErrorContains(t, err, "Options.Codec")
	assert.ErrorContains(t, err, "hidden")
}

func TestNewNamesTheServerThatItCannotReach(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	server.Kill()
	for _, single := range []bool{false, true} {
		_, err := New(Options[string]{Client: valkey.ClientOption{InitAddress: []string{server.Addr}, ForceSingleClient: single}})
		assert.ErrorContains(t, err, "connect to "+server.Addr)
	}
}
