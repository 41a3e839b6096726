package ttlstore

import "errors"

// The store wraps these errors with their cause; test for them with [errors.Is].
var (
	// ErrInvalidTTL refuses a ttl that is zero or negative. To keep an entry for good, pass [NoExpiry].
	ErrInvalidTTL = errors.New("ttlstore: invalid ttl")
	// ErrInvalidKey refuses a key that is not equal to itself, such as NaN: no call could find it again.
	ErrInvalidKey = errors.New("ttlstore: invalid key")
	// ErrTooLarge refuses an entry that costs more than [Options.MaxCost], or does not fit in a snapshot file.
	ErrTooLarge = errors.New("ttlstore: entry too large")
	// ErrOverflow refuses an [Incr] that would wrap an integer.
	ErrOverflow = errors.New("ttlstore: integer overflow")
	// ErrClosed refuses a call that would add an entry or extend a life after [Store.Close].
	ErrClosed = errors.New("ttlstore: store is closed")
	// ErrCorrupt reports a snapshot file that is damaged, cut short, or no snapshot at all.
	ErrCorrupt = errors.New("ttlstore: corrupt snapshot")
	// ErrIncompatible reports a snapshot file of a later format, or of other key or value types.
	ErrIncompatible = errors.New("ttlstore: incompatible snapshot")
	// ErrLocked reports that another store has the file open.
	ErrLocked = errors.New("ttlstore: file is locked")
)
