package ttlstore

import (
	"runtime"
	"sync"
)

// An intake puts records into a store that is being restored. An insert is
// mostly cache misses, so it works in batches, whose misses overlap, and on
// all cores. Together these make a restore twice as fast on two cores.
type intake[K comparable, V any] struct {
	store *Store[K, V]
	from  instant // the records' lives count from here

	// Each lane gathers the next batch for a range of shards, so that workers
	// seldom meet in one. That takes another fifth off a restore.
	lanes [][]record[K, V]

	// With Hash, OnRemove or a bound there is one lane and no worker: user code
	// then runs on the caller's goroutine, and the outcome does not depend on timing.
	work, spare chan []record[K, V]
	workers     sync.WaitGroup
}

const (
	intakeBatch   = 256
	intakeLanes   = 32 // few enough that the records waiting in them take little memory
	intakeWorkers = 4  // one goroutine decodes about as fast as these insert
)

func newIntake[K comparable, V any](s *Store[K, V], from instant) *intake[K, V] {
	in := &intake[K, V]{store: s, from: from, lanes: make([][]record[K, V], intakeLanes)}
	if s.opts.Hash != nil || s.bounds != nil || s.opts.OnRemove != nil {
		in.lanes = in.lanes[:1]
		return in
	}
	workers := min(runtime.GOMAXPROCS(0)-1, intakeWorkers)
	in.work, in.spare = make(chan []record[K, V], 4*workers), make(chan []record[K, V], 6*workers)
	for range workers {
		in.workers.Go(func() {
			for batch := range in.work {
				in.insert(batch)
				in.spare <- batch[:0]
			}
		})
	}
	return in
}

func (in *intake[K, V]) add(r record[K, V]) {
	batch := &in.lanes[in.store.hasher.of(r.key).shard(len(in.lanes))]
	if *batch = append(*batch, r); len(*batch) < intakeBatch {
		return
	}
	select {
	case in.work <- *batch:
		select {
		case *batch = <-in.spare:
		default:
			*batch = make([]record[K, V], 0, intakeBatch)
		}
	default: // the workers have enough to do
		in.insert(*batch)
		*batch = (*batch)[:0]
	}
}

// flush stores the records that wait for a full batch.
func (in *intake[K, V]) flush() {
	for _, batch := range in.lanes {
		in.insert(batch)
	}
}

// stop returns when the workers have stored their batches and exited.
func (in *intake[K, V]) stop() {
	if in.work != nil {
		close(in.work)
		in.workers.Wait()
	}
}

func (in *intake[K, V]) insert(batch []record[K, V]) {
	s := in.store
	var hashes [intakeBatch]hash
	for i := range batch {
		hashes[i] = s.hasher.of(batch[i].key)
	}
	for _, h := range hashes[:len(batch)] {
		s.shardOf(h).table.guess(h)
	}
	now := s.time.now()
	for i := range batch {
		s.restore(&batch[i], in.from, now)
	}
}

// restore stores a record, unless it is dead. One that alone exceeds MaxCost is evicted at once.
func (s *Store[K, V]) restore(r *record[K, V], from, now instant) {
	c := cell[K, V]{now: now}
	c.lockOnly(s, r.key)
	defer c.unlock()
	d := draft[V]{value: r.value, ttlEnd: from.plus(r.ttl), idleEnd: min(from.plus(r.idle), c.idleEnd())}
	if d.deadline().passed(now) {
		return
	}
	if s.opts.IdleTimeout == 0 {
		// Nothing can renew the idle deadline here, and no entry may gain life.
		d.ttlEnd, d.idleEnd = d.deadline(), never
	}
	if c.put(&d, rewrite) != nil { // the key has been checked, so only the cost can be refused
		c.noteRemoval(r.value, evict, false)
	}
}
