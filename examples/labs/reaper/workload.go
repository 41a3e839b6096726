package main

import (
	"math/rand/v2"
	"time"
)

type workload struct {
	name    string
	warmUp  time.Duration
	watched time.Duration // follows warmUp; a multiple of censuses * interval
	traffic trafficFunc
}

// A trafficFunc starts the traffic of one run.
type trafficFunc func(*store, *rand.Rand) serveFunc

// A serveFunc makes the calls of one interval.
type serveFunc func(now time.Duration) error

var (
	burst   = workload{"burst", burstTTL, 30 * time.Second, burstOf(200_000)}
	steady  = workload{"steady", 2 * time.Minute, 2 * time.Minute, steadyTraffic}
	twitter = workload{"Twitter mix", 15 * time.Minute, 5 * time.Minute, twitterTraffic}
)

const burstTTL = 10 * time.Second

// burstOf writes that many keys at once and reads none. One in ten dies young.
func burstOf(keys uint64) trafficFunc {
	return func(s *store, _ *rand.Rand) serveFunc {
		return func(now time.Duration) error {
			if now > 0 {
				return nil
			}
			for key := range keys {
				ttl := time.Hour
				if key%10 == 0 {
					ttl = burstTTL
				}
				if err := s.Set(key, struct{}{}, ttl); err != nil {
					return err
				}
			}
			return nil
		}
	}
}

// steadyTraffic asks for any of a million keys, and keeps each for a minute.
func steadyTraffic(s *store, random *rand.Rand) serveFunc {
	return cacheTraffic(s, func() request {
		return request{key: random.Uint64N(1_000_000), ttl: time.Minute}
	})
}

// twitterTraffic has the skew, the share of writes and the TTLs of Twitter's
// cache cluster 4 (Yang, Yue and Rashmi, OSDI 2020; twitter/cache-trace, CC-BY).
func twitterTraffic(s *store, random *rand.Rand) serveFunc {
	popularity := rand.NewZipf(random, 1.10, 1, 10_000_000-1)
	return cacheTraffic(s, func() request {
		key := popularity.Uint64()
		return request{key: key, ttl: twitterTTL(key), write: random.IntN(100) < 7}
	})
}

func twitterTTL(key uint64) time.Duration {
	switch percentile := key % 100; {
	case percentile < 39:
		return time.Minute
	case percentile < 39+24:
		return 5 * time.Minute
	case percentile < 39+24+12:
		return 10 * time.Minute
	case percentile < 39+24+12+13:
		return time.Hour
	case percentile < 39+24+12+13+9:
		return 4 * time.Hour
	default:
		return 24 * time.Hour
	}
}

type request struct {
	key   uint64
	ttl   time.Duration
	write bool
}

// cacheTraffic serves 1,000 requests a second. A read that misses sets the key.
func cacheTraffic(s *store, next func() request) serveFunc {
	return func(time.Duration) error {
		for range interval / time.Millisecond {
			r := next()
			if !r.write {
				if _, hit := s.Get(r.key); hit {
					continue
				}
			}
			if err := s.Set(r.key, struct{}{}, r.ttl); err != nil {
				return err
			}
		}
		return nil
	}
}
