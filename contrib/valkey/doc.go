// Package ttlvalkey shares one expiring key-value store between many processes. Valkey or Redis (standalone, Sentinel
// or cluster) holds the truth, and each process keeps a bounded [ttlstore.Store] of decoded values in front of it.
//
// The server owns expiry: a local copy takes the server's remaining ttl, counted on the monotonic clock from when
// the request was sent. A node reads its own writes at once. Other nodes drop their copies when the server's
// invalidation message reaches them, and all of their copies when they lose a connection.
//
// Two promises of a single [ttlstore.Store] do not carry over. There is no point-in-time snapshot across nodes. And
// another node's write is seen after a short delay, so a decision that only one node may take belongs to
// [Store.SetIfAbsent] or [Store.Take], which always ask the server.
//
// A call that cannot reach the server returns an error by its context's deadline, never a miss, and a later call
// reconnects. No command is sent twice: a write that returns an error may or may not have taken effect.
package ttlvalkey
