package ttlvalkey

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

const prefix = "app:"

// A node is a store whose methods fail the test on an error.
type node struct {
	*Store[string]
	t *testing.T
}

type option = func(*Options[string])

// connect makes a node whose copies and leases outlast any test, so that nothing passes by running out.
func connect(t *testing.T, server *servertest.Server, options ...option) node {
	t.Helper()
	opts := Options[string]{
		Client:      valkey.ClientOption{InitAddress: []string{server.Addr}},
		Prefix:      prefix,
		Codec:       textCodec{},
		MaxLocalTTL: ttlstore.NoExpiry,
		LeaseTTL:    time.Hour,
	}
	for _, apply := range options {
		apply(&opts)
	}
	store, err := New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return node{store, t}
}

// twoNodes runs the test in parallel on a server of its own. The options are for the first node.
func twoNodes(t *testing.T, options ...option) (server *servertest.Server, a, b node) {
	t.Helper()
	t.Parallel()
	server = servertest.Start(t)
	return server, connect(t, server, options...), connect(t, server)
}

const absent = "(absent)"

func (n node) get(key string) string {
	n.t.Helper()
	value, found, err := n.Get(n.t.Context(), key)
	require.NoError(n.t, err)
	if !found {
		return absent
	}
	return value
}

func (n node) set(key, value string) {
	n.t.Helper()
	require.NoError(n.t, n.Set(n.t.Context(), key, value, time.Hour))
}

// did unwraps the result of SetIfAbsent, SetTTL or Delete.
func (n node) did(done bool, err error) bool {
	n.t.Helper()
	require.NoError(n.t, err)
	return done
}

func (n node) hasCopy(key string) bool {
	_, found := n.local.store.Peek(key)
	return found
}

// keeps reads until the node has want as its local copy. Errors on the way are fine, so it also awaits a recovery.
func (n node) keeps(key, want string) {
	n.t.Helper()
	servertest.Until(n.t, "the node keeps "+key+"="+want, func() bool {
		value, _, _ := n.Get(n.t.Context(), key)
		return value == want && n.hasCopy(key)
	})
}

func (n node) loses(key string) {
	n.t.Helper()
	servertest.Until(n.t, "the node drops its copy of "+key, func() bool { return !n.hasCopy(key) })
}

// catchUp returns once the node has handled all that a standalone server sent it before.
func (n node) catchUp() {
	n.t.Helper()
	require.NoError(n.t, n.client.Do(n.t.Context(), n.client.B().Ping().Build()).Error())
}

var errBadText = errors.New("bad text")

// textCodec stores text as it is, and refuses text that starts with "bad".
type textCodec struct{ decoding func() }

func (textCodec) Append(dst []byte, text string) ([]byte, error) {
	if strings.HasPrefix(text, "bad") {
		return nil, errBadText
	}
	return append(dst, text...), nil
}

func (c textCodec) Decode(src []byte) (string, error) {
	if c.decoding != nil {
		c.decoding()
	}
	text, err := c.Append(nil, string(src))
	return string(text), err
}

// A gap runs a function once, between a reply's arrival and its use.
type gap struct{ next atomic.Pointer[func()] }

func (g *gap) install(o *Options[string]) {
	o.Codec = textCodec{decoding: func() {
		if during := g.next.Swap(nil); during != nil {
			(*during)()
		}
	}}
}

func (g *gap) run(during func()) { g.next.Store(&during) }

// A link stands for the network between a node and its server. While stalled, it delivers nothing to the node.
type link struct {
	resumed atomic.Pointer[chan struct{}]
	held    atomic.Int32 // reads that a stall has held up
}

func (l *link) install(o *Options[string]) {
	o.Client.DialCtxFn = func(ctx context.Context, addr string, dialer *net.Dialer, _ *tls.Config) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, "tcp", addr)
		if err != nil {
			return nil, err
		}
		closed := make(chan struct{})
		return &linkConn{conn, l, closed, sync.OnceFunc(func() { close(closed) })}, nil
	}
}

func (l *link) stall() (resume func()) {
	resumed := make(chan struct{})
	l.resumed.Store(&resumed)
	return sync.OnceFunc(func() {
		l.resumed.Store(nil)
		close(resumed)
	})
}

type linkConn struct {
	net.Conn
	link       *link
	closed     <-chan struct{}
	markClosed func()
}

func (c *linkConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if resumed := c.link.resumed.Load(); resumed != nil && err == nil {
		c.link.held.Add(1)
		select {
		case <-*resumed:
		case <-c.closed:
			return 0, net.ErrClosed
		}
	}
	return n, err
}

func (c *linkConn) Close() error {
	c.markClosed()
	return c.Conn.Close()
}

type result struct {
	value string
	err   error
}

func inBackground(call func() (string, error)) <-chan result {
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	return done
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(servertest.Patience):
		t.Fatal("gave up waiting on a channel")
	}
	return value
}

// everyCall is each method that talks to the server, on key "k".
func everyCall(ctx context.Context, n node) map[string]func() error {
	second := func(_ bool, err error) error { return err }
	third := func(_ string, _ bool, err error) error { return err }
	return map[string]func() error{
		"Get":         func() error { return third(n.Get(ctx, "k")) },
		"Set":         func() error { return n.Set(ctx, "k", "v", time.Hour) },
		"SetIfAbsent": func() error { return second(n.SetIfAbsent(ctx, "k", "v", time.Hour)) },
		"SetTTL":      func() error { return second(n.SetTTL(ctx, "k", time.Hour)) },
		"Delete":      func() error { return second(n.Delete(ctx, "k")) },
		"Take":        func() error { return third(n.Take(ctx, "k")) },
		"GetOrLoad":   func() error { _, err := n.GetOrLoad(ctx, "k", loads("v")); return err },
		"Import":      func() error { _, err := n.Import(ctx, entries(entry{Key: "k"})); return err },
	}
}
