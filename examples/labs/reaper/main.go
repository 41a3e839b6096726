// Reaper weighs the memory that dead entries hold against the work of removing
// them, under six settings of Options.Reaper and three workloads.
package main

import (
	"time"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/examples/labs/internal/lab"
)

const (
	interval = 100 * time.Millisecond // between cycles, as in the background reaper
	censuses = 30                     // in each run; few, because Stats counts the dead one by one
)

type store = ttlstore.Store[uint64, struct{}]

type policy struct {
	name   string
	reaper *ttlstore.ReaperOptions // nil: Reap is never called
}

// A fake clock stands still during a cycle, so budgets are in keys, not in time.
var policies = []policy{
	{"lazy only", nil},
	{"threshold 25%", &ttlstore.ReaperOptions{Threshold: 0.25}},
	{"threshold 10%", &ttlstore.ReaperOptions{Threshold: 0.10}},
	{"default", &ttlstore.ReaperOptions{}},
	{"budget 250", &ttlstore.ReaperOptions{MaxExamined: 250}},
	{"budget 50", &ttlstore.ReaperOptions{MaxExamined: 50}},
}

// An outcome is what a policy did while a workload was watched.
type outcome struct {
	examined, removed int     // by the reaper
	meanDead          float64 // the share of resident entries that are dead
	lastDead          float64
}

// A trial is one workload under every policy.
type trial struct {
	workload
	outcomes []outcome // in the order of policies
}

func main() { lab.Main(runInFull) }

func runInFull() (report, error) { return run(burst, steady, twitter) }

func run(workloads ...workload) (report, error) {
	return lab.Each(workloads, func(w workload) (trial, error) {
		outcomes, err := lab.Each(policies, func(p policy) (outcome, error) { return p.measure(w) })
		return trial{w, outcomes}, err
	})
}

func (p policy) measure(w workload) (outcome, error) {
	var opts ttlstore.Options[uint64, struct{}]
	if p.reaper != nil {
		opts.Reaper = *p.reaper
	}
	s, clock, err := lab.NewStore(opts)
	if err != nil {
		return outcome{}, err
	}
	defer s.Close()

	var o outcome
	serve := w.traffic(s, lab.NewRand())
	for now := time.Duration(0); now < w.warmUp+w.watched; {
		if p.reaper != nil {
			if cycle := s.Reap(); now >= w.warmUp {
				o.examined += cycle.Examined
				o.removed += cycle.Removed
			}
		}
		if err := serve(now); err != nil {
			return outcome{}, err
		}
		now += interval
		clock.Set(now)
		if now > w.warmUp && (now-w.warmUp)%(w.watched/censuses) == 0 {
			stats := s.Stats() // just before a cycle, when the dead are most
			o.lastDead = float64(stats.ExpiredResident) / float64(stats.Resident)
			o.meanDead += o.lastDead / censuses
		}
	}
	return o, nil
}
