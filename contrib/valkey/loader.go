package ttlvalkey

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"
)

// GetOrLoad returns the key's value, and calls load if there is none. One load runs across all nodes: its caller
// holds a lease on the server, and the others wait for the value. If that node dies, its lease runs out after
// [Options.LeaseTTL] and a waiter takes over.
//
// The loader returns the value and its ttl; a ttl <= 0 means "return it, do not store it". Callers on the loading
// node share its result, error or panic, which becomes an error. If nothing is stored, another waiting node loads
// in its turn. A caller's context ends only that caller's wait: the load keeps the context's values, and is
// cancelled by [Options.LoadTimeout] or [Store.Close]. A failure that no caller waits for goes to log/slog.
//
// A Set, SetIfAbsent, Delete or Take of the key on any node voids the load, as does the loss of its lease. Callers
// that already share a void load get its result, but it is not stored and later callers do not join it.
//
// While the server is out of reach, GetOrLoad returns an error and starts no load.
func (s *Store[V]) GetOrLoad(ctx context.Context, key string, load func(context.Context, string) (V, time.Duration, error)) (V, error) {
	value, done := s.local.store.Get(key)
	var err error
	for !done && err == nil {
		value, done, err = s.loadOrWait(ctx, key, load)
	}
	return value, err
}

type loader[V any] = func(context.Context, string) (V, time.Duration, error)

// An attempt is the outcome of one try for a key's lease: the value that it loaded, or what it found in its way.
type attempt[V any] struct {
	loaded bool
	value  V
	found  holding
	err    error // of the try itself; kept apart from a loader's, which is logged if its callers have all gone
}

// loadOrWait tries for the lease once. If another node has it, it waits until the key is worth another look.
//
// Every caller asks the server, even when this node is already loading the key. That is how it knows that the load
// which it joins has not been voided by another node.
func (s *Store[V]) loadOrWait(ctx context.Context, key string, load loader[V]) (value V, done bool, err error) {
	if err := ctx.Err(); err != nil {
		return value, false, err
	}
	w := s.local.watch(key)
	defer s.local.unwatch(w)

	// The lease is taken inside the attempt, so that a caller who gives up cannot leave it without a loader.
	own, err := s.attempts.GetOrLoad(ctx, rand.Text(), func(ctx context.Context, token string) (attempt[V], time.Duration, error) {
		held, err := s.look(ctx, acquireScript, key, token, ttlArg(s.opts.LeaseTTL))
		if err != nil || held.kind != holdsLease || held.data != token {
			return attempt[V]{found: held, err: err}, 0, nil
		}
		value, err := s.loadUnderLease(ctx, key, token, load)
		return attempt[V]{loaded: true, value: value}, 0, err
	})
	if err = cmp.Or(err, own.err); err != nil || own.loaded {
		return own.value, true, err
	}
	if own.found.kind == holdsValue {
		value, err = s.decodeAndKeep(w, own.found)
		return value, true, err
	}

	// This joins the holder's attempt if it is running on this node, and returns at once if not.
	holder, err := s.attempts.GetOrLoad(ctx, own.found.data, func(context.Context, string) (attempt[V], time.Duration, error) {
		return attempt[V]{}, 0, nil
	})
	if err != nil || holder.loaded {
		return holder.value, true, err
	}

	// The server may be slow to notice a lease that ran out, and sends no invalidation until it does.
	select {
	case <-w.voided:
	case <-time.After(max(own.found.remaining(s.opts.LeaseTTL), time.Millisecond)):
	case <-ctx.Done():
	}
	return value, false, nil
}

// loadUnderLease calls load, and stores its value if the key still holds the lease.
func (s *Store[V]) loadUnderLease(ctx context.Context, key, token string, load loader[V]) (V, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go s.holdLease(ctx, key, token)

	value, ttl, err := s.countedLoad(ctx, key, load)
	if err != nil || ttl <= 0 {
		return value, err
	}
	data, err := s.encode(key, value)
	if err == nil {
		_, err = s.change(ctx, commitScript, key, token, data, ttlArg(ttl))
	}
	return value, err
}

func (s *Store[V]) countedLoad(ctx context.Context, key string, load loader[V]) (V, time.Duration, error) {
	s.loads.Add(1)
	failed := true // stays so if load panics
	defer func() {
		if failed {
			s.loadErrors.Add(1)
		}
	}()
	value, ttl, err := load(ctx, key)
	failed = err != nil
	return value, ttl, err
}

// holdLease renews the lease until ctx ends, and then frees it if the key still holds it. It runs beside the loader,
// so a loader that ignores its timeout loses the lease all the same. Errors need no handling: a lease that is neither
// renewed nor freed runs out, and its load is then not stored.
func (s *Store[V]) holdLease(ctx context.Context, key, token string) {
	renewals := time.NewTicker(s.opts.LeaseTTL / 3) // one may fail, and the next is still in time
	defer renewals.Stop()
	for {
		select {
		case <-renewals.C:
			_, _ = s.run(ctx, renewScript, key, []string{token, ttlArg(s.opts.LeaseTTL)})
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.opts.LeaseTTL)
			defer cancel()
			_, _ = s.run(ctx, releaseScript, key, []string{token})
			return
		}
	}
}
