package ttlstore

import (
	"reflect"
	"time"
)

// A time.Time is written with its location. Its own MarshalBinary keeps only the offset, so that a restored time
// would no longer follow daylight saving, and it refuses some offsets.

// The sorts of location.
const (
	zoneUTC      = iota
	zoneLocal    // time.Local
	zoneFixed    // from time.FixedZone
	zoneDatabase // from time.LoadLocation
)

// timeIn returns the time.Time in v, which is addressable and of that type or of one defined from it.
func timeIn(v reflect.Value) *time.Time {
	if t, ok := reflect.TypeAssert[*time.Time](v.Addr()); ok {
		return t
	}
	return v.Addr().Convert(reflect.TypeFor[*time.Time]()).Interface().(*time.Time)
}

func (w *wireWriter) wallTime(t time.Time) {
	w.varint(t.Unix())
	w.uvarint(uint64(t.Nanosecond()))
}

func (r *wireReader) wallTime() time.Time {
	seconds, nanoseconds := r.varint(), r.uvarint()
	if nanoseconds >= uint64(time.Second) {
		r.malformed("a time has a second's worth of nanoseconds")
	}
	return time.Unix(seconds, int64(nanoseconds))
}

func (w *wireWriter) time(t time.Time) {
	w.wallTime(t)
	abbreviation, offset := t.Zone()
	switch location := t.Location(); location {
	case time.UTC:
		w.byte(zoneUTC)
		return
	case time.Local:
		w.byte(zoneLocal)
	default:
		if start, end := t.ZoneBounds(); start.IsZero() && end.IsZero() && location.String() == abbreviation {
			w.byte(zoneFixed)
		} else {
			w.byte(zoneDatabase)
			w.string(location.String())
		}
	}
	w.string(abbreviation)
	w.varint(int64(offset))
}

// A savedTime is a time as read, before its location is looked up.
type savedTime struct {
	wall time.Time
	zone savedZone
}

type savedZone struct {
	sort         byte
	name         string // in the zone database
	abbreviation string
	offset       int // seconds east of UTC
}

func (r *wireReader) time() savedTime {
	t := savedTime{wall: r.wallTime(), zone: savedZone{sort: r.byte()}}
	switch t.zone.sort {
	case zoneUTC:
	case zoneDatabase:
		t.zone.name = r.string()
		fallthrough
	case zoneLocal, zoneFixed:
		t.zone.abbreviation, t.zone.offset = r.string(), int(r.varint())
	default:
		r.malformed("a time has an unknown sort of location")
	}
	return t
}

// A zoneCache spares a restore from reading the zone database for each time.
type zoneCache map[savedZone]*time.Location

// in returns the time in its location. Where this machine lacks that, or has it at another offset, a fixed zone
// keeps the time's clock reading.
func (t savedTime) in(zones zoneCache) time.Time {
	placed := t.wall.In(zones.location(t.zone))
	if _, offset := placed.Zone(); offset == t.zone.offset {
		return placed
	}
	t.zone.sort = zoneFixed
	return t.wall.In(zones.location(t.zone))
}

func (zones zoneCache) location(z savedZone) *time.Location {
	switch {
	case z.sort == zoneUTC:
		return time.UTC
	case z.sort == zoneLocal:
		return time.Local
	case zones[z] != nil:
		return zones[z]
	}
	zones[z] = time.FixedZone(z.abbreviation, z.offset)
	if z.sort == zoneDatabase {
		if location, err := time.LoadLocation(z.name); err == nil {
			zones[z] = location
		}
	}
	return zones[z]
}
