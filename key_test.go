package ttlstore

import (
	"maps"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"
)

type namedKey string

// edgeKeys has every last byte at each length around the packed ones. Many look
// like small or wild pointers, which the collector must never take them for.
func edgeKeys() map[namedKey]*string {
	keys := map[namedKey]*string{"": new("")}
	for length := range packedBytes + 2 {
		for last := range 256 {
			text := strings.Repeat([]string{"\x00", "\xc0"}[length%2], length) + string([]byte{byte(last)})
			keys[namedKey(text)] = &text
		}
	}
	return keys
}

func TestKeysOfEveryLengthAndLastByteStayApart(t *testing.T) {
	want := edgeKeys()
	for _, opts := range []Options[namedKey, *string]{{}, {Shards: 1, IdleTimeout: time.Hour, MaxEntries: len(want)}} {
		removed := map[namedKey]*string{}
		opts.OnRemove = func(key namedKey, value *string, _ Cause) { removed[key] = value }
		s, clk := manualStore(t, opts)
		for key, value := range edgeKeys() { // only the store keeps these alive
			require.NoError(t, s.Set(key, value, time.Duration(1+len(key)%2)*time.Second))
		}
		sn := s.Snapshot()
		runtime.GC()
		for key := range want {
			got, ok := s.Get(key)
			require.True(t, ok && *got == string(key), "%q", key)
		}

		s.DeleteFunc(func(key namedKey, value *string) bool { return string(key) == *value && len(key)%3 == 0 })
		clk.Add(time.Second)
		s.Reap()
		s.Clear()
		runtime.GC()
		require.Equal(t, want, removed)
		require.Equal(t, want, maps.Collect(sn.All()))
		sn.Close()
	}
}

func TestKeyGivenToTheUserKeepsNoValueAlive(t *testing.T) {
	var kept []namedKey
	s, _ := manualStore(t, Options[namedKey, *string]{MaxEntries: 1, OnRemove: func(key namedKey, _ *string, _ Cause) { kept = append(kept, key) }})
	value := func() weak.Pointer[string] {
		value := new("value")
		require.NoError(t, s.Set("short", value, NoExpiry))
		return weak.Make(value)
	}()
	for key := range s.All() {
		kept = append(kept, key)
	}
	s.DeleteFunc(func(key namedKey, _ *string) bool { kept = append(kept, key); return false })
	require.NoError(t, s.Set("evicts it", nil, NoExpiry))

	eventually(t, "the value is collected", func() bool { runtime.GC(); return value.Value() == nil })
	require.Equal(t, []namedKey{"short", "short", "short"}, kept)
}
