package ttlvalkey

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/ttlstore/ttlstore"
)

// look runs a script that answers with a holding.
func (s *Store[V]) look(ctx context.Context, script *valkey.Lua, key string, args ...string) (holding, error) {
	asked := time.Now()
	reply, err := s.run(ctx, script, key, args)
	if err != nil {
		return holding{}, err
	}
	return parseHolding(reply, asked)
}

// change runs a script that answers done or not. It drops the local copy whatever the outcome: a write that failed
// may still have landed, and one that was declined shows that the copy may be behind.
func (s *Store[V]) change(ctx context.Context, script *valkey.Lua, key string, args ...string) (bool, error) {
	defer s.local.drop(key)
	reply, err := s.run(ctx, script, key, args)
	if err != nil {
		return false, err
	}
	return reply.AsBool()
}

func (s *Store[V]) run(ctx context.Context, script *valkey.Lua, key string, args []string) (valkey.ValkeyMessage, error) {
	var reply valkey.ValkeyMessage
	err := s.send(ctx, func() (err error) {
		reply, err = script.Exec(ctx, s.client, []string{s.opts.Prefix + key}, args).ToMessage()
		return err
	})
	if err == nil {
		return reply, nil
	}
	// A key may be a secret, such as a session token, so an error names it only when its own content is at fault.
	if strings.Contains(err.Error(), "WRONGTYPE") {
		err = fmt.Errorf("%w (key %q)", err, s.opts.Prefix+key)
	}
	return valkey.ValkeyMessage{}, err
}

// send runs request, and returns when ctx ends even if request does not: the client ignores a context while it waits
// for another caller's dial, or for room in a full pipeline. After an error, request may still be running.
func (s *Store[V]) send(ctx context.Context, request func() error) error {
	if s.closed.Load() {
		return ttlstore.ErrClosed
	}
	var err error
	if ctx.Done() == nil {
		err = request()
	} else {
		done := make(chan error, 1)
		go func() { done <- request() }()
		select {
		case err = <-done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	switch {
	case err == nil:
		return nil
	case s.closed.Load():
		return ttlstore.ErrClosed
	default:
		return fmt.Errorf("ttlvalkey: %w", err)
	}
}
