// Package ttlstore is an in-process key-value store whose entries expire, for
// sessions, tokens, counters and cached results.
//
// # Basics
//
// [New] makes a [Store]. [Store.Set] writes a value with a ttl, and from its
// deadline on no call shows it. A background reaper frees dead entries that
// nobody reads. [Store.Update], [Store.SetIfAbsent], [Store.Take] and [Incr]
// read and change a key in one atomic step. Reads take no lock.
//
// [Store.Snapshot] returns the whole store at one instant, in microseconds, and
// writers go on while it is read. [Open] makes a store that saves such a
// snapshot to a file now and then, and starts from it.
//
// [Store.GetOrLoad] fills a missing key once, however many callers want it.
// [Options] add a bound, sliding expiry, jitter and background refresh.
//
// All time comes from [Options.Clock], so a test can move a fake clock by a day
// and sleep for nothing. The store also works inside a [testing/synctest] bubble.
//
// # Caveats
//
//   - A ttl of zero is an error, not "for ever". That is [NoExpiry].
//   - Values are not copied. Treat a stored pointer, slice or map as read-only:
//     it is shared with other readers and with snapshots.
//   - Update's function, DeleteFunc's predicate, Cost and Hash run under a lock,
//     and must not call the store. OnRemove, loaders, codecs and loop bodies may.
//   - Deadlines follow the monotonic clock, which on some systems stands still
//     while the machine is suspended.
//   - There is no log. A crash loses the changes since the last save, deletions too.
package ttlstore
