package ttlstore

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func mustDefaultCodec[T any](t *testing.T) Codec[T] {
	codec, err := DefaultCodec[T]()
	require.NoError(t, err)
	return codec
}

// requireWrittenAs pins bytes that users have stored, so want must never change.
func requireWrittenAs[T any](t *testing.T, value T, want string) {
	codec := mustDefaultCodec[T](t)
	written, err := codec.Append([]byte("kept"), value)
	require.NoError(t, err)
	require.Equal(t, "kept"+want, string(written))
	got, err := codec.Decode([]byte(want))
	require.NoError(t, err)
	require.Equal(t, value, got)
}

func TestDefaultCodecWritesTheSpecifiedBytes(t *testing.T) {
	type name string
	requireWrittenAs(t, name("a\xff"), "a\xff")
	requireWrittenAs(t, int64(-3), "\x12"+`[{"kind":"int64"}]`+"\x05")
	requireWrittenAs(t, struct{ OK bool }{true}, "\x46"+`[{"kind":"struct","fields":[{"name":"OK","shape":1}]},{"kind":"bool"}]`+"\x01\x01")
}

func TestDefaultCodecReadsAnotherVersionOfAStructButNoOtherType(t *testing.T) {
	type before struct{ Lost, Kept int }
	type after struct{ Kept, Gained int }
	written, err := mustDefaultCodec[before](t).Append(nil, before{1, 2})
	require.NoError(t, err)

	codec := mustDefaultCodec[after](t)
	got, err := codec.Decode(written)
	require.NoError(t, err)
	require.Equal(t, after{Kept: 2}, got)

	_, err = mustDefaultCodec[int](t).Decode(written)
	require.ErrorIs(t, err, ErrIncompatible)
	for n := range written {
		_, err = codec.Decode(written[:n])
		require.ErrorIs(t, err, ErrCorrupt)
	}
	_, err = codec.Decode(append(written, 0))
	require.ErrorIs(t, err, ErrCorrupt)

	_, err = DefaultCodec[struct{ secret int }]()
	require.ErrorContains(t, err, "secret")
}
