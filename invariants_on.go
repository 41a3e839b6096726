//go:build invariants

package ttlstore

// With the invariants tag each change recounts what it touched, and panics at a fault.
const checkInvariants = true
