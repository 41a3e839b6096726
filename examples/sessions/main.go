// Sessions runs a session store under load for a few seconds, on the real clock:
// logins that expire, snapshots that are checked while writers go on, and a
// restart from the store's file.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ttlstore/ttlstore"
)

const (
	servers       = 4
	shortTTL      = 500 * time.Millisecond
	rememberEvery = 100 // every hundredth login ticks "remember me", and lasts an hour
)

// A token names the nth login on a server.
type token struct{ Server, N int }

type session struct {
	User     string
	LoggedIn time.Time
}

type sessionStore = ttlstore.Store[token, session]

func main() {
	dir, err := os.MkdirTemp("", "sessions")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(run(os.Stdout, filepath.Join(dir, "sessions.ttl")), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, path string) error {
	store, err := ttlstore.Open(path, ttlstore.Options[token, session]{})
	if err != nil {
		return err
	}
	defer store.Close()

	fmt.Fprintf(out, "%d servers log users in for 2s. Sessions last %v, one in %d an hour.\n\n", servers, shortTTL, rememberEvery)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var wg sync.WaitGroup
	errs := make([]error, servers)
	for server := range servers {
		wg.Go(func() { errs[server] = logIn(ctx, store, server) })
	}
	err = watch(out, store)
	wg.Wait()
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	return restart(out, store, path)
}

// logIn writes a server's sessions in order, which is what audit relies on.
func logIn(ctx context.Context, store *sessionStore, server int) error {
	for n := 0; ctx.Err() == nil; n++ {
		ttl := shortTTL
		if n%rememberEvery == 0 {
			ttl = time.Hour
			time.Sleep(5 * time.Millisecond)
		}
		if err := store.Set(token{server, n}, session{fmt.Sprint("user", n), time.Now()}, ttl); err != nil {
			return err
		}
	}
	return nil
}

func watch(out io.Writer, store *sessionStore) error {
	fmt.Fprintln(out, " time      live    reaped   snapshot")
	for tick := 1; tick <= 6; tick++ {
		time.Sleep(500 * time.Millisecond)
		start := time.Now()
		snapshot := store.Snapshot()
		took := time.Since(start)
		live, err := audit(snapshot)
		snapshot.Close()
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%4.1fs %9d %9d   consistent, taken in %v\n", float64(tick)/2, live, store.Stats().ExpiredActive, took.Round(time.Microsecond))
	}
	return nil
}

// audit checks that the snapshot is one instant. Whenever a session is alive, so
// is each later one of its server up to the newest; a torn scan would have gaps.
func audit(snapshot *ttlstore.Snapshot[token, session]) (live int, err error) {
	var newest [servers]int
	for t := range snapshot.All() {
		newest[t.Server] = max(newest[t.Server], t.N)
		live++
	}
	for t := range snapshot.All() {
		next := token{t.Server, t.N + 1}
		if t.N%rememberEvery == 0 {
			next.N = t.N + rememberEvery // the short ones between may have expired
		}
		if _, ok := snapshot.Get(next); !ok && next.N <= newest[t.Server] {
			return live, fmt.Errorf("the snapshot is torn: it has %v but not %v", t, next)
		}
	}
	return live, nil
}

func restart(out io.Writer, store *sessionStore, path string) error {
	if err := store.Close(); err != nil {
		return err
	}
	before := maps.Collect(store.All())
	restarted, err := ttlstore.Open(path, ttlstore.Options[token, session]{})
	if err != nil {
		return err
	}
	defer restarted.Close()

	after := maps.Collect(restarted.All())
	if !maps.EqualFunc(before, after, func(a, b session) bool { return a.User == b.User && a.LoggedIn.Equal(b.LoggedIn) }) {
		return fmt.Errorf("the %d sessions after the restart are not the %d before it", len(after), len(before))
	}
	fmt.Fprintf(out, "\nThe reaper freed %d sessions that nobody read again.\n", store.Stats().ExpiredActive)
	fmt.Fprintf(out, "Restarted from the file: all %d remembered sessions are back.\n", len(after))
	return nil
}
