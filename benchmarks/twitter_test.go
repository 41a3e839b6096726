package benchmarks

import (
	"testing"
	"time"

	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
	"github.com/ttlstore/ttlstore/benchmarks/internal/workload"
)

const day = 24 * time.Hour

type ttlShare struct {
	ttl     time.Duration
	percent int
}

// clusters has the statistics of three production caches, from Yang, Yue and Rashmi, "A large scale
// analysis of hundreds of in-memory cache clusters at Twitter", OSDI 2020 (twitter/cache-trace, CC-BY).
var clusters = []struct {
	name                 string
	keyBytes, valueBytes int
	writeShare, alpha    float64
	ttls                 []ttlShare
}{
	{"cluster4", 67, 2439, 0.07, 1.10, []ttlShare{
		{time.Minute, 39}, {5 * time.Minute, 24}, {time.Hour, 13}, {10 * time.Minute, 12}, {4 * time.Hour, 9}, {day, 3},
	}},
	{"cluster12", 44, 1030, 0.80, 0.30, []ttlShare{{5 * time.Minute, 100}}},
	{"cluster52", 20, 273, 0.07, 1.21, []ttlShare{{day, 65}, {14 * day, 27}, {12 * time.Hour, 7}}},
}

type object struct {
	ttl  time.Duration
	body []byte
}

// BenchmarkTwitter has the sub-benchmarks cluster/contender/mixed.
func BenchmarkTwitter(b *testing.B) {
	for _, cluster := range clusters {
		scenario[string, *object]{
			keys:   zipfKeys,
			order:  func() []int { return workload.Zipf(zipfKeys, cluster.alpha) },
			spell:  stringKeys(cluster.keyBytes),
			values: objects(cluster.valueBytes, cluster.ttls),
			mixes:  []mix{{"mixed", cluster.writeShare}},
			cfg: contender.Config[*object]{
				Entries: zipfKeys,
				TTL:     time.Minute, // the shortest
				TTLOf:   func(o *object) time.Duration { return o.ttl },
			},
		}.run(b, cluster.name, contender.All[*object]())
	}
}

// objects are made beforehand: every contender keeps a value by reference, so making one per write
// would measure only the allocator.
func objects(size int, shares []ttlShare) *[batch]*object {
	var ttls []time.Duration
	for _, share := range shares {
		for range share.percent {
			ttls = append(ttls, share.ttl)
		}
	}
	var values [batch]*object
	for i, slot := range workload.Uniform(batch) {
		values[slot] = &object{ttls[i*len(ttls)/batch], make([]byte, size)}
	}
	return &values
}
