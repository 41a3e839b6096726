package ttlstore

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests drive the codec without a store: compiling a Store for each of their types would take minutes.

// codecEncode returns a value's shapes and bytes, as a file would hold them.
func codecEncode[T any](role codecRole, value T) (shapes, data []byte, err error) {
	c, err := newTypeCodec[T](role, nil)
	if err != nil {
		return nil, nil, err
	}
	var w wireWriter
	c.encoder()(&w, value)
	shapes, err = json.Marshal(c.shapes)
	return shapes, w.buf, errors.Join(w.err, err)
}

func codecDecode[T any](shapes, data []byte) (value T, err error) {
	var saved []*shape
	c, err := newTypeCodec[T](roleValues, nil)
	if err := errors.Join(err, json.Unmarshal(shapes, &saved)); err != nil {
		return value, err
	}
	decode, err := c.decoder(saved)
	if err != nil {
		return value, err
	}
	r := wireReader{buf: data}
	if value = decode(&r); len(r.buf) > 0 {
		return value, errors.New("bytes are left over")
	}
	clear(data) // as the next block would overwrite it
	return value, r.err
}

// codecConvert saves a value of one type and restores it as another.
func codecConvert[To, From any](t *testing.T, value From) (To, error) {
	t.Helper()
	shapes, data, err := codecEncode(roleValues, value)
	require.NoError(t, err)
	return codecDecode[To](shapes, data)
}

func codecRoundTrip[T any](t *testing.T, value T) T {
	t.Helper()
	got, err := codecConvert[T](t, value)
	require.NoError(t, err)
	return got
}

func codecKeeps[T any](t *testing.T, values ...T) {
	t.Helper()
	for _, value := range values {
		assert.Equal(t, struct{ V T }{value}, struct{ V T }{codecRoundTrip(t, value)})
	}
}

func codecKeepsKeys[K comparable](t *testing.T, keys ...K) {
	t.Helper()
	for _, key := range keys {
		assert.NoError(t, codecError(roleKeys, key))
		assert.True(t, key == codecRoundTrip(t, key), "%v", key)
	}
}

func codecError[T any](role codecRole, value T) error {
	_, _, err := codecEncode(role, value)
	return err
}

type (
	codecLevel int8
	codecOctet byte
	codecNode  struct {
		N    int
		Next *codecNode
	}
	codecTree map[string]codecTree
	codecNest []codecNest
	codecBase struct{ ID int }
)

// codecSealed has only its marshalers to show its contents, and they keep their argument.
type codecSealed struct{ data []byte }

func (c codecSealed) MarshalBinary() ([]byte, error) {
	if string(c.data) == "unsaveable" {
		return nil, errFileTest
	}
	return c.data, nil
}

func (c *codecSealed) UnmarshalBinary(data []byte) error {
	c.data = data
	return nil
}

// codecRedacted hides its secret from JSON and from text.
type codecRedacted struct{ Secret string }

func (codecRedacted) MarshalJSON() ([]byte, error)  { return []byte(`"***"`), nil }
func (codecRedacted) MarshalText() ([]byte, error)  { return []byte("***"), nil }
func (*codecRedacted) UnmarshalText(_ []byte) error { return nil }

func TestCodecKeepsBasicValues(t *testing.T) {
	codecKeeps(t, "", "plain", "\xff\xfe\x00", strings.Repeat("long", 100_000))
	codecKeeps(t, nil, []byte{}, []byte{0, 255})
	codecKeeps(t, false, true)
	codecKeeps(t, 0, math.MinInt, math.MaxInt)
	codecKeeps[int64](t, math.MinInt64, math.MaxInt64, 1<<53+1)
	codecKeeps[uint64](t, 0, math.MaxUint64)
	codecKeeps[codecLevel](t, -128, 127)
	codecKeeps[byte](t, 0, 255)
	codecKeeps[float32](t, 0.1, math.MaxFloat32)
	codecKeeps(t, complex(1.5, -2.5))
	codecKeeps[complex64](t, complex(0.1, -0.2))
	codecKeeps(t, time.Hour)
	codecKeeps(t, struct{}{})
	codecKeeps(t, json.RawMessage("{ not json"))
	codecKeeps(t, []codecOctet{1, 200})
	codecKeeps(t, [2]codecOctet{1, 200})

	for _, f := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 5e-324} {
		assert.Equal(t, math.Float64bits(f), math.Float64bits(codecRoundTrip(t, struct{ F float64 }{f}).F))
	}
}

func TestCodecTellsNilFromEmptyAndZero(t *testing.T) {
	codecKeeps(t, nil, []string{}, []string{""})
	codecKeeps(t, nil, map[string]int{}, map[string]int{"": 0})
	codecKeeps(t, nil, new(0), new(1))
	codecKeeps(t, nil, new((*int)(nil)), new(new(0)))
	codecKeeps(t, nil, new([]int(nil)), new([]int{}))
	codecKeeps(t, []*codecBase{nil, {}, {ID: 1}})
	codecKeeps(t, make([]struct{}, 3))
	codecKeeps(t, make([][0]int, 3))
}

func TestCodecKeepsStructsWhateverTheirTags(t *testing.T) {
	type tagged struct {
		Hidden string `json:"-"`
		Empty  []int  `json:",omitempty"`
		URL    string
		Url    string //nolint:revive // JSON would confuse it with URL
		Raw    map[string]string
		Points map[[2]int]codecBase
		Secret codecRedacted
		_      int
	}
	codecKeeps(t, tagged{}, tagged{
		Hidden: "h", Empty: []int{}, URL: "a", Url: "b", Raw: map[string]string{"\xff": "\xfe", "\xfe": "<&>"},
		Points: map[[2]int]codecBase{{1, 2}: {3}, {}: {}}, Secret: codecRedacted{"s"},
	})
	codecKeeps(t, fileSampleRecord())
}

func TestCodecKeepsFieldsBesideEmbeddedOnes(t *testing.T) {
	type stamped struct {
		time.Time
		Note string
	}
	type wrapped struct {
		codecSealed
		*codecBase
		Note string
	}
	type twice struct {
		stamped
		*url.URL
		Note string
	}
	codecKeeps(t, stamped{fileEpoch, "n"})
	codecKeeps(t, wrapped{}, wrapped{codecSealed{[]byte("x")}, &codecBase{7}, "n"})
	codecKeeps(t, twice{}, twice{stamped{fileEpoch, "inner"}, &url.URL{Scheme: "https", Host: "a.test"}, "outer"})
}

func TestCodecUsesMarshalers(t *testing.T) {
	codecKeeps(t, netip.Addr{}, netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("fe80::1%eth0"))
	codecKeeps(t, nil, &codecSealed{}, &codecSealed{[]byte{}}, &codecSealed{[]byte("x")})
	codecKeeps(t, nil, new(big.Int).Lsh(big.NewInt(-3), 200))

	assert.ErrorIs(t, codecError(roleValues, codecSealed{[]byte("unsaveable")}), errFileTest)
	_, err := codecConvert[netip.Addr](t, codecSealed{[]byte("x")})
	assert.ErrorIs(t, err, ErrIncompatible)
}

func TestCodecKeepsTimesAndTheirLocations(t *testing.T) {
	type stamp time.Time
	codecKeeps(t, time.Time{}, fileEpoch, fileEpoch.Local(), fileEpoch.AddDate(20_000, 0, 0))
	codecKeeps(t, stamp(fileEpoch))
	for name, offset := range map[string]int{"": 0, "UTC": 0, "CET": 3600, "odd": -60, "odder": -3601} {
		codecKeeps(t, fileEpoch.In(time.FixedZone(name, offset)))
	}

	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	winter := fileEpoch.In(berlin)
	assert.Equal(t, winter.AddDate(0, 6, 0).String(), codecRoundTrip(t, winter).AddDate(0, 6, 0).String())

	now := time.Now()
	assert.Equal(t, now.Round(0), codecRoundTrip(t, now))
}

func TestCodecKeepsClockReadingOfUnknownLocation(t *testing.T) {
	for _, zone := range []savedZone{
		{sort: zoneDatabase, name: "Mars/Olympus", abbreviation: "MST", offset: 1234},
		{sort: zoneDatabase, name: "Europe/Berlin", abbreviation: "MST", offset: 1234},
		{sort: zoneLocal, abbreviation: "MST", offset: 1234},
	} {
		assert.Equal(t, fileEpoch.In(time.FixedZone("MST", 1234)), savedTime{fileEpoch, zone}.in(zoneCache{}))
	}
}

func TestCodecKeepsKeys(t *testing.T) {
	type pair struct {
		Tenant string
		ID     uint16
	}
	codecKeepsKeys(t, "", "\xff", "\xfe")
	codecKeepsKeys(t, [16]byte{}, [16]byte{15: 255})
	codecKeepsKeys(t, pair{"a", 1}, pair{"a", 2})
	codecKeepsKeys(t, math.Inf(1), 0.1)
	codecKeepsKeys(t, netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("::ffff:192.0.2.1"))
	codecKeepsKeys(t, fileEpoch, time.Time{})
}

func codecList(length int) (head *codecNode) {
	for n := range length {
		head = &codecNode{n, head}
	}
	return head
}

func TestCodecKeepsRecursiveTypes(t *testing.T) {
	codecKeeps(t, codecList(3), codecList(5000))
	codecKeeps(t, codecTree{"a": {"b": nil, "c": {}}})

	shared := codecList(100)
	codecKeeps(t, []*codecNode{shared, shared})
}

func TestCodecRefusesCyclicValues(t *testing.T) {
	ring := codecList(2)
	ring.Next.Next = ring
	assert.ErrorContains(t, codecError(roleValues, ring), "codecNode.Next: the value is cyclic")

	tree := codecTree{}
	tree["left"], tree["right"] = tree, tree
	assert.ErrorIs(t, codecError(roleValues, tree), errValueCyclic)

	nest := make(codecNest, 1)
	nest[0] = nest
	assert.ErrorIs(t, codecError(roleValues, nest), errValueCyclic)
}

func TestCodecRestoresWhatIsShallowEnoughToSave(t *testing.T) {
	const longest = (maxValueDepth - 1) / 2 // each node is a pointer and a struct
	assert.Equal(t, longest-1, codecRoundTrip(t, codecList(longest)).N)
	assert.ErrorIs(t, codecError(roleValues, codecList(longest+1)), ErrTooLarge)
}

func TestCodecRefusesWhatItCannotCarryByName(t *testing.T) {
	type user struct{ password string } //nolint:unused // only its name is read
	type session struct{ Users map[string][]*user }
	type guarded struct{ sync.Mutex }
	for want, err := range map[string]error{
		"session.Users[][].password, which is unexported": codecError(roleValues, session{}),
		"guarded.Mutex.":                    codecError(roleValues, &guarded{}),
		".Data, which is of kind interface": codecError(roleValues, struct{ Data any }{}),
		".Run, which is of kind func":       codecError(roleValues, struct{ Run func() }{}),
		".Done, which is of kind chan":      codecError(roleValues, struct{ Done chan int }{}),
		".Seen[key], a pointer in a key":    codecError(roleValues, struct{ Seen map[*int]bool }{}),
		".Owner, a pointer in a key":        codecError(roleKeys, struct{ Owner *int }{}),
		"give a Codec in Persist.Keys":      codecError[any](roleKeys, 1),
		"give a Codec in Persist.Values":    codecError[error](roleValues, nil),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestCodecRestoresStructThatGainedOrLostFields(t *testing.T) {
	type before struct {
		First  string
		Lost   fileRecord
		Nested []struct{ Kept, Gone int }
	}
	type nested struct{ Fresh, Kept int }
	type after struct {
		Nested []nested
		Gained *string
		First  string
	}
	got, err := codecConvert[after](t, before{"first", fileSampleRecord(), []struct{ Kept, Gone int }{{1, 2}, {3, 4}}})
	require.NoError(t, err)
	assert.Equal(t, after{First: "first", Nested: []nested{{Kept: 1}, {Kept: 3}}}, got)
}

func codecConvertError[To, From any](t *testing.T, value From) error {
	t.Helper()
	_, err := codecConvert[To](t, value)
	return err
}

func TestCodecRefusesOtherTypes(t *testing.T) {
	for want, err := range map[string]error{
		`Values: string was saved as "int" and is now "string"`: codecConvertError[string](t, 1),
		`"int64" and is now "uint64"`:                           codecConvertError[uint64](t, int64(1)),
		`"string" and is now "slice"`:                           codecConvertError[[]byte](t, "s"),
		"an array of 2 and is now an array of 3":                codecConvertError[[3]int](t, [2]int{}),
		`codecBase.ID was saved as "float64"`:                   codecConvertError[codecBase](t, struct{ ID float64 }{}),
		`[key] was saved as "bool"`:                             codecConvertError[map[int]int](t, map[bool]int(nil)),
		`none of the saved struct's fields, such as "Name"`:     codecConvertError[codecBase](t, struct{ Name string }{}),
	} {
		assert.ErrorIs(t, err, ErrIncompatible, want)
		assert.ErrorContains(t, err, want)
	}

	_, err := Restore(bytes.NewReader(fileOf(t, map[string]int{})), fileOptions[int, int]())
	assert.ErrorIs(t, err, ErrIncompatible, "other keys, even with no entry")
}

func TestCodecRefusesIntWiderThanThePlatform(t *testing.T) {
	_, signed := codecDecode[int]([]byte(`[{"kind":"int"}]`), binary.AppendVarint(nil, 1<<40))
	_, unsigned := codecDecode[uint]([]byte(`[{"kind":"uint"}]`), binary.AppendUvarint(nil, 1<<40))
	for _, err := range []error{signed, unsigned} {
		assert.Equal(t, strconv.IntSize == 32, errors.Is(err, ErrIncompatible), "%v", err)
	}
}

func TestDirectTypesShareFilesWithNamedOnes(t *testing.T) {
	type (
		name    string
		balance int64
		id      uint64
	)
	codecWriteAlike(t, "k", name("k"))
	codecWriteAlike(t, int64(-300), balance(-300))
	codecWriteAlike(t, uint64(300), id(300))
}

func codecWriteAlike[Direct, Named any](t *testing.T, direct Direct, named Named) {
	t.Helper()
	wantShapes, want, err := codecEncode(roleValues, named)
	require.NoError(t, err)
	shapes, data, err := codecEncode(roleValues, direct)
	require.NoError(t, err)
	assert.Equal(t, [][]byte{wantShapes, want}, [][]byte{shapes, data})
}

func TestCustomCodecsCarryWhatTheDefaultRefuses(t *testing.T) {
	opts := fileOptions[any, error]()
	_, err := Open(filePath(t), opts)
	assert.ErrorContains(t, err, "Persist.Keys")
	_, err = fileTryWrite(fileStoreOf(t, opts, nil))
	assert.ErrorContains(t, err, "Persist.Keys")

	opts.Persist.Keys = fileCodec[any]{
		append: func(dst []byte, key any) ([]byte, error) { return append(dst, key.(string)...), nil },
		decode: func(src []byte) (any, error) { return string(src), nil },
	}
	opts.Persist.Values = fileCodec[error]{
		append: func(dst []byte, err error) ([]byte, error) { return append(dst, err.Error()...), nil },
		decode: func(src []byte) (error, error) { return errors.New(string(src)), nil },
	}
	want := map[any]error{"": errors.New(""), "a": errors.New("first"), "b": errors.New("second")}
	file := fileWrite(t, fileStoreOf(t, opts, want))
	assert.Equal(t, want, fileEntries(fileRestore(t, file, opts)))

	_, err = Restore(bytes.NewReader(file), fileOptions[string, string]())
	assert.ErrorIs(t, err, ErrIncompatible)
	assert.ErrorContains(t, err, "saved as the bytes of a Codec")

	opts.Persist.Keys = fileCodec[any]{decode: func([]byte) (any, error) { return nil, errFileTest }}
	_, err = Restore(bytes.NewReader(file), opts)
	assert.ErrorIs(t, err, ErrIncompatible)
	assert.ErrorIs(t, err, errFileTest)
}
