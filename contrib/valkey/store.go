package ttlvalkey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/ttlstore/ttlstore"
)

// Store is one node's view of the entries on a server. It is safe for concurrent use, and must be closed.
//
// A local copy is shared by all who read it: do not change a pointer, slice or map that a read returned.
type Store[V any] struct {
	opts   Options[V]
	client valkey.Client
	local  copies[V]
	closed atomic.Bool

	// attempts stores nothing. It runs this node's loads, by lease token, and gives them their timeout, their
	// waiters and their recovery from a panic.
	attempts          *ttlstore.Store[string, attempt[V]]
	loads, loadErrors atomic.Uint64
}

// New connects to the server. It fails if the server cannot be reached, or on a senseless option, which it names.
func New[V any](opts Options[V]) (*Store[V], error) {
	opts, err := opts.resolved()
	if err != nil {
		return nil, err
	}
	s := &Store[V]{opts: opts, local: copies[V]{watches: map[string]*watch{}}}

	s.local.store, err = ttlstore.New(ttlstore.Options[string, V]{
		MaxEntries: opts.MaxEntries,
		MaxCost:    opts.MaxCost,
		Cost:       opts.Cost,
	})
	if err != nil {
		return nil, err
	}
	s.attempts, err = ttlstore.New(ttlstore.Options[string, attempt[V]]{
		Reaper: ttlstore.ReaperOptions{Manual: true},
		Load:   ttlstore.LoadOptions{Timeout: opts.LoadTimeout},
	})
	if err != nil {
		return nil, errors.Join(err, s.local.store.Close())
	}

	opts.Client.OnInvalidations = s.invalidate
	if s.client, err = valkey.NewClient(opts.Client); err != nil {
		return nil, errors.Join(fmt.Errorf("ttlvalkey: connect to %s: %w", strings.Join(opts.Client.InitAddress, ", "), err), s.Close())
	}
	return s, nil
}

// invalidate hears from the client which keys have changed. Nil stands for a flush or a lost connection.
func (s *Store[V]) invalidate(keys []valkey.ValkeyMessage) {
	if keys == nil {
		s.local.dropAll()
	}
	for _, message := range keys {
		name, _ := message.ToString()
		s.local.drop(strings.TrimPrefix(name, s.opts.Prefix))
	}
}

// Get returns the key's value, from the local copy if there is one and otherwise from the server. A miss is always
// the server's answer, and is not remembered. A value that will not decode is an error that names the key.
func (s *Store[V]) Get(ctx context.Context, key string) (value V, found bool, err error) {
	if value, found = s.local.store.Get(key); found {
		return value, true, nil
	}
	w := s.local.watch(key)
	defer s.local.unwatch(w)
	held, err := s.look(ctx, readScript, key)
	if err != nil || held.kind != holdsValue {
		return value, false, err
	}
	value, err = s.decodeAndKeep(w, held)
	return value, err == nil, err
}

// Set stores value on the server for ttl, or for good with [ttlstore.NoExpiry]. The server counts whole
// milliseconds: a ttl is rounded down, but to no less than one. A ttl <= 0 is [ttlstore.ErrInvalidTTL].
func (s *Store[V]) Set(ctx context.Context, key string, value V, ttl time.Duration) error {
	data, err := s.encode(key, value)
	if err = cmp.Or(checkTTL(ttl), err); err != nil {
		return err
	}
	defer s.local.drop(key)
	return s.send(ctx, func() error {
		set := s.client.B().Set().Key(s.opts.Prefix + key).Value(data)
		if ttl == ttlstore.NoExpiry {
			return s.client.Do(ctx, set.Build()).Error()
		}
		return s.client.Do(ctx, set.PxMilliseconds(wholeMillis(ttl)).Build()).Error()
	})
}

// SetIfAbsent is [Store.Set] for a key that has no value, and reports whether it stored this one. Of any number of
// callers on any nodes, one wins. A key that is being loaded has no value yet.
func (s *Store[V]) SetIfAbsent(ctx context.Context, key string, value V, ttl time.Duration) (bool, error) {
	data, err := s.encode(key, value)
	if err = cmp.Or(checkTTL(ttl), err); err != nil {
		return false, err
	}
	return s.change(ctx, setIfAbsentScript, key, data, ttlArg(ttl))
}

// SetTTL gives the key's value a new ttl, as in [Store.Set], and reports whether there was a value.
func (s *Store[V]) SetTTL(ctx context.Context, key string, ttl time.Duration) (bool, error) {
	if err := checkTTL(ttl); err != nil {
		return false, err
	}
	return s.change(ctx, setTTLScript, key, ttlArg(ttl))
}

// Delete removes the key, and reports whether it had a value. It voids a load of the key on any node.
func (s *Store[V]) Delete(ctx context.Context, key string) (bool, error) {
	return s.change(ctx, deleteScript, key)
}

// Take removes the key, as [Store.Delete] does, and returns its value. Of any number of callers on any nodes, one
// gets it. A value that will not decode is an error and stays on the server, at the price of a second round trip.
func (s *Store[V]) Take(ctx context.Context, key string) (V, bool, error) {
	defer s.local.drop(key)
	var none V
	held, err := s.look(ctx, takeScript, key)
	for err == nil && held.kind == holdsValue {
		var value V
		data := held.data
		if value, err = s.decode(key, data); err != nil {
			break
		}
		if held, err = s.look(ctx, takeScript, key, data); held.kind == holdsValue && held.data == data {
			return value, true, nil
		}
	}
	return none, false, err
}

// Stats describes this node's local copies: a miss is a read that went to the server, whatever it found there. Loads
// and LoadErrors count the loaders that this node ran.
func (s *Store[V]) Stats() ttlstore.Stats {
	stats := s.local.store.Stats()
	stats.LoadErrors = s.loadErrors.Load()
	stats.Loads = s.loads.Load()
	return stats
}

// Close cancels this node's loads, whose leases then run out, drops its copies and disconnects. The entries stay on
// the server. Afterwards every call, reads too, returns [ttlstore.ErrClosed]. Closing twice is fine.
func (s *Store[V]) Close() error {
	first := !s.closed.Swap(true)
	err := errors.Join(s.attempts.Close(), s.local.store.Close())
	s.local.dropAll()
	if first && s.client != nil {
		s.client.Close()
	}
	return err
}

// decodeAndKeep decodes a value read under w, and keeps a copy that dies no later than the server's.
func (s *Store[V]) decodeAndKeep(w *watch, held holding) (V, error) {
	value, err := s.decode(w.key, held.data)
	if err == nil {
		// The server's clock ticks in milliseconds, so up to one of those that it reported was already spent.
		s.local.fill(w, value, held.asked.Add(held.remaining(s.opts.MaxLocalTTL)-time.Millisecond))
	}
	return value, err
}

func (s *Store[V]) decode(key, data string) (V, error) {
	value, err := s.opts.Codec.Decode([]byte(data))
	if err != nil {
		var none V
		return none, fmt.Errorf("ttlvalkey: decode the value of %q: %w", s.opts.Prefix+key, err)
	}
	return value, nil
}

func (s *Store[V]) encode(key string, value V) (string, error) {
	data, err := s.opts.Codec.Append(nil, value)
	if err != nil {
		return "", fmt.Errorf("ttlvalkey: encode the value of %q: %w", s.opts.Prefix+key, err)
	}
	return string(data), nil
}

func checkTTL(ttl time.Duration) error {
	if ttl <= 0 {
		return fmt.Errorf("%w: %v", ttlstore.ErrInvalidTTL, ttl)
	}
	return nil
}
