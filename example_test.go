package ttlstore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/ttlstore/ttlstore"
)

// check and must keep the examples short; a service would handle the error.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func Example() {
	sessions, err := ttlstore.New(ttlstore.Options[string, string]{})
	if err != nil {
		log.Fatal(err)
	}
	defer sessions.Close()

	check(sessions.Set("token-1", "ada", 30*time.Minute))
	fmt.Println(sessions.Get("token-1"))
	// Output: ada true
}

// A test moves the clock instead of sleeping. After Reap, all callbacks have run.
func Example_fakeClock() {
	mock := clock.NewMock()
	store := must(ttlstore.New(ttlstore.Options[string, int]{
		Clock:    mock,
		OnRemove: func(key string, _ int, cause ttlstore.Cause) { fmt.Println(key, cause) },
	}))
	defer store.Close()

	check(store.Set("session", 1, 12*time.Hour))
	mock.Add(12 * time.Hour)
	store.Reap()
	fmt.Println(store.Len())
	// Output:
	// session expired
	// 0
}

// An entry is gone at its deadline, however often it was read.
func Example_hardTTL() {
	mock := clock.NewMock()
	codes := must(ttlstore.New(ttlstore.Options[string, int]{Clock: mock}))
	defer codes.Close()

	check(codes.Set("ada", 4711, 5*time.Minute))
	mock.Add(5*time.Minute - time.Nanosecond)
	fmt.Println(codes.Get("ada"))
	mock.Add(time.Nanosecond)
	fmt.Println(codes.Get("ada"))
	// Output:
	// 4711 true
	// 0 false
}

// Near its deadline an entry is still served, while one refresh replaces it.
func Example_softTTL() {
	mock, replaced := clock.NewMock(), make(chan struct{})
	prices := must(ttlstore.New(ttlstore.Options[string, int]{
		Clock:    mock,
		Load:     ttlstore.LoadOptions{RefreshBefore: 10 * time.Second},
		OnRemove: func(string, int, ttlstore.Cause) { close(replaced) },
	}))
	defer prices.Close()
	fetch := func(context.Context, string) (int, time.Duration, error) { return 105, time.Minute, nil }

	check(prices.Set("tea", 100, time.Minute))
	mock.Add(55 * time.Second)
	fmt.Println(prices.GetOrLoad(context.Background(), "tea", fetch))
	<-replaced
	fmt.Println(prices.GetOrLoad(context.Background(), "tea", fetch))
	// Output:
	// 100 <nil>
	// 105 <nil>
}

// A session ends after 30 idle minutes, and after an hour in any case.
func Example_slidingTTL() {
	mock := clock.NewMock()
	sessions := must(ttlstore.New(ttlstore.Options[string, string]{Clock: mock, IdleTimeout: 30 * time.Minute}))
	defer sessions.Close()

	check(sessions.Set("busy", "ada", time.Hour))
	check(sessions.Set("idle", "bob", time.Hour))
	for range 3 {
		mock.Add(20 * time.Minute)
		sessions.Get("busy")
		fmt.Println(slices.Sorted(maps.Keys(maps.Collect(sessions.All()))))
	}
	// Output:
	// [busy idle]
	// [busy]
	// []
}

// An entry without a ttl stays until whoever changes its source removes it.
func Example_noTTL() {
	mock := clock.NewMock()
	roles := must(ttlstore.New(ttlstore.Options[string, string]{Clock: mock}))
	defer roles.Close()

	check(roles.Set("ada", "admin", ttlstore.NoExpiry))
	check(roles.Set("bob", "guest", ttlstore.NoExpiry))
	mock.Add(1000 * 24 * time.Hour)
	roles.DeleteFunc(func(_, role string) bool { return role == "guest" })
	fmt.Println(maps.Collect(roles.All()))
	// Output: map[ada:admin]
}

// Entries that are written together die over an hour, not in one instant.
func Example_jitter() {
	mock := clock.NewMock()
	sessions := must(ttlstore.New(ttlstore.Options[string, string]{Clock: mock, Jitter: 0.1}))
	defer sessions.Close()

	for id := range 10_000 {
		check(sessions.Set(fmt.Sprint(id), "user", 10*time.Hour))
	}
	mock.Add(9 * time.Hour)
	for range 3 {
		fmt.Printf("%.0f thousand\n", float64(sessions.Len())/1000)
		mock.Add(30 * time.Minute)
	}
	// Output:
	// 10 thousand
	// 5 thousand
	// 0 thousand
}

// A bound evicts the least recently used entry.
func Example_bounds() {
	pages := must(ttlstore.New(ttlstore.Options[string, []byte]{
		MaxCost:  1000,
		Cost:     func(_ string, page []byte) int64 { return int64(len(page)) },
		OnRemove: func(path string, _ []byte, cause ttlstore.Cause) { fmt.Println(path, cause) },
	}))
	defer pages.Close()

	check(pages.Set("/a", make([]byte, 400), time.Hour))
	check(pages.Set("/b", make([]byte, 400), time.Hour))
	pages.Get("/a")
	check(pages.Set("/c", make([]byte, 400), time.Hour))
	fmt.Println(pages.Set("/d", make([]byte, 2000), time.Hour))
	// Output:
	// /b evicted
	// ttlstore: entry too large: it costs 2000, and MaxCost is 1000
}

func ExampleStore_Snapshot() {
	stock := must(ttlstore.New(ttlstore.Options[string, int]{}))
	defer stock.Close()
	check(stock.Set("tea", 3, time.Hour))

	snapshot := stock.Snapshot()
	defer snapshot.Close()
	check(stock.Set("tea", 2, time.Hour))
	check(stock.Set("rum", 9, time.Hour))

	for item, count := range snapshot.All() {
		fmt.Println(item, count)
	}
	// Output: tea 3
}

func ExampleStore_GetOrLoad() {
	users := must(ttlstore.New(ttlstore.Options[string, string]{}))
	defer users.Close()
	var queries atomic.Int32
	query := func(ctx context.Context, id string) (string, time.Duration, error) {
		queries.Add(1)
		return "user " + id, time.Minute, ctx.Err()
	}

	var wg sync.WaitGroup
	for range 1000 {
		wg.Go(func() { must(users.GetOrLoad(context.Background(), "ada", query)) })
	}
	wg.Wait()
	fmt.Println(queries.Load(), "query")
	// Output: 1 query
}

// "Not found" is remembered for a minute; other failures are tried again at once.
func ExampleLoadOptions() {
	errNotFound := errors.New("no such user")
	users := must(ttlstore.New(ttlstore.Options[string, string]{Load: ttlstore.LoadOptions{
		Timeout: 5 * time.Second,
		ErrorTTL: func(err error) time.Duration {
			if errors.Is(err, errNotFound) {
				return time.Minute
			}
			return 0
		},
	}}))
	defer users.Close()

	for range 2 {
		_, err := users.GetOrLoad(context.Background(), "bob", func(context.Context, string) (string, time.Duration, error) {
			fmt.Println("asking the database")
			return "", 0, errNotFound
		})
		fmt.Println(err)
	}
	// Output:
	// asking the database
	// no such user
	// no such user
}

func ExampleStore_Stats() {
	mock := clock.NewMock()
	store := must(ttlstore.New(ttlstore.Options[string, int]{Clock: mock, Reaper: ttlstore.ReaperOptions{Manual: true}}))
	defer store.Close()
	check(store.Set("short", 1, time.Second))
	check(store.Set("long", 2, time.Hour))
	mock.Add(time.Minute)

	stats := store.Stats()
	fmt.Println(stats.Resident, "resident,", stats.ExpiredResident, "of them dead")
	// Output: 2 resident, 1 of them dead
}

// Log a user out everywhere.
func ExampleStore_DeleteFunc() {
	sessions := must(ttlstore.New(ttlstore.Options[string, string]{}))
	defer sessions.Close()
	for token, user := range map[string]string{"phone": "ada", "laptop": "ada", "tablet": "bob"} {
		check(sessions.Set(token, user, time.Hour))
	}

	ended := sessions.DeleteFunc(func(_, user string) bool { return user == "ada" })
	fmt.Println(ended, "ended,", sessions.Len(), "left")
	// Output: 2 ended, 1 left
}
