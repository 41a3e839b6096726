// Stampede sends one stream of requests for one hot key through four caching
// strategies, and counts what each expiry costs the upstream and the callers.
package main

import (
	"time"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/examples/labs/internal/lab"
)

const (
	requestRate = 1000                   // a second, at random times
	rebuildTime = 200 * time.Millisecond // of one upstream query
	freshFor    = 30 * time.Second       // an older value is stale
	grace       = 5 * time.Second        // how much longer the soft TTL keeps a value
	fullScale   = 30 * time.Minute
)

type strategy struct {
	name    string
	ttl     time.Duration
	load    ttlstore.LoadOptions
	request func(*simulation) error
}

var strategies = []strategy{
	{"unprotected", freshFor, ttlstore.LoadOptions{}, (*simulation).getThenSet},
	{"single flight", freshFor, ttlstore.LoadOptions{}, (*simulation).getOrLoad},
	{"soft TTL", freshFor + grace, ttlstore.LoadOptions{RefreshBefore: grace}, (*simulation).getOrLoad},
	{"early refresh", freshFor, ttlstore.LoadOptions{EarlyRefresh: 1}, (*simulation).getOrLoad},
}

// A tally is what happened under one strategy.
type tally struct {
	expiries int // times that the value was rebuilt, by however many queries
	queries  int
	waited   int           // callers who were not answered at once
	waitTime time.Duration // summed over them
	stale    int           // answers older than freshFor
	oldest   time.Duration // the age of the oldest answer
}

func main() { lab.Main(runInFull) }

func runInFull() (report, error) { return run(fullScale) }

func run(length time.Duration) (report, error) {
	return lab.Each(strategies, func(st strategy) (tally, error) { return st.simulate(length) })
}

func (st strategy) simulate(length time.Duration) (tally, error) {
	sim, err := newSimulation(st)
	if err != nil {
		return tally{}, err
	}
	defer sim.store.Close()

	// A cold start is not an expiry: one request fills the cache, uncounted.
	if err := st.request(sim); err != nil {
		return tally{}, err
	}
	if err := sim.advance(rebuildTime); err != nil {
		return tally{}, err
	}
	sim.tally = tally{}

	arrivals := lab.NewRand()
	for sim.clock.Elapsed() < length || len(sim.running) > 0 {
		gap := time.Duration(arrivals.ExpFloat64() * float64(time.Second/requestRate))
		if err := sim.advance(gap); err != nil {
			return tally{}, err
		}
		if err := st.request(sim); err != nil {
			return tally{}, err
		}
	}
	return sim.tally, nil
}
