package ttlvalkey

import (
	"context"
	"iter"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/ttlstore/ttlstore"
)

// importBatch is the number of entries sent in one round trip.
const importBatch = 256

// Import copies entries to the server, for a service that is moving up from a local store: pass it
// [ttlstore.Snapshot.Entries]. It returns how many it stored.
//
// Each entry gets the life that is left to its deadline, on this node's clock, when it is sent. One with under a
// millisecond left is skipped. So is a key that the server already holds or is loading, which lets several nodes
// import beside live traffic; but a key that was deleted there comes back. The server has no sliding expiry, so
// an idle limit becomes a fixed deadline.
//
// Import is not atomic. After an error some entries are stored, perhaps more than it counted, and it can be run again.
func (s *Store[V]) Import(ctx context.Context, entries iter.Seq[ttlstore.Entry[string, V]]) (int, error) {
	var (
		total int
		batch []ttlstore.Entry[string, string]
	)
	flush := func() error {
		stored, err := s.importEncoded(ctx, batch)
		total, batch = total+stored, nil
		return err
	}
	for entry := range entries {
		data, err := s.encode(entry.Key, entry.Value)
		if err != nil {
			return total, err
		}
		batch = append(batch, ttlstore.Entry[string, string]{Key: entry.Key, Value: data, Deadline: entry.Deadline})
		if len(batch) == importBatch {
			if err := flush(); err != nil {
				return total, err
			}
		}
	}
	err := flush()
	return total, err
}

func (s *Store[V]) importEncoded(ctx context.Context, batch []ttlstore.Entry[string, string]) (stored int, err error) {
	var replies []valkey.ValkeyResult
	err = s.send(ctx, func() error {
		var commands valkey.Commands
		for _, entry := range batch {
			set := s.client.B().Set().Key(s.opts.Prefix + entry.Key).Value(entry.Value).Nx()
			if entry.Deadline.IsZero() {
				commands = append(commands, set.Build())
			} else if left := time.Until(entry.Deadline).Milliseconds(); left > 0 {
				commands = append(commands, set.PxMilliseconds(left).Build())
			}
		}
		replies = s.client.DoMulti(ctx, commands...)
		for _, reply := range replies {
			if err := reply.Error(); err != nil && !valkey.IsValkeyNil(err) {
				return err
			}
		}
		return nil
	})
	for _, entry := range batch {
		s.local.drop(entry.Key)
	}
	if err != nil {
		return 0, err
	}
	for _, reply := range replies {
		if reply.Error() == nil {
			stored++
		}
	}
	return stored, nil
}
