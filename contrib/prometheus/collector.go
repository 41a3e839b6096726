// Package ttlprom exports the statistics of ttlstore stores to Prometheus.
package ttlprom

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ttlstore/ttlstore"
)

// A Source is a [ttlstore.Store] of any key and value types, or a wrapper of one.
type Source interface {
	Stats() ttlstore.Stats
}

// NewCollector returns a collector of the store's [ttlstore.Stats], with name
// as the label "store". Register one for each store. Registering fails if the
// name is empty, is not valid UTF-8, or is taken in that registry.
//
// Each scrape calls Stats once; nothing runs between scrapes. A registry keeps
// the store in memory, closed or not, until the collector is unregistered.
func NewCollector(name string, store Source) prometheus.Collector {
	c := &collector{store: store}
	for _, r := range readings(ttlstore.Stats{}) {
		desc := prometheus.NewDesc("ttlstore_"+r.name, r.help, nil, prometheus.Labels{"store": name})
		if name == "" { // Prometheus takes an empty label for an absent one
			desc = prometheus.NewInvalidDesc(errors.New("ttlprom: store name is empty"))
		}
		c.descs = append(c.descs, desc)
	}
	return c
}

type collector struct {
	store Source
	descs []*prometheus.Desc // in the order of readings
}

func (c *collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		ch <- desc
	}
}

func (c *collector) Collect(ch chan<- prometheus.Metric) {
	for i, r := range readings(c.store.Stats()) {
		metric, err := prometheus.NewConstMetric(c.descs[i], r.kind, r.value)
		if err != nil {
			metric = prometheus.NewInvalidMetric(c.descs[i], err)
		}
		ch <- metric
	}
}

type reading struct {
	name  string
	kind  prometheus.ValueType
	value float64
	help  string
}

// readings leaves out LastSaveError: as a label, each new message would start a series.
func readings(s ttlstore.Stats) []reading {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	return []reading{
		{"hits_total", counter, float64(s.Hits), "Lookups that found a live entry."},
		{"misses_total", counter, float64(s.Misses), "Lookups that found no live entry."},

		{"expired_lazy_total", counter, float64(s.ExpiredLazy), "Dead entries removed by a call on their key."},
		{"expired_active_total", counter, float64(s.ExpiredActive), "Dead entries removed by the reaper, or to make room."},
		{"evicted_total", counter, float64(s.Evicted), "Live entries removed to keep a bound."},

		{"loads_total", counter, float64(s.Loads), "Calls of a loader, refreshes too."},
		{"load_errors_total", counter, float64(s.LoadErrors), "Loads that failed, panicked or timed out."},

		{"resident_entries", gauge, float64(s.Resident), "Entries in memory, dead ones too."},
		{"expired_resident_entries", gauge, float64(s.ExpiredResident), "Dead entries still in memory."},
		{"resident_cost", gauge, float64(s.Cost), "Sum of the costs of the entries in memory."},

		{"open_snapshots", gauge, float64(s.OpenSnapshots), "Snapshots that are not closed, those of running saves too."},
		{"snapshot_saved_entries", gauge, float64(s.SnapshotSaved), "Old entries kept in memory for open snapshots."},

		{"reap_cycles_total", counter, float64(s.ReapCycles), "Cycles of the reaper. None runs while nothing is due."},
		{"reaps_out_of_budget_total", counter, float64(s.ReapsOutOfBudget), "Cycles of the reaper that ended with keys still due."},
		{"reap_seconds_total", counter, s.ReapTime.Seconds(), "Time spent in the reaper, with its callbacks."},
		{"longest_reap_seconds", gauge, s.LongestReap.Seconds(), "Longest cycle of the reaper since the store was made."},

		{"saves_total", counter, float64(s.Saves), "Attempts to save to a file."},
		{"save_errors_total", counter, float64(s.SaveErrors), "Attempts to save that failed."},
		{"last_save_timestamp_seconds", gauge, timestamp(s.LastSave), "Unix time of the last attempt to save, or 0 if none."},
		{"last_good_save_timestamp_seconds", gauge, timestamp(s.LastGoodSave), "Unix time of the last save that succeeded, or 0 if none."},
	}
}

// timestamp makes "never" 0 rather than an absent series, so that a rule on
// its age fires for it.
func timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1e3
}
