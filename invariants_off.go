//go:build !invariants

package ttlstore

const checkInvariants = false
