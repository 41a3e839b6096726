package ttlvalkey

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"

	"github.com/ttlstore/ttlstore/contrib/valkey/internal/servertest"
)

type session struct {
	UserID int64
	Name   string
	Email  string
	Roles  []string
}

var sampleSession = session{UserID: 1815, Name: "Ada Lovelace", Email: "ada@example.com", Roles: []string{"reader", "editor"}}

// openSessions makes a store with every option at its default.
func openSessions(t testing.TB, addr string) *Store[session] {
	t.Helper()
	store, err := New(Options[session]{Client: valkey.ClientOption{InitAddress: []string{addr}}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// BenchmarkRead compares ways to read one of a thousand sessions, all with the same codec.
func BenchmarkRead(b *testing.B) {
	ctx := context.Background()
	server := servertest.Start(b)
	store := openSessions(b, server.Addr)
	client, err := valkey.NewClient(valkey.ClientOption{InitAddress: []string{server.Addr}})
	require.NoError(b, err)
	defer client.Close()

	keys := make([]string, 1000)
	for i := range keys {
		keys[i] = "session:" + strconv.Itoa(i)
		require.NoError(b, store.Set(ctx, keys[i], sampleSession, time.Hour))
	}
	get := func(key string) error {
		_, _, err := store.Get(ctx, key)
		return err
	}
	doCache := func(key string) ([]byte, error) {
		return client.DoCache(ctx, client.B().Get().Key(key).Cache(), time.Minute).AsBytes()
	}

	for _, way := range []struct {
		name string
		read func(key string) error
	}{
		{"LocalHit", get},
		{"DoCacheAlone", func(key string) error {
			_, err := doCache(key)
			return err
		}},
		{"DoCacheAndDecode", func(key string) error {
			data, err := doCache(key)
			if err == nil {
				_, err = store.opts.Codec.Decode(data)
			}
			return err
		}},
		{"BareRoundTrip", func(key string) error { return client.Do(ctx, client.B().Get().Key(key).Build()).Error() }},
		{"LocalMiss", func(key string) error {
			store.local.drop(key)
			return get(key)
		}},
	} {
		b.Run(way.name, func(b *testing.B) {
			for _, key := range keys {
				require.NoError(b, way.read(key))
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := way.read(keys[i%len(keys)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkInvalidation times from the start of one node's Set until another node has dropped its copy.
func BenchmarkInvalidation(b *testing.B) {
	ctx := context.Background()
	server := servertest.Start(b)
	writer, reader := openSessions(b, server.Addr), openSessions(b, server.Addr)
	require.NoError(b, writer.Set(ctx, "k", sampleSession, time.Hour))

	var delays []time.Duration
	for b.Loop() {
		_, _, err := reader.Get(ctx, "k")
		require.NoError(b, err)
		w := reader.local.watch("k")
		dropped := make(chan time.Time)
		go func() {
			<-w.voided
			dropped <- time.Now()
		}()
		start := time.Now()
		require.NoError(b, writer.Set(ctx, "k", sampleSession, time.Hour))
		delays = append(delays, (<-dropped).Sub(start))
		reader.local.unwatch(w)
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(delays[len(delays)/2].Microseconds()), "p50-µs")
	b.ReportMetric(float64(delays[len(delays)*99/100].Microseconds()), "p99-µs")
}
