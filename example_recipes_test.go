package ttlstore_test

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/ttlstore/ttlstore"
)

// A fixed window: the first request starts it, and its deadline is the Retry-After.
func ExampleIncr_rateLimiter() {
	clk := clock.NewMock()
	requests := must(ttlstore.New(ttlstore.Options[string, int]{Clock: clk}))
	defer requests.Close()

	retryAfter := func(client string) (seconds float64) {
		window := must(ttlstore.Incr(requests, client, 1, time.Minute))
		if window.Value <= 2 {
			return 0
		}
		return max(math.Ceil(clk.Until(window.Deadline).Seconds()), 1)
	}

	for range 4 {
		fmt.Println(retryAfter("ada"))
		clk.Add(20 * time.Second)
	}
	// Output:
	// 0
	// 0
	// 20
	// 0
}

// The first request with a key does the work. A retry gets its receipt, or is
// told that it is still running.
func ExampleStore_SetIfAbsent_idempotencyKeys() {
	receipts := must(ttlstore.New(ttlstore.Options[string, string]{}))
	defer receipts.Close()

	once := func(key string, charge func() string) string {
		// The claim expires, so a handler that dies does not block the key for a day.
		for !must(receipts.SetIfAbsent(key, "in progress", time.Minute)) {
			if receipt, ok := receipts.Get(key); ok {
				return receipt
			}
		}
		receipt := charge()
		check(receipts.Set(key, receipt, 24*time.Hour))
		return receipt
	}

	fmt.Println(once("order-7", func() string {
		fmt.Println(once("order-7", func() string { return "charged twice" }))
		return "receipt 1"
	}))
	fmt.Println(once("order-7", func() string { return "charged twice" }))
	// Output:
	// in progress
	// receipt 1
	// receipt 1
}

// However many requests redeem a token at once, one succeeds.
func ExampleStore_Take_oneTimeToken() {
	resets := must(ttlstore.New(ttlstore.Options[string, string]{}))
	defer resets.Close()

	check(resets.Set("f3a9", "ada", 15*time.Minute))
	for range 2 {
		user, ok := resets.Take("f3a9")
		fmt.Printf("%q %v\n", user, ok)
	}
	// Output:
	// "ada" true
	// "" false
}

// A lease is taken when it is free, and renewed only by its owner.
func ExampleStore_Update_lease() {
	clk := clock.NewMock()
	leases := must(ttlstore.New(ttlstore.Options[string, string]{Clock: clk}))
	defer leases.Close()

	hold := func(name, owner string) bool {
		lease := must(leases.Update(name, func(old ttlstore.Entry[string, string], held bool) (string, time.Duration, ttlstore.Op) {
			if held && old.Value != owner {
				return "", 0, ttlstore.OpKeep
			}
			return owner, 30 * time.Second, ttlstore.OpWrite
		}))
		return lease.Value == owner
	}

	fmt.Println(hold("leader", "a"), hold("leader", "b"))
	clk.Add(20 * time.Second)
	fmt.Println(hold("leader", "a"), hold("leader", "b"))
	clk.Add(30 * time.Second)
	fmt.Println(hold("leader", "b"), hold("leader", "a"))
	// Output:
	// true false
	// true false
	// true false
}

// Each token is kept for as long as its issuer says, less a margin. One with
// less life than the margin is returned but not stored.
func ExampleStore_GetOrLoad_tokenCache() {
	clk, issued := clock.NewMock(), 0
	tokens := must(ttlstore.New(ttlstore.Options[string, string]{Clock: clk}))
	defer tokens.Close()

	fetch := func(_ context.Context, audience string) (string, time.Duration, error) {
		issued++
		token, expiresIn := fmt.Sprint(audience, "-", issued), time.Hour // from the issuer
		return token, expiresIn - time.Minute, nil
	}

	for range 3 {
		fmt.Println(must(tokens.GetOrLoad(context.Background(), "billing", fetch)))
		clk.Add(30 * time.Minute)
	}
	// Output:
	// billing-1
	// billing-1
	// billing-2
}
